/* One step of the neurons, forward and backward, for up to CHUNK clips. network/plain.py has the equations. */
#ifndef NEURONS_H
#define NEURONS_H

#include "layout.h"
#include "vector.h"

#define LIMIT 32.0f /* the range of the runtime's 16-bit membranes */
#define BELOW_LIMIT 31.999998f

INLINE vec spikes_of(const layer_job *job, vec potential) { return truncated(within(potential, 0, job->levels)); }
INLINE vec unless_fired(vec spikes, vec x) { return if_at_least(splat(0), spikes, x); }

INLINE vec after_reset(const layer_job *job, vec potential, vec spikes) {
    if (job->reset_to_zero) return unless_fired(spikes, potential);
    return potential - spikes;
}

/* From a place in a step's rows to one that will be wanted soon: in the next chunk, or some steps on. */
INLINE count soon(const layer_job *job, int direction) {
    return group_of(job) > CHUNK ? CHUNK * job->steps * job->width : direction * 3 * job->width;
}

/* `feedback` is [clips, width], or NULL. `adaptive` and `started` are constants, for the compiler's sake. */
INLINE void step(const layer_job *job, const layer_tape *tape, count first, count clips, count t,
                 const float *feedback, int adaptive, int started) {
    const count width = job->width, clip_size = job->steps * width, ahead = soon(job, 1);
    for (count n = 0; n < width; n += LANES) {
        const float *folded = tape->folded + n;
        const vec scale = AT(folded + SCALE * width), shift = AT(folded + SHIFT * width);
        const vec leak = AT(folded + LEAK * width), per_threshold = AT(folded + PER_THRESHOLD * width);
        for (count c = 0, at = first * clip_size + t * width + n; c < clips; c++, at += clip_size) {
            float *counts = job->counts + (first + c) * width + n;
            const vec last = started ? AT(job->spikes + at - width) : splat(0);
            vec potential = scale * AT(tape->currents + at) + shift, adaptation = {0};
            fetch(tape->currents + at, ahead), fetch(job->potentials + at, ahead), fetch(job->spikes + at, ahead);
            if (started) potential += leak * after_reset(job, AT(job->potentials + at - width), last);
            if (started && feedback) potential += per_threshold * AT(feedback + c * width + n);
            if (started && adaptive) {
                adaptation = AT(folded + ADAPT_LEAK * width) * AT(tape->adaptation + at - width) +
                             AT(folded + ADAPT_STEP * width) * last;
            }
            if (adaptive) AT(tape->adaptation + at) = adaptation;
            potential = within(potential - adaptation, -LIMIT, LIMIT);
            const vec spikes = spikes_of(job, potential);
            AT(job->potentials + at) = potential;
            AT(job->spikes + at) = spikes;
            AT(counts) = spikes + (started ? AT(counts) : splat(0));
        }
    }
}

INLINE vec surrogate(const layer_job *job, vec potential) {
    const vec spread = 1 + job->slope * larger(larger(1 - potential, potential - job->levels), splat(0));
    const vec slope = if_at_least(potential, splat(1 - job->reach), 1 / (spread * spread));
    return if_at_least(splat(job->levels + job->reach), potential, slope);
}

typedef struct {
    float *of_potentials;     /* [clips, steps, width]: step t + 1 is read, and step t is written */
    float *of_adaptation;     /* [clips, width]: step t + 1's, then step t's */
    const float *of_feedback; /* [clips, width], or NULL */
    float *sums;              /* [SUMS, width], added to */
} step_grads;

INLINE void step_back(const layer_job *job, const layer_tape *tape, count first, count clips, count t,
                      step_grads grads, int adaptive, int has_later) {
    const count width = job->width, clip_size = job->steps * width, ahead = soon(job, -1), origin = first * clip_size;
    for (count n = 0; n < width; n += LANES) {
        const float *folded = tape->folded + n;
        const vec leak = AT(folded + LEAK * width), mean = AT(job->statistics + n);
        vec sums[SUMS] = {{0}};
        for (count c = 0, at = origin + t * width + n; c < clips; c++, at += clip_size) {
            float *of_potential = grads.of_potentials + (at - origin);
            const vec potential = AT(job->potentials + at), spikes = spikes_of(job, potential);
            const vec later = has_later ? AT(of_potential + width) : splat(0);
            vec of_spikes = job->grad_counts ? AT(job->grad_counts + (first + c) * width + n) : splat(0);
            vec of_adaptation = {0}, adaptation = {0};
            fetch(job->potentials + at, ahead), fetch(of_potential, ahead);
            if (job->grad_spikes) of_spikes += AT(job->grad_spikes + at), fetch(job->grad_spikes + at, ahead);
            if (has_later && grads.of_feedback) of_spikes += AT(grads.of_feedback + c * width + n);
            if (adaptive) {
                if (has_later) of_adaptation = AT(grads.of_adaptation + c * width + n);
                adaptation = AT(tape->adaptation + at);
                of_spikes += AT(folded + ADAPT_STEP * width) * of_adaptation;
                sums[OF_ADAPT_STEP] += of_adaptation * spikes;
                sums[OF_ADAPT_LEAK] += of_adaptation * adaptation;
            }
            const vec of_membrane = leak * (job->reset_to_zero ? unless_fired(spikes, later) : later);
            const vec now = if_at_least(splat(BELOW_LIMIT), larger(potential, -potential),
                                        of_membrane + surrogate(job, potential) * of_spikes);
            AT(of_potential) = now;
            if (adaptive) {
                AT(grads.of_adaptation + c * width + n) = AT(folded + ADAPT_LEAK * width) * of_adaptation - now;
            }
            sums[OF_SHIFT] += now;
            sums[OF_LEAK] += later * after_reset(job, potential, spikes);
            sums[OF_POTENTIAL] += now * (potential + adaptation);
            if (job->own.gain) {
                fetch(tape->currents + at, ahead);
                sums[OF_SCALE] += now * (AT(tape->currents + at) - mean);
            }
        }
        for (int s = 0; s < (adaptive ? SUMS : OF_ADAPT_STEP); s++) AT(grads.sums + s * width + n) += sums[s];
    }
}

#endif
