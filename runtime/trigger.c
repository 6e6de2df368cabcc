/* Logits to detections: one event for each unbroken run above the threshold. */
#include "stages.h"

/* ln(exp(a) + exp(b)), to within 0.05. */
static int32_t add_logs(int32_t a_q8, int32_t b_q8) {
    const int32_t larger = sw_max(a_q8, b_q8), closeness = sw_max(852 - larger + sw_min(a_q8, b_q8), 0);
    return larger + (closeness * closeness >> 12);
}

/* A moving average of the probability. It and its complement are held as logarithms, so both ends stay exact. */
static int32_t smooth(const sw_trigger *trigger, sw_trigger_state *memory, int32_t score_q8) {
    const int32_t yes_q8 = memory->started ? memory->yes_q8 : SW_NO_SCORE;
    memory->yes_q8 = add_logs(yes_q8 - trigger->keep_q8, -add_logs(0, -score_q8) - trigger->take_q8);
    memory->no_q8 = add_logs(memory->no_q8 - trigger->keep_q8, -add_logs(0, score_q8) - trigger->take_q8);
    memory->started = 1;
    return sw_saturate(memory->yes_q8 - memory->no_q8);
}

static sw_result likeliest(const int16_t *logits_q8, int32_t words) {
    sw_result result = {1, 0, 0, SW_NO_SCORE, 0};
    int32_t rival_q8 = 0; /* "no word" has the logit 0 */
    if (!logits_q8) return result;
    for (int32_t word = 1; word < words; word++) {
        if (logits_q8[word] > logits_q8[result.word]) result.word = word;
    }
    for (int32_t word = 0; word < words; word++) {
        if (word != result.word) rival_q8 = sw_max(rival_q8, logits_q8[word]);
    }
    result.score_q8 = logits_q8[result.word] - rival_q8;
    return result;
}

sw_result sw_trigger_step(sw_state *state, const int16_t *logits_q8) {
    const sw_trigger *trigger = &state->model->trigger;
    sw_trigger_state *memory = &state->trigger;
    sw_result result = likeliest(logits_q8, state->model->words);
    if (trigger->keep_q8) result.score_q8 = smooth(trigger, memory, result.score_q8);

    if (result.word != memory->word) memory->run = 0;
    memory->word = result.word;
    memory->run = logits_q8 && result.score_q8 >= state->threshold_q8 ? sw_min(memory->run, trigger->hold) + 1 : 0;
    if (memory->run == trigger->hold && memory->cooldown <= (result.word == memory->fired_word ? 0 : trigger->sooner)) {
        result.fired = 1;
        memory->fired_word = result.word;
        memory->cooldown = trigger->refractory;
    } else if (memory->cooldown > 0) {
        memory->cooldown--;
    }
    return result;
}
