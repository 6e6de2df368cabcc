/* Vector primitives for the loops that compilers vectorise badly. Each has the same meaning on AVX2 and NEON.
 *
 * sw_block     SW_BLOCK int16 values
 * sw_sums      SW_BLOCK int32 sums, in whatever order suits the machine
 * sw_total     one uint64 sum, spread over lanes
 *
 * lanes.h has those for half a block, on which C's operators also work.
 */
#ifndef SW_BLOCKS_H
#define SW_BLOCKS_H

#include "arithmetic.h"

#define SW_BLOCK 16
#define SW_HALF_BLOCK 8
#define SW_MOST_BLOCKS 6 /* that a loop keeps in registers */
#define SW_PRIMITIVE SW_VECTOR_TARGET SW_INLINE

/* Lowers `blocks` to a number for which `kernel` is compiled, and calls it with that. */
#define SW_WITH_BLOCKS(blocks, kernel, ...)                                                       \
    do {                                                                                          \
        if (blocks >= SW_MOST_BLOCKS) kernel(blocks = SW_MOST_BLOCKS, __VA_ARGS__);               \
        else if (blocks == 5) kernel(5, __VA_ARGS__);                                             \
        else if (blocks == 4) kernel(4, __VA_ARGS__);                                             \
        else if (blocks >= 2) kernel(blocks = 2, __VA_ARGS__);                                    \
        else kernel(blocks = 1, __VA_ARGS__);                                                     \
    } while (0)

#if defined(SW_AVX2)
#include <immintrin.h>

typedef __m256i sw_block, sw_total;
typedef uint32_t sw_eight_sums __attribute__((vector_size(32)));
typedef struct {
    sw_eight_sums even, pairs; /* AVX2 multiplies 16 bits fastest when it also adds neighbours */
} sw_sums;

SW_PRIMITIVE __m256i sw_load_bytes(const void *at) { return _mm256_loadu_si256((const __m256i *)at); }
SW_PRIMITIVE sw_block sw_load_block(const int16_t *at) { return sw_load_bytes(at); }
SW_PRIMITIVE sw_block sw_repeat(int16_t value) { return _mm256_set1_epi16(value); }
SW_PRIMITIVE void sw_store_block(int16_t *at, sw_block values) { _mm256_storeu_si256((__m256i *)at, values); }

/* Two spikes' heights, as the next two functions take them. */
SW_PRIMITIVE sw_block sw_two_heights(int32_t a, int32_t b) { return sw_repeat((int16_t)(a | b << 8)); }

/* sums[n] + first[n] * its height + second[n] * its height, in 16 bits */
SW_PRIMITIVE sw_block sw_add_rows(sw_block sums, const int8_t *first, const int8_t *second, sw_block heights) {
    const __m128i a = _mm_loadu_si128((const __m128i *)first), b = _mm_loadu_si128((const __m128i *)second);
    const __m256i pairs = _mm256_set_m128i(_mm_unpackhi_epi8(a, b), _mm_unpacklo_epi8(a, b));
    return _mm256_add_epi16(sums, _mm256_maddubs_epi16(heights, pairs));
}

/* The same for two blocks, whose sums are in the machine's order until sw_sort_blocks. */
SW_PRIMITIVE void sw_add_long_rows(sw_block *sums, const int8_t *first, const int8_t *second, sw_block heights) {
    const __m256i a = sw_load_bytes(first), b = sw_load_bytes(second);
    sums[0] = _mm256_add_epi16(sums[0], _mm256_maddubs_epi16(heights, _mm256_unpacklo_epi8(a, b)));
    sums[1] = _mm256_add_epi16(sums[1], _mm256_maddubs_epi16(heights, _mm256_unpackhi_epi8(a, b)));
}

SW_PRIMITIVE void sw_sort_blocks(sw_block *sums) {
    const __m256i low = sums[0], high = sums[1];
    sums[0] = _mm256_permute2x128_si256(low, high, 0x20), sums[1] = _mm256_permute2x128_si256(low, high, 0x31);
}

SW_PRIMITIVE sw_sums sw_no_sums(void) { return (sw_sums){{0}, {0}}; }

