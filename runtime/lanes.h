/* Vector primitives of 128 bits, which have the same meaning on AVX2 and NEON. C's operators work on these types too,
 * and a comparison gives -1 in each lane where it holds. */
#ifndef SW_LANES_H
#define SW_LANES_H

#include "blocks.h"

#ifdef SW_VECTORS
#define SW_LANES 8

typedef int16_t sw_lanes __attribute__((vector_size(16)));
typedef uint16_t sw_unsigned_lanes __attribute__((vector_size(16)));
typedef int32_t sw_quad __attribute__((vector_size(16)));
typedef int64_t sw_wide __attribute__((vector_size(16)));
typedef sw_lanes __attribute__((aligned(2), may_alias)) sw_lanes_in_memory;

SW_PRIMITIVE sw_lanes sw_load_lanes(const int16_t *at) { return *(const sw_lanes_in_memory *)at; }
SW_PRIMITIVE void sw_store_lanes(int16_t *at, sw_lanes values) { *(sw_lanes_in_memory *)at = values; }
SW_PRIMITIVE sw_lanes sw_all_lanes(int32_t value) { return (sw_lanes){0} + (int16_t)value; }

/* The low half of each product, without its lowest `shift` bits. */
SW_PRIMITIVE sw_lanes sw_lower_product(sw_lanes a, sw_lanes b, int shift) {
    return (sw_lanes)((sw_unsigned_lanes)a * (sw_unsigned_lanes)b >> shift);
}

#if defined(SW_AVX2)
#define SW_LANE_BY_LANE(name, avx2, neon)                                                         \
    SW_PRIMITIVE sw_lanes name(sw_lanes a, sw_lanes b) { return (sw_lanes)avx2((__m128i)a, (__m128i)b); }
#else
#define SW_LANE_BY_LANE(name, avx2, neon)                                                         \
    SW_PRIMITIVE sw_lanes name(sw_lanes a, sw_lanes b) { return (sw_lanes)neon((int16x8_t)a, (int16x8_t)b); }
SW_PRIMITIVE int16x8_t sw_neon_upper_product(int16x8_t a, int16x8_t b) { return vshrq_n_s16(vqdmulhq_s16(a, b), 1); }
#endif

SW_LANE_BY_LANE(sw_lanes_min, _mm_min_epi16, vminq_s16)
SW_LANE_BY_LANE(sw_lanes_max, _mm_max_epi16, vmaxq_s16)
/* The first or the last four lanes of each, in turns. */
SW_LANE_BY_LANE(sw_zip_lows, _mm_unpacklo_epi16, vzip1q_s16)
SW_LANE_BY_LANE(sw_zip_highs, _mm_unpackhi_epi16, vzip2q_s16)
SW_LANE_BY_LANE(sw_saturated_difference, _mm_subs_epi16, vqsubq_s16)
/* a * b >> 16 and sw_round(a * b, 15), for a `b` that is not negative. */
SW_LANE_BY_LANE(sw_upper_product, _mm_mulhi_epi16, sw_neon_upper_product)
SW_LANE_BY_LANE(sw_rounded_product, _mm_mulhrs_epi16, vqrdmulhq_s16)

#if defined(SW_AVX2)
/* Bit n is set if values[n] is not 0. */
SW_PRIMITIVE uint32_t sw_nonzero(sw_lanes values) {
    return (uint32_t)_mm_movemask_epi8(_mm_packs_epi16((__m128i)(values == 0), _mm_setzero_si128())) ^ 0xFF;
}

SW_PRIMITIVE int32_t sw_lanes_total(sw_lanes values) {
    const sw_quad pairs = (sw_quad)_mm_madd_epi16((__m128i)values, _mm_set1_epi16(1));
    return pairs[0] + pairs[1] + pairs[2] + pairs[3];
}

/* sw_saturate(a[n] + b[n]) */
SW_PRIMITIVE sw_lanes sw_saturated_sum(sw_lanes a, const int32_t *b) {
    const __m256i sums = _mm256_add_epi32(_mm256_cvtepi16_epi32((__m128i)a), sw_load_bytes(b));
    return (sw_lanes)_mm_packs_epi32(_mm256_castsi256_si128(sums), _mm256_extracti128_si256(sums, 1));
}

