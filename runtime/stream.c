/* Passes sound through the stages. Models take each step in order, so a shared stage has run before it is read. */
#include "stages.h"

#define EACH_MODEL(running, state) \
    for (sw_model_state *running = (state)->each; running != (state)->each_end; running++)

/* Returns whether the encoder's spikes ended a step. `*logits_q8` is then NULL if it is muted or waits for its
 * listener. */
static int run_network(sw_model_state *running, const int16_t **logits_q8, sw_context *context) {
    const sw_model *model = running->model;
    const sw_encoder_state *encoder = &running->coding->encoder;
    int muted, awake = 1;
    if (model->branching.branches) {
        *logits_q8 = sw_branches_step(running, encoder->spikes, context);
        return 1;
    }
    muted = sw_silence_step(running, encoder->spike_count);
    if (model->listener.network.layer_count) awake = sw_listener_step(running, encoder->spikes, context);
    else if (!sw_network_step(&model->network, &running->network, encoder->spikes, context)) return 0;
    if (muted) sw_readout_clear(&model->network.readout, &running->network.readout);
    *logits_q8 = running->network.readout.logits_q8;
    if (model->search.phones) *logits_q8 = sw_search_step(model, &running->search, *logits_q8, context->vectors);
    if (!awake || muted) *logits_q8 = NULL;
    return 1;
}

/* A network's resting state is not all zeros, and until it gets there it is nearly deaf. So it first takes steps with
 * no spikes, which is what a new encoder holds. */
void sw_settle(sw_state *state) {
    const sw_work no_work = {0, 0, 0, 0};
    const int16_t *logits_q8;
    for (int busy = 1; busy;) {
        busy = 0;
        EACH_MODEL(running, state) {
            if (running->settled == running->model->settle) continue;
            running->settled += run_network(running, &logits_q8, &state->context);
            busy = 1;
        }
    }
    state->context.work = no_work;
}

static void score(sw_state *state, sw_model_state *running, const int16_t *logits_q8, int asleep) {
    const sw_result *own = &running->result;
    const sw_model_state *best = state->best;
    sw_trigger_step(running, logits_q8);
    running->result.asleep = asleep;
    if (!best || (own->fired == best->result.fired ? own->margin_q8 > best->result.margin_q8 : own->fired)) {
        state->best = running;
    }
}

/* Unless it `scores`, the frame is from a step that was already reported as asleep. */
static void hear_frame(sw_state *state, const sw_input *input, const int16_t *levels_q8, int scores) {
    EACH_MODEL(running, state) {
        sw_coding *coding = running->coding;
        const int16_t *logits_q8;
        if (running->input != input) continue;
        if (coding->owner == running) {
            sw_floor_step(&running->model->front_end, &coding->floor, levels_q8, state->context.vectors);
            sw_encoder_step(&running->model->encoder, &coding->encoder, coding->floor.features_q8, &state->context);
        }
        if (coding->encoder.pooled) continue;
        if (run_network(running, &logits_q8, &state->context) && scores) score(state, running, logits_q8, 0);
    }
}

static void hear_block(sw_state *state, sw_input *input, int32_t age, int scores) {
    const sw_front_end *front_end = &input->model->front_end;
    const int16_t *samples = sw_held_block(input->model, &input->intake, age);
    for (size_t used = 0, count = (size_t)input->intake.size; used < count;) {
        const int16_t *rest = samples + used * (size_t)front_end->microphones;
        int ready;
        used += sw_spectrum_push(front_end, &input->spectrum, rest, count - used, &ready, state->context.vectors);
        if (ready) hear_frame(state, input, input->spectrum.levels_q8, scores);
    }
}

/* Hum or DC would click where the two ends of a gap meet, and a typed word could join sounds that are hours apart. */
static void cross_gap(sw_state *state, sw_input *input, const int16_t *block) {
    for (int32_t m = 0; m < input->model->front_end.microphones; m++) input->spectrum.previous_sample[m] = block[m];
    EACH_MODEL(running, state) {
        if (running->input == input) sw_search_clear(running->model, &running->search);
    }
}

static void finish_block(sw_state *state, sw_input *input) {
    const sw_model *model = input->model;
    sw_intake_state *intake = &input->intake;
    const int has_gap = input->sleep.skipped > model->sleep.past;
    const int16_t *newest = intake->next - intake->size * model->front_end.microphones;
    const int32_t unheard = sw_sleep_step(model, &input->sleep, newest, state->context.vectors);
    if (!unheard) EACH_MODEL(running, state) {
        if (running->input == input) score(state, running, NULL, 1);
    }
    if (unheard && has_gap) cross_gap(state, input, sw_held_block(model, intake, unheard - 1));
    for (int32_t age = unheard - 1; age >= 0; age--) hear_block(state, input, age, !age);
    intake->newest = intake->newest < model->sleep.past ? intake->newest + 1 : 0;
}

SW_INLINE void take_samples(sw_state *state, sw_input *input, const int16_t *samples, size_t count) {
    sw_intake_state *intake = &input->intake;
    if (SW_RARELY(state->stride_q16)) sw_intake_retime(intake, state->microphones, state->stride_q16, samples, count);
    else sw_intake_copy(intake, state->microphones, samples, (int32_t)count);
    if (intake->missing) return;
    if (SW_RARELY(intake->lead_in)) {
        hear_block(state, input, 0, 0);
        intake->lead_in -= intake->size;
    } else {
        finish_block(state, input);
    }
    sw_intake_start_block(input->model, intake);
}

/* Returns how many it took until a model scored. */
SW_KERNEL size_t take_blocks(sw_state *state, const int16_t *samples, size_t count) {
    size_t used = 0;
    while (used < count && !state->best) {
        const int16_t *rest = samples + used * (size_t)state->microphones;
        const size_t taken = sw_until_block(state, count - used);
        sw_input *input = state->inputs;
        do take_samples(state, input, rest, taken);
        while ((input = input->next) != NULL);
        used += taken;
    }
    return used;
}

SW_INLINE void forget_results(sw_state *state) {
    if (state->best) EACH_MODEL(running, state) running->result.scored = running->result.fired = 0;
    state->best = NULL;
}

/* Field by field, since a call to memset or memcpy would be felt in a quiet room.
 * Words open only now that every model has taken its step, so that the models' order does not matter. */
SW_INLINE void report(sw_state *state, sw_result *result) {
    const sw_model_state *best = state->best;
    if (!best) {
        result->scored = result->fired = result->asleep = result->word = result->score_q8 = result->margin_q8 = 0;
        return;
    }
    result->scored = 1, result->fired = best->result.fired, result->asleep = best->result.asleep;
    result->word = best->result.word, result->score_q8 = best->result.score_q8;
    result->margin_q8 = best->result.margin_q8;
    if (SW_RARELY(best->result.fired)) sw_open_words(state);
}

sw_result sw_push_levels(sw_state *state, const int16_t *levels_q8) {
    sw_result result;
    forget_results(state);
    hear_frame(state, state->inputs, levels_q8, 1);
    report(state, &result);
    return result;
}

size_t sw_process(sw_state *state, const int16_t *samples, size_t count, sw_result *result) {
    sw_input *input = state->inputs;
    forget_results(state);
    /* Most small chunks only add to the block of the one input. */
    if (count && count < (size_t)input->intake.missing && !input->next && !state->stride_q16) {
        sw_intake_copy(&input->intake, state->microphones, samples, (int32_t)count);
    } else {
        count = take_blocks(state, samples, count);
    }
    state->clock += count;
    report(state, result);
    return count;
}
