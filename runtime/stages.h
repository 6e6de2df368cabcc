/* The stages between samples and detections. Private to the runtime and its Python extension. */
#ifndef SW_STAGES_H
#define SW_STAGES_H

#include "arena.h"
#include "spikewake.h"

#define SW_HEADER_SIZE 16
#define SW_FFT_SIZE 512
#define SW_BINS 256
#define SW_MAX_BANDS 128 /* of all microphones together */
#define SW_MAX_MICROPHONES 2
#define SW_MAX_STEPS 10000
#define SW_MAX_LEVEL_Q8 16383
#define SW_MAX_WIDTH 2048 /* the spectrum's working space must hold a list of so many, and 8 more */
#define SW_MAX_BRANCHES 32
#define SW_MAX_FILTER_TAPS 24
#define SW_MAX_SPIKE 31
#define SW_WORK_BYTES 2088 /* the spectrum's working space */
#define SW_SLEEP_BANDS 3
#define SW_SEARCH_TABLES 6
#define SW_ENDS_WORD 128 /* added to a phone's number */
#define SW_LONGEST_CHAIN 64
#define SW_PHONE_NAME_BYTES 4
#define SW_LONGEST_OPEN_MS 60000 /* a step takes at least 1 ms, so this bounds the steps too */
#define SW_LOOK_BACK_SAMPLES 40000
#define SW_LOUDNESS_BYTES 512 /* for its every 10 ms; any state is larger */
#define SW_LONGEST_STEP_SAMPLES 200000 /* a detector counts a longer step as this, so that its times fit 32 bits */

/* A frame holds each microphone's bands in turn. */
SW_INLINE int32_t sw_frame_size(const sw_front_end *front_end) { return front_end->microphones * front_end->bands; }

/* A block holds the samples of one step of the encoder. */
SW_INLINE int32_t sw_block_samples(const sw_model *model) { return model->encoder.pool * model->front_end.hop; }

/* What the stages after the floor share. */
typedef struct {
    int vectors;
    int32_t *scratch;
    void *idle; /* the spectrum's working space, which is free between frames */
    sw_work work;
} sw_context;

/* Each stage's state starts as zeros, which its `place` function then points at zeroed memory. */

typedef struct {
    int32_t lead_in;               /* what the first frame needs beyond a hop */
    int32_t size, missing, newest; /* the newest block's samples, those that it lacks, and its slot */
    int32_t phase_q16;
    int16_t recent[SW_MAX_MICROPHONES][4];
    int16_t *blocks, *next; /* a ring, and the place of the next sample */
} sw_intake_state;

typedef struct {
    int32_t usual_q8[SW_SLEEP_BANDS], calm, skipped;
} sw_sleep_state;

typedef struct {
    int32_t filled, hops;
    int16_t previous_sample[SW_MAX_MICROPHONES];
    int16_t *slopes, *work, *levels_q8;
    uint64_t *energies; /* of each hop's slopes in the window, for each microphone in turn */
} sw_spectrum_state;

typedef struct {
    int started;
    int16_t *previous_q8, *floor_q8, *features_q8;
} sw_floor_state;

typedef struct {
    int started;
    int32_t pooled, spike_count;
    int16_t *cepstra_q8, *coarse_q8, *fine_q8, *padded_q8, *spikes;
} sw_encoder_state;

/* A layer that an earlier model runs has only its phase, and that model's spikes. */
typedef struct {
    int16_t phase, newest;
    uint8_t is_fed;      /* by routers, which add to `pending` */
    uint8_t fills_words; /* so that the DSP loops take it */
    uint16_t operations; /* of its neurons in a step */
    int32_t *pending;
    int16_t *history, *membrane_q10, *adaptation_q10, *spikes;
} sw_layer_state;

typedef struct {
    int32_t oldest;
    uint8_t *window;
    int32_t *sums;
    int16_t *change, *hidden_q8, *logits_q8;
} sw_readout_state;

typedef struct {
    sw_layer_state *layers;
    sw_readout_state readout;
    uint8_t *memory; /* all that those two point to */
    size_t size;
} sw_network_state;

typedef struct {
    sw_readout readout;
    const int8_t *embedding;
    sw_readout_state state;
} sw_router;

typedef struct {
    int32_t language;
    sw_network network;
    sw_network_state state;
} sw_branch;

typedef struct {
    sw_router *routers;
    sw_branch *branches;
    int16_t *logits_q8;
} sw_branches_state;

