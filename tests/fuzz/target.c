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

enum { APART = 1, RESETS = 2, TOGETHER = 4, IN_PARTS = 8, CHANGES = 16 };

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

/* Every word of the last model, whose first is `first`. */
static uint64_t digest_step(uint64_t so_far, const sw_state *state, int32_t first) {
    so_far = digest(so_far, sw_clock(state));
    for (int32_t word = first; word < sw_word_count(state); word++) {
        const sw_result result = sw_word_result(state, word);
        REQUIRE(result.score_q8 >= INT16_MIN && result.score_q8 <= INT16_MAX && !(result.asleep && result.fired));
        REQUIRE(result.score_q8 <= result.margin_q8 && result.margin_q8 <= INT16_MAX);
        so_far = digest(so_far, (uint64_t)result.margin_q8);
        so_far = digest(digest(so_far, (uint64_t)result.score_q8), (uint64_t)(result.asleep << 1 | result.fired));
    }
    return so_far;
}

typedef struct {
    sw_state *state;
    int32_t first_word; /* of the last model */
    size_t microphones, chunk;
    uint64_t steps; /* a digest of that model's */
} listening;

/* Each chunk is a block of exactly its size. */
static void feed(listening *run, const int16_t *samples, size_t count) {
    const size_t microphones = run->microphones;
    for (size_t at = 0; at < count; at += run->chunk) {
        const size_t length = count - at < run->chunk ? count - at : run->chunk;
        int16_t *copy = memcpy(malloc(2 * microphones * length), samples + at * microphones, 2 * microphones * length);
        for (size_t used = 0; used < length;) {
            sw_result result;
            used += sw_process(run->state, copy + used * microphones, length - used, &result);
            REQUIRE(result.word >= 0 && result.word < sw_word_count(run->state));
            if (sw_word_result(run->state, run->first_word).scored) {
                run->steps = digest_step(run->steps, run->state, run->first_word);
            }
        }
        free(copy);
    }
}

/* The runtime reads these from the card, which the loader does not check. */
static void read_card(const listening *run, script plan) {
    const size_t size = 1u + plan.chunk % 16;
    char *name = malloc(size);
    for (int32_t word = run->first_word; word < sw_word_count(run->state); word++) {
        const size_t length = sw_word_name(run->state, word, name, size);
        REQUIRE(length == strlen(name));
        REQUIRE(sw_set_sensitivity(run->state, word, (sw_sensitivity)(plan.sound % 3)));
    }
    free(name);
}

/* New phones for one word, in any order with the marks between them, and a wake word for another. */
static void change_words(const listening *run, const sw_model *model, uint32_t seed) {
    const int32_t word = run->first_word + (int32_t)next_random(&seed) % model->words;
    const uint32_t most = next_random(&seed) % 2 ? 8 : 80, count = model->search.phones ? next_random(&seed) % most : 0;
    char *text = calloc(count * (SW_PHONE_NAME_BYTES + 2) + 1, 1);
    for (uint32_t i = 0; i < count; i++) {
        static const char *const marks[] = {" ", " ", " ", " ", ",", ", ", "|", ",|", "||"};
        const int32_t phone = (int32_t)next_random(&seed) % model->search.phones;
        strncat(text, model->search.names + phone * SW_PHONE_NAME_BYTES, SW_PHONE_NAME_BYTES);
        strcat(text, marks[next_random(&seed) % (count > SW_LONGEST_CHAIN ? 6 : 9)]);
    }
    REQUIRE(sw_set_phones(run->state, word, text) == !!model->search.phones || count);
    REQUIRE(sw_open_after(run->state, run->first_word, word, seed % 2 ? 40 : 60000) == (word > run->first_word));
    free(text);
}

/* The plain path gets small chunks and runs alone. The vector path gets one chunk, and may follow a relative: the same
 * model with one setting changed, so that they share more or less. */
