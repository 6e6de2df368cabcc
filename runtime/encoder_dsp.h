/* The residual encoder, two bands to a word. */
#include "dsp.h"

/* `chase`, which also leaves what the trace still lacks in `residue`. */
SW_KERNEL void dsp_chase(int32_t pairs, int32_t step, const sw_pair *target, sw_pair *trace, sw_pair *ups,
                         sw_pair *residue) {
    const sw_pair above = SW_BOTH(step - 1), below = SW_BOTH(1 - step), *end = ups + pairs;
    for (sw_pair *downs = ups + pairs; ups != end;) {
        const sw_pair wanted = *target++, error = sw_sub2(wanted, *trace);
        const sw_pair up = sw_positive2(sw_sub2(error, above)), down = sw_positive2(sw_sub2(below, error));
        const sw_pair moved = sw_sub2(sw_add2(*trace, up * (uint32_t)step), down * (uint32_t)step);
        *trace++ = moved;
        *residue++ = sw_sub2(wanted, moved);
        *ups++ += up;
        *downs++ += down;
    }
}

/* `mark_peaks` with a sliding sum. A peak is where that sum, less 9 times the band, is negative. */
SW_KERNEL void dsp_mark_peaks(int32_t pairs, int32_t contrast_q8, const sw_pair *features, sw_pair *padded,
                              sw_pair *peaks) {
    int32_t sum = (2 * REACH + 1) * contrast_q8 - 1;
    padded[0] = padded[1] = SW_BOTH(features[0]);
    padded[pairs + 2] = padded[pairs + 3] = SW_BOTH(features[pairs - 1] >> 16);
    sw_copy_pairs(padded + REACH / 2, features, pairs);
    SW_UNROLL for (int i = 0; i < REACH; i++) sum = sw_dot_plus(padded[i], SW_BOTH(1), sum);
    for (const sw_pair *end = peaks + pairs; peaks != end; padded++) {
        const sw_pair leaving = padded[0], own = padded[REACH / 2], entering = padded[REACH];
        const sw_pair times = SW_BOTH(-(2 * REACH + 1));
        const uint32_t first = sw_low_product_plus(own, times, sum = sw_add_low(sum, entering));
        const uint32_t second = sw_high_product_plus(own, times, sum = sw_add_high(sum, entering) - (int16_t)leaving);
        sum -= (int32_t)leaving >> 16;
        *peaks++ += (first >> 31) + (second >> 31 << 16);
    }
}

static void dsp_encode(const sw_encoder *encoder, sw_encoder_state *state, const sw_pair *features_q8) {
    const int32_t pairs = encoder->channels / 2;
    sw_pair *spikes = (sw_pair *)state->spikes, *coarse_q8 = (sw_pair *)state->coarse_q8;
    sw_pair *spare = (sw_pair *)state->padded_q8, *end = spikes + encoder->outputs / 2;
    int32_t count = 0;
    if (!state->started) sw_copy_pairs(coarse_q8, features_q8, pairs);
    state->started = 1;
    if (state->pooled == 0) sw_clear_pairs(spikes, encoder->outputs / 2);
    dsp_chase(pairs, encoder->coarse_q8, features_q8, coarse_q8, spikes, spare);
    dsp_chase(pairs, encoder->fine_q8, spare, (sw_pair *)state->fine_q8, spikes + 2 * pairs, spare);
    if (encoder->contrast_q8) dsp_mark_peaks(pairs, encoder->contrast_q8, features_q8, spare, spikes + 4 * pairs);
    if (++state->pooled < encoder->pool) return;
    for (; spikes != end; spikes += 4) {
        const sw_two a = sw_load_two(spikes), b = sw_load_two(spikes + 2);
        count = sw_dot_plus(a.first + a.second + b.first + b.second, SW_BOTH(1), count);
    }
    state->spike_count = count;
    state->pooled = 0;
}
