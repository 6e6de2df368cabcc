/* Reads a model in place. The limits here are what keeps every later sum inside its type. */
#include "stages.h"

#define MAX_HIDDEN 1024
#define MAX_WORDS 256
#define MAX_SETTLE 255
#define MAX_CHAINS 4096
#define MAX_SPARE_PHONES 4096
#define SEARCH_MARK (-1) /* in place of the number of branches */
#define SEARCH_VERSION 3

typedef struct {
    const uint8_t *at;
    size_t left;
    int valid;
    const sw_part *later; /* the parts that follow this one */
    int32_t later_count;
} reader;

static const void *array(reader *in, int32_t count, size_t item_size) {
    const uint8_t *start = in->at;
    size_t size = ((size_t)count * item_size + 3) / 4 * 4;
    if (size > in->left) in->valid = 0;
    if (!in->valid) return NULL;
    in->at += size;
    in->left -= size;
    return start;
}

/* A place where a part may end. */
static void seam(reader *in) {
    if (in->left || !in->later_count) return;
    in->at = in->later->bytes;
    in->left = in->later->size;
    in->later++, in->later_count--;
}

/* After a fault it returns `low`, so that the sizes worked out from it stay harmless. */
static int32_t field(reader *in, int32_t low, int32_t high) {
    const int32_t *value = array(in, 1, 4);
    if (!value || *value < low || *value > high) in->valid = 0;
    return in->valid ? *value : low;
}

static const int16_t *bounded_array(reader *in, int32_t count, int32_t low, int32_t high) {
    const int16_t *values = array(in, count, 2);
    for (int32_t i = 0; in->valid && i < count; i++) in->valid = values[i] >= low && values[i] <= high;
    return values;
}

static void read_front_end(reader *in, sw_front_end *front_end) {
    int32_t weight_count = 0;
    front_end->window = field(in, 16, SW_FFT_SIZE);
    front_end->hop = field(in, 16, front_end->window);
    front_end->bands = field(in, 1, SW_MAX_BANDS);
    front_end->microphones = field(in, 1, sw_min(SW_MAX_MICROPHONES, SW_MAX_BANDS / front_end->bands));
    front_end->smooth = field(in, 0, 1);
    front_end->rise_q8 = field(in, 0, 4096);
    front_end->fall_q8 = field(in, 0, 4096);
    front_end->minimum_q8 = field(in, 0, SW_MAX_LEVEL_Q8);
    front_end->margin_q8 = field(in, -8192, 2048);
    front_end->relative_q8 = field(in, 0, 256);
    front_end->taper_q15 = bounded_array(in, front_end->window, 0, INT16_MAX);
    front_end->first_bin = bounded_array(in, front_end->bands, 0, SW_BINS - 1);
    front_end->bin_count = bounded_array(in, front_end->bands, 1, SW_BINS);
    front_end->offset_q8 = array(in, front_end->bands, 2);
    for (int32_t band = 0; in->valid && band < front_end->bands; band++) {
        in->valid = front_end->first_bin[band] + front_end->bin_count[band] <= SW_BINS;
        weight_count += front_end->bin_count[band];
    }
    front_end->weights = array(in, weight_count, 1);
}

static void read_encoder(reader *in, sw_encoder *encoder, int32_t inputs) {
    int32_t cepstra;
    encoder->inputs = inputs;
    encoder->residual = field(in, 0, 1);
    encoder->coarse_q8 = field(in, 1, 4096);
    encoder->fine_q8 = field(in, 1, encoder->coarse_q8);
    encoder->contrast_q8 = field(in, 0, 4096);
    encoder->pool = field(in, 1, 16);
    cepstra = field(in, 0, inputs);
    encoder->cepstra_q9 = cepstra ? array(in, inputs * cepstra, 1) : NULL;
    encoder->channels = cepstra ? cepstra : inputs;
    encoder->outputs = encoder->channels * ((encoder->residual ? 4 : 1) + (encoder->contrast_q8 > 0));
}

