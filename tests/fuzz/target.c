/* libFuzzer's target. An input is a model whose length and checksum are mended here, so their eight bytes are free to
 * choose the sound and the calls. Whatever the loader accepts must run cleanly, and alike on both paths. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FRAMES 96 /* of sound, in a run */
#define SCENES 8
#define MOST_PIECES 8192
#define REQUIRE(holds) ((holds) ? (void)0 : (fprintf(stderr, "failed: %s\n", #holds), abort()))

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);

typedef struct {
    int32_t error_ppm;
    uint16_t sound;
    uint8_t chunk, options;
} script;

enum { APART = 1, RESETS = 2, TOGETHER = 4 };

static void *pieces[MOST_PIECES];
static int piece_count, is_apart;

void *take_apart(sw_arena *arena, int32_t count, size_t item_size) {
    REQUIRE(count >= 0 && piece_count < MOST_PIECES);
    if (!is_apart || !arena->base || !arena->used) return take_packed(arena, count, item_size);
    return pieces[piece_count++] = calloc((size_t)count, item_size);
}

/* The harness's own sums wrap, and its loops would only slow the fuzzer. */
#define UNWATCHED __attribute__((no_sanitize("coverage", "address", "undefined")))

UNWATCHED static uint32_t next_random(uint32_t *state) { return (*state = *state * 1664525u + 1013904223u) >> 16; }

UNWATCHED static void mend(uint8_t *bytes, size_t size) {
    uint32_t fields[2] = {(uint32_t)size, 0xFFFFFFFFu};
    for (size_t i = 16; i < size; i++) {
        fields[1] ^= bytes[i];
        for (int bit = 0; bit < 8; bit++) fields[1] = fields[1] >> 1 ^ (fields[1] & 1 ? 0xEDB88320u : 0);
    }
    fields[1] = ~fields[1];
    memcpy(bytes + 8, fields, sizeof fields);
}

/* The edges of 16 bits, and in the middle a lull that is long enough to fall asleep in. */
UNWATCHED static void compose(int16_t *samples, size_t count, uint32_t seed) {
    for (size_t scene = 0; scene < SCENES; scene++) {
        const uint32_t kind = scene >= 2 && scene <= 4 ? seed & 1 : next_random(&seed) % 8;
        const uint32_t period = 2 + next_random(&seed) % 40, quieter = next_random(&seed) % 12;
        uint32_t noise = seed;
        for (size_t n = count * scene / SCENES; n < count * (scene + 1) / SCENES; n++) {
            const int32_t any = (int16_t)next_random(&noise), rail = any < 0 ? INT16_MIN : INT16_MAX;
            const int32_t square = n % period < period / 2 ? INT16_MIN : INT16_MAX;
            const int32_t kinds[] = {0, 900 + (any >> 10), INT16_MIN, rail, square, any >> quieter, square >> quieter,
                                     any % 200 ? 0 : rail};
            samples[n] = (int16_t)kinds[kind];
        }
    }
}

static uint64_t digest(uint64_t so_far, uint64_t value) { return (so_far ^ value) * 1099511628211u; }

static uint64_t digest_step(uint64_t so_far, const sw_state *state, sw_result result) {
    const int32_t outcome = result.word << 2 | result.asleep << 1 | result.fired;
    REQUIRE(result.word >= 0 && result.word < state->model->words);
    REQUIRE(result.score_q8 >= INT16_MIN && result.score_q8 <= INT16_MAX && !(result.asleep && result.fired));
    so_far = digest(digest(so_far, sw_clock(state)), sw_work_done(state).synaptic_operations);
    return digest(digest(so_far, (uint64_t)result.score_q8), (uint64_t)outcome);
}

typedef struct {
    sw_state *states[2]; /* a second one shares the first one's spectrum */
    int32_t streams;
    size_t chunk;
    uint64_t steps; /* a digest of the last stream's */
} listening;

/* Each chunk is a block of exactly its size. */
static void feed(listening *run, const int16_t *samples, size_t count) {
    const size_t microphones = (size_t)run->states[0]->model->front_end.microphones;
    const int32_t last = run->streams - 1;
    for (size_t at = 0; at < count; at += run->chunk) {
        const size_t length = count - at < run->chunk ? count - at : run->chunk;
        int16_t *copy = memcpy(malloc(2 * microphones * length), samples + at * microphones, 2 * microphones * length);
        for (size_t used = 0; used < length;) {
            sw_result results[2];
            used += sw_process_together(run->states, run->streams, copy + used * microphones, length - used, results);
            if (results[last].scored) run->steps = digest_step(run->steps, run->states[last], results[last]);
        }
        free(copy);
    }
}

/* The plain path gets small chunks and runs alone. The vector path gets one chunk, and may have company. */
static uint64_t steps_of(const sw_model *model, script plan, const int16_t *samples, size_t count, int vectors) {
    const size_t size = sw_state_size(model);
    listening run = {{NULL}, vectors && plan.options & TOGETHER ? 2 : 1, vectors ? count : 7u + plan.chunk, 0};
    for (int32_t i = 0; i < run.streams; i++) {
        REQUIRE(run.states[i] = sw_init(model, malloc(size), size));
        sw_use_vectors(run.states[i], vectors);
        sw_correct_clock(run.states[i], plan.error_ppm);
    }
    if (plan.options & RESETS) {
        feed(&run, samples, count / 4);
        for (int32_t i = 0; i < run.streams; i++) sw_reset(run.states[i]);
    }
    feed(&run, samples, count);
    for (int32_t i = 0; i < run.streams; i++) {
        REQUIRE(sw_clock(run.states[i]) == count);
        free(run.states[i]);
    }
    while (piece_count) free(pieces[--piece_count]);
    return run.steps;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    uint8_t *bytes = memcpy(malloc(size), data, size);
    script plan;
    sw_model model;
    if (size >= 16) {
        memcpy(&plan, bytes + 8, sizeof plan);
        mend(bytes, size);
    }
    if (sw_model_load(&model, bytes, size) == SW_OK) {
        const size_t count = (size_t)(model.front_end.window + FRAMES * model.front_end.hop);
        const size_t values = count * (size_t)model.front_end.microphones;
        int16_t *samples = malloc(2 * values);
        REQUIRE(model.card >= bytes && model.card + model.card_size <= bytes + size);
        compose(samples, values, plan.sound);
        is_apart = plan.options & APART;
        REQUIRE(steps_of(&model, plan, samples, count, 0) == steps_of(&model, plan, samples, count, 1));
        free(samples);
    }
    free(bytes);
    return 0;
}

/* Every setting is an aligned word, and most are small, so half of the mutations go for one of those. */
UNWATCHED size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed) {
    static const int32_t edges[] = {INT32_MIN, -200000, -32768, -8192, -1, 0, 1, 2, 8, 15, 16, 17, 24, 31, 32, 100, 128,
                                    255, 256, 512, 1024, 2048, 4096, 10000, 16383, 20001, 32767, 200000, INT32_MAX};
    int32_t word = 0;
    size_t at = 0;
    if (size < 16 || next_random(&seed) % 2) return LLVMFuzzerMutate(data, size, most);
    for (int tries = next_random(&seed) % 4 ? 50 : 1; tries--;) {
        memcpy(&word, data + (at = 8 + next_random(&seed) % (size / 4 - 2) * 4), 4);
        if (word >= -32768 && word <= 32767) break;
    }
    if (next_random(&seed) % 2) word = edges[next_random(&seed) % (sizeof edges / sizeof *edges)];
    else word = (int32_t)((uint32_t)word + next_random(&seed) % 5 - 2);
    memcpy(data + at, &word, 4);
    return size;
}
