/* Where things lie in a layer's two blocks of memory. With no block, the layouts still give the sizes. */
#ifndef LAYOUT_H
#define LAYOUT_H

#include "kernels.h"

#define CHUNK 6   /* clips that go through every stage together, while they are in the cache */
#define WIDE 256  /* wider recurrent weights outgrow the cache, so more clips must share each pass over them */
#define WIDEST 16 /* lanes in any instruction set */
#define RUN 8     /* outputs that the filter works out at once */

/* Rows of `folded`: the parameters as the time loop uses them. */
enum { SCALE, SHIFT, LEAK, ADAPT_STEP, ADAPT_LEAK, PER_THRESHOLD, FACTOR, PER_DEVIATION, FOLDED };

/* Rows of `sums`. Forward, the first two are the sums of the currents and of their squares. */
enum { OF_SHIFT, OF_SCALE, OF_LEAK, OF_POTENTIAL, OF_ADAPT_STEP, OF_ADAPT_LEAK, SUMS };

/* What the forward pass leaves for the backward pass. */
typedef struct {
    count size;
    float *folded;     /* [FOLDED, width] */
    float *projected;  /* [clips, steps, width]: the filter's inputs */
    float *currents;   /* [clips, steps, width]; without batch norm, the potentials overwrite them */
    float *adaptation; /* like `currents` */
    events below, fed; /* the inputs of each step, and the layer's own spikes of the step before */
} layer_tape;

/* What lasts for one call. The first three are shared, and each part has its own of the rest. */
typedef struct {
    count size;
    float *of_potentials;       /* [clips, steps, width] */
    float *weights, *recurrent; /* as the products take them */
    float *sums, *of_weights, *of_filter, *of_recurrent; /* one run of memory, which `norm` ends */
    float *norm;                     /* [2, width] */
    float *feedback, *of_adaptation; /* [group, width] */
    float *columns;                  /* the filter's */
    float *block;                    /* a chunk's rows of up to 8 vectors */
    events by_input;                 /* a chunk's events, transposed */
} layer_scratch;

/* Clips that go through time in step. */
static inline count group_of(const layer_job *job) {
    return job->own.recurrent && job->width > WIDE ? 11 * CHUNK : CHUNK;
}

static inline count column_length(const layer_job *job) { return job->steps + job->taps + RUN; }
static inline count rounded_up(count n, count unit) { return (n + unit - 1) / unit * unit; }

static inline void *carve(float *memory, count *used, count floats) {
    *used += rounded_up(floats, WIDEST);
    return memory ? memory + *used - rounded_up(floats, WIDEST) : NULL;
}

static inline events carve_events(float *memory, count *used, count clips, count rows, count entries) {
    events list = {.room = entries + WIDEST}; /* listing stores whole vectors */
    list.starts = carve(memory, used, clips * (rows + 1));
    list.index = carve(memory, used, clips * list.room);
    list.value = carve(memory, used, clips * list.room);
    return list;
}

static inline layer_tape tape_of(const layer_job *job) {
    const count clips = job->clips, steps = job->steps, size = clips * steps * job->width;
    layer_tape tape = {0};
    tape.folded = carve(job->tape, &tape.size, FOLDED * job->width);
    tape.currents = job->own.gain ? carve(job->tape, &tape.size, size) : job->potentials;
    tape.projected = job->own.filter ? carve(job->tape, &tape.size, size) : tape.currents;
    if (job->own.adapt_logits) tape.adaptation = carve(job->tape, &tape.size, size);
    tape.below = carve_events(job->tape, &tape.size, clips, steps, steps * job->inputs);
    if (job->own.recurrent) tape.fed = carve_events(job->tape, &tape.size, clips, steps, steps * job->width);
    return tape;
}

static inline void carve_part(const layer_job *job, layer_scratch *s) {
    const count width = job->width, rows = CHUNK * job->steps, sources = job->inputs > width ? job->inputs : width;
    float *memory = job->scratch;
    s->sums = carve(memory, &s->size, SUMS * width);
    s->of_weights = carve(memory, &s->size, job->inputs * width);
    s->of_filter = carve(memory, &s->size, job->taps * width);
    s->of_recurrent = carve(memory, &s->size, job->own.recurrent ? width * width : 0);
    s->norm = carve(memory, &s->size, 2 * width);
    s->feedback = carve(memory, &s->size, group_of(job) * width);
    s->of_adaptation = carve(memory, &s->size, group_of(job) * width);
    s->columns = carve(memory, &s->size, 4 * column_length(job) * WIDEST);
    s->block = carve(memory, &s->size, rows * 8 * WIDEST);
    s->by_input = carve_events(memory, &s->size, 1, sources + 1, rows * sources);
}

static inline layer_scratch scratch_of(const layer_job *job, int part, int parts) {
    const count width = job->width;
    layer_scratch s = {0};
    s.of_potentials = carve(job->scratch, &s.size, job->clips * job->steps * width);
    s.weights = carve(job->scratch, &s.size, rounded_up(job->inputs, 4 * WIDEST) * width);
    s.recurrent = carve(job->scratch, &s.size, job->own.recurrent ? rounded_up(width, 4 * WIDEST) * width : 0);
    const count shared = s.size;
    carve_part(job, &s);
    const count each = s.size - shared;
    s.size = shared + part * each;
    carve_part(job, &s);
    s.size = shared + parts * each;
    return s;
}

#endif
