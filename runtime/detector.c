/* A stream for each channel, since a mix could cancel the voice or bury it. A word on several is told once. */
#include "stages.h"

#define PIECE_SAMPLES 160 /* that it holds of each stream if it does not look back */
#define SHORTEST_ECHO_SAMPLES (SW_SAMPLE_RATE / 2)

int32_t sw_step_samples(const sw_model *model) {
    int32_t samples = sw_block_samples(model);
    for (int32_t i = 0; i < model->network.layer_count; i++) {
        samples = sw_min(samples * model->network.layers[i].stride, SW_LONGEST_STEP_SAMPLES);
    }
    return samples;
}

/* Returns the streams' memory. */
static uint8_t *place_detector(sw_detector *detector, const sw_model *const *models, int32_t count, sw_arena *arena) {
    const int32_t microphones = detector->microphones = models[0]->front_end.microphones;
    detector->count = (detector->channels + microphones - 1) / microphones;
    detector->held = detector->options & SW_WITH_EDGES ? SW_LOOK_BACK_SAMPLES : PIECE_SAMPLES;
    detector->spare_size = 0;
    for (int32_t i = 0; detector->options & SW_WITH_EDGES && i < count; i++) {
        const size_t size = models[i]->search.phones ? SW_LOUDNESS_BYTES : 2 * sw_state_size(models[i]);
        if (size > detector->spare_size) detector->spare_size = size;
    }
    (void)SW_TAKE_STRUCTS(arena, 1, sw_detector, 80);
    detector->told = SW_TAKE_STRUCTS(arena, count, sw_told, 16);
    detector->rings = sw_take(arena, detector->count * microphones * detector->held, 2);
    detector->spare = sw_take(arena, 1, detector->spare_size);
    return sw_take(arena, detector->count, detector->stream_size);
}

size_t sw_detector_size(const sw_model *const *models, int32_t count, int32_t channels, int options) {
    sw_arena arena = {NULL, 0};
    sw_detector unplaced;
    unplaced.channels = channels, unplaced.options = options;
    if (channels < 1 || channels > SW_MAX_CHANNELS) return 0;
    if (!(unplaced.stream_size = sw_shared_state_size(models, count))) return 0;
    place_detector(&unplaced, models, count, &arena);
    return arena.used;
}

sw_state *sw_detector_stream(const sw_detector *detector, int32_t index) {
    if (index < 0 || index >= detector->count) return NULL;
    return (sw_state *)(void *)(detector->streams + (size_t)index * detector->stream_size);
}

static void forget_audio(sw_detector *detector) {
    detector->next = detector->has_fired = 0;
    for (int32_t i = 0; i < sw_detector_stream(detector, 0)->count; i++) detector->told[i].clock = 0;
}

sw_detector *sw_detector_init(const sw_model *const *models, int32_t count, int32_t channels, int options,
                              void *memory, size_t size) {
    const size_t needed = sw_detector_size(models, count, channels, options);
    sw_arena arena = {memory, 0};
    sw_detector *detector = memory;
    if (!memory || (uintptr_t)memory % 8 != 0 || !needed || size < needed) return NULL;
    detector->channels = channels, detector->options = options;
    detector->stream_size = sw_shared_state_size(models, count);
    detector->streams = place_detector(detector, models, count, &arena);
    for (int32_t i = 0; i < detector->count; i++) {
        sw_init_shared(models, count, sw_detector_stream(detector, i), detector->stream_size);
    }
    forget_audio(detector);
    return detector;
}

void sw_detector_reset(sw_detector *detector) {
    for (int32_t i = 0; i < detector->count; i++) sw_reset(sw_detector_stream(detector, i));
    forget_audio(detector);
}

/* Whether another stream has just told what this one heard. */
static int is_echo(const sw_model *model, const sw_told *told, const sw_detection *found) {
    const int32_t steps = model->trigger.refractory - (found->word == told->word ? 0 : model->trigger.sooner);
    const int32_t samples = sw_max(steps * sw_step_samples(model), SHORTEST_ECHO_SAMPLES);
    return told->clock && found->channel != told->channel && found->clock - told->clock <= (uint32_t)samples;
}

/* Takes the firing with the largest margin, of the first model that has one. Returns 0 if none is left. */
static int take_firing(sw_detector *detector, sw_detection *found) {
    for (int32_t model = 0; model < sw_detector_stream(detector, 0)->count; model++) {
        sw_told *told = &detector->told[model];
        sw_model_state *best = NULL;
        for (int32_t i = 0; i < detector->count; i++) {
            const sw_state *stream = sw_detector_stream(detector, i);
            sw_model_state *running = &stream->each[model];
            if (!running->result.fired || (best && running->result.margin_q8 <= best->result.margin_q8)) continue;
            best = running, found->channel = i * detector->microphones, found->clock = stream->clock;
        }
        if (!best) continue;
        best->result.fired = 0;
        found->word = best->result.word, found->score_q8 = best->result.score_q8;
        found->margin_q8 = best->result.margin_q8;
        found->start = found->end = found->clock;
        if (!(found->is_echo = is_echo(best->model, told, found))) {
            told->clock = found->clock, told->channel = found->channel, told->word = found->word;
        }
        return 1;
    }
    return 0;
}

/* A lone last channel is heard with both microphones. */
static void pick_channels(const sw_detector *detector, int32_t first, const int16_t *samples, int32_t count,
                          int16_t *out) {
    const int32_t channels = detector->channels, microphones = detector->microphones;
    if (channels == microphones) {
        sw_copy_samples(out, samples, count * channels);
        return;
    }
    for (int32_t m = 0; m < microphones; m++) {
        const int16_t *from = samples + sw_min(first + m, channels - 1);
        for (int32_t n = 0; n < count; n++) out[n * microphones + m] = from[n * channels];
    }
}

/* No stream ends a step before the piece does, so each takes all of it, and keeps its results until the next. */
static size_t hear_piece(sw_detector *detector, const int16_t *samples, size_t count) {
    if (count > (size_t)(detector->held - detector->next)) count = (size_t)(detector->held - detector->next);
    for (int32_t i = 0; i < detector->count; i++) count = sw_until_block(sw_detector_stream(detector, i), count);
    for (int32_t i = 0; i < detector->count; i++) {
        int16_t *own = detector->rings + (i * detector->held + detector->next) * detector->microphones;
        sw_result result;
        pick_channels(detector, i * detector->microphones, samples, (int32_t)count, own);
        sw_process(sw_detector_stream(detector, i), own, count, &result);
        detector->has_fired |= result.fired;
    }
    detector->next = (detector->next + (int32_t)count) % detector->held;
    return count;
}

int sw_detect(sw_detector *detector, const int16_t **samples, size_t *count, sw_detection *found) {
    for (;;) {
        size_t used;
        while (detector->has_fired && (detector->has_fired = take_firing(detector, found)) != 0) {
            if (!found->is_echo || detector->options & SW_WITH_ECHOES) return 1;
        }
        if (!*count) return 0;
        used = hear_piece(detector, *samples, *count);
        *samples += used * (size_t)detector->channels, *count -= used;
    }
}
