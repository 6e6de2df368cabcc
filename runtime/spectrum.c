/* The front end's first half: samples to one logarithmic level a band. */
#include "blocks.h"
#include "stages.h"

#define LEAD_IN SW_HALF_BLOCK /* spare powers before bin 0, for weigh_bands_by_blocks */

void sw_spectrum_place(const sw_front_end *front_end, sw_spectrum_state *state, sw_arena *arena) {
    state->slopes = sw_take(arena, front_end->microphones * front_end->window, 2);
    state->frame = sw_take(arena, SW_FFT_SIZE + 2, 2);
    state->power = sw_take(arena, LEAD_IN + SW_BINS + 1, 4);
    state->spare = (int16_t *)state->power;
    state->levels_q8 = sw_take(arena, sw_frame_size(front_end), 2);
}

/* Differences remove DC and flatten speech, which leaves more of the FFT's 16 bits to the weak bands. */
SW_INLINE void append_slopes(int16_t *restrict slopes, int16_t *restrict previous, const int16_t *restrict samples,
                             int32_t count, int32_t stride) {
    slopes[0] = sw_saturate(samples[0] - *previous);
    for (int32_t n = 1; n < count; n++) slopes[n] = sw_saturate(samples[n * stride] - samples[(n - 1) * stride]);
    *previous = samples[(count - 1) * stride];
}

static uint64_t energy(const int16_t *slopes, int32_t count) {
    uint64_t sum = 0;
    for (int32_t n = 0; n < count; n++) sum += (uint32_t)(slopes[n] * slopes[n]);
    return sum;
}

/* The shift that makes a frame of this energy fill the FFT's range. */
SW_INLINE int shift_for(uint64_t frame_energy) { return (sw_bit_length(frame_energy + frame_energy / 16) + 3) / 2; }

SW_INLINE void taper(const sw_front_end *front_end, const int16_t *restrict slopes, int shift,
                     int16_t *restrict frame) {
    const int32_t window = front_end->window;
    const int16_t *restrict taper_q15 = front_end->taper_q15;
    for (int32_t n = 0; n < window; n++) frame[n] = (int16_t)sw_round(slopes[n] * taper_q15[n], shift);
    for (int32_t n = window; n < SW_FFT_SIZE; n++) frame[n] = 0;
}

/* Bends the rough logarithms onto the curve, and undoes the frame's shift. */
SW_INLINE void finish_levels(const sw_front_end *front_end, int shift, int16_t *restrict levels_q8) {
    const int32_t bands = front_end->bands;
    const int16_t *restrict offset_q8 = front_end->offset_q8;
    for (int32_t band = 0; band < bands; band++) {
        const int32_t rough = levels_q8[band], fraction = rough & 255;
        const int32_t level = rough + (89 * fraction * (256 - fraction) >> 16) + 512 * shift + offset_q8[band];
        levels_q8[band] = (int16_t)sw_clamp(level, 0, rough < 0 ? 0 : SW_MAX_LEVEL_Q8);
    }
}

static void weigh_bands(const sw_front_end *front_end, const int32_t *powers, int16_t *restrict levels_q8) {
    const uint8_t *weights = front_end->weights;
    for (int32_t band = 0; band < front_end->bands; band++) {
        const int32_t *power = powers + front_end->first_bin[band];
        const int32_t count = front_end->bin_count[band];
        uint64_t sum = 0;
        for (int32_t k = 0; k < count; k++) sum += (uint64_t)(uint32_t)power[k] * weights[k];
        weights += count;
        levels_q8[band] = sw_rough_log2_q8(sum);
    }
}

#ifdef SW_VECTORS
SW_VECTOR_TARGET static uint64_t energy_by_blocks(const int16_t *slopes, int32_t count) {
    sw_total total = sw_no_total();
    int32_t n = 0;
    for (; n + SW_BLOCK <= count; n += SW_BLOCK) total = sw_add_squares(total, sw_load_block(slopes + n));
    return sw_total_value(total) + energy(slopes + n, count - n);
}

