/* Finds the stages that the models of a stream have in common. Those get the same input, so one run serves all. */
#include "stages.h"

/* An array that a stage lacks is NULL. */
static int same_bytes(const void *first, const void *second, int32_t size) {
    const uint8_t *a = first, *b = second;
    uint8_t differences = 0;
    if (a == b || !a || !b) return a == b;
    for (int32_t i = 0; i < size; i++) differences |= a[i] ^ b[i];
    return !differences;
}

#define SAME(field) (a->field == b->field)
/* Those from `first` to `last`, which have one type, and so no padding between them. */
#define SAME_FIELDS(first, last) \
    same_bytes(&a->first, &b->first, (int32_t)((const char *)(&a->last + 1) - (const char *)&a->first))
#define SAME_ARRAY(field, count) same_bytes(a->field, b->field, (count) * (int32_t)sizeof *a->field)

static int same_spectrum(const sw_front_end *a, const sw_front_end *b) {
    int32_t weights = 0;
    for (int32_t band = 0; band < a->bands; band++) weights += a->bin_count[band];
    return SAME_FIELDS(window, bands) && SAME_ARRAY(taper_q15, a->window) &&
           SAME_ARRAY(first_bin, a->bands) && SAME_ARRAY(bin_count, a->bands) && SAME_ARRAY(offset_q8, a->bands) &&
           SAME_ARRAY(weights, weights);
}

static int same_input(const sw_model *a, const sw_model *b) {
    return SAME(encoder.pool) && SAME_FIELDS(sleep.after, sleep.margin_q8) &&
           same_spectrum(&a->front_end, &b->front_end);
}

static int same_floor(const sw_front_end *a, const sw_front_end *b) {
    return SAME_FIELDS(smooth, relative_q8);
}

static int same_encoder(const sw_encoder *a, const sw_encoder *b) {
    return SAME_FIELDS(residual, contrast_q8) && SAME(channels) &&
           SAME_ARRAY(cepstra_q9, a->inputs * a->channels);
}

/* For layers with the same inputs. The weights come last, since they are the longest to compare. */
static int same_layer(const sw_layer *a, const sw_layer *b) {
    const int32_t width = a->width;
    return SAME_FIELDS(width, reset_to_zero) &&
           SAME_ARRAY(gain_q28, width) && SAME_ARRAY(bias_q10, width) && SAME_ARRAY(leak_q15, width) &&
           SAME_ARRAY(adapt_step_q10, width) && SAME_ARRAY(adapt_leak_q15, width) &&
           SAME_ARRAY(recurrent_gain_q24, width) && SAME_ARRAY(recurrent, width * width) &&
           SAME_ARRAY(filter, a->filter_taps * width) && SAME_ARRAY(weights, a->taps * a->inputs * width);
}

static int same_fading(const sw_silence *a, const sw_silence *b) {
    return SAME(reset_every) && (!a->reset_every || (SAME(quiet_spikes) && SAME(reset_after) && SAME(keep_q15)));
}

/* The steps of the encoder in which a model settles. */
static uint64_t settling_steps(const sw_model *model) {
    uint64_t steps = (uint64_t)model->settle;
    for (int32_t i = 0; i < model->network.layer_count; i++) steps *= (uint32_t)model->network.layers[i].stride;
    return steps;
}

/* The layers that depend on nothing but the encoder. A listener decides when they run, and routers feed them. */
static int32_t independent_layers(const sw_model *model) {
    if (model->listener.network.layer_count) return 0;
    return model->branching.languages ? model->branching.routed_after : model->network.layer_count;
}

static int32_t common_layers(const sw_model *a, const sw_model *b) {
    const int32_t most = sw_min(independent_layers(a), independent_layers(b));
    int32_t count = 0;
    if (!same_fading(&a->silence, &b->silence) || settling_steps(a) != settling_steps(b)) return 0;
    while (count < most && same_layer(&a->network.layers[count], &b->network.layers[count])) count++;
    return count;
}

sw_sharing sw_find_sharing(const sw_model *const *models, int32_t index) {
    const sw_model *own = models[index];
    sw_sharing found = {index, index, index, 0};
    for (int32_t i = 0; i < index; i++) {
        const sw_model *other = models[i];
        int32_t layers;
        if (!same_input(own, other)) continue;
        found.input = i;
        if (!same_floor(&own->front_end, &other->front_end) || !same_encoder(&own->encoder, &other->encoder)) continue;
        found.coding = i;
        if ((layers = common_layers(own, other)) > found.layers) found.trunk = i, found.layers = layers;
    }
    return found;
}