/* The sum of the products with `pattern`, for each of the four rows of lanes at `rows`. */
SW_PRIMITIVE sw_quad sw_four_dots(const int16_t *rows, sw_lanes pattern) {
    const __m256i twice = _mm256_broadcastsi128_si256((__m128i)pattern);
    const __m256 a = _mm256_castsi256_ps(_mm256_madd_epi16(sw_load_bytes(rows), twice));
    const __m256 b = _mm256_castsi256_ps(_mm256_madd_epi16(sw_load_bytes(rows + SW_BLOCK), twice));
    const __m256i halves = _mm256_add_epi32(_mm256_castps_si256(_mm256_shuffle_ps(a, b, 0x88)),
                                            _mm256_castps_si256(_mm256_shuffle_ps(a, b, 0xDD)));
    const __m256i sums = _mm256_add_epi32(halves, _mm256_srli_epi64(halves, 32));
    const __m256i order = _mm256_setr_epi32(0, 4, 2, 6, 0, 0, 0, 0);
    return (sw_quad)_mm256_castsi256_si128(_mm256_permutevar8x32_epi32(sums, order));
}

/* The last of `before`, then all but the last of `values`. */
SW_PRIMITIVE sw_quad sw_one_earlier(sw_quad before, sw_quad values) {
    return (sw_quad)_mm_alignr_epi8((__m128i)values, (__m128i)before, 12);
}

SW_PRIMITIVE sw_lanes sw_one_lane_earlier(sw_lanes before, sw_lanes values) {
    return (sw_lanes)_mm_alignr_epi8((__m128i)values, (__m128i)before, 14);
}

SW_PRIMITIVE sw_wide sw_add_lane_squares(sw_wide sums, sw_lanes values) {
    const __m128i pairs = _mm_madd_epi16((__m128i)values, (__m128i)values); /* at most 2^31, so right if unsigned */
    return sums + (((sw_wide)pairs & 0xFFFFFFFF) + (sw_wide)_mm_srli_epi64(pairs, 32));
}

SW_PRIMITIVE sw_wide sw_add_quad_squares(sw_wide sums, sw_quad values) {
    const __m128i even = (__m128i)values, odd = _mm_srli_epi64(even, 32);
    return sums + (sw_wide)_mm_mul_epi32(even, even) + (sw_wide)_mm_mul_epi32(odd, odd);
}

#else
SW_PRIMITIVE uint32_t sw_nonzero(sw_lanes values) {
    const sw_lanes places = {1, 2, 4, 8, 16, 32, 64, 128};
    return (uint32_t)vaddvq_s16((int16x8_t)((values != 0) & places));
}

SW_PRIMITIVE int32_t sw_lanes_total(sw_lanes values) { return vaddlvq_s16((int16x8_t)values); }

SW_PRIMITIVE sw_lanes sw_saturated_sum(sw_lanes a, const int32_t *b) {
    const int16x4_t low = vqmovn_s32(vaddw_s16(vld1q_s32(b), vget_low_s16((int16x8_t)a)));
    return (sw_lanes)vqmovn_high_s32(low, vaddw_high_s16(vld1q_s32(b + 4), (int16x8_t)a));
}

SW_PRIMITIVE sw_quad sw_four_dots(const int16_t *rows, sw_lanes pattern) {
    const int16x8_t by = (int16x8_t)pattern;
    int32x4_t dots[4];
    SW_UNROLL for (int i = 0; i < 4; i++) {
        const int16x8_t row = vld1q_s16(rows + i * SW_LANES);
        dots[i] = vmlal_high_s16(vmull_s16(vget_low_s16(row), vget_low_s16(by)), row, by);
    }
    return (sw_quad)vpaddq_s32(vpaddq_s32(dots[0], dots[1]), vpaddq_s32(dots[2], dots[3]));
}

SW_PRIMITIVE sw_quad sw_one_earlier(sw_quad before, sw_quad values) {
    return (sw_quad)vextq_s32((int32x4_t)before, (int32x4_t)values, 3);
}

SW_PRIMITIVE sw_lanes sw_one_lane_earlier(sw_lanes before, sw_lanes values) {
    return (sw_lanes)vextq_s16((int16x8_t)before, (int16x8_t)values, 7);
}

SW_PRIMITIVE sw_wide sw_add_lane_squares(sw_wide sums, sw_lanes values) {
    const int16x8_t x = (int16x8_t)values;
    const int32x4_t pairs = vmlal_high_s16(vmull_s16(vget_low_s16(x), vget_low_s16(x)), x, x);
    return (sw_wide)vpadalq_u32((uint64x2_t)sums, vreinterpretq_u32_s32(pairs));
}

SW_PRIMITIVE sw_wide sw_add_quad_squares(sw_wide sums, sw_quad values) {
    const int32x4_t x = (int32x4_t)values;
    return (sw_wide)vmlal_high_s32(vmlal_s32((int64x2_t)sums, vget_low_s32(x), vget_low_s32(x)), x, x);
}
#endif

#endif
#endif
