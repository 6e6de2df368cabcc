/* The front end's second half: each band's level against its own noise floor. */
#include "stages.h"

#ifdef SW_DSP
#include "floor_dsp.h"
#endif

void sw_floor_place(const sw_front_end *front_end, sw_floor_state *state, sw_arena *arena) {
    state->previous_q8 = sw_take(arena, sw_frame_size(front_end), 2);
    state->floor_q8 = sw_take(arena, sw_frame_size(front_end), 2);
    state->features_q8 = sw_take(arena, sw_frame_size(front_end), 2);
}

/* The level of the sum of two powers, to within 0.4 dB. */
SW_INLINE int32_t add_levels(int32_t a_q8, int32_t b_q8) {
    int32_t larger = sw_max(a_q8, b_q8);
    int32_t closeness = sw_max(1024 - larger + sw_min(a_q8, b_q8), 0);
    return larger + (closeness * closeness >> 12);
}

SW_INLINE void follow(sw_front_end front_end, const int16_t *restrict levels_q8, int16_t *restrict previous_q8,
                      int16_t *restrict floor_q8, int16_t *restrict features_q8) {
    for (int32_t band = 0; band < sw_frame_size(&front_end); band++) {
        int32_t now = levels_q8[band], earlier = previous_q8[band], noise = floor_q8[band];
        int32_t level = add_levels(now, now + front_end.smooth * (earlier - now)) - 256;
        noise = sw_max(sw_clamp(level, noise - front_end.fall_q8, noise + front_end.rise_q8), front_end.minimum_q8);
        previous_q8[band] = (int16_t)now;
        floor_q8[band] = (int16_t)noise;
        features_q8[band] =
            (int16_t)(add_levels(level, noise + front_end.margin_q8) - (noise * front_end.relative_q8 >> 8));
    }
}

SW_INLINE void normalise(const sw_front_end *front_end, sw_floor_state *state, const int16_t *levels_q8, int vectors) {
    (void)vectors;
    for (int32_t band = 0; !state->started && band < sw_frame_size(front_end); band++) {
        state->previous_q8[band] = state->floor_q8[band] = levels_q8[band];
    }
    state->started = 1;
#ifdef SW_DSP
    if (sw_frame_size(front_end) % 2 == 0) {
        dsp_follow(front_end, (const sw_pair *)levels_q8, (sw_pair *)state->previous_q8, (sw_pair *)state->floor_q8,
                   (sw_pair *)state->features_q8);
        return;
    }
#endif
    follow(*front_end, levels_q8, state->previous_q8, state->floor_q8, state->features_q8);
}

SW_BOTH_PATHS(sw_floor_step, normalise,
              (const sw_front_end *front_end, sw_floor_state *state, const int16_t *levels_q8, int vectors),
              (front_end, state, levels_q8, vectors))