static void read_layer(reader *in, sw_layer *layer, int32_t inputs, int32_t input_levels) {
    int32_t width = field(in, 1, SW_MAX_WIDTH), recurrent, adaptive;
    layer->inputs = (int16_t)inputs;
    layer->input_levels = (int16_t)input_levels;
    layer->width = (int16_t)width;
    layer->taps = (int16_t)field(in, 1, 16);
    layer->stride = (int16_t)field(in, 1, layer->taps);
    layer->filter_taps = (int16_t)field(in, 1, SW_MAX_FILTER_TAPS);
    layer->levels = (int16_t)field(in, 1, SW_MAX_SPIKE);
    layer->reset_to_zero = (int16_t)field(in, 0, 1);
    recurrent = field(in, 0, 1);
    adaptive = field(in, 0, 1);
    layer->weights = array(in, layer->taps * inputs * width, 1);
    layer->filter = array(in, layer->filter_taps * width, 1);
    layer->gain_q28 = array(in, width, 4);
    layer->bias_q10 = array(in, width, 2);
    layer->leak_q15 = bounded_array(in, width, 0, INT16_MAX);
    layer->recurrent = recurrent ? array(in, width * width, 1) : NULL;
    layer->recurrent_gain_q24 = recurrent ? array(in, width, 4) : NULL;
    layer->adapt_step_q10 = adaptive ? array(in, width, 2) : NULL;
    layer->adapt_leak_q15 = adaptive ? bounded_array(in, width, 0, INT16_MAX) : NULL;
}

static void read_dense(reader *in, sw_dense *dense, int32_t inputs, int32_t outputs) {
    dense->inputs = inputs;
    dense->outputs = outputs;
    dense->weights = array(in, inputs * outputs, 1);
    dense->gain_q24 = array(in, outputs, 4);
    dense->bias_q8 = array(in, outputs, 2);
}

static void read_readout(reader *in, sw_readout *readout, int32_t inputs) {
    readout->words = field(in, 1, MAX_WORDS);
    readout->window = field(in, 1, 255);
    readout->hidden = field(in, 0, MAX_HIDDEN);
    read_dense(in, &readout->first, inputs, readout->hidden ? readout->hidden : readout->words);
    read_dense(in, &readout->second, readout->hidden, readout->hidden ? readout->words : 0);
}

/* The spikes that a stage gives: how many, and the highest that one can be. */
typedef struct {
    int32_t count, levels;
} spike_shape;

static spike_shape after_encoder(const sw_encoder *encoder) { return (spike_shape){encoder->outputs, encoder->pool}; }
static spike_shape after_layer(const sw_layer *layer) { return (spike_shape){layer->width, layer->levels}; }

/* Returns the outputs of the last layer. */
static int32_t read_layers(reader *in, sw_network *network, spike_shape inputs, int32_t fewest, int has_seams) {
    const sw_readout none = {0, 0, 0, {0, 0, NULL, NULL, NULL}, {0, 0, NULL, NULL, NULL}};
    network->layer_count = field(in, fewest, SW_MAX_LAYERS);
    network->readout = none;
    for (int32_t i = 0; i < network->layer_count; i++) {
        if (has_seams) seam(in);
        read_layer(in, &network->layers[i], inputs.count, inputs.levels);
        inputs = after_layer(&network->layers[i]);
    }
    if (has_seams) seam(in);
    return inputs.count;
}

static void read_network(reader *in, sw_network *network, spike_shape inputs, int32_t fewest_layers) {
    const int32_t outputs = read_layers(in, network, inputs, fewest_layers, 0);
    if (network->layer_count) read_readout(in, &network->readout, outputs);
}

static int has_strides(const sw_network *network) {
    int found = 0;
    for (int32_t i = 0; i < network->layer_count; i++) found |= network->layers[i].stride > 1;
    return found;
}

