/* The training kernels. All arrays are contiguous float32 unless said otherwise, and a width is a
 * multiple of 16. Each file is compiled once for each instruction set, with its own ISA name.
 *
 * A kernel does part `part` of `parts` of its job, and returns 0, or -1 if memory ran out.
 * Gradients of parameters come out for each part or each clip, and are added up in order afterwards,
 * so that results do not depend on the threads' timing.
 */
#ifndef KERNELS_H
#define KERNELS_H

#include <stddef.h>
#include <stdint.h>

typedef ptrdiff_t count;

/* The spikes that are not 0, row by row. Each clip has `room` entries and steps + 1 starts of its own. */
typedef struct {
    count room;
    int32_t *starts, *index;
    float *value;
} events;

/* A layer's parameters, or their gradients. network/plain.py says what each does. */
typedef struct {
    float *weights;                           /* [inputs, width] */
    float *filter;                            /* [taps, width], newest first, or NULL */
    float *recurrent;                         /* [width, width] or NULL */
    float *gain;                              /* [width], or NULL without batch norm */
    float *bias, *leak_logit, *log_threshold; /* [width] */
    float *adapt_logits;                      /* [2, width] or NULL */
} layer_parameters;

typedef struct {
    count clips, steps, inputs, width, taps;
    float gain, levels, slope, reach;
    int reset_to_zero;
    int measures; /* batch norm takes its statistics from this batch */
    int rounds;   /* the products may round their operands to 16 bits */
    int sampled;  /* feedback gradients are worked out only where the surrogate is not 0 */
    layer_parameters own, grad;
    const float *below;            /* [clips, steps, inputs] */
    const float *below_potentials; /* like `below`, or NULL: a spike's gradient matters only in [low, high] */
    float low, high;
    float *statistics;                      /* [2, width]: mean and variance, written if `measures` */
    float *spikes, *potentials, *counts;    /* [clips, steps, width] twice; [clips, width] */
    const float *grad_spikes, *grad_counts; /* either may be NULL */
    float *grad_below;                      /* like `below`, or NULL */
    float *tape, *scratch;                  /* layout.h gives their sizes and contents */
} layer_job;

typedef struct {
    count clips, frames, bands, pool;
    float coarse, fine, contrast;
    const float *features; /* [clips, frames, bands] */
    float *spikes;         /* [clips, frames / pool, streams, bands] */
    const float *grad;     /* like `spikes` */
    float *grad_features;  /* like `features`, or NULL */
    float *grad_steps;     /* [clips, 2, bands] */
} encoder_job;

typedef struct {
    count clips, tracks, frames, bands, stored;
    const int16_t *levels_q8;     /* [stored, bands] */
    const int64_t *positions;     /* [clips, tracks, frames]: a stored frame; any other number is silence */
    const uint8_t *measured;      /* like `positions`: the frames whose mean power is the track's loudness */
    const float *bend, *colour;   /* [clips, tracks, bands]: the stored band to read, and octaves to add */
    const float *loudness;        /* [clips, tracks], as power */
    const float *shares;          /* [bands] */
    float *power;                 /* [clips, frames, bands], added to */
} mix_job;

#define SEARCH_GROUP 16 /* clips that share their phrases */
#define SEARCH_TABLES 6

typedef struct {
    count groups, entries, steps, phrases, longest;
    const float *tables;   /* [groups, SEARCH_TABLES, entries, steps, SEARCH_GROUP] */
    const uint8_t *phones; /* [groups, phrases, longest], padded with 0 */
    const int32_t *spans;  /* [groups, phrases, longest, 2]: the first and last step at which each may peak */
    float *scores;         /* [groups, phrases, SEARCH_GROUP]; with `grad_tables`, their gradient, which is read */
    float *grad_tables;    /* like `tables` and added to, or NULL */
} search_job;

#define FOR_EACH_KERNEL(X, isa)                                                                \
    X(layer_round, isa) X(layer_measure, isa) X(layer_fold, isa) X(layer_fire, isa)            \
    X(layer_pack, isa) X(layer_fire_grad, isa) X(layer_measure_grad, isa) X(layer_unfold, isa) \
    X(encode, isa) X(encode_grad, isa) X(mix, isa) X(search, isa)

typedef int kernel(const void *job, int part, int parts);

#define DECLARE_KERNEL(name, isa) kernel name##_##isa;
FOR_EACH_KERNEL(DECLARE_KERNEL, base)
FOR_EACH_KERNEL(DECLARE_KERNEL, avx2)
FOR_EACH_KERNEL(DECLARE_KERNEL, avx512)
FOR_EACH_KERNEL(DECLARE_KERNEL, bfloat16) /* only for feed-forward layers whose width is a multiple of 32 */

#endif
