/* One layer of leaky integrate-and-fire neurons. The threshold is 1, which is 1024 in Q10. */
#include "lanes.h"
#include "stages.h"

#ifdef SW_DSP
#include "layer_dsp.h"
#define SUMS_ARE_IN_ORDER 0
#else
#define SUMS_ARE_IN_ORDER 1 /* those of sw_sum_spikes */
#endif

/* How many of the layer's future steps one input step can reach. */
static int32_t pending_steps(const sw_layer *layer) { return (layer->taps + layer->stride - 1) / layer->stride; }

void sw_layer_place(const sw_layer *layer, sw_layer_state *state, int32_t *shared_sums, sw_arena *arena) {
    const int32_t operations = layer->filter_taps + 2 + !!layer->recurrent + 2 * !!layer->adapt_step_q10;
    state->pending = layer->taps == 1 ? shared_sums : sw_take(arena, pending_steps(layer) * layer->width, 4);
    state->history = SW_TAKE_ALIGNED(arena, 2 * layer->filter_taps * layer->width);
    state->membrane_q10 = sw_take(arena, layer->width, 2);
    state->adaptation_q10 = sw_take(arena, layer->adapt_step_q10 ? layer->width : 0, 2);
    state->spikes = sw_take(arena, layer->width, 2);
    state->operations = (uint16_t)(operations * layer->width);
#ifdef SW_DSP
    state->fills_words = (uint8_t)layer_fills_words(layer);
#endif
}

/* Moves the finished sums into the filter's history, and the later ones up a place. */
static void take_pending(const sw_layer *layer, int32_t *restrict pending, int16_t *restrict newest) {
    const int32_t width = layer->width, later = (pending_steps(layer) - 1) * width;
    for (int32_t n = 0; n < width; n++) newest[n] = sw_saturate(pending[n]);
    for (int32_t n = 0; n < later; n++) pending[n] = pending[n + width];
    for (int32_t n = 0; n < width; n++) pending[later + n] = 0;
}

/* sw_scale by 28 bits. A filter's sum leaves room for the 4 that make the result the product's high word. */
SW_INLINE int32_t scale_filtered(int32_t sum, int32_t gain_q28) {
    const int64_t product = (int64_t)(sum * 16) * gain_q28;
    return (int32_t)(product >> 32) + (int32_t)((uint32_t)product >> 31);
}

SW_INLINE void filter_neurons(int count, const sw_layer *layer, const sw_layer_state *state, int32_t n,
                              int32_t *restrict current_q10) {
    const int32_t width = layer->width, size = layer->filter_taps * width;
    const int8_t *weights = layer->filter + n, *end = weights + size;
    const int16_t *first = state->history + n, *past = first + state->newest * width, *oldest = first + size - width;
    int32_t sums[SW_SUMS];
    SW_UNROLL for (int i = 0; i < count; i++) sums[i] = weights[i] * past[i];
    for (weights += width; weights != end; weights += width) {
        past = past == oldest ? first : past + width;
        SW_UNROLL for (int i = 0; i < count; i++) sums[i] += weights[i] * past[i];
    }
    SW_UNROLL for (int i = 0; i < count; i++) {
        current_q10[n + i] = scale_filtered(sums[i], layer->gain_q28[n + i]) + layer->bias_q10[n + i];
    }
}

/* The input current of the neurons from `from` on. */
SW_KERNEL void filter(const sw_layer *layer, const sw_layer_state *state, int32_t from, int32_t *restrict current_q10) {
    for (; from + SW_SUMS <= layer->width; from += SW_SUMS) filter_neurons(SW_SUMS, layer, state, from, current_q10);
    for (; from < layer->width; from++) filter_neurons(1, layer, state, from, current_q10);
}

/* Returns whether it fired. Most neurons take neither branch. */
SW_INLINE int fire_one(const sw_layer *layer, int32_t potential, int16_t *membrane_q10, int16_t *spikes) {
    *membrane_q10 = (int16_t)potential, *spikes = 0;
    if (SW_RARELY(potential >= 1024)) {
        const int32_t count = sw_min(potential >> 10, layer->levels);
        *membrane_q10 = (int16_t)(layer->reset_to_zero ? 0 : sw_min(potential, INT16_MAX) - 1024 * count);
        *spikes = (int16_t)count;
        return 1;
    }
    if (SW_RARELY(potential < INT16_MIN)) *membrane_q10 = INT16_MIN;
    return 0;
}

