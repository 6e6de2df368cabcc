/* Lays a stream's stages out in the caller's memory, and starts it. */
#include "stages.h"

static void place_input(sw_model_state *running, sw_state *state, sw_arena *arena) {
    sw_input unplaced, *input = running->input = SW_TAKE_STRUCTS(arena, 1, sw_input, 168);
    if (!input) input = &unplaced;
    input->model = running->model;
    sw_intake_place(running->model, &input->intake, arena);
    sw_spectrum_place(&running->model->front_end, &input->spectrum, arena);
    input->next = state->inputs;
    state->inputs = running->input;
    state->context.idle = input->spectrum.work;
}

static void place_coding(sw_model_state *running, sw_arena *arena) {
    sw_coding unplaced, *coding = running->coding = SW_TAKE_STRUCTS(arena, 1, sw_coding, 96);
    if (!coding) coding = &unplaced;
    coding->owner = running;
    sw_floor_place(&running->model->front_end, &coding->floor, arena);
    sw_encoder_place(&running->model->encoder, &coding->encoder, arena);
}

/* Returns the scratch that it needs. `each` is NULL while the arena only measures. */
static int32_t place_model(const sw_model *const *models, int32_t index, sw_state *state, sw_arena *arena) {
    const sw_sharing sharing = sw_find_sharing(models, index);
    const sw_model *model = models[index];
    sw_model_state unplaced, *each = state->each, *running = each ? &each[index] : &unplaced;
    int32_t scratch = sw_max(sw_network_scratch(&model->network), model->encoder.channels);
    running->model = model;
    if (sharing.input == index) place_input(running, state, arena);
    else if (each) running->input = each[sharing.input].input;
    if (sharing.coding == index) place_coding(running, arena);
    else if (each) running->coding = each[sharing.coding].coding;
    sw_network_place(&model->network, &running->network, each ? &each[sharing.trunk].network : NULL,
                     sharing.layers, arena);
    /* Only if there are any, since its frame would set the stack's depth. */
    if (model->branching.branches) scratch = sw_max(scratch, sw_branches_place(model, &running->branches, arena));
    sw_search_place(model, &running->search, arena);
    sw_listener_place(model, &running->listener, arena);
    running->trigger.lowest_q8 = sw_take(arena, model->trigger.hold, 2);
    return sw_max(scratch, sw_network_scratch(&model->listener.network));
}

/* All that a reset clears. */
static void place_stages(const sw_model *const *models, sw_state *state, sw_arena *arena) {
    int32_t scratch = 0;
    state->inputs = NULL;
    state->each = SW_TAKE_STRUCTS(arena, state->count, sw_model_state, 352);
    for (int32_t i = 0; i < state->count; i++) scratch = sw_max(scratch, place_model(models, i, state, arena));
    state->context.scratch = sw_take(arena, scratch, 4);
}

/* All that a reset keeps. Returns the state, which is `unplaced` while the arena only measures. */
static sw_state *place_settings(const sw_model *const *models, int32_t count, sw_state *unplaced, sw_arena *arena) {
    sw_state *state = SW_TAKE_STRUCTS(arena, 1, sw_state, 152);
    int32_t links = 0;
    if (!state) state = unplaced;
    state->count = count;
    state->microphones = models[0]->front_end.microphones;
    state->word_count = 0;
    for (int32_t i = 0; i < count; i++) state->word_count += models[i]->words, links += sw_links(models[i]);
    state->models = SW_TAKE_STRUCTS(arena, count, const sw_model *, 8);
    state->words = SW_TAKE_STRUCTS(arena, state->word_count, sw_word_settings, 12);
    state->links = SW_TAKE_STRUCTS(arena, links, sw_link, 8);
    state->lasting = arena->used;
    return state;
}

size_t sw_shared_state_size(const sw_model *const *models, int32_t count) {
    sw_arena arena = {NULL, 0};
    sw_state unplaced;
    if (count < 1 || count > SW_MAX_MODELS) return 0;
    for (int32_t i = 1; i < count; i++) {
        if (models[i]->front_end.microphones != models[0]->front_end.microphones) return 0;
    }
    place_stages(models, place_settings(models, count, &unplaced, &arena), &arena);
    return arena.used;
}

size_t sw_state_size(const sw_model *model) { return sw_shared_state_size(&model, 1); }

void sw_reset(sw_state *state) {
    sw_arena arena = {(uint8_t *)state, state->lasting};
    sw_link *links = state->links;
    int32_t word = 0;
    for (uint8_t *at = arena.base + arena.used, *end = arena.base + state->size; at < end; at++) *at = 0;
    place_stages(state->models, state, &arena);
    state->each_end = state->each + state->count;
    for (sw_model_state *running = state->each; running != state->each_end; word += running++->model->words) {
        running->words = state->words + word;
        running->first_word = running->result.word = word;
        running->result.score_q8 = running->result.margin_q8 = SW_NO_SCORE;
        running->trigger.word = -1; /* so that the first step continues nothing */
        running->search.links = links;
        sw_search_clear(running->model, &running->search);
        links += sw_links(running->model);
    }
    while (word--) state->words[word].open_until = 0;
    state->best = NULL;
    state->clock = 0;
    sw_settle(state);
}

sw_state *sw_init_shared(const sw_model *const *models, int32_t count, void *memory, size_t size) {
    const size_t needed = sw_shared_state_size(models, count);
    sw_arena arena = {memory, 0};
    sw_state *state;
    if (!memory || (uintptr_t)memory % 8 != 0 || !needed || size < needed) return NULL;
    for (size_t i = 0; i < sizeof *state; i++) arena.base[i] = 0;
    state = place_settings(models, count, memory, &arena);
    state->size = needed;
    for (int32_t i = 0, word = 0, link = 0; i < count; link += sw_links(models[i++])) {
        const sw_word_settings usual = {models[i]->trigger.threshold_q8, 1, -1, 0, 0};
        if (models[i]->search.phones) sw_search_start(models[i], state->links + link);
        state->models[i] = models[i];
        for (int32_t n = 0; n < models[i]->words; n++) state->words[word++] = usual;
    }
    sw_use_vectors(state, 1);
    sw_reset(state);
    return state;
}

sw_state *sw_init(const sw_model *model, void *memory, size_t size) { return sw_init_shared(&model, 1, memory, size); }

int sw_use_vectors(sw_state *state, int allowed) { return state->context.vectors = allowed && SW_HAS_VECTORS(); }

uint64_t sw_clock(const sw_state *state) { return state->clock; }

sw_work sw_work_done(const sw_state *state) { return state->context.work; }