/* One phone of a chain. The rivals' word is the one after the model's last. */
typedef struct {
    uint8_t phone, is_last;
    int16_t word, path_q8; /* the last holds no path, and has the whole chain's worth in its place */
    uint16_t age;          /* the steps since its path entered the chain, which the beam keeps under 2,200 */
} sw_link;

typedef struct {
    int16_t score_q8, steps; /* that it is still kept for */
    uint16_t age;            /* of the path that set it */
} sw_kept_score;

typedef struct {
    sw_link *links; /* the phone 0 ends them */
    sw_kept_score *kept;
    int16_t *logits_q8;
} sw_search_state;

typedef struct {
    sw_network_state network;
    int32_t next, missed, awake;
    uint8_t *past;
    int16_t *replayed;
} sw_listener_state;

typedef struct {
    int32_t activity_q3, quiet, since_reset;
} sw_silence_state;

typedef struct {
    int16_t *lowest_q8; /* the lowest margin of the last 1, 2, ... `hold` steps */
    int started;
    int32_t yes_q8, no_q8, word, run, cooldown, fired_word;
    int32_t since_opening; /* steps since any word of the stream fired, up to SW_LONGEST_OPEN_MS */
} sw_trigger_state;

/* The stages from samples to levels. */
typedef struct sw_input {
    struct sw_input *next;
    const sw_model *model; /* the first that uses it */
    sw_intake_state intake;
    sw_sleep_state sleep;
    sw_spectrum_state spectrum;
} sw_input;

/* The stages from levels to spikes. */
typedef struct {
    const struct sw_model_state *owner; /* the first that uses it, and the one that runs it */
    sw_floor_state floor;
    sw_encoder_state encoder;
} sw_coding;

typedef struct {
    int32_t threshold_q8;
    int16_t enabled, opened_by;      /* the wake word that it waits for, or -1 */
    uint16_t open_steps, open_until; /* it is open while its trigger's `since_opening` is below the second */
} sw_word_settings;

/* One model's part in a stream. Its input, its coding and its lower layers may be an earlier model's. */
typedef struct sw_model_state {
    const sw_model *model;
    sw_input *input;
    sw_coding *coding;
    sw_word_settings *words;
    const int16_t *logits_q8; /* of the latest step; NULL if that had no score */
    sw_result result;         /* the same step's */
    int32_t first_word, settled;
    sw_network_state network;
    sw_branches_state branches;
    sw_search_state search;
    sw_listener_state listener;
    sw_silence_state silence;
    sw_trigger_state trigger;
} sw_model_state;

struct sw_state {
    const sw_model **models;
    sw_word_settings *words;
    sw_link *links;   /* those of all the models */
    sw_input *inputs; /* a list */
    sw_model_state *each, *each_end; /* one for each model */
    const sw_model_state *best; /* the one whose result the latest call returned, if any scored */
    size_t size, lasting;  /* a reset keeps the first `lasting` bytes */
    int32_t count, word_count, microphones;
    int32_t stride_q16; /* of the clock's correction; 0 leaves the samples as they are */
    uint64_t clock;
    sw_context context;
};

/* A model's latest detection that was no echo. There is none while its clock is 0. */
typedef struct {
    uint64_t clock;
    int32_t channel, word;
} sw_told;

struct sw_detector {
    uint8_t *streams; /* `count` states, one after another */
    int16_t *rings;   /* for each, its last `held` samples. The next goes to `next` */
    sw_told *told;    /* for each model */
    void *spare;      /* for edges: the state of a replay, and a copy of it from when it had settled */
    size_t stream_size, spare_size;
    int32_t channels, microphones, count, held, next;
    int options, has_fired;
};

/* file.c: whether the parts, joined, are an intact file that this machine can read where it lies. */
sw_status sw_check_file(const sw_part *parts, int32_t count);
int sw_readable_in_place(const void *bytes);

/* model.c: reads the front end's section of a model on its own, for training. */
sw_status sw_front_end_load(sw_front_end *front_end, const void *bytes, size_t size);

/* model.c: reads a part of a model that was loaded, and returns where the next begins. */
const uint8_t *sw_read_router(const sw_model *model, const uint8_t *at, sw_router *router);
const uint8_t *sw_read_branch(const sw_model *model, const uint8_t *at, sw_branch *branch);

/* copy.c: `to` may overlap from below. */
void sw_copy_samples(int16_t *to, const int16_t *from, int32_t count);

/* sharing.c: what a model can take from those before it. An index is its own where it takes nothing. */
typedef struct {
    int32_t input, coding, trunk, layers; /* the lowest `layers` are those of the model `trunk` */
} sw_sharing;
sw_sharing sw_find_sharing(const sw_model *const *models, int32_t index);

