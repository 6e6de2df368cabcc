/* Each word's settings, score and name. A stream numbers its words through all of its models. */
#include "stages.h"

sw_model_state *sw_running_with(const sw_state *state, int32_t word) {
    sw_model_state *running = state->each_end - 1;
    if (word < 0 || word >= state->word_count) return NULL;
    while (running->first_word > word) running--;
    return running;
}

int32_t sw_word_count(const sw_state *state) { return state->word_count; }

void sw_set_threshold(sw_state *state, int32_t threshold_q8) {
    for (int32_t word = 0; word < state->word_count; word++) state->words[word].threshold_q8 = threshold_q8;
}

int sw_set_word_threshold(sw_state *state, int32_t word, int32_t threshold_q8) {
    if (!sw_running_with(state, word)) return 0;
    state->words[word].threshold_q8 = threshold_q8;
    return 1;
}

int sw_set_sensitivity(sw_state *state, int32_t word, sw_sensitivity sensitivity) {
    const sw_model_state *running = sw_running_with(state, word);
    int32_t threshold_q8;
    if (!running || (unsigned)sensitivity > SW_SENSITIVITY_HIGH) return 0;
    threshold_q8 = running->model->trigger.threshold_q8 + sw_card_offset_q8(running->model, sensitivity);
    return sw_set_word_threshold(state, word, sw_clamp(threshold_q8, SW_NO_SCORE + 1, INT16_MAX));
}

int sw_enable_word(sw_state *state, int32_t word, int enabled) {
    if (!sw_running_with(state, word)) return 0;
    state->words[word].enabled = enabled != 0;
    return 1;
}

int sw_set_phones(sw_state *state, int32_t word, const char *phones) {
    sw_model_state *running = sw_running_with(state, word);
    if (!running || !running->model->search.phones || !phones) return 0;
    return sw_search_set(running->model, &running->search, word - running->first_word, phones);
}

int sw_open_after(sw_state *state, int32_t word, int32_t wake_word, int32_t milliseconds) {
    const sw_model_state *running = sw_running_with(state, word);
    int32_t steps;
    if (!running || wake_word < -1 || wake_word >= state->word_count || wake_word == word) return 0;
    if (milliseconds < 0 || milliseconds > SW_LONGEST_OPEN_MS) return 0;
    steps = milliseconds * (SW_SAMPLE_RATE / 1000) / sw_block_samples(running->model);
    for (int32_t i = 0; i < running->model->network.layer_count; i++) steps /= running->model->network.layers[i].stride;
    state->words[word].opened_by = (int16_t)wake_word;
    state->words[word].open_steps = (uint16_t)steps;
    state->words[word].open_until = 0;
    return 1;
}

/* The words count from their trigger's one counter, so that a step costs the same however many they are. */
void sw_open_words(sw_state *state) {
    for (sw_model_state *running = state->each; running != state->each_end; running++) {
        for (sw_word_settings *word = running->words; word != running->words + running->model->words; word++) {
            const sw_model_state *waker = sw_running_with(state, word->opened_by);
            const int opens = waker && waker->result.fired && waker->result.word == word->opened_by;
            const int32_t left = sw_max(word->open_until - running->trigger.since_opening, 0);
            word->open_until = opens ? word->open_steps : (uint16_t)left;
        }
        running->trigger.since_opening = 0;
    }
}

/* Only a model's likeliest word can fire, so the others have no score. Their margins are worked out when asked for. */
sw_result sw_word_result(const sw_state *state, int32_t word) {
    const sw_model_state *running = sw_running_with(state, word);
    sw_result result = {0, 0, 0, SW_NO_SCORE, 0, SW_NO_SCORE};
    if (running) result = running->result;
    if (running && result.word != word) {
        const int16_t *logits_q8 = running->logits_q8;
        result.fired = 0;
        result.score_q8 = result.margin_q8 = SW_NO_SCORE;
        if (logits_q8) result.margin_q8 = sw_margin_q8(logits_q8, running->model->words, word - running->first_word);
    }
    result.word = word;
    return result;
}

size_t sw_word_name(const sw_state *state, int32_t word, char *name, size_t size) {
    const sw_model_state *running = sw_running_with(state, word);
    size_t length;
    if (!size) return 0;
    length = running ? sw_card_word(running->model, word - running->first_word, name, size - 1) : 0;
    name[length] = '\0';
    return length;
}
