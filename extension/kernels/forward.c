/* A layer's forward pass. Batch statistics split it in two; without them, clips go right through. */
#include "events.h"
#include "filter.h"
#include "neurons.h"

/* The currents of up to CHUNK clips: the weights, then the filter. */
static void drive(const layer_job *job, const layer_scratch *scratch, count first, count clips) {
    const layer_tape tape = tape_of(job);
    const count clip_size = job->steps * job->width;
    const float *weights = PAIRED > 1 ? scratch->weights : job->own.weights;
    project(job, tape.projected + first * clip_size, tape.below, first, clips, weights);
    for (count at = first * clip_size; job->own.filter && at < (first + clips) * clip_size; at += clip_size) {
        filter(job, scratch->columns, tape.projected + at, tape.currents + at);
    }
}

KERNEL(layer_round) {
    const layer_job *job = untyped;
    const count first = share(job->inputs, part, parts) * job->width;
    const count size = share(job->inputs, part + 1, parts) * job->width - first;
    if (PAIRED > 1) make_operand(scratch_of(job, part, parts).weights + first / PAIRED, job->own.weights + first, size);
    return 0;
}

static void add_statistics(const layer_job *job, const float *currents, count rows, float *sums) {
    for (count n = 0; n < job->width; n += LANES) {
        vec sum = {0}, squares = {0};
        for (const float *x = currents + n; x < currents + rows * job->width; x += job->width) {
            sum += AT(x);
            squares += AT(x) * AT(x);
        }
        AT(sums + n) += sum;
        AT(sums + job->width + n) += squares;
    }
}

KERNEL(layer_measure) {
    const layer_job *job = untyped;
    const layer_tape tape = tape_of(job);
    const layer_scratch scratch = scratch_of(job, part, parts);
    const count end = share(job->clips, part + 1, parts);
    clear(scratch.sums, 2 * job->width);
    clear(scratch.columns, 4 * column_length(job) * LANES);
    for (count first = share(job->clips, part, parts); first < end; first += CHUNK) {
        drive(job, &scratch, first, least(CHUNK, end - first));
        for (count clip = first; clip < least(first + CHUNK, end); clip++) {
            add_statistics(job, tape.currents + clip * job->steps * job->width, job->steps, scratch.sums);
        }
    }
    return 0;
}

/* feedback[clips, width] = the spikes of step t - 1 @ recurrent */
INLINE void feed_back(const layer_job *job, events fed, float *feedback, count first, count clips, count t) {
    const count width = job->width, blocks = (width + BLOCK - 1) / BLOCK;
    for (count block = 0; block < blocks; block++) {
        /* To and fro, so that each step starts with the weights that the last one left in the cache. */
        const count n = BLOCK * (t % 2 ? block : blocks - 1 - block);
        for (count c = 0; c < clips; c++) {
            const events list = events_of(fed, first + c, job->steps);
            gather(width - n, 0, feedback + c * width + n, list, t, job->own.recurrent + n, width);
        }
    }
}

INLINE void through_time(const layer_job *job, const layer_tape *tape, float *feedback, count first, count clips,
                         int adaptive) {
    const count steps = job->steps, width = job->width;
    for (count c = 0; feedback && c < clips; c++) add_row(events_of(tape->fed, first + c, steps), 0, NULL, 0);
    for (count t = 0; t < steps; t++) {
        if (feedback && t) feed_back(job, tape->fed, feedback, first, clips, t);
        for (count c = 0; c < clips; c += CHUNK) {
            const count start = first + c, chunk = least(CHUNK, clips - c);
            if (t) step(job, tape, start, chunk, t, feedback ? feedback + c * width : NULL, adaptive, 1);
            else step(job, tape, start, chunk, t, NULL, adaptive, 0);
            for (count clip = start; feedback && t + 1 < steps && clip < start + chunk; clip++) {
                add_row(events_of(tape->fed, clip, steps), t + 1, job->spikes + (clip * steps + t) * width, width);
            }
        }
    }
}

KERNEL(layer_fire) {
    const layer_job copy = *(const layer_job *)untyped, *job = &copy; /* which no store can alias */
    const layer_tape tape = tape_of(job);
    const layer_scratch scratch = scratch_of(job, part, parts);
    const count end = share(job->clips, part + 1, parts);
    float *feedback = job->own.recurrent ? scratch.feedback : NULL;
    clear(scratch.columns, 4 * column_length(job) * LANES);
    for (count first = share(job->clips, part, parts); first < end; first += group_of(job)) {
        const count clips = least(group_of(job), end - first);
        for (count c = 0; !job->measures && c < clips; c += CHUNK) {
            drive(untyped, &scratch, first + c, least(CHUNK, clips - c));
        }
        if (job->own.adapt_logits) through_time(job, &tape, feedback, first, clips, 1);
        else through_time(job, &tape, feedback, first, clips, 0);
    }
    return 0;
}