static uint64_t steps_of(const sw_model *model, script plan, const int16_t *samples, size_t count, int vectors) {
    const int32_t models = vectors && plan.options & TOGETHER ? 2 : 1;
    sw_model relative = *model;
    const sw_model *both[2] = {&relative, model}, **list = both + 2 - models;
    listening run = {NULL, (models - 1) * model->words, (size_t)model->front_end.microphones,
                     vectors ? count : 7u + plan.chunk, 0};
    size_t size;
    if (plan.options >> 6 == 1) relative.network.layers[plan.chunk % model->network.layer_count].reset_to_zero ^= 1;
    if (plan.options >> 6 == 2) relative.front_end.smooth ^= 1;
    if (plan.options >> 6 == 3) relative.encoder.pool = model->encoder.pool % 16 + 1;
    size = sw_shared_state_size(list, models);
    REQUIRE(run.state = sw_init_shared(list, models, malloc(size), size));
    sw_use_vectors(run.state, vectors);
    sw_correct_clock(run.state, plan.error_ppm);
    read_card(&run, plan);
    if (plan.options & CHANGES) change_words(&run, model, plan.sound);
    if (plan.options & RESETS) {
        feed(&run, samples, count / 4);
        if (plan.options & CHANGES) change_words(&run, model, plan.chunk);
        sw_reset(run.state);
    }
    feed(&run, samples, count);
    REQUIRE(sw_clock(run.state) == count);
    free(run.state);
    while (piece_count) free(pieces[--piece_count]);
    return run.steps;
}

/* Cuts a file in two blocks of exactly their sizes: anywhere, or where its first layer begins if it loads whole. */
static sw_status load_in_parts(sw_model *model, const uint8_t *bytes, size_t size, script plan, sw_part *parts) {
    size_t cut = plan.sound % size;
    const int is_seam = plan.chunk % 2 && sw_model_load(model, bytes, size) == SW_OK;
    sw_status status;
    if (is_seam) cut = (size_t)((const uint8_t *)model->network.layers[0].weights - bytes) - 8 * sizeof(int32_t);
    parts[0] = (sw_part){memcpy(malloc(cut), bytes, cut), cut};
    parts[1] = (sw_part){memcpy(malloc(size - cut), bytes + cut, size - cut), size - cut};
    status = sw_model_load_parts(model, parts, 2);
    REQUIRE(status == SW_OK || !is_seam);
    return status;
}

/* A card is a small part of a model, so each whole input is also read as one. */
static void read_as_card(const uint8_t *bytes, size_t size) {
    sw_model model;
    char name[8];
    model.card = bytes, model.card_size = (int32_t)size;
    for (int32_t i = 0; i < 3; i++) {
        REQUIRE(sw_card_word(&model, i, name, sizeof name) <= sizeof name);
        REQUIRE(abs(sw_card_offset_q8(&model, (sw_sensitivity)i)) <= 1000000);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    uint8_t *bytes = memcpy(malloc(size), data, size);
    sw_part parts[2] = {{NULL, 0}, {bytes, size}};
    script plan = {0, 0, 0, 0};
    sw_model model;
    sw_status status;
    read_as_card(bytes, size);
    REQUIRE(sw_model_file_size(bytes, size) <= size);
    if (size >= 16) {
        memcpy(&plan, bytes + 8, sizeof plan);
        mend(bytes, size);
    }
    if (plan.options & IN_PARTS) status = load_in_parts(&model, bytes, size, plan, parts);
    else status = sw_model_load(&model, bytes, size);
    if (status == SW_OK) {
        const size_t count = (size_t)(model.front_end.window + FRAMES * model.front_end.hop);
        const size_t values = count * (size_t)model.front_end.microphones;
        const uint8_t *last = parts[1].bytes;
        int16_t *samples = malloc(2 * values);
        REQUIRE(model.card >= last && model.card + model.card_size <= last + parts[1].size);
        compose(samples, values, plan.sound);
        is_apart = plan.options & APART;
        REQUIRE(steps_of(&model, plan, samples, count, 0) == steps_of(&model, plan, samples, count, 1));
        free(samples);
    }
    for (int i = 0; plan.options & IN_PARTS && i < 2; i++) free((void *)parts[i].bytes);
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
