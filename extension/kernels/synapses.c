/* spikes @ weights and its two gradients. The first two touch only the rows of inputs that fired. */
#include "products.h"

#define ROWS 96 /* rows of the batch that share one pass over a block of the weights */

INLINE int by_events(const synapse_job *job, int part, int parts, int to_weights) {
    const count inputs = job->inputs, width = job->width, end = share(job->rows, part + 1, parts);
    /* Narrow weights stay in the cache anyway, and a row is best used while it is still there. */
    const count batch = width <= BLOCK ? 1 : 4 * ROWS;
    int32_t *fired = malloc((size_t)(batch * inputs + LANES) * sizeof *fired);
    float *out = to_weights ? job->out + part * inputs * width : job->out;
    count starts[4 * ROWS + 1] = {0};
    if (!fired) return -1;
    if (to_weights) memset(out, 0, (size_t)(inputs * width) * sizeof *out);
    for (count first = share(job->rows, part, parts); first < end; first += batch) {
        const count rows = least(batch, end - first);
        const float *spikes = job->spikes + first * inputs;
        for (count r = 0; r < rows; r++) starts[r + 1] = starts[r] + list_fired(spikes + r * inputs, inputs, fired + starts[r]);
        for (count column = 0; column < width; column += BLOCK) {
            const count columns = least(BLOCK, width - column);
            for (count r = 0; r < rows; r++) {
                const count at = (first + r) * width + column, events = starts[r + 1] - starts[r];
                const float *row = spikes + r * inputs;
                if (to_weights) scatter_rows(columns, out + column, job->grad + at, width, row, fired + starts[r], events);
                else gather_rows(columns, out + at, job->weights + column, width, row, fired + starts[r], events);
            }
        }
    }
    free(fired);
    return 0;
}

/* out is [rows, width]. */
KERNEL(project) { return by_events(untyped, part, parts, 0); }

/* out is [parts, inputs, width]. */
KERNEL(project_grad_weights) { return by_events(untyped, part, parts, 1); }

/* out is [rows, inputs]. Here `weights` is transposed, and `inputs` is a multiple of 16. */
KERNEL(project_grad_dense) {
    const synapse_job *job = untyped;
    const count end = share(job->rows, part + 1, parts);
    for (count first = share(job->rows, part, parts); first < end; first += ROWS) {
        dense_product(job->out + first * job->inputs, job->grad + first * job->width, job->weights,
                      least(ROWS, end - first), job->width, job->inputs);
    }
    return 0;
}

/* out is [rows, inputs]. */
KERNEL(project_grad_sampled) {
    const synapse_job *job = untyped;
    const count inputs = job->inputs, end = share(job->rows, part + 1, parts);
    for (count first = share(job->rows, part, parts); first < end; first += ROWS) {
        sampled_product(job->out + first * inputs, job->grad + first * job->width, job->weights, least(ROWS, end - first),
                        inputs, job->width, job->potentials + first * inputs, inputs, job->low, job->high);
    }
    return 0;
}
