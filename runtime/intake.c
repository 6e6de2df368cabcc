/* Gathers samples into blocks of one encoder step, retimed if the clock that took them is wrong. */
#include "stages.h"

#define ONE_Q16 65536

void sw_intake_start_block(const sw_model *model, sw_intake_state *state) {
    const int32_t whole = sw_block_samples(model);
    state->missing = state->size = state->lead_in ? sw_min(state->lead_in, whole) : whole;
    state->next = state->blocks ? state->blocks + state->newest * whole * model->front_end.microphones : NULL;
}

void sw_intake_place(const sw_model *model, sw_intake_state *state, sw_arena *arena) {
    state->blocks = sw_take(arena, (model->sleep.past + 1) * sw_block_samples(model) * model->front_end.microphones, 2);
    state->lead_in = model->front_end.window - model->front_end.hop;
    state->newest = 0;
    sw_intake_start_block(model, state);
}

int sw_correct_clock(sw_state *state, int32_t error_ppm) {
    const int32_t size_ppm = sw_max(error_ppm, -sw_max(error_ppm, -INT32_MAX));
    const int corrects = size_ppm > SW_HARMLESS_CLOCK_ERROR_PPM && size_ppm <= SW_WORST_CLOCK_ERROR_PPM;
    /* 1024 / 15625 is 2^16 / 10^6. */
    state->stride_q16 = corrects ? (1000000 + error_ppm) * 1024 / 15625 : 0;
    return corrects;
}

/* The Catmull-Rom curve between x[1] and x[2]. */
static int16_t between(const int16_t *x, int32_t phase_q10) {
    int32_t sum = 3 * (x[1] - x[2]) + x[3] - x[0];
    sum = sw_round(sum * phase_q10, 10) + 2 * x[0] - 5 * x[1] + 4 * x[2] - x[3];
    sum = sw_round(sum * phase_q10, 10) + x[2] - x[0];
    return sw_saturate(x[1] + sw_round(sum * phase_q10, 11));
}

void sw_intake_retime(sw_intake_state *state, int32_t microphones, int32_t stride_q16, const int16_t *samples,
                      size_t count) {
    while (state->missing && (state->phase_q16 < ONE_Q16 || count)) {
        const int needs_sample = state->phase_q16 >= ONE_Q16;
        for (int32_t m = 0; m < microphones; m++) {
            int16_t *x = state->recent[m];
            if (needs_sample) x[0] = x[1], x[1] = x[2], x[2] = x[3], x[3] = *samples++;
            else *state->next++ = between(x, state->phase_q16 >> 6);
        }
        if (needs_sample) count--, state->phase_q16 -= ONE_Q16;
        else state->missing--, state->phase_q16 += stride_q16;
    }
}
