/* The C runtime for a web page, which runs one detector in each instance. scripts/build-wasm compiles it, and
 * src/spikewake/export/web_module/detector.js is the other side. */
#include "stages.h"

#define EXPORT(name) __attribute__((export_name(#name))) name
#define IMPORT(name) __attribute__((import_module("page"), import_name(#name))) name
#define PAGE_BYTES 65536

/* Clocks and counts are doubles, which JavaScript takes as plain numbers. */
void IMPORT(on_frame)(double clock, const int16_t *levels_q8, int32_t bands);
void IMPORT(on_spikes)(const int16_t *spikes, int32_t width);
void IMPORT(on_step)(double clock, int asleep, double spikes, double operations);
void IMPORT(on_detection)(int32_t word, int32_t score_q8, int32_t channel, int is_echo, double clock, double start,
                          double end);

#define CANNOT_JOIN 6 /* follows the values of sw_status */

static const sw_model *models[SW_MAX_MODELS];
static int32_t model_count, shown = -1;
static sw_detector *detector;
static sw_state *state; /* its first stream, which is the one that is shown */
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

int EXPORT(add)(const void *bytes, size_t size) {
    sw_model *model = reserve(sizeof *model);
    const sw_status status = sw_model_load(model, bytes, size);
    if (status != SW_OK) return status;
    if (model_count == SW_MAX_MODELS) return CANNOT_JOIN;
    models[model_count++] = model;
    return SW_OK;
}

/* Starts a detector for the models that were added. */
int EXPORT(start)(int32_t channels, int with_echoes) {
    const int options = SW_WITH_EDGES | (with_echoes ? SW_WITH_ECHOES : 0);
    const size_t size = sw_detector_size(models, model_count, channels, options);
    if (!size) return CANNOT_JOIN;
    detector = sw_detector_init(models, model_count, channels, options, reserve(size), size);
    state = sw_detector_stream(detector, 0);
    return SW_OK;
}

void EXPORT(reset)(void) {
    sw_detector_reset(detector);
    show(shown);
}

#define EACH_STREAM(stream) for (int32_t index = 0; ((stream) = sw_detector_stream(detector, index)) != NULL; index++)

void EXPORT(set_threshold)(int32_t word, int32_t threshold_q8) {
    sw_state *stream;
    EACH_STREAM(stream) sw_set_word_threshold(stream, word, threshold_q8);
}

void EXPORT(enable)(int32_t word, int enabled) {
    sw_state *stream;
    EACH_STREAM(stream) sw_enable_word(stream, word, enabled);
}

/* The highest among the channels. */
int32_t EXPORT(word_score)(int32_t word) {
    int32_t score_q8 = SW_NO_SCORE;
    sw_state *stream;
    EACH_STREAM(stream) score_q8 = sw_max(score_q8, sw_word_result(stream, word).score_q8);
    return score_q8;
}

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

static void report_spikes(const sw_model_state *running) {
    const sw_model *model = running->model;
    const int rests = running->result.asleep || running->listener.missed;
    on_spikes(running->coding->encoder.spikes, running->result.asleep ? 0 : model->encoder.outputs);
    report_layers(&model->network, &running->network, rests);
    for (int32_t i = 0; i < model->branching.branches; i++) {
        report_layers(&running->branches.branches[i].network, &running->branches.branches[i].state, rests);
    }
}

static void report_step(void) {
    const sw_work work = sw_work_done(state);
    report_spikes(&state->each[shown]);
    on_step((double)sw_clock(state), state->best->result.asleep || state->best->listener.missed,
            (double)(work.input_spikes + work.hidden_spikes),
            (double)(work.synaptic_operations + work.neuron_operations));
}

static void detect(const int16_t *samples, size_t count) {
    for (sw_detection found; sw_detect(detector, &samples, &count, &found);) {
        sw_find_edges(detector, &found);
        on_detection(found.word, found.score_q8, found.channel, found.is_echo, (double)found.clock,
                     (double)found.start, (double)found.end);
    }
}

/* `count` samples of each channel, interleaved. While a model is shown, there is one stream. */
void EXPORT(hear)(const int16_t *samples, size_t count) {
    if (shown < 0) {
        detect(samples, count);
        return;
    }
    report_frames(samples, count, sw_clock(state));
    for (size_t piece; count; count -= piece, samples += piece * (size_t)detector->channels) {
        detect(samples, piece = sw_until_block(state, count));
        if (state->best) report_step();
    }
}

typedef float four_floats __attribute__((vector_size(16), aligned(4)));

/* For resampler.js, since this took longer in JavaScript than all the hearing. `taps` is a multiple of 8. */
__attribute__((target("simd128"))) float EXPORT(dot)(const four_floats *filter, const four_floats *samples,
                                                     int32_t taps) {
    four_floats even = {0}, odd = {0};
    for (int32_t i = 0; i < taps / 4; i += 2) even += filter[i] * samples[i], odd += filter[i + 1] * samples[i + 1];
    even += odd;
    return even[0] + even[1] + even[2] + even[3];
}
