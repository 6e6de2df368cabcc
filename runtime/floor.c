/* The front end's second half: each band's level against its own noise floor. */
#include "lanes.h"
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
    int32_t closeness = 1024 - a_q8 + b_q8;
    if (a_q8 < b_q8) a_q8 = b_q8, closeness = 2048 - closeness;
    return closeness > 0 ? a_q8 + (closeness * closeness >> 12) : a_q8;
}

/* For the bands from `from` on. */
SW_KERNEL void follow(const sw_front_end *front_end, const sw_floor_state *state, const int16_t *levels_q8,
                      int32_t from) {
    const int32_t bands = sw_frame_size(front_end), fall_q8 = front_end->fall_q8, rise_q8 = front_end->rise_q8;
    const int32_t minimum_q8 = front_end->minimum_q8, margin_q8 = front_end->margin_q8;
    const int32_t relative_q8 = front_end->relative_q8;
    int16_t *previous_q8 = state->previous_q8, *floor_q8 = state->floor_q8, *features_q8 = state->features_q8;
    const int16_t *earlier_q8 = front_end->smooth ? previous_q8 : levels_q8;
    for (int32_t band = from; band < bands; band++) {
        const int32_t now = levels_q8[band], level = add_levels(now, earlier_q8[band]) - 256, before = floor_q8[band];
        const int32_t moved = level > before ? sw_min(level, before + rise_q8) : sw_max(level, before - fall_q8);
        const int32_t noise = sw_max(moved, minimum_q8);
        previous_q8[band] = (int16_t)now;
        floor_q8[band] = (int16_t)noise;
        features_q8[band] = (int16_t)(add_levels(level, noise + margin_q8) - (noise * relative_q8 >> 8));
    }
}

#ifdef SW_VECTORS
/* The closeness is scaled by 4, so that the wanted bits of its square fill the high half. */
SW_PRIMITIVE sw_lanes add_lanes_of_levels(sw_lanes a_q8, sw_lanes b_q8) {
    const sw_lanes larger = sw_lanes_max(a_q8, b_q8);
    const sw_lanes closeness = sw_lanes_max(1024 - (larger - sw_lanes_min(a_q8, b_q8)), sw_all_lanes(0)) << 2;
    return larger + sw_upper_product(closeness, closeness);
}

SW_VECTOR_TARGET static void follow_by_lanes(const sw_front_end *front_end, const sw_floor_state *state,
                                             const int16_t *levels_q8, int32_t from) {
    const sw_lanes fall = sw_all_lanes(front_end->fall_q8), rise = sw_all_lanes(front_end->rise_q8);
    const sw_lanes minimum = sw_all_lanes(front_end->minimum_q8), margin = sw_all_lanes(front_end->margin_q8);
    const sw_lanes relative_q14 = sw_all_lanes(front_end->relative_q8 << 6);
    const int16_t *earlier_q8 = front_end->smooth ? state->previous_q8 : levels_q8;
    const int32_t bands = sw_frame_size(front_end);
    for (; from + SW_LANES <= bands; from += SW_LANES) {
        const sw_lanes now = sw_load_lanes(levels_q8 + from), before = sw_load_lanes(state->floor_q8 + from);
        const sw_lanes level = add_lanes_of_levels(now, sw_load_lanes(earlier_q8 + from)) - 256;
        const sw_lanes noise = sw_lanes_max(sw_lanes_min(sw_lanes_max(level, before - fall), before + rise), minimum);
        const sw_lanes lowered = sw_upper_product(noise, relative_q14) * 4 + sw_lower_product(noise, relative_q14, 14);
        sw_store_lanes(state->previous_q8 + from, now);
        sw_store_lanes(state->floor_q8 + from, noise);
        sw_store_lanes(state->features_q8 + from, add_lanes_of_levels(level, noise + margin) - lowered);
    }
    if (from < bands) follow(front_end, state, levels_q8, from);
}
#endif

void sw_floor_step(const sw_front_end *front_end, sw_floor_state *state, const int16_t *levels_q8, int vectors) {
    for (int32_t band = 0; !state->started && band < sw_frame_size(front_end); band++) {
        state->previous_q8[band] = state->floor_q8[band] = levels_q8[band];
    }
    state->started = 1;
#ifdef SW_DSP
    if (sw_frame_size(front_end) % 4 == 0) {
        dsp_follow(front_end, (const sw_pair *)levels_q8, (sw_pair *)state->previous_q8, (sw_pair *)state->floor_q8,
                   (sw_pair *)state->features_q8);
        return;
    }
#endif
    SW_CHOOSE(vectors, follow_by_lanes, follow)(front_end, state, levels_q8, 0);
}
