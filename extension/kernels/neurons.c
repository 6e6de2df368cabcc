/* The neurons' time loop and its backward pass. network/plain.py states the same equations. */
#include "products.h"

#define LIMIT 32.0f /* the range of the runtime's 16-bit membranes */

INLINE vec spikes_of(const neuron_job *job, vec potential) {
    return truncated(smaller(larger(potential, splat(0)), splat(job->levels)));
}

INLINE vec after_reset(const neuron_job *job, vec potential, vec spikes) {
    if (job->reset_to_zero) return only(spikes == 0, potential);
    return potential - spikes;
}

INLINE vec parameter(const neuron_job *job, int which, count n) { return AT(job->parameters + which * job->width + n); }

KERNEL(fire) {
    const neuron_job copy = *(const neuron_job *)untyped, *job = &copy;
    const count width = job->width;
    float *membrane = zeros(5 * width + LANES), *feedback = membrane + width, *adaptation = feedback + width;
    float *last = adaptation + width;
    int32_t *fired = (int32_t *)(last + width);
    if (!membrane) return -1;
    for (count clip = share(job->clips, part, parts); clip < share(job->clips, part + 1, parts); clip++) {
        float *counts = memset(job->counts + clip * width, 0, (size_t)width * sizeof *counts);
        memset(membrane, 0, (size_t)(4 * width) * sizeof *membrane);
        for (count t = 0; t < job->steps; t++) {
            const count at = (clip * job->steps + t) * width;
            if (job->recurrent) {
                const count events = list_fired(last, width, fired);
                for (count n = 0; n < width; n += BLOCK) {
                    gather_rows(least(BLOCK, width - n), feedback + n, job->recurrent + n, width, last, fired, events);
                }
            }
            for (count n = 0; n < width; n += LANES) {
                vec potential = parameter(job, SCALE, n) * AT(job->in + at + n) + parameter(job, SHIFT, n) +
                                AT(feedback + n) + parameter(job, LEAK, n) * AT(membrane + n);
                if (job->adaptation) {
                    AT(adaptation + n) = AT(job->adaptation + at + n) =
                        parameter(job, ADAPT_LEAK, n) * AT(adaptation + n) + parameter(job, ADAPT_STEP, n) * AT(last + n);
                    potential -= AT(adaptation + n);
                }
                potential = smaller(larger(potential, splat(-LIMIT)), splat(LIMIT));
                const vec spikes = spikes_of(job, potential);
                AT(job->potentials + at + n) = potential;
                AT(job->spikes + at + n) = AT(last + n) = spikes;
                AT(membrane + n) = after_reset(job, potential, spikes);
                AT(counts + n) += spikes;
            }
        }
    }
    free(membrane);
    return 0;
}

INLINE vec surrogate(const neuron_job *job, vec potential) {
    const vec spread = 1 + job->slope * larger(larger(1 - potential, potential - job->levels), splat(0));
    return only((potential >= 1 - job->reach) & (potential <= job->levels + job->reach), 1 / (spread * spread));
}

/* One clip's step t. The three rows carry the gradients of step t + 1's potential, adaptation and feedback. */
INLINE void step_back(const neuron_job *job, count clip, count t, float *of_potential, float *of_adaptation,
                      const float *of_feedback) {
    const count width = job->width, at = (clip * job->steps + t) * width;
    float *sums = job->grad_parameters + clip * NEURON_PARAMETERS * width;
    for (count n = 0; n < width; n += LANES) {
        const vec potential = AT(job->potentials + at + n), spikes = spikes_of(job, potential), later = AT(of_potential + n);
        vec of_spikes = AT(job->grad_counts + clip * width + n) + AT(of_feedback + n);
        vec of_membrane = parameter(job, LEAK, n) * later;
        if (job->grad_spikes) of_spikes += AT(job->grad_spikes + at + n);
        if (job->reset_to_zero) of_membrane = only(spikes == 0, of_membrane);
        AT(sums + LEAK * width + n) += later * after_reset(job, potential, spikes);
        if (job->adaptation) {
            of_spikes += parameter(job, ADAPT_STEP, n) * AT(of_adaptation + n);
            AT(sums + ADAPT_STEP * width + n) += AT(of_adaptation + n) * spikes;
            AT(sums + ADAPT_LEAK * width + n) += AT(of_adaptation + n) * AT(job->adaptation + at + n);
        }
        const vec now = only((potential > -LIMIT) & (potential < LIMIT), of_membrane + surrogate(job, potential) * of_spikes);
        if (job->adaptation) AT(of_adaptation + n) = parameter(job, ADAPT_LEAK, n) * AT(of_adaptation + n) - now;
        AT(of_potential + n) = now;
        AT(sums + SCALE * width + n) += now * AT(job->in + at + n);
        AT(sums + SHIFT * width + n) += now;
        AT(job->grad_in + at + n) = now * parameter(job, SCALE, n);
        if (job->recurrent) AT(job->grad_feedback + at + n) = t ? now : splat(0);
    }
}

KERNEL(fire_grad) {
    const neuron_job copy = *(const neuron_job *)untyped, *job = &copy;
    const count width = job->width, clip_size = job->steps * width, end = share(job->clips, part + 1, parts);
    /* Clips go back in step so as to share passes over the recurrent weights: more of them when those are large. */
    const count group = !job->recurrent ? 1 : width <= 256 ? TILE_ROWS : 11 * TILE_ROWS;
    float *of_potential = zeros(3 * group * width), *of_adaptation = of_potential + group * width;
    float *of_feedback = of_adaptation + group * width;
    if (!of_potential) return -1;
    for (count first = share(job->clips, part, parts); first < end; first += group) {
        const count clips = least(group, end - first), sums = NEURON_PARAMETERS * width;
        memset(of_potential, 0, (size_t)(3 * group * width) * sizeof(float));
        memset(job->grad_parameters + first * sums, 0, (size_t)(clips * sums) * sizeof(float));
        for (count t = job->steps - 1; t >= 0; t--) {
            for (count c = 0; c < clips; c++) {
                step_back(job, first + c, t, of_potential + c * width, of_adaptation + c * width, of_feedback + c * width);
            }
            if (!job->recurrent || t == 0) continue;
            if (job->sampled) {
                sampled_product(of_feedback, of_potential, job->recurrent, clips, width, width,
                                job->potentials + first * clip_size + (t - 1) * width, clip_size, 1 - job->reach,
                                job->levels + job->reach);
            } else {
                dense_product(of_feedback, of_potential, job->recurrent, clips, width, width);
            }
        }
    }
    free(of_potential);
    return 0;
}
