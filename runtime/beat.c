/* Measures the sample clock against a sound that beats at a known period. */
#include "stages.h"

#define FEWEST_INTERVALS 7
#define MOST_INTERVALS 64 /* keeps the sums in 32 bits */

int sw_beat_start(sw_beat *beat, int32_t period) {
    const sw_beat fresh = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0};
    *beat = fresh;
    if (period < SW_SAMPLE_RATE / 10 || period > 2 * SW_SAMPLE_RATE) return 0;
    beat->period = period;
    beat->since = 2 * period;
    return 1;
}

/* Only an unbroken run of even intervals counts, so speech and chance clicks give no estimate. */
static void count_onset(sw_beat *beat) {
    const int32_t interval = beat->since, off = interval * beat->intervals - beat->span;
    const int is_even = sw_max(off, -off) <= beat->span / 100;
    beat->since = 0;
    if (!is_even || beat->intervals == MOST_INTERVALS) beat->intervals = beat->span = 0;
    if (interval > beat->period + beat->period / 5) beat->intervals = beat->span = 0;
    else beat->intervals++, beat->span += interval;
    if (beat->intervals > beat->best_intervals) beat->best_intervals = beat->intervals, beat->best_span = beat->span;
}

void sw_beat_listen(sw_beat *beat, const int16_t *samples, size_t count) {
    for (size_t n = 0; beat->period && n < count; n++) {
        const int32_t slope = samples[n] - beat->previous, size_q10 = sw_max(slope, -slope) * 1024;
        const int was_loud = beat->loud;
        beat->previous = samples[n];
        beat->quick_q10 += (size_q10 - beat->quick_q10) >> 5;
        beat->slow_q10 += (size_q10 - beat->slow_q10) >> 10;
        beat->loud = beat->quick_q10 > 3 * beat->slow_q10 + 4096;
        beat->since = sw_min(beat->since + 1, 2 * beat->period);
        if (beat->loud && !was_loud && beat->since >= beat->period - beat->period / 5) count_onset(beat);
    }
}

int sw_beat_error(const sw_beat *beat, int32_t *error_ppm) {
    const int32_t expected = beat->best_intervals * beat->period, thousandths = 1000 * (beat->best_span - expected);
    if (beat->best_intervals < FEWEST_INTERVALS) return 0;
    /* In two steps, since a 64-bit division would need a library. */
    *error_ppm = thousandths / expected * 1000 + thousandths % expected * 1000 / expected;
    return 1;
}
