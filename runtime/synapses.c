/* The event-driven product: only the rows of inputs that fired are read. */
#include "stages.h"

#define BLOCK 256

SW_INLINE void add_two_rows(int32_t *restrict sums, int32_t width, const int8_t *restrict row_a, int16_t count_a,
                            const int8_t *restrict row_b, int16_t count_b) {
    for (int32_t n = 0; n < width; n++) sums[n] += count_a * row_a[n] + count_b * row_b[n];
}

SW_INLINE void accumulate(int32_t *sums, int32_t width, const int8_t *weights, const int16_t *spikes, int32_t inputs,
                          int vectors) {
    (void)vectors;
    for (int32_t start = 0; start < inputs; start += BLOCK) {
        const int32_t size = sw_min(BLOCK, inputs - start);
        uint8_t fired[BLOCK];
        int32_t count = 0;
        /* Listing without a branch, since which inputs fire cannot be predicted. */
        for (int32_t i = 0; i < size; i++) {
            fired[count] = (uint8_t)i;
            count += spikes[start + i] != 0;
        }
        for (int32_t event = 0; event < count; event += 2) {
            const int paired = event + 1 < count;
            const int32_t a = start + fired[event], b = start + fired[event + paired];
            add_two_rows(sums, width, weights + a * width, spikes[a], weights + b * width, paired ? spikes[b] : 0);
        }
    }
}

SW_BOTH_PATHS(sw_accumulate, accumulate,
              (int32_t *sums, int32_t width, const int8_t *weights, const int16_t *spikes, int32_t inputs, int vectors),
              (sums, width, weights, spikes, inputs, vectors))
