/* Logits to detections: one event each time that a score reaches its threshold. */
#include "stages.h"

#define SHARED_STEPS 5 /* that a typed word may overlap the one before it, whose end is only known roughly */

static int32_t averaged(const sw_trigger *trigger, int32_t average_q8, int32_t margin_q8) {
    return sw_add_logs(average_q8 - trigger->keep_q8, -sw_add_logs(0, -margin_q8) - trigger->take_q8);
}

/* A moving average of the probability. It and its complement are held as logarithms, so both ends stay exact. */
static int32_t smooth(const sw_trigger *trigger, sw_trigger_state *memory, int32_t margin_q8) {
    memory->yes_q8 = averaged(trigger, memory->started ? memory->yes_q8 : SW_NO_SCORE, margin_q8);
    memory->no_q8 = averaged(trigger, memory->no_q8, -margin_q8);
    memory->started = 1;
    return sw_saturate(memory->yes_q8 - memory->no_q8);
}

int32_t sw_margin_q8(const int16_t *logits_q8, int32_t words, int32_t word) {
    int32_t rival_q8 = 0; /* "no word" has the logit 0 */
    for (int32_t other = 0; other < words; other++) {
        if (other != word) rival_q8 = sw_max(rival_q8, logits_q8[other]);
    }
    return sw_max(logits_q8[word] - rival_q8, SW_NO_SCORE);
}

static int may_fire(const sw_word_settings *word, const sw_trigger_state *memory) {
    return word->enabled && (word->opened_by < 0 || memory->since_opening < word->open_until);
}

/* Or "kitchen lights" and any sound after it would give "lights on" too. */
static int reuses_last_word(const sw_model_state *running, int32_t word) {
    const sw_model *model = running->model;
    const int32_t since_its_end = model->trigger.refractory - running->trigger.cooldown + 1 + model->trigger.hold;
    return model->search.phones && running->search.kept[word].age > since_its_end + SHARED_STEPS;
}

void sw_trigger_step(sw_model_state *running, const int16_t *logits_q8) {
    const sw_trigger *trigger = &running->model->trigger;
    sw_trigger_state *memory = &running->trigger;
    int32_t word = 0, margin_q8 = SW_NO_SCORE;
    int fired;
    if (logits_q8) {
        for (int32_t other = 1; other < running->model->words; other++) {
            if (logits_q8[other] > logits_q8[word]) word = other;
        }
        margin_q8 = sw_margin_q8(logits_q8, running->model->words, word);
    }
    if (trigger->keep_q8) margin_q8 = smooth(trigger, memory, margin_q8);
    running->result.score_q8 =
        sw_hold(memory->lowest_q8, trigger->hold, logits_q8 ? margin_q8 : SW_NO_SCORE, word == memory->word);

    /* The score reaches the threshold when `run` reaches `hold`. Each step is judged by the settings of its time. */
    if (logits_q8 && may_fire(&running->words[word], memory) && margin_q8 >= running->words[word].threshold_q8) {
        memory->run = word == memory->word ? sw_min(memory->run, trigger->hold) + 1 : 1;
    } else {
        memory->run = 0;
    }
    memory->word = word;
    memory->since_opening += memory->since_opening < SW_LONGEST_OPEN_MS;
    fired = memory->run == trigger->hold && memory->cooldown <= (word == memory->fired_word ? 0 : trigger->sooner);
    if (fired && memory->cooldown) fired = !reuses_last_word(running, word);
    if (fired) memory->fired_word = word, memory->cooldown = trigger->refractory;
    else if (memory->cooldown > 0) memory->cooldown--;

    running->logits_q8 = logits_q8;
    running->result.scored = 1;
    running->result.fired = fired;
    running->result.word = running->first_word + word;
    running->result.margin_q8 = margin_q8;
}
