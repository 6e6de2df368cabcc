/* The DSP instructions of a Cortex-M4, which work on both halves of a word at once.
 *
 * A build that has them always uses them: each stage hands the shapes that fill whole words to its *_dsp.h, and keeps
 * its plain loops for the others. The results are the same.
 */
#ifndef SW_DSP_H
#define SW_DSP_H

#include "arithmetic.h"

typedef sw_word sw_pair; /* two int16 */

/* A function that is all assembly. The compiler must assume of it only what it may of any function. */
#ifdef __clang__
#define SW_NAKED static __attribute__((naked, noinline))
#elif __GNUC__ >= 8
#define SW_NAKED static __attribute__((naked, noipa))
#else
#define SW_NAKED static __attribute__((naked, noinline, noclone))
#endif
#define SW_UNUSED __attribute__((unused))

/* Five at a time, since the usual counts of samples and bands are multiples of 5. */
#define SW_REPEAT(times, ...)                                                                     \
    do {                                                                                          \
        int32_t left_ = (times);                                                                  \
        for (; left_ >= 5; left_ -= 5) SW_UNROLL for (int i_ = 0; i_ < 5; i_++) __VA_ARGS__;      \
        for (; left_ > 0; left_--) __VA_ARGS__;                                                   \
    } while (0)

#define SW_BOTH(value) ((uint32_t)(uint16_t)(value) * 0x10001u)

#define SW_DSP_1(type, name, code)                                                                \
    SW_INLINE type name(uint32_t a) {                                                             \
        type result;                                                                              \
        __asm__(code : "=r"(result) : "r"(a));                                                    \
        return result;                                                                            \
    }
#define SW_DSP_2(type, name, code)                                                                \
    SW_INLINE type name(uint32_t a, uint32_t b) {                                                 \
        type result;                                                                              \
        __asm__(code : "=r"(result) : "r"(a), "r"(b));                                            \
        return result;                                                                            \
    }
#define SW_DSP_3(type, name, code)                                                                \
    SW_INLINE type name(uint32_t a, uint32_t b, int32_t c) {                                      \
        type result;                                                                              \
        __asm__(code : "=r"(result) : "r"(a), "r"(b), "r"(c));                                    \
        return result;                                                                            \
    }

/* Half by half. */
SW_DSP_2(sw_pair, sw_add2, "sadd16 %0, %1, %2")
SW_DSP_2(sw_pair, sw_sub2, "ssub16 %0, %1, %2")
SW_DSP_2(sw_pair, sw_halved_add2, "shadd16 %0, %1, %2")
SW_DSP_2(sw_pair, sw_halved_sub2, "shsub16 %0, %1, %2")
SW_DSP_2(sw_pair, sw_saturated_sub2, "qsub16 %0, %1, %2")
SW_DSP_2(sw_pair, sw_excess2, "uqsub16 %0, %1, %2") /* max(a - b, 0), unsigned */
SW_DSP_1(sw_pair, sw_positive2, "usat16 %0, #1, %1") /* 1 if a > 0, else 0 */
SW_DSP_1(sw_pair, sw_rectify2, "usat16 %0, #15, %1") /* max(a, 0) */
SW_DSP_1(sw_pair, sw_rectify2_to_14_bits, "usat16 %0, #14, %1")
SW_DSP_2(sw_pair, sw_negative2, "and %0, %2, %1, lsr #15") /* 1 if a < 0, else 0, where b is 1 */
SW_DSP_2(sw_pair, sw_add_times_i, "sasx %0, %1, %2") /* a + ib, as complex numbers */
SW_DSP_2(sw_pair, sw_sub_times_i, "ssax %0, %1, %2")
SW_DSP_2(sw_pair, sw_halved_add_times_i, "shasx %0, %1, %2")
SW_DSP_2(sw_pair, sw_halved_sub_times_i, "shsax %0, %1, %2")
SW_DSP_2(sw_pair, sw_lows, "pkhbt %0, %1, %2, lsl #16")  /* a.low, b.low */
SW_DSP_2(sw_pair, sw_highs, "pkhtb %0, %2, %1, asr #16") /* a.high, b.high */

/* Bytes 0 and 2, or 1 and 3, widened with their signs. */
SW_DSP_1(sw_pair, sw_even_bytes, "sxtb16 %0, %1")
SW_DSP_1(sw_pair, sw_odd_bytes, "sxtb16 %0, %1, ror #8")

/* To 32 bits. */
SW_DSP_2(int32_t, sw_add_low, "sxtah %0, %1, %2")
SW_DSP_2(int32_t, sw_add_high, "sxtah %0, %1, %2, ror #16")
SW_DSP_2(int32_t, sw_dot, "smuad %0, %1, %2")
SW_DSP_3(int32_t, sw_dot_plus, "smlad %0, %1, %2, %3")
SW_DSP_3(int32_t, sw_real_product_plus, "smlsd %0, %1, %2, %3")
SW_DSP_3(int32_t, sw_imaginary_product_plus, "smladx %0, %1, %2, %3")
SW_DSP_2(int32_t, sw_low_product, "smulbb %0, %1, %2")
SW_DSP_2(int32_t, sw_high_product, "smultt %0, %1, %2")
SW_DSP_3(int32_t, sw_low_product_plus, "smlabb %0, %1, %2, %3")
SW_DSP_3(int32_t, sw_high_product_plus, "smlatt %0, %1, %2, %3")
SW_DSP_3(int32_t, sw_top_product_plus, "smmlar %0, %1, %2, %3") /* sw_scale(a, b, 32) + c, for int32 a and b */
SW_DSP_2(int32_t, sw_scale_low, "smulwb %0, %1, %2")              /* a * b.low >> 16, for an int32 a */
SW_DSP_2(int32_t, sw_scale_high, "smulwt %0, %1, %2")
SW_DSP_3(int32_t, sw_byte_distances_plus, "usada8 %0, %1, %2, %3")
SW_DSP_1(int32_t, sw_saturate_word, "ssat %0, #16, %1")

