/* What happens while the encoder is nearly silent: the readout is muted, and the membranes fade. */
#include "stages.h"

static void fade(const sw_network *network, sw_network_state *state, int32_t keep_q15) {
    for (int32_t i = 0; i < network->layer_count; i++) {
        int16_t *membrane_q10 = state->layers[i].membrane_q10;
        for (int32_t n = 0; membrane_q10 && n < network->layers[i].width; n++) {
            membrane_q10[n] = (int16_t)sw_round(membrane_q10[n] * keep_q15, 15);
        }
    }
}

int sw_silence_step(sw_model_state *running, int32_t input_spikes) {
    const sw_model *model = running->model;
    const sw_silence *silence = &model->silence;
    sw_silence_state *memory = &running->silence;
    /* An average over about eight steps, since even hiss has its bursts. */
    memory->activity_q3 += input_spikes - ((memory->activity_q3 + 7) >> 3);
    memory->quiet = memory->activity_q3 < 8 * silence->quiet_spikes ? sw_min(memory->quiet + 1, SW_MAX_STEPS) : 0;
    if (silence->reset_every && ++memory->since_reset == silence->reset_every) {
        memory->since_reset = 0;
        if (memory->quiet >= silence->reset_after) {
            fade(&model->network, &running->network, silence->keep_q15);
            fade(&model->listener.network, &running->listener.network, silence->keep_q15);
        }
    }
    return silence->mute_after && memory->quiet >= silence->mute_after;
}
