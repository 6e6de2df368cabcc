/* The C runtime for a web page, which runs one stream in each instance. scripts/build-wasm compiles it, and
 * src/spikewake/export/web_page/runtime.js is the other side. */
#include "stages.h"

#define EXPORT(name) __attribute__((export_name(#name))) name
#define IMPORT(name) __attribute__((import_module("page"), import_name(#name))) name
#define PAGE_BYTES 65536

/* Clocks and counts are doubles, which JavaScript takes as plain numbers. */
void IMPORT(on_frame)(double clock, const int16_t *levels_q8, int32_t bands);
void IMPORT(on_spikes)(const int16_t *spikes, int32_t width);
void IMPORT(on_step)(double clock, int32_t score_q8, int32_t word, int fired, int asleep, double spikes,
                     double operations);

static sw_model model;
static sw_state *state;
static sw_spectrum_state picture; /* the spectrogram's own, so that it also shows what the runtime sleeps through */

/* Zeroed memory that is never freed. */
void *EXPORT(reserve)(size_t size) {
    const size_t first_page = __builtin_wasm_memory_grow(0, size / PAGE_BYTES + 1);
    if (first_page == SIZE_MAX) __builtin_trap();
    return (void *)(first_page * PAGE_BYTES);
}

sw_status EXPORT(start)(const void *bytes, size_t size) {
    const sw_status status = sw_model_load(&model, bytes, size);
    sw_arena arena = {NULL, 0};
    if (status != SW_OK) return status;
    state = sw_init(&model, reserve(sw_state_size(&model)), sw_state_size(&model));
    sw_spectrum_place(&model.front_end, &picture, &arena);
    sw_spectrum_place(&model.front_end, &picture, &(sw_arena){reserve(arena.used), 0});
    return SW_OK;
}

static void report_frames(const int16_t *samples, size_t count, uint64_t clock) {
    const sw_front_end *front_end = &model.front_end;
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

static void report_step(sw_result result) {
    const sw_work work = sw_work_done(state);
    const int asleep = result.asleep || state->listener.missed;
    on_spikes(state->encoder.spikes, result.asleep ? 0 : model.encoder.outputs);
    report_layers(&model.network, &state->network, asleep);
    for (int32_t i = 0; i < model.branching.branches; i++) {
        report_layers(&state->branches.branches[i].network, &state->branches.branches[i].state, asleep);
    }
    on_step((double)sw_clock(state), result.score_q8, result.word, result.fired, asleep,
            (double)(work.input_spikes + work.hidden_spikes),
            (double)(work.synaptic_operations + work.neuron_operations));
}

/* As for sw_process, a pair of samples from two microphones counts as one. */
void EXPORT(hear)(const int16_t *samples, size_t count) {
    report_frames(samples, count, sw_clock(state));
    for (size_t used = 0; used < count;) {
        sw_result result;
        used += sw_process(state, samples + used * (size_t)model.front_end.microphones, count - used, &result);
        if (result.scored) report_step(result);
    }
}
