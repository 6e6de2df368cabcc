/* The spectrum's loops, two samples to a word. */
#include "dsp.h"

/* Each loop takes 8 samples at a time. */
SW_INLINE int fills_words(const sw_front_end *front_end, int32_t counts, const int16_t *samples) {
    counts |= front_end->window | front_end->hop;
    return front_end->microphones == 1 && counts % 8 == 0 && (uintptr_t)samples % 4 == 0;
}

/* `earlier` is the pair that lies one sample before the first. */
SW_INLINE void append_eight(sw_pair **slopes, const sw_pair **samples, sw_pair earlier) {
    sw_four x = sw_load_four(samples);
    x.word[0] = sw_saturated_sub2(x.word[0], earlier);
    SW_UNROLL for (int i = 1; i < 4; i++) x.word[i] = sw_saturated_sub2(x.word[i], sw_straddle(*samples + i - 5));
    sw_store_four(slopes, x);
}

SW_KERNEL void dsp_append_slopes(sw_pair *slopes, int16_t *previous, const sw_pair *samples, int32_t count) {
    append_eight(&slopes, &samples, sw_lows((uint16_t)*previous, *samples));
    SW_REPEAT(count / 8 - 1, append_eight(&slopes, &samples, sw_straddle(samples - 1)));
    *previous = (int16_t)(samples[-1] >> 16);
}

SW_INLINE uint64_t add_squares(uint64_t sum, sw_four slopes) {
    SW_UNROLL for (int i = 0; i < 4; i++) sum = sw_add_squares(sum, slopes.word[i]);
    return sum;
}

SW_KERNEL uint64_t dsp_energy(const sw_pair *slopes, int32_t count) {
    uint64_t sum = 0;
    SW_REPEAT(count / 8, sum = add_squares(sum, sw_load_four(&slopes)));
    return sum;
}

SW_INLINE sw_pair tapered(sw_pair slopes, sw_pair taper_q15, int32_t half, int shift) {
    return sw_lows(sw_low_product_plus(slopes, taper_q15, half) >> shift,
                   sw_high_product_plus(slopes, taper_q15, half) >> shift);
}

SW_INLINE sw_four four_tapered(sw_four x, const sw_pair **taper_q15, int32_t half, int shift) {
    SW_UNROLL for (int i = 0; i < 4; i += 2, *taper_q15 += 2) {
        const sw_two by = sw_load_two(*taper_q15);
        x.word[i] = tapered(x.word[i], by.first, half, shift);
        x.word[i + 1] = tapered(x.word[i + 1], by.second, half, shift);
    }
    return x;
}

SW_KERNEL void dsp_taper(const sw_front_end *front_end, const sw_pair *slopes, int shift, sw_pair *frame) {
    const sw_pair *taper_q15 = (const sw_pair *)front_end->taper_q15;
    const int32_t half = 1 << (shift - 1), window = front_end->window;
    SW_REPEAT(window / 8, sw_store_four(&frame, four_tapered(sw_load_four(&slopes), &taper_q15, half, shift)));
    sw_clear_pairs(frame, (SW_FFT_SIZE - window) / 2);
}

/* Weighs the `count` bins before `power`. It jumps into a run of products: most bands are too short for a loop. */
SW_INLINE uint64_t weighted_sum(const sw_pair *power, const uint8_t *weights, int32_t count) {
    uint64_t sum = 0;
    sw_two two;
#define TWO(back)                                                                                 \
    case back:                                                                                    \
        two = sw_load_two(power - back);                                                          \
        sum = sw_add_product(sw_add_product(sum, two.first, weights[-back]), two.second, weights[1 - back]); \
        __attribute__((fallthrough))
    switch (count) {
    default:
        for (; count > 0; count--) sum = sw_add_product(sum, *--power, *--weights);
        return sum;
    TWO(31); TWO(29); TWO(27); TWO(25); TWO(23); TWO(21); TWO(19); TWO(17);
    TWO(15); TWO(13); TWO(11); TWO(9); TWO(7); TWO(5); TWO(3);
    case 1: return sw_add_product(sum, power[-1], weights[-1]);
    TWO(30); TWO(28); TWO(26); TWO(24); TWO(22); TWO(20); TWO(18); TWO(16);
    TWO(14); TWO(12); TWO(10); TWO(8); TWO(6); TWO(4); TWO(2);
    case 0: return sum;
    }
#undef TWO
}

/* sw_rough_log2_q8 and finish_levels in 32 bits. The sum has at most 37. */
SW_INLINE int32_t level_of(uint64_t sum, int32_t level_q8) {
    uint32_t top = (uint32_t)sum, zeros, fraction;
    if (__builtin_expect(sum >> 32 != 0, 0)) top = (uint32_t)(sum >> 8), level_q8 += 256 * 8;
    else if (!top) return 0;
    zeros = (uint32_t)__builtin_clz(top), fraction = top << zeros >> 23 & 255;
    level_q8 += (int32_t)(fraction + sw_scale_low(89, fraction * (256 - fraction))) - 256 * (int32_t)zeros;
    __asm__("usat %0, #14, %0" : "+r"(level_q8)); /* to SW_MAX_LEVEL_Q8 */
    return level_q8;
}

SW_KERNEL void dsp_levels(const sw_front_end *front_end, const sw_pair *powers, int shift, int16_t *levels_q8) {
    const uint8_t *weights = front_end->weights;
    const int32_t bands = front_end->bands, scale_q8 = 512 * shift + 256 * 31;
    const int16_t *first_bin = front_end->first_bin, *bin_count = front_end->bin_count;
    const int16_t *offset_q8 = front_end->offset_q8;
    for (const int16_t *end = levels_q8 + bands; levels_q8 != end;) {
        const int32_t count = *bin_count++;
        const uint64_t sum = weighted_sum(powers + *first_bin++ + count, weights += count, count);
        *levels_q8++ = (int16_t)level_of(sum, scale_q8 + *offset_q8++);
    }
}

static void dsp_analyse(const sw_front_end *front_end, sw_spectrum_state *state, const sw_pair *samples,
                        int32_t count) {
    sw_pair *slopes = (sw_pair *)state->slopes;
    dsp_append_slopes(slopes + state->filled / 2, state->previous_sample, samples, count);
    if ((state->filled += count) < front_end->window) return;
    const int shift = shift_for(dsp_energy(slopes, front_end->window));
    dsp_taper(front_end, slopes, shift, (sw_pair *)state->frame);
    sw_power_spectrum(state->frame, state->spare, state->power, 0);
    dsp_levels(front_end, (const sw_pair *)state->power, shift, state->levels_q8);
    state->filled -= front_end->hop;
    sw_copy_pairs(slopes, slopes + front_end->hop / 2, state->filled / 2);
}
