/* Float vectors as wide as the instruction set being compiled for, through the compiler's vector types. */
#ifndef VECTOR_H
#define VECTOR_H

#include <stdlib.h>
#include <string.h>

#include "kernels.h"

#if defined(__AVX512F__)
#define LANES 16
#elif defined(__AVX2__)
#define LANES 8
#else
#define LANES 4
#endif
#if defined(__x86_64__)
#include <immintrin.h>
#endif

#define JOIN_(name, isa) name##_##isa
#define JOIN(name, isa) JOIN_(name, isa)
#define KERNEL(name) int JOIN(name, ISA)(const void *untyped, int part, int parts)
#define INLINE static inline __attribute__((always_inline))

typedef float vec __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
typedef int32_t mask __attribute__((vector_size(4 * LANES), aligned(4), may_alias));

#define AT(pointer) (*(vec *)(pointer))

INLINE count least(count a, count b) { return a < b ? a : b; }
INLINE count share(count total, int part, int parts) { return total * part / parts; }
INLINE count whole_vectors(count n) { return (n + LANES - 1) / LANES * LANES; }

INLINE float *zeros(count n) {
    size_t size = ((size_t)n * 4 / 64 + 1) * 64;
    float *memory = aligned_alloc(64, size);
    return memory ? memset(memory, 0, size) : NULL;
}

INLINE vec splat(float x) { return x - (vec){0}; }
INLINE vec where(mask condition, vec a, vec b) { return (vec)((condition & (mask)a) | (~condition & (mask)b)); }
INLINE vec only(mask condition, vec a) { return (vec)(condition & (mask)a); }
INLINE vec one_if(mask condition) { return only(condition, splat(1)); }
INLINE vec larger(vec a, vec b) { return where(a > b, a, b); }
INLINE vec smaller(vec a, vec b) { return where(a < b, a, b); }
INLINE vec truncated(vec a) { return __builtin_convertvector(__builtin_convertvector(a, mask), vec); }

INLINE float total(vec a) {
#if LANES == 16
    return _mm512_reduce_add_ps((__m512)a);
#elif LANES == 8
    return ((a[0] + a[4]) + (a[2] + a[6])) + ((a[1] + a[5]) + (a[3] + a[7]));
#else
    return (a[0] + a[2]) + (a[1] + a[3]);
#endif
}

/* 2^x to 4e-6, for x up to 126. */
INLINE vec exp2_vec(vec x) {
    vec biased = larger(x, splat(-126)) + 127;
    mask whole = __builtin_convertvector(biased + 0.5f, mask);
    vec f = larger(x, splat(-126)) - __builtin_convertvector(whole - 127, vec);
    vec series = 1 + f * (0.69314718f + f * (0.24022651f + f * (0.05550411f + f * (0.00961813f + f * 0.00133336f))));
    return series * (vec)(whole << 23);
}

INLINE uint32_t bits(mask condition) {
#if LANES == 16
    return _mm512_test_epi32_mask((__m512i)condition, (__m512i)condition);
#elif LANES == 8
    return (uint32_t)_mm256_movemask_ps((__m256)condition);
#elif defined(__x86_64__)
    return (uint32_t)_mm_movemask_ps((__m128)condition);
#else
    mask weighted = condition & (mask){1, 2, 4, 8};
    return (uint32_t)(weighted[0] | weighted[1] | weighted[2] | weighted[3]);
#endif
}

/* Lists each i < n where low <= x[i] <= high equals `inside`. `out` needs LANES of slack. */
INLINE count list_where(const float *x, count n, float low, float high, int inside, int32_t *out) {
    count found = 0, i = 0;
#if LANES == 16
    __m512i index = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    for (; i < n; i += 16, index = _mm512_add_epi32(index, _mm512_set1_epi32(16))) {
        __mmask16 present = n - i >= 16 ? 0xFFFF : (__mmask16)((1u << (n - i)) - 1);
        __m512 values = _mm512_maskz_loadu_ps(present, x + i);
        __mmask16 within = _mm512_mask_cmp_ps_mask(_mm512_cmp_ps_mask(values, _mm512_set1_ps(low), _CMP_GE_OQ), values,
                                                   _mm512_set1_ps(high), _CMP_LE_OQ);
        __mmask16 chosen = present & (inside ? within : ~within);
        _mm512_storeu_si512(out + found, _mm512_maskz_compress_epi32(chosen, index));
        found += __builtin_popcount(chosen);
    }
#else
    while (i + LANES <= n) {
        const count start = i;
        uint64_t chosen = 0;
        for (; i + LANES <= least(n, start + 64); i += LANES) {
            mask within = (AT(x + i) >= low) & (AT(x + i) <= high);
            chosen |= (uint64_t)bits(inside ? within : ~within) << (i - start);
        }
        for (; chosen; chosen &= chosen - 1) out[found++] = (int32_t)(start + __builtin_ctzll(chosen));
    }
    for (; i < n; i++) {
        out[found] = (int32_t)i;
        found += (x[i] >= low && x[i] <= high) == inside;
    }
#endif
    return found;
}

INLINE count list_fired(const float *spikes, count n, int32_t *out) { return list_where(spikes, n, 0, 0, 0, out); }

#endif
