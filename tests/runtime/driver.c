/* driver MODEL SAMPLES plain|vector CHUNK: writes each step to stdout as a `STEP` record of model.py.
 * At the end it writes the state's size and the fields of sw_work to stderr.
 *
 * Every buffer is a heap block of exactly the right size, so that a sanitiser sees any overrun.
 * A model that is refused makes it exit with 10 + the status.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "spikewake.h"

typedef struct {
    int64_t clock;
    int32_t margin_q8;
    int16_t word, fired;
} step;

static void require(int holds, const char *what) {
    if (holds) return;
    fprintf(stderr, "driver: %s\n", what);
    exit(2);
}

static void *read_file(const char *path, size_t *size) {
    FILE *file = fopen(path, "rb");
    void *bytes;
    require(file && fseek(file, 0, SEEK_END) == 0, path);
    *size = (size_t)ftell(file);
    rewind(file);
    bytes = malloc(*size);
    require(bytes && fread(bytes, 1, *size, file) == *size, path);
    fclose(file);
    return bytes;
}

static void feed(sw_state *state, const int16_t *samples, size_t count, size_t microphones) {
    int16_t *chunk = malloc(2 * count * microphones);
    require(chunk != NULL, "out of memory");
    memcpy(chunk, samples, 2 * count * microphones);
    for (size_t used = 0; used < count;) {
        sw_result result;
        used += sw_process(state, chunk + used * microphones, count - used, &result);
        if (result.scored) {
            step record = {(int64_t)sw_clock(state), result.margin_q8, (int16_t)result.word, (int16_t)result.fired};
            fwrite(&record, sizeof record, 1, stdout);
        }
    }
    free(chunk);
}

static void run(const sw_model *model, const char *path, int vectors, size_t chunk) {
    const size_t state_size = sw_state_size(model), microphones = (size_t)model->front_end.microphones;
    size_t size;
    int16_t *samples = read_file(path, &size);
    char *memory = malloc(state_size);
    sw_state *state;
    sw_work work;
    require(!sw_init(model, memory, state_size - 1), "accepted too little memory");
    require(!sw_init(model, memory + 4, state_size), "accepted unaligned memory");
    state = sw_init(model, memory, state_size);
    require(state != NULL, "out of memory");
    require(sw_use_vectors(state, vectors) == vectors, "this machine has no vector path");
    for (size_t at = 0, count = size / 2 / microphones; at < count; at += chunk) {
        feed(state, samples + at * microphones, count - at < chunk ? count - at : chunk, microphones);
    }
    work = sw_work_done(state);
    fprintf(stderr, "%lu %lu %lu %lu %lu\n", (unsigned long)state_size, (unsigned long)work.input_spikes,
            (unsigned long)work.hidden_spikes, (unsigned long)work.synaptic_operations,
            (unsigned long)work.neuron_operations);
    free(memory);
    free(samples);
}

int main(int argc, char **argv) {
    sw_model model;
    sw_status status;
    size_t size;
    void *bytes;
    require(argc == 5 && atoi(argv[4]) > 0, "usage: driver MODEL SAMPLES plain|vector CHUNK");
    bytes = read_file(argv[1], &size);
    status = sw_model_load(&model, bytes, size);
    if (status == SW_OK) run(&model, argv[2], strcmp(argv[3], "vector") == 0, (size_t)atoi(argv[4]));
    free(bytes);
    return status == SW_OK ? 0 : 10 + (int)status;
}
