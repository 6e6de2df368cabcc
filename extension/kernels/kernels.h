/* The training kernels. All arrays are contiguous float32 unless said otherwise, and a width is a
 * multiple of 16. Each file is compiled once for each instruction set, with its own ISA name.
 *
 * A kernel does part `part` of `parts` of its job, and returns 0, or -1 if memory ran out.
 * Gradients of parameters come out for each part or each clip, and the caller adds them up,
 * so that results do not depend on the threads' timing.
 */
#ifndef KERNELS_H
#define KERNELS_H

#include <stddef.h>
#include <stdint.h>

typedef ptrdiff_t count;

typedef struct {
    count rows, inputs, width;
    const float *spikes;  /* [rows, inputs] */
    const float *weights; /* [inputs, width] */
    const float *grad;    /* [rows, width] */
    float *out;
    const float *potentials; /* [rows, inputs]: a spike's gradient matters only in [low, high] */
    float low, high;
} synapse_job;

typedef struct {
    count clips, steps, width, taps;
    const float *in, *weights;        /* [clips, steps, width]; [taps, width], newest first */
    float *out, *moments;             /* like `in`; [clips, 2, width], sums of out and its square */
    const float *grad, *grad_moments; /* like `in`; [2, width] */
    float *grad_in, *grad_weights;    /* like `in`; [clips, taps, width] */
} filter_job;

enum { SCALE, SHIFT, LEAK, ADAPT_STEP, ADAPT_LEAK, NEURON_PARAMETERS };

typedef struct {
    count clips, steps, width;
    float levels, slope, reach;
    int reset_to_zero, sampled; /* sampled: work out feedback only where the surrogate is not 0 */
    const float *in, *parameters;            /* [clips, steps, width]; [NEURON_PARAMETERS, width] */
    const float *recurrent;                  /* [from, to] or NULL; [to, from] in a dense backward pass */
    float *spikes, *potentials, *adaptation; /* like `in`; adaptation may be NULL */
    float *counts;                           /* [clips, width] */
    const float *grad_spikes, *grad_counts;  /* grad_spikes may be NULL */
    float *grad_in, *grad_feedback;          /* like `in`; the second only with recurrence, 0 at step 0 */
    float *grad_parameters;                  /* [clips, NEURON_PARAMETERS, width] */
} neuron_job;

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

#define FOR_EACH_KERNEL(X, isa)                                                                             \
    X(project, isa) X(project_grad_weights, isa) X(project_grad_dense, isa) X(project_grad_sampled, isa)    \
    X(filter, isa) X(filter_grad, isa) X(fire, isa) X(fire_grad, isa) X(encode, isa) X(encode_grad, isa) X(mix, isa)

typedef int kernel(const void *job, int part, int parts);

#define DECLARE_KERNEL(name, isa) kernel name##_##isa;
FOR_EACH_KERNEL(DECLARE_KERNEL, base)
FOR_EACH_KERNEL(DECLARE_KERNEL, avx2)
FOR_EACH_KERNEL(DECLARE_KERNEL, avx512)

#endif