/* Returns how many of the neurons from `n` on fired. */
SW_KERNEL uint32_t fire(const sw_layer *given, const sw_layer_state *state, int32_t n, const int32_t *current_q10) {
    const sw_layer layer = *given;
    const int16_t *leak_q15 = layer.leak_q15;
    int16_t *membrane_q10 = state->membrane_q10, *spikes = state->spikes;
    uint32_t fired = 0;
#define FIRE(at)                                                                                  \
    fire_one(&layer, sw_round(membrane_q10[at] * leak_q15[at], 15) + current_q10[at], membrane_q10 + at, spikes + at)
#ifndef SW_DSP /* which seldom comes here, and has less flash */
    for (; n + SW_SUMS <= layer.width; n += SW_SUMS) SW_UNROLL for (int i = 0; i < SW_SUMS; i++) fired += FIRE(n + i);
#endif
    for (; n < layer.width; n++) fired += FIRE(n);
#undef FIRE
    return fired;
}

#ifdef SW_VECTORS
SW_PRIMITIVE void filter_blocks(int blocks, const sw_layer *layer, const int16_t *const *slots, int32_t n,
                                int32_t *restrict current_q10) {
    const int8_t *weights = layer->filter + n;
    sw_sums sums[SW_MOST_BLOCKS];
    SW_UNROLL for (int i = 0; i < blocks; i++) sums[i] = sw_no_sums();
    for (int32_t tap = 0; tap < layer->filter_taps; tap++) {
        SW_UNROLL for (int i = 0; i < blocks; i++) {
            const int8_t *row = weights + tap * layer->width + i * SW_BLOCK;
            sw_add_products(&sums[i], row, sw_load_block(slots[tap] + n + i * SW_BLOCK));
        }
    }
    SW_UNROLL for (int i = 0; i < blocks; i++, n += SW_BLOCK) {
        sw_scale_sums(current_q10 + n, sums[i], layer->gain_q28 + n, layer->bias_q10 + n);
    }
}

SW_VECTOR_TARGET static void filter_by_blocks(const sw_layer *layer, const sw_layer_state *state, int32_t from,
                                              int32_t *restrict current_q10) {
    const int32_t width = layer->width, taps = layer->filter_taps;
    const int16_t *slots[SW_MAX_FILTER_TAPS];
    int32_t n = from;
    for (int32_t tap = 0, slot = state->newest; tap < taps; tap++, slot++) {
        slots[tap] = state->history + (slot < taps ? slot : slot - taps) * width;
    }
    for (int32_t blocks; (blocks = (width - n) / SW_BLOCK) > 0; n += blocks * SW_BLOCK) {
        SW_WITH_BLOCKS(blocks, filter_blocks, layer, slots, n, current_q10);
    }
    if (n < width) filter(layer, state, n, current_q10);
}

SW_VECTOR_TARGET static uint32_t fire_by_lanes(const sw_layer *layer, const sw_layer_state *state, int32_t from,
                                               const int32_t *restrict current_q10) {
    const sw_lanes none = sw_all_lanes(0), levels = sw_all_lanes(layer->levels);
    const sw_lanes resets = sw_all_lanes(-layer->reset_to_zero);
    const int32_t width = layer->width;
    const int16_t *leak_q15 = layer->leak_q15;
    int16_t *membrane_q10 = state->membrane_q10, *spikes = state->spikes;
    sw_lanes fired = none;
    int32_t n = from;
    for (; n + SW_LANES <= width; n += SW_LANES) {
        const sw_lanes kept = sw_rounded_product(sw_load_lanes(membrane_q10 + n), sw_load_lanes(leak_q15 + n));
        const sw_lanes potential = sw_saturated_sum(kept, current_q10 + n);
        const sw_lanes count = sw_lanes_min(sw_lanes_max(potential >> 10, none), levels), fires = count > none;
        sw_store_lanes(spikes + n, count);
        sw_store_lanes(membrane_q10 + n, (potential - (count << 10)) & ~(fires & resets));
        fired -= fires;
    }
    return (uint32_t)sw_lanes_total(fired) + (n < width ? fire(layer, state, n, current_q10) : 0);
}
#endif