/* card.c: how far a sensitivity's threshold lies from the model's own, and a word's name as sw_word_name gives it. */
int32_t sw_card_offset_q8(const sw_model *model, sw_sensitivity sensitivity);
size_t sw_card_word(const sw_model *model, int32_t word, char *name, size_t size);

/* intake.c: the newest block is full after so many more samples, and a copy or a retiming takes at most those. */
void sw_intake_place(const sw_model *model, sw_intake_state *state, sw_arena *arena);
void sw_intake_start_block(const sw_model *model, sw_intake_state *state);
SW_INLINE size_t sw_intake_needs(const sw_intake_state *state, int32_t stride_q16) {
    return (size_t)(stride_q16 ? (state->phase_q16 + (state->missing - 1) * stride_q16) >> 16 : state->missing);
}
SW_INLINE void sw_intake_copy(sw_intake_state *state, int32_t microphones, const int16_t *samples, int32_t count) {
    int16_t *to = state->next;
    state->next += count * microphones, state->missing -= count;
    sw_copy_samples(to, samples, count * microphones);
}
void sw_intake_retime(sw_intake_state *state, int32_t microphones, int32_t stride_q16, const int16_t *samples,
                      size_t count);
SW_INLINE int16_t *sw_held_block(const sw_model *model, const sw_intake_state *state, int32_t age) {
    const int32_t slot = state->newest - age + (age > state->newest ? model->sleep.past + 1 : 0);
    return state->blocks + slot * sw_block_samples(model) * model->front_end.microphones;
}

/* sleep.c: returns how many of the latest blocks must now be heard, which is 0 while asleep. */
int32_t sw_sleep_step(const sw_model *model, sw_sleep_state *state, const int16_t *block, int vectors);

/* fft.c: the powers of a frame of 512 samples whose squares sum to under 0.95 * 2^28, in the spectrum's working space.
 * The vector and DSP paths take a tapered frame at its start, and put the powers at SW_POWERS_AT. The DSP path reads it
 * only up to sw_frame_end. The plain path tapers the slopes itself, and puts the power of bin k in word 2k + 1. */
#define SW_POWERS_AT 528 /* in int16 */
#define SW_SHORTEST_FRAME (3 * SW_FFT_SIZE / 4)
typedef struct {
    const int16_t *slopes, *taper_q15;
    int32_t window, shift;
} sw_frame;
SW_INLINE int32_t sw_tapered(const sw_frame *frame, int32_t n) {
    return sw_round(frame->slopes[n] * frame->taper_q15[n], (int)frame->shift);
}
SW_INLINE int32_t sw_frame_end(int32_t window) { return sw_max((window + 7) & -8, SW_SHORTEST_FRAME); }
void sw_packed_powers(int16_t *work, int32_t window);
void sw_plain_powers(sw_word *work, const sw_frame *frame);

/* spectrum.c: consumes samples up to the end of a frame; if `*ready`, the state has new levels. */
void sw_spectrum_place(const sw_front_end *front_end, sw_spectrum_state *state, sw_arena *arena);
size_t sw_spectrum_push(const sw_front_end *front_end, sw_spectrum_state *state, const int16_t *samples,
                        size_t count, int *ready, int vectors);

/* floor.c: `levels_q8` lie in 0..SW_MAX_LEVEL_Q8. */
void sw_floor_place(const sw_front_end *front_end, sw_floor_state *state, sw_arena *arena);
void sw_floor_step(const sw_front_end *front_end, sw_floor_state *state, const int16_t *levels_q8, int vectors);

/* encoder.c, layer.c: a step returns whether the state has new spikes.
 * A layer of one tap leaves its pending sums at 0 after each step, so all such layers use `shared_sums`. */
void sw_encoder_place(const sw_encoder *encoder, sw_encoder_state *state, sw_arena *arena);
int sw_encoder_step(const sw_encoder *encoder, sw_encoder_state *state, const int16_t *features_q8,
                    sw_context *context);
void sw_layer_place(const sw_layer *layer, sw_layer_state *state, int32_t *shared_sums, sw_arena *arena);
int sw_layer_step(const sw_layer *layer, sw_layer_state *state, const int16_t *spikes, sw_context *context);

/* synapses.c: sums[n] += spikes[i] * weights[i][n], reading only the rows whose input is not 0. */
void sw_accumulate(int32_t *sums, int32_t width, const int8_t *weights, const int16_t *spikes, int32_t inputs,
                   sw_context *context);

