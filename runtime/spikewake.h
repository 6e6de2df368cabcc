/* The spikewake runtime: 16 kHz samples in, wake words out.
 *
 * C99, integers only, no heap. The caller owns all memory:
 *
 *     sw_model model;
 *     if (sw_model_load(&model, bytes, size) != SW_OK) ...
 *     sw_state *state = sw_init(&model, memory, sw_state_size(&model));
 *     while (count > 0) {
 *         sw_result result;
 *         size_t used = sw_process(state, samples, count, &result);
 *         samples += used, count -= used;
 *         if (result.fired) ...
 *     }
 *
 * sw_init_shared starts one stream for several models, whose words are then numbered through all of them in order.
 * An sw_detector runs such a stream for each of several channels, and finds where a word began and ended.
 *
 * docs/reference/arithmetic.md defines the arithmetic and docs/reference/model-file.md the bytes.
 */
#ifndef SPIKEWAKE_H
#define SPIKEWAKE_H

#include <stddef.h>
#include <stdint.h>

#if defined(__SIZEOF_INT__) && __SIZEOF_INT__ < 4
#error "the spikewake runtime needs an int of 32 bits"
#endif

#ifdef __cplusplus
extern "C" {
#endif

#define SW_SAMPLE_RATE 16000
#define SW_FORMAT_VERSION 3
#define SW_MAX_LAYERS 8
#define SW_MAX_HOLD 100
#define SW_MAX_MODELS 64 /* in one stream */
#define SW_MAX_CHANNELS 64 /* of a detector */
#define SW_HARMLESS_CLOCK_ERROR_PPM 20000
#define SW_WORST_CLOCK_ERROR_PPM 200000
#define SW_NO_SCORE INT16_MIN /* while the network is muted or asleep, or another word of the model is likelier */

typedef enum {
    SW_OK,
    SW_NOT_A_MODEL,
    SW_NEWER_FORMAT,
    SW_DAMAGED,     /* wrong length or checksum */
    SW_INVALID,     /* intact, but a field is out of range */
    SW_UNSUPPORTED  /* the bytes are not 4-byte aligned, or the machine is big-endian */
} sw_status;

/* High hears more and errs more. Medium is the model's own threshold. */
typedef enum { SW_SENSITIVITY_LOW, SW_SENSITIVITY_MEDIUM, SW_SENSITIVITY_HIGH } sw_sensitivity;

/* The structs from here to sw_model point into the model's bytes. Treat them as read-only. */

typedef struct {
    int32_t window, hop, bands, microphones;
    int32_t smooth, rise_q8, fall_q8, minimum_q8, margin_q8, relative_q8;
    const int16_t *taper_q15, *first_bin, *bin_count, *offset_q8;
    const uint8_t *weights;
} sw_front_end;

typedef struct {
    int32_t inputs, channels, outputs; /* the channels are the inputs, or their cepstra */
    int32_t residual, coarse_q8, fine_q8, contrast_q8, pool;
    const int8_t *cepstra_q9; /* NULL to encode the bands themselves */
} sw_encoder;

typedef struct {
    int16_t inputs, input_levels, width, taps, stride, filter_taps, levels, reset_to_zero;
    const int8_t *weights, *filter;
    const int32_t *gain_q28;
    const int16_t *bias_q10, *leak_q15;
    const int8_t *recurrent; /* NULL in a feed-forward layer */
    const int32_t *recurrent_gain_q24;
    const int16_t *adapt_step_q10; /* NULL without adaptation */
    const int16_t *adapt_leak_q15;
} sw_layer;

typedef struct {
    int32_t inputs, outputs;
    const int8_t *weights;
    const int32_t *gain_q24;
    const int16_t *bias_q8;
} sw_dense;

typedef struct {
    int32_t words, window, hidden;
    sw_dense first, second; /* second is used only if hidden > 0 */
} sw_readout;

typedef struct {
    int32_t layer_count;
    sw_layer layers[SW_MAX_LAYERS];
    sw_readout readout; /* without words under branches */
} sw_network;

typedef struct {
    int32_t branches; /* 0 in a model of one language */
    int32_t languages, routed_after, gate_q8;
    const uint8_t *bytes, *end; /* the routers, then the branches */
} sw_branching;

typedef struct {
    int32_t phones; /* if 0, no word is typed and the rest is not set. Else the readout gives the search's tables */
    int32_t window, chain_count, room;
    const char *names;
    const int16_t *worth_q8, *chains;
    const uint8_t *chain_phones;
} sw_search;

typedef struct {
    sw_network network; /* without layers in a model of one stage */
    int32_t wake_q8, past, awake;
} sw_listener;

typedef struct {
    int32_t quiet_spikes, mute_after, reset_every, reset_after, keep_q15;
} sw_silence;

typedef struct {
    int32_t after, past, margin_q8;
} sw_sleep;

typedef struct {
    int32_t threshold_q8, hold, refractory, keep_q8, take_q8, sooner;
} sw_trigger;

typedef struct {
    sw_front_end front_end;
    sw_encoder encoder;
    sw_network network;
    sw_branching branching;
    sw_search search;
    sw_listener listener;
    sw_silence silence;
    sw_sleep sleep;
    sw_trigger trigger;
    int32_t settle; /* the steps with no input that the network takes before a stream starts */
    int32_t words;
    const uint8_t *card; /* UTF-8 JSON, not terminated: words, recipe, figures, credits */
    int32_t card_size;
} sw_model;

typedef struct {
    const void *bytes;
    size_t size;
} sw_part;

typedef struct sw_state sw_state;

typedef struct {
    int scored;        /* the network finished a step; if 0, so are the fields below */
    int fired;         /* this step detected `word` */
    int32_t word;      /* the word that fired, or else the likeliest; of several that fired, the likeliest */
    int32_t score_q8;  /* it fires when this reaches its threshold. From 0 to 1, it is 1 / (1 + exp(-score_q8 / 256)) */
    int asleep;        /* the sound was steady, so the step took no spectrum and ran no network */
    int32_t margin_q8; /* its log-odds in this step alone. The score is the lowest margin of the last `hold` steps */
} sw_result;

typedef struct {
    uint64_t input_spikes;
    uint64_t hidden_spikes;       /* a spike of any height counts once */
    uint64_t synaptic_operations; /* multiply-adds that happened because something fired */
    uint64_t neuron_operations;   /* multiply-adds that happen in every step: filter taps, gains and leaks */
} sw_work;

/* Checks every byte and fills `model`. `bytes` must be 4-byte aligned and outlive it. */
sw_status sw_model_load(sw_model *model, const void *bytes, size_t size);

/* The same for a file in parts, so that flash holds the layers that models have in common only once. A part may end
 * after the file's header, before a layer of `network`, after the last, or on either side of a search's tables.
 * The list need not outlive the call. */
sw_status sw_model_load_parts(sw_model *model, const sw_part *parts, int32_t count);

/* The size of the file at the start of a flash partition of `room` bytes, to pass to sw_model_load. At most `room`. */
size_t sw_model_file_size(const void *bytes, size_t room);

/* Words that continue a model's name, such as "is damaged: its length or checksum is wrong". */
const char *sw_status_text(sw_status status);

/* All the memory that one stream will ever need. */
size_t sw_state_size(const sw_model *model);

/* Starts a stream in `memory`, which must stay in place. NULL if it is too small or not 8-byte aligned.
 * This and sw_reset run the network for the model's `settle` steps, so that it hears from the first sample. */
sw_state *sw_init(const sw_model *model, void *memory, size_t size);

/* The same two for 1 to SW_MAX_MODELS models. The stages that they have in common run once, and each model scores as it
 * would alone. 0 and NULL also if their numbers of microphones differ. The list need not outlive the call. */
size_t sw_shared_state_size(const sw_model *const *models, int32_t count);
sw_state *sw_init_shared(const sw_model *const *models, int32_t count, void *memory, size_t size);

/* Forgets all audio and restarts the clock. Keeps the words' settings and phones, the path and the clock's
 * correction. */
void sw_reset(sw_state *state);

/* For every word. */
void sw_set_threshold(sw_state *state, int32_t threshold_q8);

int32_t sw_word_count(const sw_state *state);

/* These three return 0, and change nothing, if there is no such word or sensitivity.
 * A word that is off never fires. It is still scored, so that it is not taken for another word of its model. */
int sw_set_word_threshold(sw_state *state, int32_t word, int32_t threshold_q8);
int sw_set_sensitivity(sw_state *state, int32_t word, sw_sensitivity sensitivity);
int sw_enable_word(sw_state *state, int32_t word, int enabled);

/* Gives a word of a typed model other phones, such as "HH EY, M AA R B AH L". A comma ends each of its spoken words,
 * and | comes between two ways to say it. "" removes the word. Its name stays that of the card.
 * Returns 0, and changes nothing, if the word is not typed, a phone is unknown, one way has over 64 phones, or the
 * model has no room left. */
int sw_set_phones(sw_state *state, int32_t word, const char *phones);

/* From now on, `word` fires only within so many milliseconds after `wake_word` did. With -1 for that, at any time.
 * Returns 0, and changes nothing, if there is no such word, the two are the same, or the time is not 0 to 60,000. */
int sw_open_after(sw_state *state, int32_t word, int32_t wake_word, int32_t milliseconds);

/* The word's latest score, or SW_NO_SCORE. `scored` and `fired` say what the latest sw_process did for it. */
sw_result sw_word_result(const sw_state *state, int32_t word);

/* Copies the word from its model's card, in UTF-8, and returns its length. `name` is empty if it does not fit. */
size_t sw_word_name(const sw_state *state, int32_t word, char *name, size_t size);

/* Allows (the default) or forbids the vector path, and returns whether it is now in use. */
int sw_use_vectors(sw_state *state, int allowed);

/* Consumes samples up to the end of the next network step of any model, or all of them. Returns how many.
 * If the model has two microphones, `samples` holds `count` pairs, and a pair counts as one. */
size_t sw_process(sw_state *state, const int16_t *samples, size_t count, sw_result *result);

/* Samples consumed since sw_init or sw_reset. */
uint64_t sw_clock(const sw_state *state);

/* What the stages after the encoder have done since then. */
sw_work sw_work_done(const sw_state *state);

/* `error_ppm` is how many samples in a million the clock takes too many. If it is between the harmless and the worst
 * error, either way, later samples are retimed, which corrects every time constant. Returns whether they are. */
int sw_correct_clock(sw_state *state, int32_t error_ppm);

typedef struct sw_detector sw_detector;

/* A detector's options, to be joined with |. */
enum {
    SW_WITH_EDGES = 1, /* for sw_find_edges: it holds 80 kB of audio a channel, and two more states of a trained model */
    SW_WITH_ECHOES = 2 /* it also tells of a word that another channel has just told */
};

typedef struct {
    int32_t word, score_q8, margin_q8; /* as in sw_result */
    int32_t channel;                   /* that heard it first. With two microphones, the first of a pair */
    int is_echo;
    uint64_t clock, start, end; /* in samples. The last two are the clock too, until sw_find_edges */
} sw_detection;

/* As sw_shared_state_size and sw_init_shared, for 1 to SW_MAX_CHANNELS channels. Each has a stream of its own. With two
 * microphones each pair has, and a lone last channel is heard with both. */
size_t sw_detector_size(const sw_model *const *models, int32_t count, int32_t channels, int options);
sw_detector *sw_detector_init(const sw_model *const *models, int32_t count, int32_t channels, int options,
                              void *memory, size_t size);

/* Its streams from 0 on, and then NULL. Set words and read scores through them, but give them no samples or reset. */
sw_state *sw_detector_stream(const sw_detector *detector, int32_t index);
void sw_detector_reset(sw_detector *detector);

/* `*samples` holds `*count` samples of each channel, interleaved, and both move on as it consumes them. Returns 1 at
 * each detection, and 0 when none is left:   while (sw_detect(detector, &samples, &count, &found)) ... */
int sw_detect(sw_detector *detector, const int16_t **samples, size_t *count, sw_detection *found);

/* Sets `start` and `end`. For a trained word it replays audio, at the cost of hearing about 6 s, so act first.
 * Returns 0, and changes nothing, without SW_WITH_EDGES, or if the detector has consumed samples since. */
int sw_find_edges(sw_detector *detector, sw_detection *found);

/* Measures a clock's error from clicks or beeps whose period is known. The fields are private. */
typedef struct {
    int32_t period, previous, quick_q10, slow_q10, loud, since, intervals, span, best_intervals, best_span;
} sw_beat;

/* `period` is in samples at exactly 16 kHz. Returns 0 unless it is 0.1 to 2 seconds. */
int sw_beat_start(sw_beat *beat, int32_t period);

/* Takes one microphone's samples, in chunks of any size. */
void sw_beat_listen(sw_beat *beat, const int16_t *samples, size_t count);

/* Returns 0, and leaves `*error_ppm` alone, until it has heard eight even beats in a row. */
int sw_beat_error(const sw_beat *beat, int32_t *error_ppm);

#ifdef __cplusplus
}
#endif
#endif