SW_INLINE sw_pair sw_swap(sw_pair a) { return a << 16 | a >> 16; }

SW_INLINE sw_pair sw_max2(sw_pair a, sw_pair b) {
    sw_pair result;
    __asm__("ssub16 %0, %1, %2\n sel %0, %1, %2" : "=&r"(result) : "r"(a), "r"(b));
    return result;
}

SW_INLINE sw_pair sw_min2(sw_pair a, sw_pair b) {
    sw_pair result;
    __asm__("ssub16 %0, %1, %2\n sel %0, %2, %1" : "=&r"(result) : "r"(a), "r"(b));
    return result;
}

SW_INLINE uint64_t sw_add_squares(uint64_t sum, sw_pair a) {
    __asm__("smlald %Q0, %R0, %1, %1" : "+r"(sum) : "r"(a));
    return sum;
}

/* Two words in one instruction. */
typedef struct {
    sw_pair first, second;
} sw_two;
typedef uint64_t __attribute__((may_alias, aligned(4))) sw_two_in_memory;

SW_INLINE sw_two sw_load_two(const sw_pair *at) {
    sw_two two;
    __asm__("ldrd %0, %1, %2" : "=r"(two.first), "=r"(two.second) : "m"(*(const sw_two_in_memory *)at));
    return two;
}

SW_INLINE void sw_store_two(sw_pair *at, sw_pair first, sw_pair second) {
    __asm__("strd %1, %2, %0" : "=m"(*(sw_two_in_memory *)at) : "r"(first), "r"(second));
}

/* These move the pointer on in the same instruction, which the compiler seldom does in an unrolled loop. */
#define SW_TWO_MOVES(next, put, bytes)                                                            \
    SW_INLINE sw_two next(const sw_pair **at) {                                                   \
        sw_two two;                                                                               \
        __asm__ volatile("ldrd %0, %1, [%2], #" bytes : "=&r"(two.first), "=&r"(two.second), "+r"(*at) : : "memory"); \
        return two;                                                                               \
    }                                                                                             \
    SW_INLINE void put(sw_pair **at, sw_pair first, sw_pair second) {                             \
        __asm__ volatile("strd %1, %2, [%0], #" bytes : "+&r"(*at) : "r"(first), "r"(second) : "memory"); \
    }
SW_TWO_MOVES(sw_next_two, sw_put_two, "8")
SW_TWO_MOVES(sw_next_two_down, sw_put_two_down, "-8")

SW_INLINE sw_pair sw_next_pair(const sw_pair **at) {
    sw_pair pair;
    __asm__ volatile("ldr %0, [%1], #4" : "=&r"(pair), "+r"(*at) : : "memory");
    return pair;
}

SW_INLINE int32_t sw_next_half(const int16_t **at) {
    int32_t half;
    __asm__ volatile("ldrsh %0, [%1], #2" : "=&r"(half), "+r"(*at) : : "memory");
    return half;
}

SW_INLINE void sw_put_pair(sw_pair **at, sw_pair pair) {
    __asm__ volatile("str %1, [%0], #4" : "+&r"(*at) : "r"(pair) : "memory");
}

/* The high half of at[0] and the low half of at[1]. */
SW_INLINE sw_pair sw_straddle(const sw_pair *at) {
    typedef uint32_t __attribute__((may_alias, aligned(2))) unaligned;
    return *(const unaligned *)((const int16_t *)at + 1);
}

/* Four words in one instruction, which also moves the pointer on. It needs its registers in rising order. */
typedef struct {
    sw_pair word[4];
} sw_four;

SW_INLINE sw_four sw_load_four(const sw_pair **from) {
    const sw_pair *at = *from;
    register sw_pair a __asm__("r3"), b __asm__("r4"), c __asm__("r5"), d __asm__("r6");
    __asm__ volatile("ldmia %4!, {%0, %1, %2, %3}" : "=r"(a), "=r"(b), "=r"(c), "=r"(d), "+r"(at) : : "memory");
    const sw_four four = {{a, b, c, d}};
    *from = at;
    return four;
}

SW_INLINE void sw_store_four(sw_pair **to, sw_four four) {
    sw_pair *at = *to;
    register sw_pair a __asm__("r3") = four.word[0], b __asm__("r4") = four.word[1];
    register sw_pair c __asm__("r5") = four.word[2], d __asm__("r6") = four.word[3];
    __asm__ volatile("stmia %0!, {%1, %2, %3, %4}" : "+&r"(at) : "r"(a), "r"(b), "r"(c), "r"(d) : "memory");
    *to = at;
}

/* The C library's memcpy and memset may go byte by byte. `count` is a multiple of 4. `to` may overlap from below. */
SW_INLINE void sw_copy_pairs(sw_pair *to, const sw_pair *from, int32_t count) {
    SW_REPEAT(count >> 2, sw_store_four(&to, sw_load_four(&from)));
}

SW_INLINE void sw_clear_pairs(sw_pair *to, int32_t count) {
    SW_REPEAT(count >> 2, sw_store_four(&to, (sw_four){{0, 0, 0, 0}}));
}

#endif
