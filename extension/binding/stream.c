/* The methods of Stream. */
#include "binding.h"

/* One network step, as `STEP` in model.py lays it out. */
typedef struct {
    int64_t clock;
    int32_t score_q8;
    int16_t word, fired;
} Step;

static size_t record(Step *steps, size_t count, sw_result result, uint64_t clock) {
    if (!result.scored) return count;
    steps[count] = (Step){(int64_t)clock, result.score_q8, (int16_t)result.word, (int16_t)result.fired};
    return count + 1;
}

static size_t process_samples(Stream *self, const int16_t *samples, size_t count, void *out) {
    const size_t microphones = (size_t)self->model.front_end.microphones;
    size_t steps = 0;
    for (size_t used = 0; used < count;) {
        sw_result results[MAX_TOGETHER];
        used += sw_process_together(self->states, self->streams, samples + used * microphones, count - used, results);
        for (int32_t i = 0; results->scored && i < self->streams; i++) {
            results[i].scored = 1;
            steps = record(out, steps, results[i], sw_clock(self->state));
        }
    }
    return steps / (size_t)self->streams;
}

static size_t process_levels(Stream *self, const int16_t *levels, size_t frames, void *out) {
    const sw_front_end *front_end = &self->model.front_end;
    int16_t row[SW_MAX_BANDS];
    size_t steps = 0;
    for (size_t frame = 0; frame < frames; frame++, levels += sw_frame_size(front_end)) {
        sw_result result = sw_push_levels(self->state, clamped(levels, sw_frame_size(front_end), row));
        self->state->clock += (uint64_t)(self->state->clock ? front_end->hop : front_end->window);
        steps = record(out, steps, result, self->state->clock);
    }
    return steps;
}

static size_t process_logits(Stream *self, const int16_t *logits, size_t count, void *out) {
    for (size_t step = 0; step < count; step++, logits += self->model.words) {
        record(out, step, sw_trigger_step(self->state, logits), 0);
    }
    return count;
}

static PyObject *stream_process(Stream *self, PyObject *samples) {
    const int32_t shortest = sw_block_samples(&self->model) / 2; /* a corrected clock can shorten a step */
    const size_t row_size = (size_t)self->streams * sizeof(Step);
    return run(self, samples, process_samples, self->model.front_end.microphones, shortest, row_size);
}

static PyObject *stream_process_levels(Stream *self, PyObject *levels) {
    return run(self, levels, process_levels, self->model.encoder.inputs, self->model.encoder.pool, sizeof(Step));
}

static PyObject *stream_process_logits(Stream *self, PyObject *logits) {
    return run(self, logits, process_logits, self->model.words, 1, sizeof(Step));
}

static PyObject *stream_sibling(Stream *self, PyObject *Py_UNUSED(nothing)) {
    Stream *sibling = (Stream *)PyType_GenericAlloc(Py_TYPE((PyObject *)self), 0);
    if (!sibling) return NULL;
    sibling->bytes = Py_NewRef(self->bytes);
    sibling->model = self->model;
    return start(sibling, 1);
}

static PyObject *stream_reset(Stream *self, PyObject *Py_UNUSED(nothing)) {
    if (in_use(self)) return NULL;
    sw_reset(self->state);
    Py_RETURN_NONE;
}

static PyObject *stream_set_threshold(Stream *self, PyObject *args) {
    int threshold_q8;
    if (!PyArg_ParseTuple(args, "i", &threshold_q8) || in_use(self)) return NULL;
    sw_set_threshold(self->state, threshold_q8);
    Py_RETURN_NONE;
}

static PyObject *stream_use_vectors(Stream *self, PyObject *args) {
    int allowed;
    if (!PyArg_ParseTuple(args, "p", &allowed) || in_use(self)) return NULL;
    return PyBool_FromLong(sw_use_vectors(self->state, allowed));
}

static PyObject *stream_correct_clock(Stream *self, PyObject *args) {
    int error_ppm;
    if (!PyArg_ParseTuple(args, "i", &error_ppm) || in_use(self)) return NULL;
    return PyBool_FromLong(sw_correct_clock(self->state, error_ppm));
}

