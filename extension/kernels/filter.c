/* A causal filter for each neuron, with the sums that batch norm needs. */
#include "vector.h"

#define RUN 8 /* outputs worked out at once; the columns below are padded for the overrun */

/* out[i] = the sum over j < length of weights[j] * x[i + j], for i < outputs. */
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

KERNEL(filter) {
    const filter_job *job = untyped;
    const count steps = job->steps, width = job->width, taps = job->taps, length = steps + taps + RUN;
    vec *in = (vec *)zeros(3 * length * LANES), *out = in + length, *weights = out + length;
    if (!in) return -1;
    for (count clip = share(job->clips, part, parts); clip < share(job->clips, part + 1, parts); clip++) {
        for (count n = 0; n < width; n += LANES) {
            const count at = clip * steps * width + n;
            vec sum = {0}, squares = {0};
            copy_column(in + taps - 1, job->in + at, steps, width);
            copy_column(weights, job->weights + (taps - 1) * width + n, taps, -width);
            correlate(out, steps, in, weights, taps);
            for (count t = 0; t < steps; t++) {
                AT(job->out + at + t * width) = out[t];
                sum += out[t];
                squares += out[t] * out[t];
            }
            AT(job->moments + 2 * clip * width + n) = sum;
            AT(job->moments + (2 * clip + 1) * width + n) = squares;
        }
    }
    free(in);
    return 0;
}

KERNEL(filter_grad) {
    const filter_job *job = untyped;
    const count steps = job->steps, width = job->width, taps = job->taps, length = steps + taps + RUN;
    vec *in = (vec *)zeros(4 * length * LANES), *out = in + length, *weights = out + length, *grad = weights + length;
    if (!in) return -1;
    for (count clip = share(job->clips, part, parts); clip < share(job->clips, part + 1, parts); clip++) {
        for (count n = 0; n < width; n += LANES) {
            const count at = clip * steps * width + n;
            const vec of_sum = AT(job->grad_moments + n), of_squares = 2 * AT(job->grad_moments + width + n);
            for (count t = 0; t < steps; t++) {
                grad[t] = AT(job->grad + at + t * width) + of_sum + of_squares * AT(job->out + at + t * width);
            }
            copy_column(in + taps - 1, job->in + at, steps, width);
            copy_column(weights, job->weights + n, taps, width);
            correlate(out, taps, in, grad, steps);
            for (count j = 0; j < taps; j++) AT(job->grad_weights + (clip * taps + j) * width + n) = out[taps - 1 - j];
            correlate(out, steps, grad, weights, taps);
            for (count t = 0; t < steps; t++) AT(job->grad_in + at + t * width) = out[t];
        }
    }
    free(in);
    return 0;
}
