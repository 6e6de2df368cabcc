/* Where a word began and ended. It looks back when the word has fired, so it costs nothing until then.
 *
 * The model gives the rough place, also in noise and among other words: the word ended just before it fired, and began
 * about where the shortest replay begins that is still nearly as sure. A search needs no replay, since it knows where
 * its path began. A pause near either place makes it exact.
 */
#include "stages.h"

#define TICK 160 /* samples */
#define REPLAY_STRIDE_SAMPLES (6 * TICK)
#define LONGEST_REPLAY_SAMPLES (2 * SW_SAMPLE_RATE)
#define MOST_REPLAYS 50 /* a stride is at least two thirds of the usual one */
#define MARGIN_DROP_Q8 512
/* A loudness is the sum of three ticks' levels, so 255 is 1 dB. */
#define BELOW_PEAK (25 * 255)
#define ABOVE_BACKGROUND (6 * 255)
#define BACKGROUND_PERCENTILE 15

/* In ticks. A model can do without a word's first sound, and fires a little after its last. */
enum { PEAK = 8, SHORTEST_PAUSE = 4, SHORTEST_WORD = 15, USUAL_LEAD = 7, MOST_LEAD = 30, MOST_LAG = 10 };
enum { USUAL_DELAY = 14, MOST_DELAY = 42, MOST_DELAY_IN_SOUND = 35 };
enum { TYPED_LATENCY = 8 }; /* from a typed word's start to the peak of its first sound */
enum { TYPED_LEAD = 6 };     /* a search's margin peaks inside the word's last sound, and its hold starts there */

/* One stream's ring, whose oldest sample is at `next`. */
typedef struct {
    const int16_t *ring;
    int32_t next, microphones, length;
} past_audio;

static int32_t place_of(const past_audio *past, int32_t back) {
    return (past->next + SW_LOOK_BACK_SAMPLES - back) % SW_LOOK_BACK_SAMPLES;
}

/* Settling would take longer than the replay, so each starts from this. It lies right after the state. */
static void *settled_copy(sw_state *spare) { return (uint8_t *)spare + spare->size; }

static void copy_state(void *restrict to, const void *restrict from, size_t size) {
    for (size_t i = 0; i < size; i++) ((uint8_t *)to)[i] = ((const uint8_t *)from)[i];
}

/* The word's margin when a new stream has heard the last `back` samples. */
static int32_t replayed_q8(const past_audio *past, sw_state *spare, int32_t word, int32_t back) {
    copy_state(spare, settled_copy(spare), spare->size);
    while (back) {
        const int32_t place = place_of(past, back), count = sw_min(back, SW_LOOK_BACK_SAMPLES - place);
        sw_result result;
        back -= (int32_t)sw_process(spare, past->ring + place * past->microphones, (size_t)count, &result);
    }
    return sw_word_result(spare, word).margin_q8;
}

/* How many of the last samples a new stream needs to come near the margin that fired. */
static int32_t needed_samples(const past_audio *past, sw_state *spare, int32_t word, int32_t margin_q8) {
    const sw_model *model = spare->models[0];
    const int32_t step = sw_step_samples(model), stride = step * sw_max((REPLAY_STRIDE_SAMPLES + step / 2) / step, 1);
    const int32_t shortest = model->front_end.window - model->front_end.hop + stride; /* each ends with a whole step */
    const int32_t count = (sw_min(past->length, LONGEST_REPLAY_SAMPLES) - shortest + stride) / stride;
    int16_t margins_q8[MOST_REPLAYS];
    int32_t first = 0, best_q8 = SW_NO_SCORE;
    if (count < 1) return past->length;
    copy_state(settled_copy(spare), spare, spare->size);
    for (int32_t n = 0; n < count; n++) {
        margins_q8[n] = (int16_t)replayed_q8(past, spare, word, shortest + n * stride);
        if (margins_q8[n] >= margin_q8 - MARGIN_DROP_Q8) return shortest + n * stride;
        best_q8 = sw_max(best_q8, margins_q8[n]);
    }
    /* The margin owed something to earlier audio, so the best replay has to stand for it. */
    while (margins_q8[first] < best_q8 - MARGIN_DROP_Q8) first++;
    return shortest + first * stride;
}

/* The logarithm of the variance, on the louder microphone, of the tick that starts `back` samples ago. */
static int32_t tick_level_q8(const past_audio *past, int32_t back) {
    int32_t level_q8 = 0;
    for (int32_t m = 0; m < past->microphones; m++) {
        int64_t squares = TICK;
        int32_t sum = 0;
        for (int32_t n = 0; n < TICK; n++) {
            const int32_t x = past->ring[place_of(past, back - n) * past->microphones + m];
            sum += x, squares += x * x;
        }
        level_q8 = sw_max(level_q8, sw_rough_log2_q8((uint64_t)(TICK * squares - (int64_t)sum * sum)));
    }
    return level_q8;
}