static PyObject *stream_lead(Stream *self, PyObject *followers) {
    const Py_ssize_t count = PyTuple_Size(followers);
    if (in_use(self)) return NULL;
    if (self->followers || count >= MAX_TOGETHER) return PyErr_Format(PyExc_ValueError, "too many followers");
    for (Py_ssize_t i = 0; i < count; i++) {
        const Stream *other = (Stream *)PyTuple_GetItem(followers, i);
        if (Py_TYPE((PyObject *)other) != Py_TYPE((PyObject *)self) || other == self || other->followers ||
            other->model.encoder.inputs != self->model.encoder.inputs) {
            return PyErr_Format(PyExc_ValueError, "a follower must be another stream with frames of the same size");
        }
        self->states[i + 1] = other->state;
    }
    self->followers = Py_NewRef(followers);
    self->streams = 1 + (int32_t)count;
    Py_RETURN_NONE;
}

static PyObject *stream_asleep(Stream *self, PyObject *Py_UNUSED(nothing)) {
    return in_use(self) ? NULL : PyBool_FromLong(self->state->sleep.skipped);
}

static PyObject *stream_language_logits(Stream *self, PyObject *Py_UNUSED(nothing)) {
    int16_t logits_q8[SW_MAX_BRANCHES];
    const int32_t languages = self->model.branching.languages;
    if (in_use(self)) return NULL;
    for (int32_t i = 0; i < languages; i++) logits_q8[i] = self->state->branches.routers[i].state.logits_q8[0];
    return PyBytes_FromStringAndSize((const char *)logits_q8, 2 * languages);
}

static PyObject *stream_state_size(Stream *self, PyObject *Py_UNUSED(nothing)) {
    return PyLong_FromSize_t(self->memory_size);
}

static PyObject *stream_work(Stream *self, PyObject *Py_UNUSED(nothing)) {
    if (in_use(self)) return NULL;
    const sw_work work = sw_work_done(self->state);
    return Py_BuildValue("KKKK", (unsigned long long)work.input_spikes, (unsigned long long)work.hidden_spikes,
                         (unsigned long long)work.synaptic_operations, (unsigned long long)work.neuron_operations);
}

/* Layers that rest still hold their last spikes, so they give zeros. A failure clears `*stages`. */
static void append_spikes(PyObject **stages, const int16_t *spikes, int32_t width, int rests) {
    PyObject *bytes = *stages ? PyBytes_FromStringAndSize((const char *)spikes, 2 * width) : NULL;
    if (bytes && rests) memset(PyBytes_AsString(bytes), 0, 2 * (size_t)width);
    if (!bytes || PyList_Append(*stages, bytes) < 0) Py_CLEAR(*stages);
    Py_XDECREF(bytes);
}

static void append_layers(PyObject **stages, const sw_network *network, const sw_network_state *state, int rests) {
    for (int32_t i = 0; i < network->layer_count; i++) {
        append_spikes(stages, state->layers[i].spikes, network->layers[i].width, rests);
    }
}

static PyObject *stream_spikes(Stream *self, PyObject *Py_UNUSED(nothing)) {
    const sw_state *state = self->state;
    if (in_use(self)) return NULL;
    PyObject *stages = PyList_New(0);
    append_spikes(&stages, state->encoder.spikes, self->model.encoder.outputs, state->sleep.skipped);
    append_layers(&stages, &self->model.network, &state->network, state->sleep.skipped || state->listener.missed);
    for (int32_t i = 0; i < self->model.branching.branches; i++) {
        const sw_branch *branch = &state->branches.branches[i];
        append_layers(&stages, &branch->network, &branch->state, state->sleep.skipped);
    }
    return stages;
}

PyMethodDef stream_methods[] = {
    {"process", (PyCFunction)stream_process, METH_O, NULL},
    {"process_levels", (PyCFunction)stream_process_levels, METH_O, NULL},
    {"process_logits", (PyCFunction)stream_process_logits, METH_O, NULL},
    {"sibling", (PyCFunction)stream_sibling, METH_NOARGS, NULL},
    {"reset", (PyCFunction)stream_reset, METH_NOARGS, NULL},
    {"set_threshold", (PyCFunction)stream_set_threshold, METH_VARARGS, NULL},
    {"use_vectors", (PyCFunction)stream_use_vectors, METH_VARARGS, NULL},
    {"correct_clock", (PyCFunction)stream_correct_clock, METH_VARARGS, NULL},
    {"lead", (PyCFunction)stream_lead, METH_VARARGS, NULL},
    {"asleep", (PyCFunction)stream_asleep, METH_NOARGS, NULL},
    {"language_logits", (PyCFunction)stream_language_logits, METH_NOARGS, NULL},
    {"work", (PyCFunction)stream_work, METH_NOARGS, NULL},
    {"spikes", (PyCFunction)stream_spikes, METH_NOARGS, NULL},
    {"state_size", (PyCFunction)stream_state_size, METH_NOARGS, NULL},
    {NULL, NULL, 0, NULL},
};