/* sums[n] += weights[n] * values[n] */
SW_PRIMITIVE void sw_add_products(sw_sums *sums, const int8_t *weights, sw_block values) {
    __m256i wide = _mm256_cvtepi8_epi16(_mm_loadu_si128((const __m128i *)weights));
    sums->pairs += (sw_eight_sums)_mm256_madd_epi16(wide, values);
    sums->even += (sw_eight_sums)_mm256_madd_epi16(_mm256_and_si256(wide, _mm256_set1_epi32(0xFFFF)), values);
}

SW_PRIMITIVE __m256i sw_half_of(sw_sums sums, int half) {
    __m256i even = (__m256i)sums.even, odd = (__m256i)(sums.pairs - sums.even);
    __m256i low = _mm256_unpacklo_epi32(even, odd), high = _mm256_unpackhi_epi32(even, odd);
    return half ? _mm256_permute2x128_si256(low, high, 0x31) : _mm256_permute2x128_si256(low, high, 0x20);
}

/* out[n] += sums[n] */
SW_PRIMITIVE void sw_add_sums(int32_t *out, sw_sums sums) {
    for (int half = 0; half < 2; half++, out += SW_HALF_BLOCK) {
        _mm256_storeu_si256((__m256i *)out, _mm256_add_epi32(sw_load_bytes(out), sw_half_of(sums, half)));
    }
}

/* out[n] = sw_scale(sums[n], gains[n], 28) + biases[n] */
SW_PRIMITIVE void sw_scale_sums(int32_t *out, sw_sums sums, const int32_t *gains_q28, const int16_t *biases) {
    const __m256i rounding = _mm256_set1_epi64x(1 << 27);
    for (int half = 0; half < 2; half++) {
        const int at = half * SW_HALF_BLOCK;
        __m256i x = sw_half_of(sums, half), gain = sw_load_bytes(gains_q28 + at);
        __m256i even = _mm256_add_epi64(_mm256_mul_epi32(x, gain), rounding);
        __m256i odd_x = _mm256_srli_epi64(x, 32), odd_gain = _mm256_srli_epi64(gain, 32);
        __m256i odd = _mm256_add_epi64(_mm256_mul_epi32(odd_x, odd_gain), rounding);
        __m256i scaled = _mm256_blend_epi32(_mm256_srli_epi64(even, 28), _mm256_slli_epi64(odd, 32 - 28), 0xAA);
        __m256i bias = _mm256_cvtepi16_epi32(_mm_loadu_si128((const __m128i *)(biases + at)));
        _mm256_storeu_si256((__m256i *)(out + at), _mm256_add_epi32(scaled, bias));
    }
}

SW_PRIMITIVE sw_total sw_no_total(void) { return _mm256_setzero_si256(); }

/* Adds half a block of powers, each times its weight. A `mask` blanks some, and the rest are not negative. */
SW_PRIMITIVE sw_total sw_add_weighted(sw_total total, const int32_t *powers, const uint8_t *weights,
                                      const int32_t *mask) {
    __m256i power = mask ? _mm256_and_si256(sw_load_bytes(powers), sw_load_bytes(mask)) : sw_load_bytes(powers);
    __m256i weight = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)weights));
    __m256i odd = _mm256_mul_epu32(_mm256_srli_epi64(power, 32), _mm256_srli_epi64(weight, 32));
    return _mm256_add_epi64(total, _mm256_add_epi64(_mm256_mul_epu32(power, weight), odd));
}

/* As two numbers whose sum it is. */
SW_PRIMITIVE void sw_store_total(uint64_t *at, sw_total total) {
    _mm_storeu_si128((__m128i *)at, _mm_add_epi64(_mm256_castsi256_si128(total), _mm256_extracti128_si256(total, 1)));
}

#elif defined(SW_NEON)
#include <arm_neon.h>

typedef int16x8x2_t sw_block;
typedef int32x4x4_t sw_sums;
typedef uint64x2_t sw_total;

SW_PRIMITIVE sw_block sw_load_block(const int16_t *at) { return (sw_block){{vld1q_s16(at), vld1q_s16(at + 8)}}; }
SW_PRIMITIVE sw_block sw_repeat(int16_t value) { return (sw_block){{vdupq_n_s16(value), vdupq_n_s16(value)}}; }
SW_PRIMITIVE void sw_store_block(int16_t *at, sw_block values) {
    vst1q_s16(at, values.val[0]);
    vst1q_s16(at + 8, values.val[1]);
}