typedef struct {
    const int8_t *weights;
    const int16_t *spikes; /* from 0 to `levels` */
    int32_t inputs, levels, width;
} sw_synapses;

/* The same product, if it is sure to fit 16 bits and the shape suits the path; else it returns 0. Neuron n's sum goes
 * to out[n]. On the DSP path it goes to out[n / 4 * group + n % 4 * 2], which is the order of the history there. */
int sw_sum_spikes(const sw_synapses *synapses, int16_t *out, int32_t group, sw_context *context);

/* Adds the product to `sums`, whatever its size. `spare` has room for as many. */
void sw_add_spikes(const sw_synapses *synapses, int32_t *sums, int32_t *spare, sw_context *context);

/* readout.c */
void sw_readout_place(const sw_readout *readout, sw_readout_state *state, sw_arena *arena);
void sw_readout_step(const sw_readout *readout, sw_readout_state *state, const int16_t *spikes, sw_context *context);
void sw_readout_clear(const sw_readout *readout, sw_readout_state *state);

/* network.c: a step returns whether the main network, or the one given, has new logits.
 * The lowest `borrowed` layers are those of `trunk`, which takes each step first. */
void sw_network_place(const sw_network *network, sw_network_state *state, const sw_network_state *trunk,
                      int32_t borrowed, sw_arena *arena);
int32_t sw_network_scratch(const sw_network *network);
int sw_network_step(const sw_network *network, sw_network_state *state, const int16_t *spikes, sw_context *context);
void sw_listener_place(const sw_model *model, sw_listener_state *state, sw_arena *arena);
int sw_listener_step(sw_model_state *running, const int16_t *spikes, sw_context *context);

/* branches.c: placing returns the scratch that they need, and a step returns every word's logit. */
int32_t sw_branches_place(const sw_model *model, sw_branches_state *state, sw_arena *arena);
const int16_t *sw_branches_step(sw_model_state *running, const int16_t *spikes, sw_context *context);

/* search.c: a step returns every word's logit. A model has `room` links, and then empty ones to fill a vector. */
#define SW_END_LINKS 8
SW_INLINE int32_t sw_links(const sw_model *model) {
    return model->search.phones ? model->search.room + SW_END_LINKS : 0;
}
void sw_search_place(const sw_model *model, sw_search_state *state, sw_arena *arena);
void sw_search_start(const sw_model *model, sw_link *links);
void sw_search_clear(const sw_model *model, sw_search_state *state);
int sw_search_set(const sw_model *model, sw_search_state *state, int32_t word, const char *phones);
const int16_t *sw_search_step(const sw_model *model, sw_search_state *state, const int16_t *tables_q8, int vectors);

/* words.c: the first gives NULL if there is no such word. The second opens those that wait for one that just fired. */
sw_model_state *sw_running_with(const sw_state *state, int32_t word);
void sw_open_words(sw_state *state);

/* silence.c: returns whether the readout is muted. */
int sw_silence_step(sw_model_state *running, int32_t input_spikes);

/* trigger.c: a step sets the model's result. `logits_q8` is NULL while the network is muted or asleep. */
void sw_trigger_step(sw_model_state *running, const int16_t *logits_q8);

/* Takes a step's margin into `lowest_q8`, and returns the score. Unless the step `continues`, no earlier one counts. */
SW_INLINE int32_t sw_hold(int16_t *lowest_q8, int32_t hold, int32_t margin_q8, int continues) {
    const int32_t joined_q8 = continues ? margin_q8 : SW_NO_SCORE;
    for (int32_t n = hold - 1; n > 0; n--) lowest_q8[n] = (int16_t)sw_min(lowest_q8[n - 1], joined_q8);
    lowest_q8[0] = (int16_t)margin_q8;
    return lowest_q8[hold - 1];
}
int32_t sw_margin_q8(const int16_t *logits_q8, int32_t words, int32_t word);

/* detector.c: from one score to the next. */
int32_t sw_step_samples(const sw_model *model);

/* How many of `count` samples a stream can take, up to the end of the next block of any input. */
SW_INLINE size_t sw_until_block(const sw_state *state, size_t count) {
    const sw_input *input = state->inputs;
    do {
        const size_t needed = sw_intake_needs(&input->intake, state->stride_q16);
        if (needed < count) count = needed;
    } while ((input = input->next) != NULL);
    return count;
}

/* stream.c: runs each network for its `settle` steps. */
void sw_settle(sw_state *state);

/* stream.c: everything after the spectrum, for one frame of a stream with one input. */
sw_result sw_push_levels(sw_state *state, const int16_t *levels_q8);

#endif
