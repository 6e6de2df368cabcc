/* The gate's three energies for one microphone, a group of 8 samples at a time. */
#include "dsp.h"

/* As a uint64_t it would need two neighbouring registers, of which too few are left. */
typedef struct {
    uint32_t bottom, top;
} wide_sum;

typedef struct {
    wide_sum low, middle, high;
    int32_t previous;
} running;

SW_INLINE int64_t value_of(wide_sum sum) { return (int64_t)sum.top << 32 | sum.bottom; }

SW_INLINE void add_square(wide_sum *sum, int32_t x) {
    __asm__ volatile("smlal %0, %1, %2, %2" : "+r"(sum->bottom), "+r"(sum->top) : "r"(x));
}

/* This is most of the work in a quiet room, and the compiler would add moves to it. */
SW_INLINE const sw_pair *add_group(running *sums, const sw_pair *x) {
    register int32_t whole __asm__("r3"), halves __asm__("r5"), quick __asm__("r6");
    __asm__ volatile("ldmia %0!, {r3, r4, r5, r6}\n"
                     "smuad r5, r5, %4\n"
                     "smlad r5, r6, %4, r5\n" /* the second half */
                     "pkhbt r6, r3, r4, lsl #16\n"
                     "smusd r6, r6, %4\n" /* x[0] - x[2] */
                     "smlad r3, r3, %4, r5\n"
                     "smlad r3, r4, %4, r3\n"  /* both halves */
                     "sub r5, r3, r5, lsl #1" /* the first less the second */
                     : "+r"(x), "=&r"(whole), "=&r"(halves), "=&r"(quick)
                     : "r"(SW_BOTH(1))
                     : "r4", "memory");
    add_square(&sums->high, quick);
    add_square(&sums->middle, halves);
    add_square(&sums->low, whole - sums->previous);
    sums->previous = whole;
    return x;
}

SW_KERNEL void dsp_add_energies(const sw_pair *x, int32_t count, int64_t *energies) {
    running sums = {{0, 0}, {0, 0}, {0, 0}, 0};
    for (int i = 0; i < 4; i++) sums.previous = sw_dot_plus(x[i], SW_BOTH(1), sums.previous);
    SW_REPEAT(count / 8, x = add_group(&sums, x));
    energies[0] += value_of(sums.low), energies[1] += value_of(sums.middle), energies[2] += value_of(sums.high);
}
