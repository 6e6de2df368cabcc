/* Features to spikes. In the residual encoder a coarse and a fine trace chase each band, and each move is a spike. */
#include "lanes.h"
#include "stages.h"

#define REACH 4 /* the contrast stream compares a band with this many neighbours on each side */

#ifdef SW_DSP
#include "encoder_dsp.h"
#endif

void sw_encoder_place(const sw_encoder *encoder, sw_encoder_state *state, sw_arena *arena) {
    state->cepstra_q8 = sw_take(arena, encoder->cepstra_q9 ? encoder->channels : 0, 2);
    state->coarse_q8 = sw_take(arena, encoder->channels, 2);
    state->fine_q8 = sw_take(arena, encoder->channels, 2);
    state->padded_q8 = sw_take(arena, encoder->channels + 2 * REACH + 1, 2); /* a sliding sum reads one on */
    state->spikes = sw_take(arena, (encoder->outputs + 1) / 2, 4);
}

/* Moves a trace a step toward its target, if that is a whole step away. Returns what the trace then lacks. */
SW_INLINE int32_t chase(int32_t target, int32_t step, int16_t *trace, int16_t *ups, int16_t *downs) {
    int32_t at = *trace;
    if (target - at >= step) *trace = (int16_t)(at += step), ++*ups;
    else if (at - target >= step) *trace = (int16_t)(at -= step), ++*downs;
    return target - at;
}

SW_KERNEL void mark_moves(const sw_encoder *encoder, const sw_encoder_state *state, const int16_t *features_q8) {
    const int32_t bands = encoder->channels, coarse_step = encoder->coarse_q8, fine_step = encoder->fine_q8;
    int16_t *coarse_q8 = state->coarse_q8, *fine_q8 = state->fine_q8, *coarse = state->spikes;
    int16_t *fine = coarse + 2 * bands;
    SW_BY_FOURS for (int32_t band = 0; band < bands; band++) {
        const int32_t target = features_q8[band];
        const int32_t rest = chase(target, coarse_step, coarse_q8 + band, coarse + band, coarse + bands + band);
        chase(rest, fine_step, fine_q8 + band, fine + band, fine + bands + band);
    }
}

/* The threshold encoder: a spike where a band passes the threshold plus the last excess. */
static void mark_excess(int32_t bands, int32_t threshold_q8, const int16_t *restrict features,
                        int16_t *restrict residue, int16_t *restrict spikes) {
    for (int32_t band = 0; band < bands; band++) {
        residue[band] = (int16_t)sw_max(features[band] - threshold_q8 - residue[band], 0);
        spikes[band] = (int16_t)(spikes[band] + (residue[band] > 0));
    }
}

SW_KERNEL void mark_peaks(int32_t bands, int32_t contrast_q8, const int16_t *restrict features,
                          int16_t *restrict padded, int16_t *restrict peaks) {
    int32_t around = (2 * REACH + 1) * contrast_q8;
    sw_copy_samples(padded + REACH, features, bands);
    SW_UNROLL for (int i = 0; i < REACH; i++) padded[i] = features[0], padded[REACH + bands + i] = features[bands - 1];
    SW_UNROLL for (int i = 0; i < 2 * REACH; i++) around += padded[i];
    SW_BY_FOURS for (int32_t band = 0; band < bands; band++) {
        around += padded[band + 2 * REACH];
        if ((2 * REACH + 1) * features[band] >= around) peaks[band]++;
        around -= padded[band];
    }
}

#ifdef SW_VECTORS
#include "encoder_vector.h"
#endif

/* These two go by words. The spikes of all even outputs, or all odd ones, sum to under 2^16. */
SW_KERNEL void clear_spikes(sw_word *spikes, int32_t words) {
    SW_BY_FOURS for (int32_t i = 0; i < words; i++) spikes[i] = 0;
}

SW_KERNEL int32_t count_spikes(const sw_word *spikes, int32_t words) {
    uint32_t both = 0;
    SW_BY_FOURS for (int32_t i = 0; i < words; i++) both += spikes[i];
    return (int32_t)((both & 0xFFFF) + (both >> 16));
}

static void encode(const sw_encoder *encoder, sw_encoder_state *state, const int16_t *features_q8, int vectors) {
    const int32_t bands = encoder->channels, outputs = encoder->outputs;
    int16_t *spikes = state->spikes;
#ifdef SW_DSP
    if (encoder->residual && bands % 8 == 0) {
        dsp_encode(encoder, state, (const sw_pair *)features_q8);
        return;
    }
#endif
    if (!state->started && encoder->residual) sw_copy_samples(state->coarse_q8, features_q8, bands);
    state->started = 1;
    vectors = vectors && bands % 8 == 0;
    if (!state->pooled) clear_spikes((sw_word *)spikes, (outputs + 1) / 2);
    if (encoder->residual) SW_CHOOSE(vectors, mark_moves_by_lanes, mark_moves)(encoder, state, features_q8);
    else mark_excess(bands, encoder->coarse_q8, features_q8, state->coarse_q8, spikes);
    if (encoder->contrast_q8) {
        SW_CHOOSE(vectors, mark_peaks_by_lanes, mark_peaks)(bands, encoder->contrast_q8, features_q8, state->padded_q8,
                                                            spikes + outputs - bands);
    }
    if (++state->pooled < encoder->pool) return;
    state->spike_count = count_spikes((const sw_word *)spikes, (outputs + 1) / 2);
    state->pooled = 0;
}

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
    encode(encoder, state, encoder->cepstra_q9 ? state->cepstra_q8 : features_q8, context->vectors);
    if (state->pooled) return 0;
    context->work.input_spikes += (uint32_t)state->spike_count;
    return 1;
}
