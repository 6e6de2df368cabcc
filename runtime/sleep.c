/* Decides from the samples alone whether a block is worth a spectrum. */
#include "lanes.h"
#include "stages.h"

#ifdef SW_DSP
#include "sleep_dsp.h"
#endif

#define GROUP 8

/* Three crude bands, which peak near 750, 1500 and 4000 Hz. All are differences, so DC and hum count for little. */
SW_INLINE void add_energies(const int16_t *x, int32_t count, int32_t stride, int64_t *energies) {
    int64_t low = 0, middle = 0, high = 0;
    int32_t previous = 0;
    for (int32_t n = 0; n < GROUP; n++) previous += x[n * stride];
    SW_BY_FOURS for (const int16_t *end = x + count * stride; x < end; x += GROUP * stride) {
        const int32_t first = x[0] + x[stride] + x[2 * stride] + x[3 * stride];
        const int32_t second = x[4 * stride] + x[5 * stride] + x[6 * stride] + x[7 * stride];
        const int32_t slow = first + second - previous, quick = x[0] - x[2 * stride];
        previous = first + second;
        low += (int64_t)slow * slow;
        middle += (int64_t)(first - second) * (first - second);
        high += (uint32_t)quick * (uint32_t)quick;
    }
    energies[0] += low, energies[1] += middle, energies[2] += high;
}

#ifndef SW_DSP
SW_KERNEL void add_mono_energies(const int16_t *x, int32_t count, int64_t *energies) {
    add_energies(x, count, 1, energies);
}
#endif

#ifdef SW_VECTORS
/* A group fills the lanes, so each band is a product with a pattern. */
SW_VECTOR_TARGET static void add_energies_by_lanes(const int16_t *x, int32_t count, int64_t *energies) {
    const sw_lanes whole = {1, 1, 1, 1, 1, 1, 1, 1}, halves = {1, 1, 1, 1, -1, -1, -1, -1};
    const sw_lanes quick = {1, 0, -1, 0, 0, 0, 0, 0};
    sw_quad previous = {0, 0, 0, 0};
    sw_wide low = {0, 0}, middle = {0, 0}, high = {0, 0};
    for (int i = 0; i < GROUP; i++) previous[3] += x[i];
    for (const int16_t *end = x + count; x != end; x += 4 * GROUP) {
        const sw_quad sums = sw_four_dots(x, whole);
        low = sw_add_quad_squares(low, sums - sw_one_earlier(previous, sums));
        middle = sw_add_quad_squares(middle, sw_four_dots(x, halves));
        high = sw_add_quad_squares(high, sw_four_dots(x, quick));
        previous = sums;
    }
    energies[0] += low[0] + low[1], energies[1] += middle[0] + middle[1], energies[2] += high[0] + high[1];
}
#endif

int32_t sw_sleep_step(const sw_model *model, sw_sleep_state *state, const int16_t *block, int vectors) {
    const sw_sleep *sleep = &model->sleep;
    const int32_t count = sw_block_samples(model), skipped = state->skipped;
    /* They start above 0, so that a flickering last bit is no sound. */
    int64_t energies[SW_SLEEP_BANDS] = {count, count, count};
    int32_t rises_q8[SW_SLEEP_BANDS];
    int calm = 1;
    if (!sleep->after) return 1;
    if (model->front_end.microphones > 1) {
        for (int m = 0; m < SW_MAX_MICROPHONES; m++) add_energies(block + m, count, SW_MAX_MICROPHONES, energies);
    } else {
#ifdef SW_DSP
        (void)vectors;
        dsp_add_energies((const sw_pair *)block, (const sw_pair *)(block + count), energies);
#else
        vectors = vectors && count % (4 * GROUP) == 0;
        SW_CHOOSE(vectors, add_energies_by_lanes, add_mono_energies)(block, count, energies);
#endif
    }
    for (int band = 0; band < SW_SLEEP_BANDS; band++) {
        const int32_t now_q8 = sw_rough_log2_q8((uint64_t)energies[band]);
        if (!state->usual_q8[band]) state->usual_q8[band] = now_q8;
        rises_q8[band] = now_q8 - state->usual_q8[band];
        calm &= rises_q8[band] < sleep->margin_q8 && -rises_q8[band] < 2 * sleep->margin_q8;
    }
    /* Even hiss has its odd loud block, so one alone buys only a third of the time awake. */
    state->calm = sw_max(sw_min(state->calm, sleep->after) + (calm ? 1 : -(sleep->after + 2) / 3), 0);
    if (state->calm > sleep->after) {
        state->skipped = sw_min(skipped, sleep->past) + 1;
        return 0;
    }
    /* Only while awake, so that a sound which swells slowly still wakes it. */
    for (int band = 0; band < SW_SLEEP_BANDS; band++) state->usual_q8[band] += sw_round(rises_q8[band], 3);
    state->skipped = 0;
    return sw_min(skipped, sleep->past) + 1;
}
