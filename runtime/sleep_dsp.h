/* The gate's three energies for one microphone, a group of 8 samples at a time. */
#include "dsp.h"

typedef struct {
    int64_t low, middle, high;
    int32_t previous;
} running;

SW_INLINE int32_t add_up(sw_pair a, sw_pair b, int32_t sum) {
    return sw_dot_plus(b, SW_BOTH(1), sw_dot_plus(a, SW_BOTH(1), sum));
}

SW_INLINE int64_t add_square(int64_t sum, int32_t x) {
    __asm__("smlal %Q0, %R0, %1, %1" : "+r"(sum) : "r"(x));
    return sum;
}

SW_INLINE void add_group(running *sums, sw_four x) {
    const int32_t first = sw_dot_plus(x.word[1], SW_BOTH(1), sw_dot(x.word[0], SW_BOTH(1)));
    const int32_t whole = add_up(x.word[2], x.word[3], first);
    sums->high = add_square(sums->high, sw_real_product(sw_lows(x.word[0], x.word[1]), SW_BOTH(1)));
    sums->middle = add_square(sums->middle, whole - 2 * first);
    sums->low = add_square(sums->low, whole - sums->previous);
    sums->previous = whole;
}

SW_KERNEL void dsp_add_energies(const sw_pair *x, int32_t count, int64_t *energies) {
    running sums = {energies[0], energies[1], energies[2], add_up(x[0], x[1], add_up(x[2], x[3], 0))};
    SW_REPEAT(count / 8, add_group(&sums, sw_load_four(&x)));
    energies[0] = sums.low, energies[1] = sums.middle, energies[2] = sums.high;
}
