/* The C runtime for a web page, which runs one stream in each instance. scripts/build-wasm compiles it, and
 * src/spikewake/export/web_module/detector.js is the other side. */
#include "stages.h"

#define EXPORT(name) __attribute__((export_name(#name))) name
#define IMPORT(name) __attribute__((import_module("page"), import_name(#name))) name
#define PAGE_BYTES 65536

/* Clocks and counts are doubles, which JavaScript takes as plain numbers. */
void IMPORT(on_frame)(double clock, const int16_t *levels_q8, int32_t bands);
void IMPORT(on_spikes)(const int16_t *spikes, int32_t width);
void IMPORT(on_step)(double clock, int32_t score_q8, int32_t word, int fired, int asleep, double spikes,
                     double operations);

#define CANNOT_JOIN 6 /* follows the values of sw_status */

static const sw_model *models[SW_MAX_MODELS];
static int32_t model_count, shown;
static sw_state *state;
static sw_spectrum_state picture; /* the spectrogram's own, so that it also shows what the runtime sleeps through */
static uint8_t *picture_memory;

/* Zeroed memory that is never freed. */
void *EXPORT(reserve)(size_t size) {
    const size_t first_page = __builtin_wasm_memory_grow(0, size / PAGE_BYTES + 1);
    if (first_page == SIZE_MAX) __builtin_trap();
    return (void *)(first_page * PAGE_BYTES);
}

/* Chooses the model whose frames and spikes are reported. With -1, none are. */
void EXPORT(show)(int32_t model) {
    shown = model >= 0 && model < model_count ? model : -1;
    if (shown < 0) return;
    if (!picture_memory) picture_memory = reserve(PAGE_BYTES - 1); /* the largest front end takes under 5 kB */
    __builtin_memset(&picture, 0, sizeof picture);
    sw_spectrum_place(&models[shown]->front_end, &picture, &(sw_arena){picture_memory, 0});
}

/* Adds a model, and starts the stream again with every word's settings as its model gives them. */
int EXPORT(start)(const void *bytes, size_t size) {
    sw_model *model = reserve(sizeof *model);
    const sw_status status = sw_model_load(model, bytes, size);
    if (status != SW_OK) return status;
    if (model_count == SW_MAX_MODELS) return CANNOT_JOIN;
    models[model_count] = model;
    if (!(size = sw_shared_state_size(models, model_count + 1))) return CANNOT_JOIN;
    state = sw_init_shared(models, ++model_count, reserve(size), size);
    show(shown);
    return SW_OK;
}

void EXPORT(reset)(void) {
    sw_reset(state);
    show(shown);
}

int EXPORT(set_threshold)(int32_t word, int32_t threshold_q8) {
    return sw_set_word_threshold(state, word, threshold_q8);
}

int EXPORT(enable)(int32_t word, int enabled) { return sw_enable_word(state, word, enabled); }

int32_t EXPORT(word_score)(int32_t word) { return sw_word_result(state, word).score_q8; }

int EXPORT(word_fired)(int32_t word) { return sw_word_result(state, word).fired; }

static void report_frames(const int16_t *samples, size_t count, uint64_t clock) {
    const sw_front_end *front_end = &models[shown]->front_end;
    for (size_t used = 0; used < count;) {
        const int16_t *rest = samples + used * (size_t)front_end->microphones;
        int ready;
        used += sw_spectrum_push(front_end, &picture, rest, count - used, &ready, 0);
        if (ready) on_frame((double)(clock + used), picture.levels_q8, front_end->bands);
    }
}

/* Layers that rest still hold their last spikes, so they report none. */
static void report_layers(const sw_network *network, const sw_network_state *memory, int rests) {
    for (int32_t i = 0; i < network->layer_count; i++) {
        on_spikes(memory->layers[i].spikes, rests ? 0 : network->layers[i].width);
    }
}

static void report_spikes(const sw_member *member) {
    const sw_model *model = member->model;
    const int rests = member->result.asleep || member->listener.missed;
    on_spikes(member->coding->encoder.spikes, member->result.asleep ? 0 : model->encoder.outputs);
    report_layers(&model->network, &member->network, rests);
    for (int32_t i = 0; i < model->branching.branches; i++) {
        report_layers(&member->branches.branches[i].network, &member->branches.branches[i].state, rests);
    }
}

static void report_step(sw_result result) {
    const sw_work work = sw_work_done(state);
    const int asleep = result.asleep || state->best->listener.missed;
    if (shown >= 0) report_spikes(&state->members[shown]);
    on_step((double)sw_clock(state), result.score_q8, result.word, result.fired, asleep,
            (double)(work.input_spikes + work.hidden_spikes),
            (double)(work.synaptic_operations + work.neuron_operations));
}

/* As for sw_process, a pair of samples from two microphones counts as one. */
void EXPORT(hear)(const int16_t *samples, size_t count) {
    if (shown >= 0) report_frames(samples, count, sw_clock(state));
    for (size_t used = 0; used < count;) {
        sw_result result;
        used += sw_process(state, samples + used * (size_t)models[0]->front_end.microphones, count - used, &result);
        if (result.scored) report_step(result);
    }
}
