/* Features to spikes. In the residual encoder a coarse and a fine trace chase each band, and each move is a spike. */
#include "stages.h"

#define REACH 4 /* the contrast stream compares a band with this many neighbours on each side */

#ifdef SW_DSP
#include "encoder_dsp.h"
#endif

void sw_encoder_place(const sw_encoder *encoder, sw_encoder_state *state, sw_arena *arena) {
    state->cepstra_q8 = sw_take(arena, encoder->cepstra_q9 ? encoder->channels : 0, 2);
    state->coarse_q8 = sw_take(arena, encoder->channels, 2);
    state->fine_q8 = sw_take(arena, encoder->channels, 2);
    state->padded_q8 = sw_take(arena, encoder->channels + 2 * REACH, 2);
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

/* The threshold encoder: a spike where a band passes the threshold plus the last excess. */
SW_INLINE void mark_excess(int32_t bands, int32_t threshold_q8, const int16_t *restrict features,
                           int16_t *restrict residue, int16_t *restrict spikes) {
    for (int32_t band = 0; band < bands; band++) {
        residue[band] = (int16_t)sw_max(features[band] - threshold_q8 - residue[band], 0);
        spikes[band] = (int16_t)(spikes[band] + (residue[band] > 0));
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

SW_INLINE void mark_moves(const sw_encoder *encoder, sw_encoder_state *state, const int16_t *features_q8) {
    const int32_t bands = encoder->channels;
    int16_t *spikes = state->spikes, *coarse_q8 = state->coarse_q8, *residue_q8 = state->padded_q8;
    for (int32_t band = 0; !state->started && band < bands; band++) coarse_q8[band] = features_q8[band];
    state->started = 1;
    chase(bands, (int16_t)encoder->coarse_q8, features_q8, coarse_q8, spikes, spikes + bands);
    for (int32_t band = 0; band < bands; band++) residue_q8[band] = (int16_t)(features_q8[band] - coarse_q8[band]);
    chase(bands, (int16_t)encoder->fine_q8, residue_q8, state->fine_q8, spikes + 2 * bands, spikes + 3 * bands);
}

SW_INLINE void encode(const sw_encoder *encoder, sw_encoder_state *state, const int16_t *features_q8, int vectors) {
    const int32_t bands = encoder->channels, outputs = encoder->outputs;
    int16_t *spikes = state->spikes;
    int32_t count = 0;
    (void)vectors;
#ifdef SW_DSP
    if (encoder->residual && bands % 8 == 0) {
        dsp_encode(encoder, state, (const sw_pair *)features_q8);
        return;
    }
#endif
    for (int32_t i = 0; state->pooled == 0 && i < outputs; i++) spikes[i] = 0;
    if (encoder->residual) mark_moves(encoder, state, features_q8);
    else mark_excess(bands, encoder->coarse_q8, features_q8, state->coarse_q8, spikes);
    if (encoder->contrast_q8) {
        mark_peaks(bands, encoder->contrast_q8, features_q8, state->padded_q8, spikes + outputs - bands);
    }
    if (++state->pooled < encoder->pool) return;
    for (int32_t i = 0; i < outputs; i++) count += spikes[i];
    state->spike_count = count;
    state->pooled = 0;
}

SW_BOTH_PATHS(sw_encode, encode,
              (const sw_encoder *encoder, sw_encoder_state *state, const int16_t *features_q8, int vectors),
              (encoder, state, features_q8, vectors))

/* The context is a copy, since this product is the front end's work and not the network's. */
static void take_cepstra(const sw_encoder *encoder, const int16_t *features_q8, int16_t *out_q8, sw_context context) {
    int32_t *sums = context.scratch;
    for (int32_t n = 0; n < encoder->channels; n++) sums[n] = 0;
    sw_accumulate(sums, encoder->channels, encoder->cepstra_q9, features_q8, encoder->inputs, &context);
    for (int32_t n = 0; n < encoder->channels; n++) {
        out_q8[n] = (int16_t)sw_clamp(sw_round(sums[n], 9), -8192, SW_MAX_LEVEL_Q8);
    }
}

int sw_encoder_step(const sw_encoder *encoder, sw_encoder_state *state, const int16_t *features_q8,
                    sw_context *context) {
    if (encoder->cepstra_q9) take_cepstra(encoder, features_q8, state->cepstra_q8, *context);
    sw_encode(encoder, state, encoder->cepstra_q9 ? state->cepstra_q8 : features_q8, context->vectors);
    if (state->pooled) return 0;
    context->work.input_spikes += (uint32_t)state->spike_count;
    return 1;
}
