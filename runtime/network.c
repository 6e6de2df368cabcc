/* A stack of layers with its readout, and the listener that lets a larger stack sleep. */
#include "stages.h"

void sw_network_place(const sw_network *network, sw_network_state *state, const sw_network_state *trunk,
                      int32_t borrowed, sw_arena *arena) {
    sw_layer_state unplaced;
    size_t start;
    int32_t widest = 0, *shared_sums;
    for (int32_t i = borrowed; i < network->layer_count; i++) {
        if (network->layers[i].taps == 1) widest = sw_max(widest, network->layers[i].width);
    }
    shared_sums = sw_take(arena, widest, 4);
    state->layers = SW_TAKE_STRUCTS(arena, network->layer_count, sw_layer_state, 48);
    state->memory = sw_take(arena, 0, 1);
    start = arena->used;
    for (int32_t i = 0; arena->base && i < borrowed; i++) state->layers[i].spikes = trunk->layers[i].spikes;
    for (int32_t i = borrowed; i < network->layer_count; i++) {
        sw_layer_place(&network->layers[i], state->layers ? &state->layers[i] : &unplaced, shared_sums, arena);
    }
    sw_readout_place(&network->readout, &state->readout, arena);
    state->size = arena->used - start;
}

int32_t sw_network_scratch(const sw_network *network) {
    int32_t size = network->readout.words;
    for (int32_t i = 0; i < network->layer_count; i++) {
        size = sw_max(size, network->layers[i].width * (network->layers[i].recurrent ? 3 : 1));
    }
    return size;
}

int sw_network_step(const sw_network *network, sw_network_state *state, const int16_t *spikes, sw_context *context) {
    const sw_layer *layer = network->layers, *end = layer + network->layer_count;
    for (sw_layer_state *own = state->layers; layer != end; spikes = own++->spikes) {
        if (!sw_layer_step(layer++, own, spikes, context)) return 0;
    }
    sw_readout_step(&network->readout, &state->readout, spikes, context);
    return 1;
}

void sw_listener_place(const sw_model *model, sw_listener_state *state, sw_arena *arena) {
    if (!model->listener.network.layer_count) return;
    sw_network_place(&model->listener.network, &state->network, NULL, 0, arena);
    state->past = sw_take(arena, model->listener.past * model->encoder.outputs, 1);
    state->replayed = sw_take(arena, model->encoder.outputs, 2);
}

/* Runs the steps that the main network slept through. If some are no longer held, it starts from rest. */
static void catch_up(sw_model_state *running, sw_context *context) {
    const int32_t inputs = running->model->encoder.outputs, held = running->model->listener.past;
    sw_listener_state *listener = &running->listener;
    for (size_t i = 0; listener->missed > held && i < running->network.size; i++) running->network.memory[i] = 0;
    for (int32_t back = sw_min(listener->missed, held); back > 0; back--) {
        const uint8_t *step = listener->past + (listener->next + held - back) % held * inputs;
        for (int32_t i = 0; i < inputs; i++) listener->replayed[i] = step[i];
        sw_network_step(&running->model->network, &running->network, listener->replayed, context);
    }
    listener->missed = 0;
}

int sw_listener_step(sw_model_state *running, const int16_t *spikes, sw_context *context) {
    const sw_listener *settings = &running->model->listener;
    const int32_t inputs = running->model->encoder.outputs;
    sw_listener_state *listener = &running->listener;
    uint8_t *slot = listener->past + listener->next * inputs;
    for (int32_t i = 0; i < inputs; i++) slot[i] = (uint8_t)spikes[i];
    if (++listener->next == settings->past) listener->next = 0;
    listener->missed = sw_min(listener->missed, settings->past) + 1;

    sw_network_step(&settings->network, &listener->network, spikes, context);
    for (int32_t word = 0; word < settings->network.readout.words; word++) {
        if (listener->network.readout.logits_q8[word] >= settings->wake_q8) listener->awake = settings->awake;
    }
    if (!listener->awake) return 0;
    listener->awake--;
    catch_up(running, context);
    return 1;
}