static void read_router(reader *in, const sw_model *model, sw_router *router) {
    const sw_network *shared = &model->network;
    int32_t neurons = 0;
    for (int32_t i = model->branching.routed_after; i < shared->layer_count; i++) neurons += shared->layers[i].width;
    read_readout(in, &router->readout, shared->layers[model->branching.routed_after - 1].width);
    router->embedding = array(in, neurons, 1);
    if (router->readout.words != 1) in->valid = 0;
}

static void read_branch(reader *in, const sw_model *model, sw_branch *branch) {
    branch->language = field(in, 0, sw_max(model->branching.languages - 1, 0));
    read_network(in, &branch->network, after_layer(&model->network.layers[model->network.layer_count - 1]), 1);
    if (has_strides(&branch->network)) in->valid = 0;
}

const uint8_t *sw_read_router(const sw_model *model, const uint8_t *at, sw_router *router) {
    reader in = {at, (size_t)(model->branching.end - at), 1, NULL, 0};
    read_router(&in, model, router);
    return in.at;
}

const uint8_t *sw_read_branch(const sw_model *model, const uint8_t *at, sw_branch *branch) {
    reader in = {at, (size_t)(model->branching.end - at), 1, NULL, 0};
    read_branch(&in, model, branch);
    return in.at;
}

static void read_search(reader *in, sw_model *model, int32_t inputs) {
    sw_search *search = &model->search;
    sw_readout *tables = &model->network.readout;
    int32_t entries, spare, size = 0;
    field(in, SEARCH_MARK, SEARCH_MARK);
    entries = 1 + (search->phones = field(in, 1, SW_ENDS_WORD - 1));
    model->words = field(in, 1, MAX_WORDS);
    search->window = field(in, 1, 255);
    search->chain_count = field(in, 0, MAX_CHAINS);
    spare = field(in, 0, MAX_SPARE_PHONES);
    seam(in);
    search->names = array(in, search->phones, SW_PHONE_NAME_BYTES);
    tables->words = SW_SEARCH_TABLES * entries, tables->window = 1;
    read_dense(in, &tables->first, inputs, tables->words);
    search->worth_q8 = array(in, entries * entries, 2);
    seam(in);
    search->chains = array(in, 3 * search->chain_count, 2);
    for (int32_t i = 0; in->valid && i < search->chain_count; i++) {
        const int32_t word = search->chains[3 * i], length = search->chains[3 * i + 1];
        in->valid = word >= -1 && word < model->words && length > 0 && length <= SW_LONGEST_CHAIN;
        size += length;
    }
    search->chain_phones = array(in, size, 1);
    for (int32_t i = 0; in->valid && i < size; i++) {
        in->valid = search->chain_phones[i] % SW_ENDS_WORD > 0 && search->chain_phones[i] % SW_ENDS_WORD < entries;
    }
    search->room = size + spare;
}

/* What follows the shared layers: one readout, a search, or the routers and the branches. */
static void read_top(reader *in, sw_model *model, int32_t inputs, int32_t version) {
    const sw_branching none = {0, 0, 0, 0, NULL, NULL};
    sw_branching *branching = &model->branching;
    *branching = none;
    model->search.phones = 0;
    if (version == SEARCH_VERSION) { /* the checksum does not cover the version, so each has its own layout */
        read_search(in, model, inputs);
        return;
    }
    branching->branches = field(in, 0, SW_MAX_BRANCHES);
    if (!branching->branches) read_readout(in, &model->network.readout, inputs);
    model->words = model->network.readout.words;
    if (!branching->branches) return;
    branching->languages = field(in, 0, SW_MAX_BRANCHES);
    branching->routed_after = field(in, 1, model->network.layer_count);
    branching->gate_q8 = field(in, 0, 1024);
    branching->bytes = in->at;
    for (int32_t i = 0; i < branching->languages; i++) {
        sw_router router; /* in here, so that it shares its stack with the branch */
        read_router(in, model, &router);
    }
    for (int32_t i = 0; i < branching->branches; i++) {
        sw_branch branch;
        read_branch(in, model, &branch);
        model->words += branch.network.readout.words;
    }
    branching->end = in->at;
    if (model->words > MAX_WORDS || has_strides(&model->network)) in->valid = 0;
}