/* What would be at `rank` if they were sorted upward. */
static int32_t ranked(const uint16_t *values, int32_t count, int32_t rank) {
    int32_t found = 0;
    for (int32_t bit = 1 << 15; bit; bit >>= 1) {
        int32_t lower = 0;
        for (int32_t n = 0; n < count; n++) lower += values[n] < found + bit;
        if (lower <= rank) found += bit;
    }
    return found;
}

typedef struct {
    const uint16_t *loudness;
    int32_t count, quiet;
} tick_row;

/* Of the pauses whose end, or else whose start, lies from `first` to `last`: that edge of the longest. */
static int32_t edge_of_pause(const tick_row *row, int takes_end, int32_t first, int32_t last, int32_t otherwise) {
    for (int32_t n = 0, length = 0, longest = SHORTEST_PAUSE - 1; n <= row->count; n++, length++) {
        const int32_t edge = takes_end ? n : n - length;
        if (n < row->count && row->loudness[n] < row->quiet) continue;
        if (length > longest && first <= edge && edge <= last) longest = length, otherwise = edge;
        length = -1;
    }
    return otherwise;
}

/* `loudness` has room for each tick. */
static void snap_to_pauses(const past_audio *past, int32_t needed, int32_t delay, uint16_t *loudness,
                           sw_detection *found) {
    const int32_t count = past->length / TICK, rough = sw_max(count - sw_max(needed / TICK, PEAK), 0);
    int32_t before = tick_level_q8(past, count * TICK), own = before, start, shortest, earliest;
    tick_row row;
    for (int32_t n = 0; n < count; n++) {
        const int32_t after = tick_level_q8(past, sw_max(count - n - 1, 1) * TICK);
        loudness[n] = (uint16_t)(before + own + after);
        before = own, own = after;
    }
    row.loudness = loudness, row.count = count;
    row.quiet = sw_max(ranked(loudness + rough, count - rough, count - rough - PEAK) - BELOW_PEAK,
                       ranked(loudness, count, (count - 1) * BACKGROUND_PERCENTILE / 100) + ABOVE_BACKGROUND);
    start = edge_of_pause(&row, 1, rough - MOST_LEAD, sw_min(rough + MOST_LAG, count - PEAK),
                          sw_max(rough - USUAL_LEAD, 0));
    /* While the sound goes on, a pause from long ago is more likely one inside the word. */
    earliest = count - (loudness[count - 1] < row.quiet ? MOST_DELAY : MOST_DELAY_IN_SOUND);
    shortest = sw_min(start + SHORTEST_WORD, count);
    found->start = found->clock - (uint32_t)((count - start) * TICK);
    found->end = found->clock - (uint32_t)((count - edge_of_pause(&row, 0, sw_max(earliest, shortest), count,
                                                                  sw_max(count - delay, shortest))) * TICK);
}

int sw_find_edges(sw_detector *detector, sw_detection *found) {
    const int32_t index = found->channel / detector->microphones;
    const sw_state *stream = sw_detector_stream(detector, index);
    const sw_model_state *running = stream ? sw_running_with(stream, found->word) : NULL;
    int32_t word, needed, delay = USUAL_DELAY;
    past_audio past;
    if (!running || !detector->spare_size || found->clock != stream->clock) return 0;
    past.ring = detector->rings + index * SW_LOOK_BACK_SAMPLES * detector->microphones;
    past.next = detector->next, past.microphones = detector->microphones;
    past.length = found->clock < SW_LOOK_BACK_SAMPLES ? (int32_t)found->clock : SW_LOOK_BACK_SAMPLES;
    if (past.length < SHORTEST_WORD * TICK) {
        found->start = 0;
        return 1;
    }
    word = found->word - running->first_word;
    if (running->model->search.phones) {
        const int32_t step = sw_step_samples(running->model);
        needed = running->search.kept[word].age * step + TYPED_LATENCY * TICK;
        delay = sw_max(running->model->trigger.hold * step / TICK - TYPED_LEAD, 0);
    } else {
        sw_state *spare = sw_init(running->model, detector->spare, detector->spare_size);
        needed = needed_samples(&past, spare, word, found->margin_q8);
    }
    snap_to_pauses(&past, needed, delay, detector->spare, found);
    return 1;
}
