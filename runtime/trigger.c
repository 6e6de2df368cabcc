/* Logits to detections: one event for each unbroken run above the threshold. */
#include "stages.h"

sw_result sw_trigger_step(sw_state *state, const int16_t *logits_q8) {
    const sw_trigger *trigger = &state->model->trigger;
    const int32_t words = state->model->readout.words;
    sw_trigger_state *memory = &state->trigger;
    sw_result result = {1, 0, 0, 0};
    int32_t rival_q8 = 0; /* "no word" has the logit 0 */
    for (int32_t word = 1; word < words; word++) {
        if (logits_q8[word] > logits_q8[result.word]) result.word = word;
    }
    for (int32_t word = 0; word < words; word++) {
        if (word != result.word) rival_q8 = sw_max(rival_q8, logits_q8[word]);
    }
    result.score_q8 = logits_q8[result.word] - rival_q8;

    if (result.word != memory->word) memory->run = 0;
    memory->word = result.word;
    memory->run = result.score_q8 >= state->threshold_q8 ? sw_min(memory->run, trigger->hold) + 1 : 0;
    if (memory->cooldown > 0) {
        memory->cooldown--;
    } else if (memory->run == trigger->hold) {
        result.fired = 1;
        memory->cooldown = trigger->refractory;
    }
    return result;
}
