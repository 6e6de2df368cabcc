/* A layer's filter over time, two taps to an instruction.
 *
 * The history has an order of its own here: [width / 4][taps / 2][4 neurons][2 slots].
 */
#include "dsp.h"

#define MOST_FILTER_TAPS 24

SW_INLINE int sw_filter_fills_words(int32_t width, int32_t taps) { return width % 4 == 0 && taps % 2 == 0; }

/* The first neuron's place in a slot. Three more follow at every second place, and the next four 4 * taps later. */
SW_INLINE int16_t *sw_history_slot(int16_t *history, int32_t slot) { return history + 8 * (slot / 2) + slot % 2; }

/* `rows` holds the addresses of two slots' weights. */
SW_INLINE void add_two_taps(int32_t *sums, const sw_pair *rows, int32_t n, const sw_pair **history) {
    const sw_two row = sw_load_two(rows);
    const sw_pair a = *(const sw_pair *)(row.first + n), b = *(const sw_pair *)(row.second + n);
    const sw_pair front = sw_lows(a, b), back = sw_highs(a, b);
    const sw_four past = sw_load_four(history);
    sums[0] = sw_dot_plus(sw_even_bytes(front), past.word[0], sums[0]);
    sums[1] = sw_dot_plus(sw_odd_bytes(front), past.word[1], sums[1]);
    sums[2] = sw_dot_plus(sw_even_bytes(back), past.word[2], sums[2]);
    sums[3] = sw_dot_plus(sw_odd_bytes(back), past.word[3], sums[3]);
}

SW_KERNEL void sw_filter_sums(sw_pair *out, const int8_t *filter, const sw_pair *history, int32_t width, int32_t taps,
                              int32_t newest) {
    sw_pair rows[MOST_FILTER_TAPS], *const end = rows + MOST_FILTER_TAPS, *const first = end - taps;
    for (sw_pair *row = first + newest; row != end; filter += width) *row++ = (uintptr_t)(filter + width);
    for (sw_pair *row = first; row != first + newest; filter += width) *row++ = (uintptr_t)(filter + width);
    out += width;
    for (int32_t n = -width; n < 0; n += 4) { /* counting up to 0 frees a register */
        int32_t sums[4] = {0, 0, 0, 0};
#define TWO(left) case left: add_two_taps(sums, end - left, n, &history); __attribute__((fallthrough))
        switch (taps) {
        TWO(24); TWO(22); TWO(20); TWO(18); TWO(16); TWO(14); TWO(12); TWO(10); TWO(8); TWO(6); TWO(4);
        default: add_two_taps(sums, end - 2, n, &history);
        }
#undef TWO
        sw_store_two(out + n, sums[0], sums[1]);
        sw_store_two(out + n + 2, sums[2], sums[3]);
    }
}
