/* Float vectors as wide as the instruction set being compiled for, through the compiler's vector types. */
#ifndef VECTOR_H
#define VECTOR_H

#include <stdlib.h>
#include <string.h>

#include "kernels.h"

#if defined(__AVX512F__)
#define LANES 16
#define X86(name) _mm512_##name
#elif defined(__AVX2__)
#define LANES 8
#define X86(name) _mm256_##name
#elif defined(__x86_64__)
#define LANES 4
#define X86(name) _mm_##name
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

/* Scratch memory that starts at a cache line. Windows has no aligned_alloc, so the offset is kept just before it. */
INLINE float *zeros(count n) {
    unsigned char *block = calloc((size_t)n / 16 + 2, 64);
    if (!block) return NULL;
    unsigned char *memory = block + 64 - (uintptr_t)block % 64;
    memory[-1] = (unsigned char)(memory - block);
    return (float *)memory;
}

INLINE void free_zeros(float *memory) { free((unsigned char *)memory - ((unsigned char *)memory)[-1]); }

INLINE void clear(float *memory, count n) { memset(memory, 0, (size_t)n * sizeof *memory); }

INLINE vec splat(float x) { return x - (vec){0}; }
INLINE vec where(mask condition, vec a, vec b) { return (vec)((condition & (mask)a) | (~condition & (mask)b)); }
INLINE vec only(mask condition, vec a) { return (vec)(condition & (mask)a); }

/* `x` where a >= b, and 0 elsewhere. Compilers make poor use of AVX-512's mask registers unless told. */
INLINE vec if_at_least(vec a, vec b, vec x) {
#if LANES == 16
    return (vec)_mm512_maskz_mov_ps(_mm512_cmp_ps_mask((__m512)a, (__m512)b, _CMP_GE_OQ), (__m512)x);
#else
    return only(a >= b, x);
#endif
}

#ifdef X86
INLINE vec larger(vec a, vec b) { return X86(max_ps)(a, b); }
INLINE vec smaller(vec a, vec b) { return X86(min_ps)(a, b); }
#else
INLINE vec larger(vec a, vec b) { return where(a > b, a, b); }
INLINE vec smaller(vec a, vec b) { return where(a < b, a, b); }
#endif
INLINE vec within(vec a, float low, float high) { return smaller(larger(a, splat(low)), splat(high)); }
INLINE vec truncated(vec a) { return __builtin_convertvector(__builtin_convertvector(a, mask), vec); }

/* A product's operand holds PAIRED numbers in each lane. Two are bfloat16, from the same lane of two vectors. */
#ifdef __AVX512BF16__
#define PAIRED 2
INLINE mask high_half(vec a) { return (mask)a & -65536; }
INLINE mask rounded(vec a) { return high_half((vec)((mask)a + 0x8000)); }
INLINE vec pair_up(const vec *two) {
    return (vec)(rounded(two[0]) | (mask)_mm512_srli_epi32((__m512i)rounded(two[1]), 16));
}
INLINE vec one_of(vec pair, int which) {
    return (vec)(which ? (mask)_mm512_slli_epi32((__m512i)pair, 16) : high_half(pair));
}
INLINE vec add_products(vec sum, vec a, vec b) { return _mm512_dpbf16_ps(sum, (__m512bh)a, (__m512bh)b); }
#else
#define PAIRED 1
INLINE vec pair_up(const vec *one) { return *one; }
INLINE vec one_of(vec a, int which) { return (void)which, a; }
INLINE vec add_products(vec sum, vec a, vec b) { return sum + a * b; }
#endif

/* Makes n floats an operand, which may take their place. */
INLINE void make_operand(float *to, const float *from, count n) {
    for (count i = 0; i < n; i += PAIRED * LANES) AT(to + i / PAIRED) = pair_up((const vec *)(from + i));
}

/* The first n floats, or a whole vector if n is larger. */
INLINE vec load_first(const float *from, count n) {
    if (n >= LANES) return AT(from);
#if LANES == 16
    return (vec)_mm512_maskz_loadu_ps((__mmask16)((1u << n) - 1), from);
#else
    vec loaded = {0};
    for (int lane = 0; lane < n; lane++) loaded[lane] = from[lane];
    return loaded;
#endif
}

INLINE void store_first(float *to, count n, vec a) {
    if (n >= LANES) {
        AT(to) = a;
        return;
    }
#if LANES == 16
    _mm512_mask_storeu_ps(to, (__mmask16)((1u << n) - 1), (__m512)a);
#else
    for (int lane = 0; lane < n; lane++) to[lane] = a[lane];
#endif
}

/* Through an integer, since the address may lie past the array. */
INLINE void fetch(const float *from, count ahead) {
    __builtin_prefetch((const void *)((uintptr_t)from + (uintptr_t)ahead * sizeof *from));
}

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

#endif