SW_INLINE uint64_t eight_bytes(const uint8_t *at) {
    uint64_t bytes;
    __builtin_memcpy(&bytes, at, sizeof bytes);
    return bytes;
}

/* Starts each band early enough to end on a whole half block, and blanks the weights before its own.
 * Those reads are in bounds: the model's other fields come before its weights, and LEAD_IN before the powers. */
SW_VECTOR_TARGET static void weigh_bands_by_blocks(const sw_front_end *front_end, const int32_t *powers,
                                                   int16_t *restrict levels_q8) {
    const uint8_t *weights = front_end->weights;
    for (int32_t band = 0; band < front_end->bands; band++) {
        const int32_t *power = powers + front_end->first_bin[band];
        const int32_t count = front_end->bin_count[band], early = -count & (SW_HALF_BLOCK - 1);
        const uint64_t first = eight_bytes(weights - early) & UINT64_MAX << 8 * early;
        sw_total total = sw_add_weighted(sw_no_total(), power - early, first);
        for (int32_t k = SW_HALF_BLOCK - early; k < count; k += SW_HALF_BLOCK) {
            total = sw_add_weighted(total, power + k, eight_bytes(weights + k));
        }
        weights += count;
        levels_q8[band] = sw_rough_log2_q8(sw_total_value(total));
    }
}
#endif

#ifdef SW_DSP
#include "spectrum_dsp.h"
#endif

/* One microphone's full window to its levels. The window then moves on by a hop. */
SW_INLINE void measure(const sw_front_end *front_end, sw_spectrum_state *state, int16_t *slopes, int16_t *levels_q8,
                       int vectors) {
    const int32_t hop = front_end->hop, kept = front_end->window - hop;
    int32_t *powers = state->power + LEAD_IN;
    const int shift = shift_for(SW_CHOOSE(vectors, energy_by_blocks, energy)(slopes, front_end->window));
    taper(front_end, slopes, shift, state->frame);
    sw_power_spectrum(state->frame, state->spare, powers, vectors);
    SW_CHOOSE(vectors, weigh_bands_by_blocks, weigh_bands)(front_end, powers, levels_q8);
    finish_levels(front_end, shift, levels_q8);
    for (int32_t n = 0; n < kept; n++) slopes[n] = slopes[n + hop];
}

SW_INLINE void analyse(const sw_front_end *front_end, sw_spectrum_state *state, const int16_t *samples,
                       int32_t count, int vectors) {
    const int full = state->filled + count == front_end->window;
    for (int32_t microphone = 0; microphone < front_end->microphones; microphone++) {
        int16_t *slopes = state->slopes + microphone * front_end->window;
        int16_t *previous = &state->previous_sample[microphone];
        /* A constant stride lets the compiler vectorise. */
        if (front_end->microphones == 1) append_slopes(slopes + state->filled, previous, samples, count, 1);
        else append_slopes(slopes + state->filled, previous, samples + microphone, count, SW_MAX_MICROPHONES);
        if (full) measure(front_end, state, slopes, state->levels_q8 + microphone * front_end->bands, vectors);
    }
    state->filled += count - (full ? front_end->hop : 0);
}

SW_BOTH_PATHS(sw_spectrum_analyse, analyse,
              (const sw_front_end *front_end, sw_spectrum_state *state, const int16_t *samples, int32_t count,
               int vectors),
              (front_end, state, samples, count, vectors))

size_t sw_spectrum_push(const sw_front_end *front_end, sw_spectrum_state *state, const int16_t *samples,
                        size_t count, int *ready, int vectors) {
    size_t missing = (size_t)(front_end->window - state->filled);
    *ready = count >= missing;
    if (*ready) count = missing;
#ifdef SW_DSP
    if (count > 0 && fills_words(front_end, state->filled | (int32_t)count, samples)) {
        dsp_analyse(front_end, state, (const sw_pair *)samples, (int32_t)count);
        return count;
    }
#endif
    if (count > 0) sw_spectrum_analyse(front_end, state, samples, (int32_t)count, vectors);
    return count;
}
