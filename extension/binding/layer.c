/* One layer alone on a batch of clips, for training on top of it. */
#include "binding.h"

static void limit(int16_t *restrict row, const int16_t *restrict spikes, int32_t inputs, int16_t levels) {
    for (int32_t i = 0; i < inputs; i++) row[i] = spikes[i] < 0 ? 0 : spikes[i] > levels ? levels : spikes[i];
}

static void fire_clips(sw_state *state, int number, const int16_t *below, Py_ssize_t clips, int steps, int16_t *out) {
    const sw_layer *layer = &state->models[0]->network.layers[number];
    sw_network_state *network = &state->each->network;
    sw_layer_state *own = &network->layers[number];
    int16_t row[SW_MAX_WIDTH];
    for (; clips > 0; clips--) {
        memset(network->memory, 0, network->size);
        own->phase = 0;
        for (int step = 0; step < steps; step++, below += layer->inputs) {
            limit(row, below, layer->inputs, (int16_t)layer->input_levels);
            if (!sw_layer_step(layer, own, row, &state->context)) continue;
            memcpy(out, own->spikes, 2 * (size_t)layer->width);
            out += layer->width;
        }
    }
}

PyObject *stream_fire_layer(Stream *self, PyObject *args) {
    int number, steps;
    Py_buffer below, out;
    if (in_use(self) || !PyArg_ParseTuple(args, "iiy*w*", &number, &steps, &below, &out)) return NULL;
    const sw_network *network = &self->model->network;
    const sw_layer *layer = number >= 0 && number < network->layer_count && steps > 0 ? &network->layers[number] : NULL;
    const Py_ssize_t clips = layer ? below.len / 2 / layer->inputs / steps : 0;
    const int fits = layer && below.len == 2 * clips * steps * layer->inputs &&
                     out.len == 2 * clips * (steps / layer->stride) * layer->width &&
                     ((uintptr_t)below.buf | (uintptr_t)out.buf) % 2 == 0;
    if (fits) {
        self->busy = 1;
        Py_BEGIN_ALLOW_THREADS
        fire_clips(self->state, number, below.buf, clips, steps, out.buf);
        sw_reset(self->state);
        Py_END_ALLOW_THREADS
        self->busy = 0;
    }
    PyBuffer_Release(&below);
    PyBuffer_Release(&out);
    return fits ? Py_NewRef(Py_None) : PyErr_Format(PyExc_ValueError, "expected a layer, and its whole clips as int16");
}