SW_PRIMITIVE sw_block sw_two_heights(int32_t a, int32_t b) {
    return (sw_block){{vreinterpretq_s16_s8(vdupq_n_s8((int8_t)a)), vreinterpretq_s16_s8(vdupq_n_s8((int8_t)b))}};
}

SW_PRIMITIVE sw_block sw_add_rows(sw_block sums, const int8_t *first, const int8_t *second, sw_block heights) {
    SW_UNROLL for (int i = 0; i < 2; i++) {
        const int8x16_t row = vld1q_s8(i ? second : first), height = vreinterpretq_s8_s16(heights.val[i]);
        sums.val[0] = vmlal_s8(sums.val[0], vget_low_s8(row), vget_low_s8(height));
        sums.val[1] = vmlal_high_s8(sums.val[1], row, height);
    }
    return sums;
}

SW_PRIMITIVE void sw_add_long_rows(sw_block *sums, const int8_t *first, const int8_t *second, sw_block heights) {
    sums[0] = sw_add_rows(sums[0], first, second, heights);
    sums[1] = sw_add_rows(sums[1], first + SW_BLOCK, second + SW_BLOCK, heights);
}

SW_PRIMITIVE void sw_sort_blocks(sw_block *sums) { (void)sums; }

SW_PRIMITIVE sw_sums sw_no_sums(void) {
    const int32x4_t zero = vdupq_n_s32(0);
    return (sw_sums){{zero, zero, zero, zero}};
}

SW_PRIMITIVE void sw_add_products(sw_sums *sums, const int8_t *weights, sw_block values) {
    int8x16_t narrow = vld1q_s8(weights);
    int16x8_t low = vmovl_s8(vget_low_s8(narrow)), high = vmovl_high_s8(narrow);
    sums->val[0] = vmlal_s16(sums->val[0], vget_low_s16(low), vget_low_s16(values.val[0]));
    sums->val[1] = vmlal_high_s16(sums->val[1], low, values.val[0]);
    sums->val[2] = vmlal_s16(sums->val[2], vget_low_s16(high), vget_low_s16(values.val[1]));
    sums->val[3] = vmlal_high_s16(sums->val[3], high, values.val[1]);
}

SW_PRIMITIVE void sw_add_sums(int32_t *out, sw_sums sums) {
    for (int i = 0; i < 4; i++) vst1q_s32(out + 4 * i, vaddq_s32(vld1q_s32(out + 4 * i), sums.val[i]));
}

SW_PRIMITIVE void sw_scale_sums(int32_t *out, sw_sums sums, const int32_t *gains_q28, const int16_t *biases) {
    for (int i = 0; i < 4; i++) {
        int32x4_t gain = vld1q_s32(gains_q28 + 4 * i);
        int32x2_t low = vrshrn_n_s64(vmull_s32(vget_low_s32(sums.val[i]), vget_low_s32(gain)), 28);
        int32x4_t scaled = vrshrn_high_n_s64(low, vmull_high_s32(sums.val[i], gain), 28);
        vst1q_s32(out + 4 * i, vaddw_s16(scaled, vld1_s16(biases + 4 * i)));
    }
}

SW_PRIMITIVE sw_total sw_no_total(void) { return vdupq_n_u64(0); }

SW_PRIMITIVE sw_total sw_add_weighted(sw_total total, const int32_t *powers, const uint8_t *weights,
                                      const int32_t *mask) {
    uint16x8_t wide = vmovl_u8(vld1_u8(weights));
    for (int i = 0; i < 2; i++) {
        int32x4_t all = vld1q_s32(powers + 4 * i);
        uint32x4_t power = vreinterpretq_u32_s32(mask ? vandq_s32(all, vld1q_s32(mask + 4 * i)) : all);
        uint32x4_t weight = i ? vmovl_high_u16(wide) : vmovl_u16(vget_low_u16(wide));
        total = vmlal_high_u32(vmlal_u32(total, vget_low_u32(power), vget_low_u32(weight)), power, weight);
    }
    return total;
}

SW_PRIMITIVE void sw_store_total(uint64_t *at, sw_total total) { vst1q_u64(at, total); }
#endif

#endif
