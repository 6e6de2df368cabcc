/* The residual encoder's time loop and its backward pass. Rows are copied so that any number of bands works. */
#include "vector.h"

#define REACH 4     /* neighbours on each side in the contrast stream */
#define SHARPNESS 4 /* of the sigmoid, per step: it keeps the traces' gradient from growing over time */

INLINE count streams_of(const encoder_job *job) { return job->contrast > 0 ? 5 : 4; }
INLINE vec direction(vec error, float step) { return one_if(error >= step) - one_if(-error >= step); }

INLINE void copy_rows(float *out, count out_stride, const float *in, count in_stride, count rows, count bands) {
    for (count r = 0; r < rows; r++) memcpy(out + r * out_stride, in + r * in_stride, (size_t)bands * sizeof *out);
}

/* Moves both traces by one frame, and gives the errors that each saw. */
INLINE void chase(const encoder_job *job, vec x, float *coarse, float *fine, vec errors[2]) {
    errors[0] = x - AT(coarse);
    AT(coarse) += job->coarse * direction(errors[0], job->coarse);
    errors[1] = x - AT(coarse) - AT(fine);
    AT(fine) += job->fine * direction(errors[1], job->fine);
}

KERNEL(encode) {
    const encoder_job *job = untyped;
    const count bands = job->bands, row = whole_vectors(bands), streams = streams_of(job), steps = job->frames / job->pool;
    const count padded = row + 2 * REACH;
    float *coarse = zeros(7 * row + job->frames * padded), *fine = coarse + row, *counts = fine + row;
    float *features = counts + 5 * row + REACH;
    if (!coarse) return -1;
    for (count clip = share(job->clips, part, parts); clip < share(job->clips, part + 1, parts); clip++) {
        copy_rows(features, padded, job->features + clip * job->frames * bands, bands, job->frames, bands);
        for (float *x = features; x < features + job->frames * padded; x += padded) {
            for (count i = 0; i < REACH; i++) x[-1 - i] = x[0], x[bands + i] = x[bands - 1];
        }
        for (count n = 0; n < row; n += LANES) AT(coarse + n) = AT(features + n), AT(fine + n) = splat(0);
        for (count step = 0; step < steps; step++) {
            for (count n = 0; n < row; n += LANES) {
                vec sums[5] = {{0}}, errors[2];
                for (count t = step * job->pool; t < (step + 1) * job->pool; t++) {
                    const float *x = features + t * padded + n;
                    vec around = {0};
                    chase(job, AT(x), coarse + n, fine + n, errors);
                    sums[0] += one_if(errors[0] >= job->coarse), sums[1] += one_if(-errors[0] >= job->coarse);
                    sums[2] += one_if(errors[1] >= job->fine), sums[3] += one_if(-errors[1] >= job->fine);
                    for (int i = -REACH; i <= REACH; i++) around += AT(x + i);
                    sums[4] += one_if((2 * REACH + 1) * (AT(x) - job->contrast) >= around);
                }
                for (int s = 0; s < 5; s++) AT(counts + s * row + n) = sums[s];
            }
            copy_rows(job->spikes + (clip * steps + step) * streams * bands, bands, counts, row, streams, bands);
        }
    }
    free(coarse);
    return 0;
}

INLINE vec sigmoid_slope(vec excess, float step) {
    const float sharpness = SHARPNESS / step;
    const vec tail = exp2_vec(-1.44269504f * sharpness * larger(excess, -excess));
    return sharpness * tail / ((1 + tail) * (1 + tail));
}

/* Back through one stage's two spikes and its trace's move. Returns the gradient of its error. */
INLINE vec stage_back(vec error, float step, vec of_trace, vec of_up, vec of_down, float *of_step) {
    const vec up = (of_up + step * of_trace) * sigmoid_slope(error - step, step);
    const vec down = (of_down - step * of_trace) * sigmoid_slope(-error - step, step);
    AT(of_step) += of_trace * direction(error, step) - up - down;
    return up - down;
}

KERNEL(encode_grad) {
    const encoder_job *job = untyped;
    const count bands = job->bands, row = whole_vectors(bands), frames = job->frames, steps = frames / job->pool;
    float *coarse = zeros((8 + 3 * frames) * row), *fine = coarse + row, *of_steps = fine + row, *grad = of_steps + 2 * row;
    float *x = grad + 4 * row, *errors = x + frames * row;
    if (!coarse) return -1;
    for (count clip = share(job->clips, part, parts); clip < share(job->clips, part + 1, parts); clip++) {
        copy_rows(x, row, job->features + clip * frames * bands, bands, frames, bands);
        for (count n = 0; n < row; n += LANES) AT(coarse + n) = AT(x + n), AT(fine + n) = splat(0);
        for (count at = 0; at < frames * row; at += row) {
            for (count n = 0; n < row; n += LANES) chase(job, AT(x + at + n), coarse + n, fine + n, (vec *)(errors + 2 * (at + n)));
        }
        /* From here the traces and x hold their own gradients. Frames past the last whole step have none. */
        memset(coarse, 0, (size_t)(8 * row) * sizeof *coarse);
        for (count t = frames - 1; t >= 0; t--) {
            if ((t + 1) % job->pool == 0) {
                copy_rows(grad, row, job->grad + (clip * steps + t / job->pool) * streams_of(job) * bands, bands, 4, bands);
            }
            for (count n = 0; n < row; n += LANES) {
                const vec *seen = (const vec *)(errors + 2 * (t * row + n));
                const vec second = stage_back(seen[1], job->fine, AT(fine + n), AT(grad + 2 * row + n),
                                              AT(grad + 3 * row + n), of_steps + row + n);
                const vec first = stage_back(seen[0], job->coarse, AT(coarse + n) - second, AT(grad + n),
                                             AT(grad + row + n), of_steps + n);
                AT(fine + n) -= second;
                AT(coarse + n) -= first + second;
                AT(x + t * row + n) = t ? first + second : first + second + AT(coarse + n);
            }
        }
        copy_rows(job->grad_steps + 2 * clip * bands, bands, of_steps, row, 2, bands);
        if (job->grad_features) copy_rows(job->grad_features + clip * frames * bands, bands, x, row, frames, bands);
    }
    free(coarse);
    return 0;
}
