/* The event-driven product: only the rows of inputs that fired are read. */
#include "blocks.h"
#include "stages.h"

#define MOST_HEIGHT 255 /* of a product's spikes together, so that its sums fit 16 bits */
#define NARROWEST 16    /* of a layer whose sums are packed */
#define SURE_INPUTS 8   /* so many never pass that height */
#define BATCH 256 /* inputs listed at a time, so that an index fits a byte */

/* Lists without a branch, since which inputs fire cannot be predicted. Returns the list's new length. */
SW_INLINE int32_t list_events(uint8_t *fired, int32_t count, const int16_t *spikes, int32_t from, int32_t inputs) {
    for (int32_t i = from; i < inputs; i++) {
        fired[count] = (uint8_t)i;
        count += spikes[i] != 0;
    }
    return count;
}

/* Adds the listed rows from column `from` on, two at a time to halve the traffic to `sums`. */
SW_INLINE void add_rows(int32_t *restrict sums, int32_t from, int32_t width, const int8_t *restrict weights,
                        const int16_t *spikes, const uint8_t *fired, int32_t count) {
    for (int32_t event = 0; event < count; event += 2) {
        const int paired = event + 1 < count;
        const int32_t a = fired[event], b = fired[event + paired];
        const int16_t spikes_a = spikes[a], spikes_b = paired ? spikes[b] : 0;
        const int8_t *row_a = weights + a * width, *row_b = weights + b * width;
        for (int32_t n = from; n < width; n++) sums[n] += spikes_a * row_a[n] + spikes_b * row_b[n];
    }
}

#ifdef SW_VECTORS
#include "synapses_vector.h"
#endif
#ifdef SW_DSP
#include "synapses_dsp.h"
#else
#include "synapses_plain.h"
#endif

static int32_t add_batch(int32_t *sums, int32_t width, const int8_t *weights, const int16_t *spikes, int32_t inputs,
                         uint8_t *fired) {
    const int32_t count = list_events(fired, 0, spikes, 0, inputs);
    add_rows(sums, 0, width, weights, spikes, fired, count);
    return count;
}

void sw_accumulate(int32_t *sums, int32_t width, const int8_t *weights, const int16_t *spikes, int32_t inputs,
                   sw_context *context) {
    for (int32_t start = 0; start < inputs; start += BATCH) {
        const int32_t events = SW_CHOOSE(context->vectors, add_batch_by_blocks, add_batch)(
            sums, width, weights + start * width, spikes + start, sw_min(BATCH, inputs - start), context->idle);
        context->work.synaptic_operations += (uint32_t)(events * width);
    }
}

SW_INLINE int can_pack(int32_t width) { return width >= NARROWEST && width % 4 == 0; }

int sw_sum_spikes(const sw_synapses *synapses, int16_t *out, int32_t group, sw_context *context) {
    int32_t events;
    if (!can_pack(synapses->width) || synapses->inputs > SW_CHOOSE(context->vectors, SW_MAX_WIDTH, BATCH - 1)) return 0;
#ifdef SW_DSP
    events = dsp_sum_spikes(synapses, out, group, context->idle);
#else
    (void)group;
    events = SW_CHOOSE(context->vectors, sum_spikes_by_blocks, sum_spikes_by_words)(synapses, out, context->idle);
#endif
    if (events < 0) return 0;
    context->work.synaptic_operations += (uint32_t)(events * synapses->width);
    return 1;
}

SW_KERNEL void add_packed(int32_t *restrict sums, const int16_t *restrict packed, int32_t width) {
#ifdef SW_DSP
    for (int32_t n = 0; n < width; n += 4) SW_UNROLL for (int i = 0; i < 4; i++) sums[n + i] += packed[2 * (n + i)];
#else
    SW_BY_FOURS for (int32_t n = 0; n < width; n++) sums[n] += packed[n];
#endif
}

void sw_add_spikes(const sw_synapses *synapses, int32_t *sums, int32_t *spare, sw_context *context) {
    sw_synapses batch = *synapses;
    int32_t left = synapses->inputs, size = 24 * SURE_INPUTS;
    if (!can_pack(batch.width)) {
        sw_accumulate(sums, batch.width, batch.weights, batch.spikes, left, context);
        return;
    }
    while ((batch.inputs = sw_min(size, left)) > 0) {
        if (sw_sum_spikes(&batch, (int16_t *)spare, 8, context)) {
            add_packed(sums, (const int16_t *)spare, batch.width);
            batch.weights += batch.inputs * batch.width, batch.spikes += batch.inputs, left -= batch.inputs;
        } else {
            size = sw_max(batch.inputs / 2 & -SURE_INPUTS, SURE_INPUTS);
        }
    }
}
