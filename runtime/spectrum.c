/* The front end's first half: samples to one logarithmic level a band. */
#include "stages.h"

void sw_spectrum_place(const sw_front_end *front_end, sw_spectrum_state *state, sw_arena *arena) {
    state->slopes = sw_take(arena, front_end->window, 2);
    state->frame = sw_take(arena, SW_FFT_SIZE + 2, 2);
    state->spare = sw_take(arena, SW_FFT_SIZE, 2);
    state->power = sw_take(arena, SW_BINS + 1, 4);
    state->levels_q8 = sw_take(arena, front_end->bands, 2);
}

/* Differences remove DC and flatten speech, which leaves more of the FFT's 16 bits to the weak bands. */
SW_INLINE void append_slopes(sw_spectrum_state *state, const int16_t *restrict samples, int32_t count) {
    int16_t *restrict slopes = state->slopes + state->filled;
    slopes[0] = sw_saturate(samples[0] - state->previous_sample);
    for (int32_t n = 1; n < count; n++) slopes[n] = sw_saturate(samples[n] - samples[n - 1]);
    state->previous_sample = samples[count - 1];
    state->filled += count;
}

/* Tapers the frame, scaled by its energy to fill the FFT's range. Returns the shift used. */
SW_INLINE int taper_frame(const sw_front_end *front_end, const int16_t *restrict slopes, int16_t *restrict frame) {
    const int32_t window = front_end->window;
    const int16_t *restrict taper_q15 = front_end->taper_q15;
    uint64_t energy = 0;
    int shift;
    for (int32_t n = 0; n < window; n++) energy += (uint32_t)(slopes[n] * slopes[n]);
    shift = (sw_bit_length(energy + energy / 16) + 3) / 2;
    for (int32_t n = 0; n < window; n++) frame[n] = (int16_t)sw_round(slopes[n] * taper_q15[n], shift);
    for (int32_t n = window; n < SW_FFT_SIZE; n++) frame[n] = 0;
    return shift;
}

SW_INLINE int32_t log2_q8(uint64_t x) {
    int octave = sw_bit_length(x) - 1;
    int32_t fraction = (int32_t)(x << 8 >> octave) - 256;
    return 256 * octave + fraction + (89 * fraction * (256 - fraction) >> 16);
}

SW_INLINE void weigh_bands(const sw_front_end *front_end, sw_spectrum_state *state, int shift) {
    const uint8_t *weights = front_end->weights;
    for (int32_t band = 0; band < front_end->bands; band++) {
        const int32_t *power = state->power + front_end->first_bin[band];
        const int32_t count = front_end->bin_count[band];
        uint64_t sum = 0;
        int32_t level_q8;
        for (int32_t k = 0; k < count; k++) sum += (uint64_t)(uint32_t)power[k] * weights[k];
        weights += count;
        level_q8 = sum ? log2_q8(sum) + 512 * shift + front_end->offset_q8[band] : 0;
        state->levels_q8[band] = (int16_t)sw_clamp(level_q8, 0, SW_MAX_LEVEL_Q8);
    }
}

SW_INLINE void analyse(const sw_front_end *front_end, sw_spectrum_state *state, const int16_t *samples,
                       int32_t count, int vectors) {
    const int32_t hop = front_end->hop, kept = front_end->window - hop;
    int16_t *slopes = state->slopes;
    int shift;
    append_slopes(state, samples, count);
    if (state->filled < front_end->window) return;
    shift = taper_frame(front_end, slopes, state->frame);
    sw_power_spectrum(state->frame, state->spare, state->power, vectors);
    weigh_bands(front_end, state, shift);
    for (int32_t n = 0; n < kept; n++) slopes[n] = slopes[n + hop];
    state->filled = kept;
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
    if (count > 0) sw_spectrum_analyse(front_end, state, samples, (int32_t)count, vectors);
    return count;
}
