/* Lays the stages out in the caller's memory, and passes sound through them. */
#include "stages.h"

static const sw_result no_result = {0, 0, 0, 0};

/* Returns the bytes used. With no `memory` it only measures. */
static size_t lay_out(const sw_model *model, void *memory) {
    sw_arena arena = {memory, 0};
    sw_state unplaced, *state = sw_take(&arena, 1, sizeof *state);
    sw_layer_state unplaced_layer;
    int32_t scratch = model->readout.words;
    if (!state) state = &unplaced;
    state->layers = sw_take(&arena, model->layer_count, sizeof *state->layers);
    sw_spectrum_place(&model->front_end, &state->spectrum, &arena);
    sw_floor_place(&model->front_end, &state->floor, &arena);
    sw_encoder_place(&model->encoder, &state->encoder, &arena);
    for (int32_t i = 0; i < model->layer_count; i++) {
        const sw_layer *layer = &model->layers[i];
        sw_layer_place(layer, memory ? &state->layers[i] : &unplaced_layer, &arena);
        scratch = sw_max(scratch, layer->width * (layer->recurrent ? 2 : 1));
    }
    sw_readout_place(&model->readout, &state->readout, &arena);
    state->scratch = sw_take(&arena, scratch, 4);
    return arena.used;
}

size_t sw_state_size(const sw_model *model) { return lay_out(model, NULL); }

sw_state *sw_init(const sw_model *model, void *memory, size_t size) {
    const size_t needed = sw_state_size(model);
    sw_state *state = memory;
    if (!memory || (uintptr_t)memory % 8 != 0 || size < needed) return NULL;
    for (size_t i = 0; i < needed; i++) ((uint8_t *)memory)[i] = 0;
    lay_out(model, memory);
    state->model = model;
    state->threshold_q8 = model->trigger.threshold_q8;
    sw_use_vectors(state, 1);
    return state;
}

void sw_reset(sw_state *state) {
    const int32_t threshold_q8 = state->threshold_q8;
    const int vectors = state->vectors;
    sw_init(state->model, state, sw_state_size(state->model));
    state->threshold_q8 = threshold_q8;
    state->vectors = vectors;
}

void sw_set_threshold(sw_state *state, int32_t threshold_q8) { state->threshold_q8 = threshold_q8; }

int sw_use_vectors(sw_state *state, int allowed) { return state->vectors = allowed && SW_HAS_VECTORS(); }

uint64_t sw_clock(const sw_state *state) { return state->clock; }

sw_result sw_push_levels(sw_state *state, const int16_t *levels_q8) {
    const sw_model *model = state->model;
    const int16_t *spikes = state->encoder.spikes;
    sw_floor_step(&model->front_end, &state->floor, levels_q8, state->vectors);
    if (!sw_encoder_step(&model->encoder, &state->encoder, state->floor.features_q8, state->vectors)) return no_result;
    for (int32_t i = 0; i < model->layer_count; i++) {
        if (!sw_layer_step(&model->layers[i], &state->layers[i], spikes, state->scratch, state->vectors)) {
            return no_result;
        }
        spikes = state->layers[i].spikes;
    }
    sw_readout_step(&model->readout, &state->readout, spikes, state->scratch, state->vectors);
    return sw_trigger_step(state, state->readout.logits_q8);
}

size_t sw_process(sw_state *state, const int16_t *samples, size_t count, sw_result *result) {
    size_t used = 0;
    *result = no_result;
    while (used < count && !result->scored) {
        int ready;
        used += sw_spectrum_push(&state->model->front_end, &state->spectrum, samples + used, count - used, &ready,
                                 state->vectors);
        if (ready) *result = sw_push_levels(state, state->spectrum.levels_q8);
    }
    state->clock += used;
    return used;
}
