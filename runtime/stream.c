/* Lays the stages out in the caller's memory, and passes sound through them. */
#include "stages.h"

static const sw_result no_result = {0, 0, 0, 0, 0};

/* Returns the bytes used. With no `memory` it only measures. */
static size_t lay_out(const sw_model *model, void *memory) {
    sw_arena arena = {memory, 0};
    sw_state unplaced, *state = SW_TAKE_STRUCTS(&arena, 1, sw_state, 528);
    int32_t scratch = sw_max(sw_network_scratch(&model->network), model->encoder.channels);
    if (model->listener.network.layer_count) scratch = sw_max(scratch, sw_network_scratch(&model->listener.network));
    if (!state) state = &unplaced;
    sw_intake_place(model, &state->intake, &arena);
    sw_spectrum_place(&model->front_end, &state->spectrum, &arena);
    sw_floor_place(&model->front_end, &state->floor, &arena);
    sw_encoder_place(&model->encoder, &state->encoder, &arena);
    sw_network_place(&model->network, &state->network, &arena);
    scratch = sw_max(scratch, sw_branches_place(model, &state->branches, &arena));
    sw_listener_place(model, &state->listener, &arena);
    state->context.scratch = sw_take(&arena, scratch, 4);
    state->context.idle = state->spectrum.frame;
    return arena.used;
}

size_t sw_state_size(const sw_model *model) { return lay_out(model, NULL); }

/* Returns whether the encoder's spikes ended a step. `*logits_q8` is then NULL if it is muted or waits for its
 * listener. */
static int run_network(sw_state *state, const int16_t **logits_q8) {
    const sw_model *model = state->model;
    const int16_t *spikes = state->encoder.spikes;
    int muted, awake = 1;
    if (model->branching.branches) {
        *logits_q8 = sw_branches_step(state, spikes);
        return 1;
    }
    muted = sw_silence_step(state, state->encoder.spike_count);
    if (model->listener.network.layer_count) awake = sw_listener_step(state, spikes);
    else if (!sw_network_step(&model->network, &state->network, spikes, &state->context)) return 0;
    if (muted) sw_readout_clear(&model->network.readout, &state->network.readout);
    *logits_q8 = awake && !muted ? state->network.readout.logits_q8 : NULL;
    return 1;
}

/* A network's resting state is not all zeros, and until it gets there it is nearly deaf. So it first takes steps with
 * no spikes, which is what a new encoder holds. */
static void settle(sw_state *state) {
    const sw_work no_work = {0, 0, 0, 0};
    const int16_t *logits_q8;
    for (int32_t steps = 0; steps < state->model->settle;) steps += run_network(state, &logits_q8);
    state->context.work = no_work;
}

static void start(sw_state *state, const sw_model *model, int vectors) {
    const size_t size = sw_state_size(model);
    for (size_t i = 0; i < size; i++) ((uint8_t *)state)[i] = 0;
    lay_out(model, state);
    state->model = model;
    state->threshold_q8 = model->trigger.threshold_q8;
    sw_use_vectors(state, vectors);
    settle(state);
}

sw_state *sw_init(const sw_model *model, void *memory, size_t size) {
    if (!memory || (uintptr_t)memory % 8 != 0 || size < sw_state_size(model)) return NULL;
    start(memory, model, 1);
    return memory;
}

void sw_reset(sw_state *state) {
    const int32_t threshold_q8 = state->threshold_q8, stride_q16 = state->intake.stride_q16;
    start(state, state->model, state->context.vectors);
    state->threshold_q8 = threshold_q8;
    state->intake.stride_q16 = stride_q16;
}

void sw_set_threshold(sw_state *state, int32_t threshold_q8) { state->threshold_q8 = threshold_q8; }

int sw_use_vectors(sw_state *state, int allowed) { return state->context.vectors = allowed && SW_HAS_VECTORS(); }

uint64_t sw_clock(const sw_state *state) { return state->clock; }

sw_work sw_work_done(const sw_state *state) { return state->context.work; }

