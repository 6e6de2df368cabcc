/* A layer's parameters to the rows that its time loop uses, and the loop's sums back to their gradients. */
#include <math.h>

#include "layout.h"
#include "vector.h"

#define NORM_EPSILON 1e-4f
#define MAX_ADAPT_STEP 2.0f

static float sigmoid(float x) { return 1 / (1 + expf(-x)); }

static void take_statistics(const layer_job *job, count first, count end, int parts) {
    float *mean = job->statistics, *variance = mean + job->width;
    for (count n = first; n < end; n++) mean[n] = variance[n] = 0;
    for (int part = 0; part < parts; part++) {
        const float *sums = scratch_of(job, part, parts).sums;
        for (count n = first; n < end; n++) mean[n] += sums[n], variance[n] += sums[job->width + n];
    }
    for (count n = first; n < end; n++) {
        mean[n] /= (float)(job->clips * job->steps);
        variance[n] = variance[n] / (float)(job->clips * job->steps) - mean[n] * mean[n];
        if (variance[n] < 0) variance[n] = 0;
    }
}

KERNEL(layer_fold) {
    const layer_job *job = untyped;
    const layer_parameters *own = &job->own;
    const count width = job->width, first = share(width, part, parts), end = share(width, part + 1, parts);
    float *folded = tape_of(job).folded;
    if (job->measures) take_statistics(job, first, end, parts);
    for (count n = first; n < end; n++) {
        float row[FOLDED] = {[LEAK] = sigmoid(own->leak_logit[n]), [PER_THRESHOLD] = expf(-own->log_threshold[n])};
        row[SCALE] = row[FACTOR] = job->gain * row[PER_THRESHOLD] * (own->gain ? 1 - row[LEAK] : 1);
        row[SHIFT] = row[FACTOR] * own->bias[n];
        if (own->gain) {
            row[PER_DEVIATION] = 1 / sqrtf(job->statistics[width + n] + NORM_EPSILON);
            row[SCALE] *= own->gain[n] * row[PER_DEVIATION];
            row[SHIFT] -= row[SCALE] * job->statistics[n];
        }
        if (own->adapt_logits) {
            row[ADAPT_STEP] = MAX_ADAPT_STEP * sigmoid(own->adapt_logits[n]);
            row[ADAPT_LEAK] = sigmoid(own->adapt_logits[width + n]);
        }
        for (int which = 0; which < FOLDED; which++) folded[which * width + n] = row[which];
    }
    return 0;
}

/* out[rows, width] = scale * the sum of every part's copy, the first at `from` and the others `apart` apart. */
static void add_parts(float *out, const float *from, count apart, const float *scale, count rows, count width,
                      int part, int parts) {
    for (count at = share(rows, part, parts) * width; at < share(rows, part + 1, parts) * width; at += width) {
        for (count n = 0; n < width; n += LANES) {
            vec sum = {0};
            for (int other = 0; other < parts; other++) sum += AT(from + other * apart + at + n);
            AT(out + at + n) = AT(scale + n) * sum;
        }
    }
}

static void unfold_neuron(const layer_job *job, count n, const float row[FOLDED], const float sums[SUMS]) {
    const layer_parameters *grad = &job->grad;
    const float leak = row[LEAK], step = row[ADAPT_STEP];
    grad->bias[n] = row[FACTOR] * sums[OF_SHIFT];
    grad->leak_logit[n] = leak * (1 - leak) * sums[OF_LEAK];
    /* The threshold divides all of a step's input: the potential, less what leaked in, plus the adaptation. */
    grad->log_threshold[n] = leak * sums[OF_LEAK] - sums[OF_POTENTIAL];
    if (grad->gain) {
        grad->gain[n] = row[FACTOR] * row[PER_DEVIATION] * sums[OF_SCALE];
        grad->leak_logit[n] -= leak * (row[SCALE] * sums[OF_SCALE] + job->own.bias[n] * grad->bias[n]);
    }
    if (grad->adapt_logits) {
        grad->adapt_logits[n] = step * (1 - step / MAX_ADAPT_STEP) * sums[OF_ADAPT_STEP];
        grad->adapt_logits[job->width + n] = row[ADAPT_LEAK] * (1 - row[ADAPT_LEAK]) * sums[OF_ADAPT_LEAK];
    }
}

KERNEL(layer_unfold) {
    const layer_job *job = untyped;
    const layer_scratch first = scratch_of(job, 0, parts);
    const count width = job->width, apart = parts > 1 ? scratch_of(job, 1, parts).sums - first.sums : 0;
    const float *folded = tape_of(job).folded, *scale = folded + SCALE * width;
    add_parts(job->grad.weights, first.of_weights, apart, scale, job->inputs, width, part, parts);
    if (job->grad.filter) add_parts(job->grad.filter, first.of_filter, apart, scale, job->taps, width, part, parts);
    if (job->grad.recurrent) {
        const float *per_threshold = folded + PER_THRESHOLD * width;
        add_parts(job->grad.recurrent, first.of_recurrent, apart, per_threshold, width, width, part, parts);
    }
    for (count n = share(width, part, parts); n < share(width, part + 1, parts); n++) {
        float row[FOLDED], sums[SUMS] = {0};
        for (int which = 0; which < FOLDED; which++) row[which] = folded[which * width + n];
        for (int other = 0; other < parts; other++) {
            for (int which = 0; which < SUMS; which++) sums[which] += first.sums[other * apart + which * width + n];
        }
        unfold_neuron(job, n, row, sums);
    }
    return 0;
}
