/* A causal filter for each neuron. Both passes work on one clip, a column of vectors at a time. */
#ifndef FILTER_H
#define FILTER_H

#include "layout.h"
#include "vector.h"

/* out[i] = the sum over j < length of weights[j] * x[i + j], for i < outputs. Columns have room for the overrun. */
INLINE void correlate(vec *out, count outputs, const vec *x, const vec *weights, count length) {
    for (count i = 0; i < outputs; i += RUN) {
        vec sums[RUN] = {{0}};
        for (count j = 0; j < length; j++) {
            for (int r = 0; r < RUN; r++) sums[r] += weights[j] * x[i + j + r];
        }
        for (int r = 0; r < RUN; r++) out[i + r] = sums[r];
    }
}

INLINE void copy_column(vec *out, const float *in, count rows, count stride) {
    for (count r = 0; r < rows; r++) out[r] = AT(in + r * stride);
}

/* `columns` must start as 0, here and below: that is the padding. */
static inline void filter(const layer_job *job, float *columns, const float *inputs, float *currents) {
    const count steps = job->steps, width = job->width, taps = job->taps, length = column_length(job);
    vec *in = (vec *)columns, *out = in + length, *weights = out + length;
    for (count n = 0; n < width; n += LANES) {
        copy_column(in + taps - 1, inputs + n, steps, width);
        copy_column(weights, job->own.filter + (taps - 1) * width + n, taps, -width);
        correlate(out, steps, in, weights, taps);
        for (count t = 0; t < steps; t++) AT(currents + t * width + n) = out[t];
    }
}

/* Turns the outputs' gradient into the inputs', in place, and adds to the filter's. */
static inline void filter_back(const layer_job *job, float *columns, const float *inputs, float *grad,
                               float *of_filter) {
    const count steps = job->steps, width = job->width, taps = job->taps, length = column_length(job);
    vec *in = (vec *)columns, *out = in + length, *weights = out + length, *given = weights + length;
    for (count n = 0; n < width; n += LANES) {
        copy_column(given, grad + n, steps, width);
        copy_column(in + taps - 1, inputs + n, steps, width);
        copy_column(weights, job->own.filter + n, taps, width);
        correlate(out, taps, in, given, steps);
        for (count j = 0; j < taps; j++) AT(of_filter + j * width + n) += out[taps - 1 - j];
        correlate(out, steps, given, weights, taps);
        for (count t = 0; t < steps; t++) AT(grad + t * width + n) = out[t];
    }
}

#endif
