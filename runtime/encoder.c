/* Features to spikes: a coarse and a fine trace chase each band, and each move is a spike. */
#include "stages.h"

#define REACH 4 /* the contrast stream compares a band with this many neighbours on each side */

void sw_encoder_place(const sw_encoder *encoder, sw_encoder_state *state, sw_arena *arena) {
    state->coarse_q8 = sw_take(arena, encoder->bands, 2);
    state->fine_q8 = sw_take(arena, encoder->bands, 2);
    state->padded_q8 = sw_take(arena, encoder->bands + 2 * REACH, 2);
    state->spikes = sw_take(arena, encoder->outputs, 2);
}

/* Moves each trace a step toward its target, if that is a whole step away. */
SW_INLINE void chase(int32_t bands, int16_t step, const int16_t *restrict target, int16_t *restrict trace,
                     int16_t *restrict ups, int16_t *restrict downs) {
    for (int32_t band = 0; band < bands; band++) {
        int16_t error = (int16_t)(target[band] - trace[band]); /* it fits, and 16 bits doubles the lanes */
        int16_t up = error >= step, down = error <= (int16_t)-step;
        trace[band] = (int16_t)(trace[band] + step * (up - down));
        ups[band] = (int16_t)(ups[band] + up);
        downs[band] = (int16_t)(downs[band] + down);
    }
}

SW_INLINE void mark_peaks(int32_t bands, int32_t contrast_q8, const int16_t *restrict features,
                          int16_t *restrict padded, int16_t *restrict peaks) {
    for (int32_t band = 0; band < bands; band++) padded[REACH + band] = features[band];
    for (int32_t i = 0; i < REACH; i++) {
        padded[i] = features[0];
        padded[REACH + bands + i] = features[bands - 1];
    }
    for (int32_t band = 0; band < bands; band++) {
        int32_t around = 0;
        for (int32_t i = 0; i <= 2 * REACH; i++) around += padded[band + i];
        peaks[band] = (int16_t)(peaks[band] + ((2 * REACH + 1) * (features[band] - contrast_q8) >= around));
    }
}

SW_INLINE void encode(const sw_encoder *encoder, sw_encoder_state *state, const int16_t *features_q8, int vectors) {
    const int32_t bands = encoder->bands, outputs = encoder->outputs;
    int16_t *spikes = state->spikes, *coarse_q8 = state->coarse_q8, *residue_q8 = state->padded_q8;
    (void)vectors;
    for (int32_t band = 0; !state->started && band < bands; band++) coarse_q8[band] = features_q8[band];
    state->started = 1;
    for (int32_t i = 0; state->pooled == 0 && i < outputs; i++) spikes[i] = 0;
    chase(bands, (int16_t)encoder->coarse_q8, features_q8, coarse_q8, spikes, spikes + bands);
    for (int32_t band = 0; band < bands; band++) residue_q8[band] = (int16_t)(features_q8[band] - coarse_q8[band]);
    chase(bands, (int16_t)encoder->fine_q8, residue_q8, state->fine_q8, spikes + 2 * bands, spikes + 3 * bands);
    if (!encoder->contrast_q8) return;
    mark_peaks(bands, encoder->contrast_q8, features_q8, state->padded_q8, spikes + 4 * bands);
}

SW_BOTH_PATHS(sw_encode, encode,
              (const sw_encoder *encoder, sw_encoder_state *state, const int16_t *features_q8, int vectors),
              (encoder, state, features_q8, vectors))

int sw_encoder_step(const sw_encoder *encoder, sw_encoder_state *state, const int16_t *features_q8, int vectors) {
    sw_encode(encoder, state, features_q8, vectors);
    if (++state->pooled < encoder->pool) return 0;
    state->pooled = 0;
    return 1;
}
