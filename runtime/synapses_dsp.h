/* The event-driven product with no multiplication.
 *
 * One instruction widens two weights and adds them to two 16-bit sums. A spike's height is taken a binary digit at a
 * time, highest first: the rows of all inputs that have the digit are added, and then the sums are doubled.
 */
#include "dsp.h"

#define MOST_HEIGHT 255 /* of a batch's spikes together, so that the sums fit 16 bits */
#define LIST_WORDS (MOST_HEIGHT + 8) /* with its marks. At most 127 spikes wait after it */
#define DIGITS_AT 28 /* a row's offset lies below this bit, and its spike's other digits can wait above it */
#define NEXT_DIGIT (-1)
#define LIST_END (-2)

typedef int32_t __attribute__((may_alias)) entry;

/* Lists rows' offsets, lowest digit first, and returns their end. It takes pairs from `*spikes` while they fit. */
SW_KERNEL const entry *list_rows(entry *list, const sw_pair **spikes, const sw_pair *end, int32_t width,
                                 int32_t *events) {
    sw_pair *const waiting = (sw_pair *)list + LIST_WORDS, *last = waiting;
    const sw_pair *at = *spikes;
    int32_t height = 0;
    sw_pair fired = 0;
    *list++ = LIST_END;
    for (int32_t offset = 0; at != end; offset += 2 * width) {
        const sw_pair pair = *at++;
        if (!pair) continue;
        if ((height = sw_dot_plus(pair, SW_BOTH(1), height)) > MOST_HEIGHT) {
            at--;
            break;
        }
        fired += sw_positive2(pair);
        if (pair & 1) *list++ = offset;
        if (pair & 0x1E) *last++ = (uint32_t)offset + (pair >> 1 << DIGITS_AT);
        if (pair & 0x10000) *list++ = offset + width;
        if (pair >> 17) *last++ = (uint32_t)(offset + width) + (pair >> 17 << DIGITS_AT);
    }
    *spikes = at;
    *events = sw_dot(fired, SW_BOTH(1));
    for (uint32_t digit = 1u << DIGITS_AT; last != waiting; digit <<= 1) {
        const sw_pair *stop = last;
        *list++ = NEXT_DIGIT;
        for (at = last = waiting; at != stop;) {
            uint32_t event = *at++;
            if (event & digit) event -= digit, *list++ = (int32_t)(event & ((1 << DIGITS_AT) - 1));
            if (event >> DIGITS_AT) *last++ = event;
        }
    }
    return list;
}

/* Keeps the sums of 4 * `words` columns in registers while it walks the list back from its end. */
SW_INLINE void add_columns(int words, sw_pair *sums, const int8_t *weights, const entry *list) {
    sw_pair even[4] = {0, 0, 0, 0}, odd[4] = {0, 0, 0, 0};
    for (;;) {
        uintptr_t address;
        /* The list's marks overflow any address, which saves a comparison for each row. */
        if (!__builtin_add_overflow((uintptr_t)weights, (uintptr_t)*--list, &address)) do {
            const sw_four row = words == 1 ? (sw_four){{*(const sw_pair *)address}} : sw_four_at(address);
            SW_UNROLL for (int i = 0; i < words; i++) {
                even[i] = sw_add_even_bytes(even[i], row.word[i]);
                odd[i] = sw_add_odd_bytes(odd[i], row.word[i]);
            }
        } while (!__builtin_add_overflow((uintptr_t)weights, (uintptr_t)*--list, &address));
        if (*list == LIST_END) break;
        SW_UNROLL for (int i = 0; i < words; i++) even[i] = sw_add2(even[i], even[i]), odd[i] = sw_add2(odd[i], odd[i]);
    }
    SW_UNROLL for (int i = 0; i < words; i++, sums += 4) {
        const sw_two a = sw_load_two(sums), b = sw_load_two(sums + 2);
        sw_store_two(sums, sw_add_low(a.first, even[i]), sw_add_low(a.second, odd[i]));
        sw_store_two(sums + 2, sw_add_high(b.first, even[i]), sw_add_high(b.second, odd[i]));
    }
}

SW_KERNEL void add_16_columns(sw_pair *sums, const int8_t *weights, const entry *list) {
    add_columns(4, sums, weights, list);
}

static void dsp_add_spikes(sw_pair *sums, int32_t width, const int8_t *weights, const sw_pair *spikes, int32_t inputs,
                           sw_context *context) {
    for (const sw_pair *at = spikes, *end = spikes + inputs / 2; at != end;) {
        const int8_t *rows = weights + 2 * (at - spikes) * width;
        int32_t events, n = 0;
        const entry *list = list_rows(context->idle, &at, end, width, &events);
        if (!events) return;
        context->work.synaptic_operations += (uint32_t)(events * width);
        for (; n + 16 <= width; n += 16) add_16_columns(sums + n, rows + n, list);
        for (; n < width; n += 4) add_columns(1, sums + n, rows + n, list);
    }
}
