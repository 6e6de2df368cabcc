/* Lays the stages out in the caller's memory, and passes sound through them. */
#include "stages.h"

static const sw_result no_result = {0, 0, 0, 0};

/* Returns the bytes used. With no `memory` it only measures. */
static size_t lay_out(const sw_model *model, void *memory) {
    sw_arena arena = {memory, 0};
    sw_state unplaced, *state = sw_take(&arena, 1, sizeof *state);
    int32_t scratch = sw_max(sw_network_scratch(&model->network), model->encoder.channels);
    if (model->listener.network.layer_count) scratch = sw_max(scratch, sw_network_scratch(&model->listener.network));
    if (!state) state = &unplaced;
    sw_spectrum_place(&model->front_end, &state->spectrum, &arena);
    sw_floor_place(&model->front_end, &state->floor, &arena);
    sw_encoder_place(&model->encoder, &state->encoder, &arena);
    sw_network_place(&model->network, &state->network, &arena);
    sw_listener_place(model, &state->listener, &arena);
    state->context.scratch = sw_take(&arena, scratch, 4);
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
    const int vectors = state->context.vectors;
    sw_init(state->model, state, sw_state_size(state->model));
    state->threshold_q8 = threshold_q8;
    state->context.vectors = vectors;
}

void sw_set_threshold(sw_state *state, int32_t threshold_q8) { state->threshold_q8 = threshold_q8; }

int sw_use_vectors(sw_state *state, int allowed) { return state->context.vectors = allowed && SW_HAS_VECTORS(); }

uint64_t sw_clock(const sw_state *state) { return state->clock; }

sw_work sw_work_done(const sw_state *state) { return state->context.work; }

sw_result sw_push_levels(sw_state *state, const int16_t *levels_q8) {
    const sw_model *model = state->model;
    const int16_t *spikes = state->encoder.spikes;
    int muted, awake = 1;
    sw_floor_step(&model->front_end, &state->floor, levels_q8, state->context.vectors);
    if (!sw_encoder_step(&model->encoder, &state->encoder, state->floor.features_q8, &state->context)) return no_result;
    muted = sw_silence_step(state, state->encoder.spike_count);
    if (model->listener.network.layer_count) awake = sw_listener_step(state, spikes);
    else if (!sw_network_step(&model->network, &state->network, spikes, &state->context)) return no_result;
    if (muted) sw_readout_clear(&model->network.readout, &state->network.readout);
    return sw_trigger_step(state, awake && !muted ? state->network.readout.logits_q8 : NULL);
}

size_t sw_process(sw_state *state, const int16_t *samples, size_t count, sw_result *result) {
    const sw_front_end *front_end = &state->model->front_end;
    size_t used = 0;
    *result = no_result;
    while (used < count && !result->scored) {
        const int16_t *rest = samples + used * (size_t)front_end->microphones;
        int ready;
        used += sw_spectrum_push(front_end, &state->spectrum, rest, count - used, &ready, state->context.vectors);
        if (ready) *result = sw_push_levels(state, state->spectrum.levels_q8);
    }
    state->clock += used;
    return used;
}