/* As run_network, for one frame. */
static int advance(sw_state *state, const int16_t *levels_q8, const int16_t **logits_q8) {
    const sw_model *model = state->model;
    sw_floor_step(&model->front_end, &state->floor, levels_q8, state->context.vectors);
    if (!sw_encoder_step(&model->encoder, &state->encoder, state->floor.features_q8, &state->context)) return 0;
    return run_network(state, logits_q8);
}

sw_result sw_push_levels(sw_state *state, const int16_t *levels_q8) {
    const int16_t *logits_q8;
    return advance(state, levels_q8, &logits_q8) ? sw_trigger_step(state, logits_q8) : no_result;
}

/* Without `results`, the samples are from a step that was already reported as asleep. */
static void hear(sw_state *const *states, int32_t streams, const int16_t *samples, size_t count, sw_result *results) {
    sw_state *first = states[0];
    const sw_front_end *front_end = &first->model->front_end;
    for (size_t used = 0; used < count;) {
        const int16_t *rest = samples + used * (size_t)front_end->microphones, *logits_q8;
        int ready;
        used += sw_spectrum_push(front_end, &first->spectrum, rest, count - used, &ready, first->context.vectors);
        for (int32_t i = 0; ready && i < streams; i++) {
            if (advance(states[i], first->spectrum.levels_q8, &logits_q8) && results) {
                results[i] = sw_trigger_step(states[i], logits_q8);
            }
        }
    }
}

static void finish_block(sw_state *const *states, int32_t streams, sw_result *results) {
    sw_state *first = states[0];
    const sw_model *model = first->model;
    sw_intake_state *intake = &first->intake;
    const int has_gap = first->sleep.skipped > model->sleep.past;
    const int32_t unheard = sw_sleep_step(model, &first->sleep, sw_held_block(model, intake, 0));
    for (int32_t i = 0; !unheard && i < streams; i++) {
        results[i] = sw_trigger_step(states[i], NULL);
        results[i].asleep = 1;
    }
    /* Hum or DC would click where the two ends of a gap meet. */
    for (int32_t m = 0; unheard && has_gap && m < model->front_end.microphones; m++) {
        first->spectrum.previous_sample[m] = sw_held_block(model, intake, unheard - 1)[m];
    }
    for (int32_t age = unheard - 1; age >= 0; age--) {
        hear(states, streams, sw_held_block(model, intake, age), (size_t)intake->filled, age ? NULL : results);
    }
    intake->newest = intake->newest < model->sleep.past ? intake->newest + 1 : 0;
}

size_t sw_process_together(sw_state *const *states, int32_t streams, const int16_t *samples, size_t count,
                           sw_result *results) {
    const sw_model *model = states[0]->model;
    sw_intake_state *intake = &states[0]->intake;
    size_t used = 0;
    for (int32_t i = 0; i < streams; i++) results[i].scored = 0;
    while (used < count && !results->scored) {
        const int32_t block = sw_block_samples(model);
        const int32_t wanted = intake->lead_in ? sw_min(intake->lead_in, block) : block;
        const int16_t *rest = samples + used * (size_t)model->front_end.microphones;
        used += sw_intake_push(model, intake, wanted, rest, count - used);
        if (intake->filled < wanted) break;
        if (intake->lead_in) {
            hear(states, streams, sw_held_block(model, intake, 0), (size_t)wanted, NULL);
            intake->lead_in -= wanted;
        } else {
            finish_block(states, streams, results);
        }
        intake->filled = 0;
    }
    for (int32_t i = 0; i < streams; i++) {
        sw_result *result = &results[i];
        states[i]->clock += used;
        /* Field by field, since a call to memset would be felt in a quiet room. */
        if (!result->scored) result->fired = result->asleep = result->word = result->score_q8 = 0;
    }
    return used;
}

size_t sw_process(sw_state *state, const int16_t *samples, size_t count, sw_result *result) {
    return sw_process_together(&state, 1, samples, count, result);
}
