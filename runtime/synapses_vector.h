/* The event-driven product, with blocks of sums held in registers. */
#include "lanes.h"

/* For each byte, the places of its set bits, one to a byte. Each macro adds a bit below those that it is given. */
#define PLACES_1(later) later, (later) << 8
#define PLACES_2(later) PLACES_1(later), PLACES_1((later) << 8 | 1)
#define PLACES_3(later) PLACES_2(later), PLACES_2((later) << 8 | 2)
#define PLACES_4(later) PLACES_3(later), PLACES_3((later) << 8 | 3)
#define PLACES_5(later) PLACES_4(later), PLACES_4((later) << 8 | 4)
#define PLACES_6(later) PLACES_5(later), PLACES_5((later) << 8 | 5)
#define PLACES_7(later) PLACES_6(later), PLACES_6((later) << 8 | 6)
static const uint64_t places_of_bits[256] = {PLACES_7(UINT64_C(0)), PLACES_7(UINT64_C(7))};

/* `fired` has room for eight more. `*heights` gets the sum of the spikes that fill whole lanes, modulo 2^16 in each. */
SW_PRIMITIVE int32_t list_events_by_lanes(uint8_t *fired, const int16_t *spikes, int32_t inputs, sw_lanes *heights) {
    sw_unsigned_lanes sums = {0};
    uint64_t firsts = 0;
    int32_t count = 0, i = 0;
    for (; i + SW_LANES <= inputs; i += SW_LANES, firsts += UINT64_C(0x0808080808080808)) {
        const sw_lanes some = sw_load_lanes(spikes + i);
        const uint32_t mask = sw_nonzero(some);
        const uint64_t places = places_of_bits[mask] + firsts;
        __builtin_memcpy(fired + count, &places, sizeof places);
        count += __builtin_popcount(mask);
        sums += (sw_unsigned_lanes)some;
    }
    *heights = (sw_lanes)sums;
    return list_events(fired, count, spikes, i, inputs);
}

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
    sw_lanes heights;
    const int32_t count = list_events_by_lanes(fired, spikes, inputs, &heights);
    int32_t n = 0;
    for (; n + 4 * SW_BLOCK <= width; n += 4 * SW_BLOCK) {
        add_blocks(4, sums + n, width, weights + n, spikes, fired, count);
    }
    for (; n + SW_BLOCK <= width; n += SW_BLOCK) add_blocks(1, sums + n, width, weights + n, spikes, fired, count);
    if (n < width) add_rows(sums, n, width, weights, spikes, fired, count);
    return count;
}

#define MOST_SUMMED_BLOCKS 10

SW_PRIMITIVE void add_two_rows(int blocks, sw_block *sums, const int8_t *a, const int8_t *b, sw_block heights) {
    SW_UNROLL for (int i = 0; i < blocks; i += 2) {
        if (i + 1 < blocks) sw_add_long_rows(sums + i, a + i * SW_BLOCK, b + i * SW_BLOCK, heights);
        else sums[i] = sw_add_rows(sums[i], a + i * SW_BLOCK, b + i * SW_BLOCK, heights);
    }
}

/* `fired` lists each batch of inputs in turn, and `ends` says where each one's list ends. */
SW_PRIMITIVE void sum_blocks(int blocks, const sw_synapses *synapses, int32_t n, const uint8_t *fired,
                             uint8_t *const *ends, int16_t *out) {
    const size_t width = (size_t)synapses->width;
    sw_block sums[MOST_SUMMED_BLOCKS];
    SW_UNROLL for (int i = 0; i < blocks; i++) sums[i] = sw_repeat(0);
    for (int32_t start = 0; start < synapses->inputs; start += BATCH) {
        const int8_t *weights = synapses->weights + (size_t)start * width + n;
        const int16_t *spikes = synapses->spikes + start;
        const uint8_t *end = *ends++;
        for (; end - fired >= 2; fired += 2) {
            add_two_rows(blocks, sums, weights + fired[0] * width, weights + fired[1] * width,
                         sw_two_heights(spikes[fired[0]], spikes[fired[1]]));
        }
        if (fired == end) continue;
        add_two_rows(blocks, sums, weights + *fired * width, weights, sw_two_heights(spikes[*fired], 0));
        fired++;
    }
    SW_UNROLL for (int i = 0; i + 1 < blocks; i += 2) sw_sort_blocks(sums + i);
    SW_UNROLL for (int i = 0; i < blocks; i++) sw_store_block(out + n + i * SW_BLOCK, sums[i]);
}

/* Returns how many inputs fired, or -1 if they are too high together. A last block may overlap the one before. */
SW_VECTOR_TARGET static int32_t sum_spikes_by_blocks(const sw_synapses *synapses, int16_t *out, void *space) {
    uint8_t *const fired = space, *ends[SW_MAX_WIDTH / BATCH];
    int32_t count = 0, height = 0;
    for (int32_t start = 0; start < synapses->inputs; start += BATCH) {
        const int32_t inputs = sw_min(BATCH, synapses->inputs - start);
        sw_lanes heights;
        count += list_events_by_lanes(fired + count, synapses->spikes + start, inputs, &heights);
        ends[start / BATCH] = fired + count;
        height += sw_lanes_total(heights);
    }
    for (int32_t i = synapses->inputs & -SW_LANES; i < synapses->inputs; i++) height += synapses->spikes[i];
    if (height > MOST_HEIGHT) return -1;
    for (int32_t n = 0, blocks; n < synapses->width; n += blocks * SW_BLOCK) {
        n = sw_min(n, synapses->width - SW_BLOCK);
        blocks = (synapses->width - n) / SW_BLOCK;
        if (blocks >= MOST_SUMMED_BLOCKS) sum_blocks(blocks = MOST_SUMMED_BLOCKS, synapses, n, fired, ends, out);
        else SW_WITH_BLOCKS(blocks, sum_blocks, synapses, n, fired, ends, out);
    }
    return count;
}