static void read_listener(reader *in, sw_model *model) {
    sw_listener *listener = &model->listener;
    read_network(in, &listener->network, after_encoder(&model->encoder), 0);
    if (!listener->network.layer_count) return;
    listener->wake_q8 = field(in, INT16_MIN, INT16_MAX);
    listener->past = field(in, 1, 255);
    listener->awake = field(in, 1, SW_MAX_STEPS);
    if (has_strides(&listener->network) || has_strides(&model->network)) in->valid = 0;
    if (model->branching.branches || model->search.phones) in->valid = 0;
}

static void read_silence(reader *in, sw_silence *silence, int32_t most_steps) {
    silence->quiet_spikes = field(in, 0, INT16_MAX);
    silence->mute_after = field(in, 0, most_steps);
    silence->reset_every = field(in, 0, most_steps);
    silence->reset_after = field(in, 0, SW_MAX_STEPS);
    silence->keep_q15 = field(in, 0, INT16_MAX);
}

static void read_sleep(reader *in, sw_model *model) {
    const int can_sleep = model->front_end.hop % 8 == 0 && !has_strides(&model->network);
    model->sleep.after = field(in, 0, can_sleep ? SW_MAX_STEPS : 0);
    model->sleep.past = field(in, 0, 16);
    model->sleep.margin_q8 = field(in, 0, 4096);
}

static void read_trigger(reader *in, sw_trigger *trigger) {
    trigger->threshold_q8 = field(in, INT16_MIN, INT16_MAX);
    trigger->hold = field(in, 1, SW_MAX_HOLD);
    trigger->refractory = field(in, 0, SW_MAX_STEPS);
    trigger->keep_q8 = field(in, 0, 4096);
    trigger->take_q8 = field(in, 0, 4096);
    trigger->sooner = field(in, 0, SW_MAX_STEPS);
}

sw_status sw_model_load_parts(sw_model *model, const sw_part *parts, int32_t count) {
    reader in = {NULL, 0, 1, parts, count};
    const sw_status status = sw_check_file(parts, count);
    int32_t version;
    if (status != SW_OK) return status;
    version = ((const int32_t *)parts->bytes)[1];
    seam(&in);
    array(&in, SW_HEADER_SIZE, 1);
    seam(&in);
    read_front_end(&in, &model->front_end);
    read_encoder(&in, &model->encoder, sw_frame_size(&model->front_end));
    read_top(&in, model, read_layers(&in, &model->network, after_encoder(&model->encoder), 1, 1), version);
    read_listener(&in, model);
    read_silence(&in, &model->silence, model->branching.branches ? 0 : SW_MAX_STEPS);
    read_sleep(&in, model);
    read_trigger(&in, &model->trigger);
    model->settle = version > 1 ? field(&in, 0, MAX_SETTLE) : 0;
    model->card_size = field(&in, 0, 1 << 20);
    model->card = array(&in, model->card_size, 1);
    return in.valid && in.left == 0 && !in.later_count ? SW_OK : SW_INVALID;
}

sw_status sw_model_load(sw_model *model, const void *bytes, size_t size) {
    const sw_part whole = {bytes, size};
    return sw_model_load_parts(model, &whole, 1);
}

sw_status sw_front_end_load(sw_front_end *front_end, const void *bytes, size_t size) {
    reader in = {bytes, size, 1, NULL, 0};
    if (!sw_readable_in_place(bytes)) return SW_UNSUPPORTED;
    read_front_end(&in, front_end);
    return in.valid && in.left == 0 ? SW_OK : SW_INVALID;
}
