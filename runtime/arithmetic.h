/* Integer helpers, and the choice among the plain, the vector and the DSP path. */
#ifndef SW_ARITHMETIC_H
#define SW_ARITHMETIC_H

#include <stdint.h>

#if defined(__GNUC__)
#define SW_INLINE static inline __attribute__((always_inline, unused)) /* in a single file, Clang would warn */
#define SW_WORD_ALIGNED __attribute__((aligned(4)))
#define SW_MAY_ALIAS __attribute__((may_alias))
#define SW_RARELY(holds) __builtin_expect(holds, 0)
#else
#define SW_INLINE static inline
#define SW_WORD_ALIGNED
#define SW_MAY_ALIAS
#define SW_RARELY(holds) (holds)
#endif

#if defined(__GNUC__) && defined(__x86_64__)
#define SW_AVX2 1
/* Every processor with AVX2 and BMI2 has the others. */
#define SW_VECTOR_TARGET __attribute__((target("avx2,bmi2,bmi,lzcnt,popcnt")))
#define SW_HAS_VECTORS() (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2"))
#elif defined(__GNUC__) && defined(__ARM_NEON) && defined(__aarch64__)
#define SW_NEON 1
#define SW_VECTOR_TARGET
#define SW_HAS_VECTORS() 1
#else
#define SW_VECTOR_TARGET
#define SW_HAS_VECTORS() 0
#endif

#if defined(__GNUC__) && defined(__ARM_FEATURE_DSP) && __ARM_ARCH_PROFILE == 'M'
#define SW_DSP 1 /* see dsp.h */
#endif

/* Picks between a function written with vector primitives, which only some builds have, and its plain version. */
#if defined(SW_AVX2) || defined(SW_NEON)
#define SW_VECTORS 1
#define SW_CHOOSE(vectors, vector, plain) ((vectors) ? vector : plain)
#else
#define SW_CHOOSE(vectors, vector, plain) ((void)(vectors), plain)
#endif

/* A hot loop gets all the registers to itself, and stays fast in a build for size. GCC must not run out of registers
 * by moving loads up, nor turn a loop into a call. */
#if !defined(__GNUC__)
#define SW_KERNEL static
#elif defined(__clang__) || defined(SW_VECTORS)
#define SW_KERNEL static __attribute__((noinline))
#else
#define SW_KERNEL                                                                                 \
    static __attribute__((noinline, optimize("O2", "no-schedule-insns", "no-tree-loop-distribute-patterns")))
#endif

/* The first is for loops of up to 16 turns. The second is for plain loops, which a build with others seldom runs.
 * Right inside a `while`, or a `for` with no third part, GCC gives them to that loop. */
#if defined(__GNUC__) && (__GNUC__ >= 8 || defined(__clang__))
#define SW_UNROLL _Pragma("GCC unroll 16")
#else
#define SW_UNROLL
#endif
#if defined(__GNUC__) && __GNUC__ >= 8 && !defined(SW_DSP) && !defined(SW_VECTORS)
#define SW_BY_FOURS _Pragma("GCC unroll 4")
#else
#define SW_BY_FOURS
#endif

#if defined(__GNUC__) && (__GNUC__ >= 7 || defined(__clang__))
#define SW_FALL_THROUGH __attribute__((fallthrough))
#else
#define SW_FALL_THROUGH (void)0
#endif

/* How many sums a plain loop keeps in registers. */
#if defined(__riscv) && !defined(__riscv_32e)
#define SW_SUMS 16
#elif defined(SW_DSP)
#define SW_SUMS 4
#else
#define SW_SUMS 8
#endif

/* Arrays of int16 or int8 are read and written through this, at multiples of 4. The first item is lowest. */
typedef uint32_t SW_MAY_ALIAS sw_word;

/* Every rounding below needs >> to keep the sign, which C99 leaves to the compiler. */
typedef char sw_needs_arithmetic_shift[(-3 >> 1) == -2 ? 1 : -1];
/* Products of two int16 are left to C's promotion. */
typedef char sw_needs_an_int_of_32_bits[sizeof(int) >= 4 ? 1 : -1];

SW_INLINE int32_t sw_min(int32_t a, int32_t b) { return a < b ? a : b; }
SW_INLINE int32_t sw_max(int32_t a, int32_t b) { return a > b ? a : b; }
SW_INLINE int32_t sw_clamp(int32_t x, int32_t low, int32_t high) { return sw_min(sw_max(x, low), high); }
SW_INLINE int16_t sw_saturate(int32_t x) { return (int16_t)sw_clamp(x, INT16_MIN, INT16_MAX); }

/* x / 2^shift to the nearest integer, with halves going up. */
SW_INLINE int32_t sw_round(int32_t x, int shift) { return (x + ((int32_t)1 << (shift - 1))) >> shift; }

/* The same for a product that needs 64 bits. */
SW_INLINE int64_t sw_scale(int32_t x, int32_t gain, int shift) {
    return ((int64_t)x * gain + ((int64_t)1 << (shift - 1))) >> shift;
}

/* ln(exp(a) + exp(b)), to within 0.05. */
SW_INLINE int32_t sw_add_logs(int32_t a_q8, int32_t b_q8) {
    const int32_t larger = sw_max(a_q8, b_q8), closeness = sw_max(852 - larger + sw_min(a_q8, b_q8), 0);
    return larger + (closeness * closeness >> 12);
}

SW_INLINE int sw_bit_length(uint64_t x) {
#if defined(__GNUC__)
    return x ? 64 - __builtin_clzll(x) : 0;
#else
    int bits = 0;
    for (int half = 32; half; half /= 2) {
        if (x >> half) x >>= half, bits += half;
    }
    return bits + (int)x;
#endif
}

/* log2 in Q8, with a straight line from each octave to the next. `x` is not 0. Most take no 64-bit shift. */
SW_INLINE int32_t sw_rough_log2_q8(uint64_t x) {
    int32_t bits = 0, low_bits;
    for (; SW_RARELY(x >> 32 != 0); x >>= 8) bits += 8;
    low_bits = sw_bit_length((uint32_t)x | 1);
    return 256 * (bits + low_bits - 2) + (int32_t)((uint32_t)x << (32 - low_bits) >> 23);
}

#endif
