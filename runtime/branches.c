/* Several languages on shared layers: a router for each language, and branches that hear its words. */
#include "stages.h"

#define MAX_EMBEDDING_SPIKES 15

/* The routers and branches are described in the state, so that an sw_model stays small. */
int32_t sw_branches_place(const sw_model *model, sw_branches_state *state, sw_arena *arena) {
    const sw_branching *branching = &model->branching;
    const uint8_t *at = branching->bytes;
    int32_t scratch = 0;
    state->routers = SW_TAKE_STRUCTS(arena, branching->languages, sw_router, 136);
    state->branches = SW_TAKE_STRUCTS(arena, branching->branches, sw_branch, 1000);
    state->logits_q8 = sw_take(arena, model->words, 2);
    for (int32_t i = 0; i < branching->languages; i++) {
        sw_router unplaced, *router = arena->base ? &state->routers[i] : &unplaced;
        at = sw_read_router(model, at, router);
        sw_readout_place(&router->readout, &router->state, arena);
    }
    for (int32_t i = 0; i < branching->branches; i++) {
        sw_branch unplaced, *branch = arena->base ? &state->branches[i] : &unplaced;
        at = sw_read_branch(model, at, branch);
        sw_network_place(&branch->network, &branch->state, NULL, 0, arena);
        scratch = sw_max(scratch, sw_network_scratch(&branch->network));
    }
    return scratch;
}

/* Each language that its router hears is one more input to the layer. */
static void embed(sw_model_state *running, int32_t layer, int32_t offset, sw_context *context) {
    running->network.layers[layer].is_fed = running->model->branching.languages > 0;
    for (int32_t i = 0; i < running->model->branching.languages; i++) {
        const sw_router *router = &running->branches.routers[i];
        const int16_t spikes = (int16_t)sw_clamp(router->state.logits_q8[0] >> 6, 0, MAX_EMBEDDING_SPIKES);
        sw_accumulate(running->network.layers[layer].pending, running->model->network.layers[layer].width,
                      router->embedding + offset, &spikes, 1, context);
    }
}

static const int16_t *share(sw_model_state *running, const int16_t *spikes, sw_context *context) {
    const sw_network *shared = &running->model->network;
    const sw_branching *branching = &running->model->branching;
    for (int32_t layer = 0, offset = 0; layer < shared->layer_count; layer++) {
        if (layer >= branching->routed_after) {
            embed(running, layer, offset, context);
            offset += shared->layers[layer].width;
        }
        sw_layer_step(&shared->layers[layer], &running->network.layers[layer], spikes, context);
        spikes = running->network.layers[layer].spikes;
        for (int32_t i = 0; layer + 1 == branching->routed_after && i < branching->languages; i++) {
            sw_router *router = &running->branches.routers[i];
            sw_readout_step(&router->readout, &router->state, spikes, context);
        }
    }
    return spikes;
}

const int16_t *sw_branches_step(sw_model_state *running, const int16_t *spikes, sw_context *context) {
    const sw_branching *branching = &running->model->branching;
    int16_t *logit_q8 = running->branches.logits_q8;
    spikes = share(running, spikes, context);
    for (int32_t i = 0; i < branching->branches; i++) {
        sw_branch *branch = &running->branches.branches[i];
        const sw_router *routers = running->branches.routers;
        const int32_t routed_q8 = branching->languages ? routers[branch->language].state.logits_q8[0] : 0;
        const int32_t doubt_q8 = sw_min(routed_q8, 0) * branching->gate_q8 >> 8;
        sw_network_step(&branch->network, &branch->state, spikes, context);
        for (int32_t word = 0; word < branch->network.readout.words; word++) {
            *logit_q8++ = sw_saturate(branch->state.readout.logits_q8[word] + doubt_q8);
        }
    }
    return running->branches.logits_q8;
}