/* `current_q10` is followed by room for twice as many. */
static void add_feedback(const sw_layer *layer, const int16_t *spikes, int32_t *current_q10, sw_context *context) {
    const int32_t width = layer->width;
    const sw_synapses synapses = {layer->recurrent, spikes, width, layer->levels, width};
    int32_t *sums = current_q10 + width;
    for (int32_t n = 0; n < width; n++) sums[n] = 0;
    sw_add_spikes(&synapses, sums, sums + width, context);
    for (int32_t n = 0; n < width; n++) current_q10[n] += (int32_t)sw_scale(sums[n], layer->recurrent_gain_q24[n], 24);
}

static void adapt(const sw_layer *layer, const int16_t *restrict spikes, int16_t *restrict adaptation_q10,
                  int32_t *restrict current_q10) {
    const int32_t width = layer->width;
    for (int32_t n = 0; n < width; n++) {
        int32_t kept = sw_round(adaptation_q10[n] * layer->adapt_leak_q15[n], 15);
        adaptation_q10[n] = sw_saturate(kept + spikes[n] * layer->adapt_step_q10[n]);
        current_q10[n] -= adaptation_q10[n];
    }
}

static void add_input(const sw_layer *layer, sw_layer_state *state, sw_synapses synapses, sw_context *context) {
    int32_t *sums = state->pending;
    for (int32_t tap = layer->stride - 1 - state->phase; tap < layer->taps; tap += layer->stride) {
        synapses.weights = layer->weights + tap * layer->inputs * layer->width;
        sw_add_spikes(&synapses, sums, context->scratch, context);
        sums += layer->width;
    }
}

/* Takes the input that ends a step. Sums that nothing else adds to go straight into the history. */
static void update(const sw_layer *layer, sw_layer_state *state, const sw_synapses *synapses, sw_context *context) {
    const int is_direct = layer->taps == 1 && !state->is_fed;
    int32_t *current_q10 = context->scratch;
    int16_t *newest;
    state->newest = (int16_t)((state->newest ? state->newest : layer->filter_taps) - 1);
#ifdef SW_DSP
    if (state->fills_words) {
        newest = sw_history_slot(state->history, state->newest);
        if (!is_direct || !sw_sum_spikes(synapses, newest, 4 * layer->filter_taps, context)) {
            add_input(layer, state, *synapses, context);
            dsp_take_pending((sw_pair *)state->pending, layer->width, newest, layer->filter_taps);
        }
        dsp_update(layer, state, context);
        return;
    }
#endif
    newest = state->history + state->newest * layer->width;
    if (!SUMS_ARE_IN_ORDER || !is_direct || !sw_sum_spikes(synapses, newest, 0, context)) {
        add_input(layer, state, *synapses, context);
        take_pending(layer, state->pending, newest);
    }
    SW_CHOOSE(context->vectors, filter_by_blocks, filter)(layer, state, 0, current_q10);
    if (layer->recurrent) add_feedback(layer, state->spikes, current_q10, context);
    if (layer->adapt_step_q10) adapt(layer, state->spikes, state->adaptation_q10, current_q10);
    context->work.hidden_spikes += SW_CHOOSE(context->vectors, fire_by_lanes, fire)(layer, state, 0, current_q10);
}

int sw_layer_step(const sw_layer *layer, sw_layer_state *state, const int16_t *spikes, sw_context *context) {
    const sw_synapses synapses = {layer->weights, spikes, layer->inputs, layer->input_levels, layer->width};
    if (state->phase + 1 < layer->stride) {
        if (state->membrane_q10) add_input(layer, state, synapses, context);
        state->phase++;
        return 0;
    }
    if (state->membrane_q10) {
        context->work.neuron_operations += state->operations;
        update(layer, state, &synapses, context);
    }
    state->phase = 0;
    return 1;
}
