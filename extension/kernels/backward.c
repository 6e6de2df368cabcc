/* A layer's backward pass. Gradients leave out each neuron's scale, which the packed weights and fold.c supply. */
#include "filter.h"
#include "neurons.h"
#include "products.h"

#define ROWS 192 /* rows of the batch that share one pass over the weights */

KERNEL(layer_pack) {
    const layer_job *job = untyped;
    const layer_scratch scratch = scratch_of(job, part, parts);
    const count width = job->width;
    const float *folded = tape_of(job).folded;
    clear(scratch.sums, scratch.norm - scratch.sums);
    clear(scratch.columns, 4 * column_length(job) * LANES);
    if (job->grad_below) {
        const int dense = !job->below_potentials;
        pack(scratch.weights, job->own.weights, folded + SCALE * width, job->inputs, width, dense, part, parts);
    }
    if (job->own.recurrent) {
        const float *scale = folded + PER_THRESHOLD * width;
        pack(scratch.recurrent, job->own.recurrent, scale, width, width, !job->sampled, part, parts);
    }
    return 0;
}

/* From the currents' gradient for up to CHUNK clips, which it overwrites, to the weights' and the inputs'. */
static void drive_back(const layer_job *job, const layer_scratch *scratch, float *grad, count first, count clips) {
    const count steps = job->steps, width = job->width, rows = clips * steps;
    const layer_tape tape = tape_of(job);
    const back_product product = {job->inputs, width, scratch->weights, job->below_potentials, job->low, job->high};
    for (count at = 0; job->own.filter && at < rows * width; at += steps * width) {
        filter_back(job, scratch->columns, tape.projected + first * steps * width + at, grad + at, scratch->of_filter);
    }
    add_weights_grad(job, scratch, scratch->of_weights, job->inputs, tape.below, first, clips, grad);
    if (PAIRED > 1 && job->grad_below) make_operand(grad, grad, rows * width);
    for (count row = 0, at = first * steps; job->grad_below && row < rows; row += ROWS, at += ROWS) {
        const float *given = grad + row * width / PAIRED;
        multiply_back(&product, job->grad_below + at * job->inputs, given, at, least(ROWS, rows - row), 1);
    }
}

INLINE void back_through_time(const layer_job *job, const layer_tape *tape, const layer_scratch *scratch, float *grad,
                              count first, count clips, int adaptive) {
    const count steps = job->steps, width = job->width;
    const float *sampled = job->sampled ? job->potentials : NULL;
    const back_product product = {width, width, scratch->recurrent, sampled, 1 - job->reach, job->levels + job->reach};
    for (count t = steps - 1; t >= 0; t--) {
        for (count c = 0; c < clips; c += CHUNK) {
            const step_grads grads = {grad + c * steps * width, scratch->of_adaptation + c * width,
                                      job->own.recurrent ? scratch->feedback + c * width : NULL, scratch->sums};
            if (t < steps - 1) step_back(job, tape, first + c, least(CHUNK, clips - c), t, grads, adaptive, 1);
            else step_back(job, tape, first + c, least(CHUNK, clips - c), t, grads, adaptive, 0);
        }
        if (job->own.recurrent && t) {
            multiply_back(&product, scratch->feedback, grad + t * width, first * steps + t - 1, clips, steps);
        }
    }
}

KERNEL(layer_fire_grad) {
    const layer_job copy = *(const layer_job *)untyped, *job = &copy; /* which no store can alias */
    const layer_tape tape = tape_of(job);
    const layer_scratch scratch = scratch_of(job, part, parts);
    const count start = share(job->clips, part, parts), end = share(job->clips, part + 1, parts);
    const count clip_size = job->steps * job->width;
    for (count first = start; first < end; first += group_of(job)) {
        const count clips = least(group_of(job), end - first);
        /* Gradients that need not wait for the whole batch reuse memory that is in the cache. */
        float *grad = scratch.of_potentials + (job->measures ? first : start) * clip_size;
        if (job->own.adapt_logits) back_through_time(job, &tape, &scratch, grad, first, clips, 1);
        else back_through_time(job, &tape, &scratch, grad, first, clips, 0);
        for (count c = 0; c < clips; c += CHUNK, grad += CHUNK * clip_size) {
            const count chunk = least(CHUNK, clips - c);
            if (job->own.recurrent) {
                add_weights_grad(untyped, &scratch, scratch.of_recurrent, job->width, tape.fed, first + c, chunk, grad);
            }
            if (!job->measures) drive_back(untyped, &scratch, grad, first + c, chunk);
        }
    }
    return 0;
}

/* Batch norm takes out of the gradient its mean and its regression on the currents. */
KERNEL(layer_measure_grad) {
    const layer_job *job = untyped;
    const layer_tape tape = tape_of(job);
    const layer_scratch scratch = scratch_of(job, part, parts);
    const count width = job->width, clip_size = job->steps * width, end = share(job->clips, part + 1, parts);
    float *offset = scratch.norm, *slope = offset + width;
    clear(scratch.norm, 2 * width);
    for (int other = 0; other < parts; other++) {
        const float *sums = scratch_of(job, other, parts).sums, *per_deviation = tape.folded + PER_DEVIATION * width;
        const float each = 1 / (float)(job->clips * job->steps);
        for (count n = 0; n < width; n++) {
            offset[n] += each * sums[OF_SHIFT * width + n];
            slope[n] += each * sums[OF_SCALE * width + n] * per_deviation[n] * per_deviation[n];
        }
    }
    for (count n = 0; n < width; n++) offset[n] -= slope[n] * job->statistics[n];
    for (count first = share(job->clips, part, parts); first < end; first += CHUNK) {
        const count clips = least(CHUNK, end - first);
        const float *currents = tape.currents + first * clip_size;
        float *grad = scratch.of_potentials + first * clip_size;
        for (count at = 0; at < clips * clip_size; at += width) {
            for (count n = 0; n < width; n += LANES) {
                AT(grad + at + n) -= AT(offset + n) + AT(slope + n) * AT(currents + at + n);
            }
        }
        drive_back(job, &scratch, grad, first, clips);
    }
    return 0;
}
