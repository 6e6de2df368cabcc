/* The event-driven product: only the rows of inputs that fired are read. */
#include "blocks.h"
#include "stages.h"

#ifdef SW_DSP
#include "synapses_dsp.h"
#endif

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
SW_PRIMITIVE int32_t list_events_by_blocks(uint8_t *fired, const int16_t *spikes, int32_t inputs) {
    const int32_t whole = inputs & -SW_BLOCK;
    int32_t count = 0;
    for (int32_t start = 0; start < whole; start += 64) {
        uint64_t mask = 0;
        for (int32_t i = 0; i < sw_min(64, whole - start); i += SW_BLOCK) {
            mask |= (uint64_t)sw_nonzero(sw_load_block(spikes + start + i)) << i;
        }
        for (; mask; mask &= mask - 1) fired[count++] = (uint8_t)(start + __builtin_ctzll(mask));
    }
    return list_events(fired, count, spikes, whole, inputs);
}

/* Keeps one block of columns, or four, in registers while it walks the list. */
SW_PRIMITIVE void add_blocks(int blocks, int32_t *sums, int32_t width, const int8_t *weights, const int16_t *spikes,
                             const uint8_t *fired, int32_t count) {
    sw_sums added[4] = {sw_no_sums(), sw_no_sums(), sw_no_sums(), sw_no_sums()};
    for (int32_t event = 0; event < count; event++) {
        const int8_t *row = weights + fired[event] * width;
        const sw_block times = sw_repeat(spikes[fired[event]]);
        for (int block = 0; block < blocks; block++) sw_add_products(&added[block], row + block * SW_BLOCK, times);
    }
    for (int block = 0; block < blocks; block++) sw_add_sums(sums + block * SW_BLOCK, added[block]);
}

SW_VECTOR_TARGET static int32_t add_batch_by_blocks(int32_t *sums, int32_t width, const int8_t *weights,
                                                    const int16_t *spikes, int32_t inputs, uint8_t *fired) {
    const int32_t count = list_events_by_blocks(fired, spikes, inputs);
    int32_t n = 0;
    for (; n + 4 * SW_BLOCK <= width; n += 4 * SW_BLOCK) {
        add_blocks(4, sums + n, width, weights + n, spikes, fired, count);
    }
    for (; n + SW_BLOCK <= width; n += SW_BLOCK) add_blocks(1, sums + n, width, weights + n, spikes, fired, count);
    if (n < width) add_rows(sums, n, width, weights, spikes, fired, count);
    return count;
}
#endif

static int32_t add_batch(int32_t *sums, int32_t width, const int8_t *weights, const int16_t *spikes, int32_t inputs,
                         uint8_t *fired) {
    const int32_t count = list_events(fired, 0, spikes, 0, inputs);
    add_rows(sums, 0, width, weights, spikes, fired, count);
    return count;
}

void sw_accumulate(int32_t *sums, int32_t width, const int8_t *weights, const int16_t *spikes, int32_t inputs,
                   sw_context *context) {
    uint8_t fired[BATCH];
    for (int32_t start = 0; start < inputs; start += BATCH) {
        const int32_t events = SW_CHOOSE(context->vectors, add_batch_by_blocks, add_batch)(
            sums, width, weights + start * width, spikes + start, sw_min(BATCH, inputs - start), fired);
        context->work.synaptic_operations += (uint32_t)(events * width);
    }
}

void sw_add_spikes(int32_t *sums, int32_t width, const int8_t *weights, const int16_t *spikes, int32_t inputs,
                   sw_context *context) {
#ifdef SW_DSP
    if (width % 4 == 0 && inputs % 2 == 0) {
        dsp_add_spikes((sw_pair *)sums, width, weights, (const sw_pair *)spikes, inputs, context);
        return;
    }
#endif
    sw_accumulate(sums, width, weights, spikes, inputs, context);
}
