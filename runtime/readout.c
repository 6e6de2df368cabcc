/* The last layer's spikes, counted over a sliding window, to one logit a word. */
#include "stages.h"

#ifdef SW_DSP
#include "readout_dsp.h"
#endif

#define MAX_HIDDEN_Q8 16383

void sw_readout_place(const sw_readout *readout, sw_readout_state *state, sw_arena *arena) {
    state->window = sw_take(arena, readout->window * readout->first.inputs, 1);
    state->change = sw_take(arena, readout->first.outputs > 1 ? readout->first.inputs : 0, 2);
    state->sums = sw_take(arena, readout->first.outputs, 4);
    state->hidden_q8 = sw_take(arena, readout->hidden, 2);
    state->logits_q8 = sw_take(arena, readout->words, 2);
}

static void rescale(const sw_dense *dense, const int32_t *sums, int16_t *out_q8, int32_t low, int32_t high) {
    for (int32_t n = 0; n < dense->outputs; n++) {
        int64_t value = sw_scale(sums[n], dense->gain_q24[n], 24) + dense->bias_q8[n];
        out_q8[n] = (int16_t)(value < low ? low : value > high ? high : value);
    }
}

#ifdef SW_VECTORS
/* One step's sums are under 2^23, so their logits fit 32 bits, and compilers vectorise this. A search has hundreds. */
SW_VECTOR_TARGET static void rescale_step(const sw_dense *dense, const int32_t *restrict sums,
                                          int16_t *restrict out_q8) {
    const int32_t outputs = dense->outputs, *gain_q24 = dense->gain_q24;
    const int16_t *bias_q8 = dense->bias_q8;
    for (int32_t n = 0; n < outputs; n++) {
        const uint64_t product = (uint64_t)((int64_t)sums[n] * gain_q24[n] + (1 << 23));
        out_q8[n] = sw_saturate((int32_t)(uint32_t)(product >> 24) + bias_q8[n]);
    }
}
#endif

static void slide(int32_t inputs, const int16_t *restrict spikes, uint8_t *restrict oldest, int16_t *restrict change) {
    for (int32_t i = 0; i < inputs; i++) {
        change[i] = (int16_t)(spikes[i] - oldest[i]);
        oldest[i] = (uint8_t)spikes[i];
    }
}

/* The same for one output, whose sum it also moves. Returns how many inputs changed. */
SW_KERNEL uint32_t slide_one(const sw_dense *dense, const int16_t *restrict spikes, uint8_t *restrict oldest,
                             int32_t *sum) {
    const int8_t *restrict weights = dense->weights;
    const int32_t inputs = dense->inputs;
    int32_t added = 0;
    uint32_t changed = 0;
    SW_BY_FOURS for (int32_t i = 0; i < inputs; i++) {
        const int16_t change = (int16_t)(spikes[i] - oldest[i]);
        oldest[i] = (uint8_t)spikes[i];
        added += change * weights[i];
        changed += change != 0;
    }
    *sum += added;
    return changed;
}

/* The sums are exact, so adding what enters the window and taking off what leaves never drifts. */
static void follow_window(const sw_dense *first, sw_readout_state *state, const int16_t *spikes, sw_context *context) {
    uint8_t *oldest = state->window + state->oldest * first->inputs;
#ifdef SW_DSP
    if (first->outputs == 1 && first->inputs % 4 == 0) {
        context->work.synaptic_operations += dsp_slide(first->inputs, (const sw_pair *)spikes, (sw_pair *)oldest,
                                                       (const sw_pair *)first->weights, state->sums);
        return;
    }
#endif
    if (first->outputs == 1) {
        context->work.synaptic_operations += slide_one(first, spikes, oldest, state->sums);
        return;
    }
    slide(first->inputs, spikes, oldest, state->change);
    sw_accumulate(state->sums, first->outputs, first->weights, state->change, first->inputs, context);
}

void sw_readout_clear(const sw_readout *readout, sw_readout_state *state) {
    const int32_t held = readout->window * readout->first.inputs, outputs = readout->first.outputs;
    uint8_t *window = state->window;
    for (int32_t i = 0; i < held; i++) window[i] = 0;
    for (int32_t n = 0; n < outputs; n++) state->sums[n] = 0;
}

void sw_readout_step(const sw_readout *readout, sw_readout_state *state, const int16_t *spikes, sw_context *context) {
    int32_t *scratch = context->scratch;
    const sw_dense *first = &readout->first, *second = &readout->second;
    follow_window(first, state, spikes, context);
    if (++state->oldest == readout->window) state->oldest = 0;
#ifdef SW_VECTORS
    if (context->vectors && readout->window == 1 && !readout->hidden) {
        rescale_step(first, state->sums, state->logits_q8);
        return;
    }
#endif
    if (!readout->hidden) {
        rescale(first, state->sums, state->logits_q8, INT16_MIN, INT16_MAX);
        return;
    }
    rescale(first, state->sums, state->hidden_q8, 0, MAX_HIDDEN_Q8);
    for (int32_t n = 0; n < readout->words; n++) scratch[n] = 0;
    sw_accumulate(scratch, readout->words, second->weights, state->hidden_q8, readout->hidden, context);
    rescale(second, scratch, state->logits_q8, INT16_MIN, INT16_MAX);
}
