/* The update of a feed-forward layer that resets by subtraction, as those of the shipped models do. */
#include "filter_dsp.h"

SW_INLINE int layer_fills_words(const sw_layer *layer) {
    const int simple = !layer->recurrent && !layer->adapt_step_q10 && !layer->reset_to_zero;
    return simple && layer->taps <= layer->stride && sw_filter_fills_words(layer->width, layer->filter_taps);
}

SW_KERNEL void dsp_take_pending(sw_pair *pending, int32_t width, int16_t *newest, int32_t taps) {
    for (const sw_pair *end = pending + width; pending != end; pending += 4, newest += 4 * taps) {
        SW_UNROLL for (int i = 0; i < 4; i += 2) {
            const sw_two sums = sw_load_two(pending + i);
            newest[2 * i] = (int16_t)sw_saturate_word(sums.first);
            newest[2 * i + 2] = (int16_t)sw_saturate_word(sums.second);
            sw_store_two(pending + i, 0, 0);
        }
    }
}

/* Returns how many neurons fired. A filter's sum leaves room for the 4 bits that make its gain's scale 2^32. */
SW_INLINE uint32_t fire_pairs(const sw_layer *layer, int is_usual, const sw_pair *sums, const sw_layer_state *state) {
    const sw_pair *gain_q28 = (const sw_pair *)layer->gain_q28, *leak_q15 = (const sw_pair *)layer->leak_q15;
    const int16_t *bias_q10 = layer->bias_q10;
    sw_pair *membrane_q10 = (sw_pair *)state->membrane_q10, *spikes = (sw_pair *)state->spikes, fired = 0;
    const sw_pair most_q10 = SW_BOTH(1024 * layer->levels), *end = spikes + (layer->width >> 1);
    const int pairs_a_turn = is_usual ? 4 : 1;
    do SW_UNROLL for (int i = 0; i < pairs_a_turn; i++) {
        const sw_two sum = sw_next_two(&sums), gain = sw_next_two(&gain_q28);
        int32_t low = sw_top_product_plus(sum.first << 4, gain.first, sw_next_half(&bias_q10));
        int32_t high = sw_top_product_plus(sum.second << 4, gain.second, sw_next_half(&bias_q10));
        const sw_pair leak = sw_next_pair(&leak_q15), before = *membrane_q10;
        low = sw_saturate_word(low + (sw_low_product_plus(before, leak, 1 << 14) >> 15));
        high = sw_saturate_word(high + (sw_high_product_plus(before, leak, 1 << 14) >> 15));
        sw_pair potential = sw_lows(low, high);
        sw_pair count = (is_usual ? sw_rectify2_to_14_bits(potential) : sw_rectify2(potential)) & 0xFC00FC00;
        if (count) {
            if (!is_usual) count -= sw_excess2(count, most_q10);
            potential = sw_sub2(potential, count);
            fired += sw_positive2(count >>= 10);
        }
        sw_put_pair(&membrane_q10, potential);
        sw_put_pair(&spikes, count);
    } while (spikes != end);
    return (uint32_t)sw_dot(fired, SW_BOTH(1));
}

/* A usual layer has its neurons in eights, and 15 levels, to which rectifying can limit a count. */
SW_KERNEL uint32_t dsp_fire(const sw_layer *layer, const sw_pair *sums, const sw_layer_state *state) {
    return fire_pairs(layer, 1, sums, state);
}
SW_KERNEL uint32_t dsp_fire_any(const sw_layer *layer, const sw_pair *sums, const sw_layer_state *state) {
    return fire_pairs(layer, 0, sums, state);
}

static void dsp_update(const sw_layer *layer, sw_layer_state *state, sw_context *context) {
    const int32_t width = layer->width, taps = layer->filter_taps;
    sw_pair *sums = (sw_pair *)context->scratch;
    uint32_t fired;
    sw_filter_sums(sums, layer->filter, (const sw_pair *)state->history, width, taps, state->newest);
    if (layer->levels == 15 && width % 8 == 0) fired = dsp_fire(layer, sums, state);
    else fired = dsp_fire_any(layer, sums, state);
    context->work.hidden_spikes += fired;
}
