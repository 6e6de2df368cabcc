/* The methods of Stream. */
#include "binding.h"

/* One network step, as `STEP` in model.py lays it out. Released vectors fix the margin's name there as `score_q8`. */
typedef struct {
    int64_t clock;
    int32_t margin_q8;
    int16_t word, fired;
} Step;

/* One step that fired. */
typedef struct {
    int64_t clock;
    int32_t word;
    int16_t score_q8, margin_q8;
} Event;

static Step *record(Step *step, sw_result result, uint64_t clock) {
    if (result.scored) *step++ = (Step){(int64_t)clock, result.margin_q8, (int16_t)result.word, (int16_t)result.fired};
    return step;
}

static size_t bytes_up_to(const Step *end, const Step *start) { return (size_t)(end - start) * sizeof *end; }

/* Each writes at `out` what it keeps of a result, and returns how many bytes that is. */
static size_t keep_step(void *out, sw_result result, uint64_t clock) {
    return bytes_up_to(record(out, result, clock), out);
}

static size_t keep_event(void *out, sw_result result, uint64_t clock) {
    if (!result.fired) return 0;
    *(Event *)out = (Event){(int64_t)clock, result.word, (int16_t)result.score_q8, (int16_t)result.margin_q8};
    return sizeof(Event);
}

static size_t hear(Stream *self, const int16_t *samples, size_t count, char *out,
                   size_t (*keep)(void *, sw_result, uint64_t)) {
    const size_t microphones = (size_t)self->model->front_end.microphones;
    sw_state *state = self->state;
    size_t size = 0;
    for (size_t used = 0; used < count;) {
        sw_result result;
        used += sw_process(state, samples + used * microphones, count - used, &result);
        for (const sw_model_state *running = state->each; running != state->each_end; running++) {
            size += keep(out + size, running->result, state->clock);
        }
    }
    return size;
}

static size_t process_samples(Stream *self, const int16_t *samples, size_t count, void *out) {
    return hear(self, samples, count, out, keep_step);
}

static size_t find_words(Stream *self, const int16_t *samples, size_t count, void *out) {
    return hear(self, samples, count, out, keep_event);
}

static size_t find_logits(Stream *self, const int16_t *samples, size_t count, void *out) {
    const size_t microphones = (size_t)self->model->front_end.microphones;
    int16_t *next = out;
    for (size_t used = 0; used < count;) {
        sw_result result;
        used += sw_process(self->state, samples + used * microphones, count - used, &result);
        const int16_t *logits_q8 = self->state->each->logits_q8;
        for (int32_t word = 0; result.scored && word < self->model->words; word++) {
            *next++ = logits_q8 ? logits_q8[word] : SW_NO_SCORE;
        }
    }
    return (size_t)((char *)next - (char *)out);
}

static size_t process_levels(Stream *self, const int16_t *levels, size_t frames, void *out) {
    const sw_front_end *front_end = &self->model->front_end;
    int16_t row[SW_MAX_BANDS];
    Step *step = out;
    for (size_t frame = 0; frame < frames; frame++, levels += sw_frame_size(front_end)) {
        sw_result result = sw_push_levels(self->state, clamped(levels, sw_frame_size(front_end), row));
        self->state->clock += (uint64_t)(self->state->clock ? front_end->hop : front_end->window);
        step = record(step, result, self->state->clock);
    }
    return bytes_up_to(step, out);
}

static size_t process_logits(Stream *self, const int16_t *logits, size_t count, void *out) {
    sw_model_state *running = self->state->each;
    for (size_t step = 0; step < count; step++, logits += self->model->words) {
        sw_trigger_step(running, logits);
        record((Step *)out + step, running->result, 0);
    }
    running->logits_q8 = NULL; /* they are the caller's */
    running->result.scored = running->result.fired = 0;
    return count * sizeof(Step);
}

static PyObject *run_samples(Stream *self, PyObject *samples, Work work, size_t record_size) {
    int32_t shortest = INT32_MAX;
    for (int32_t i = 0; i < self->state->count; i++) {
        shortest = sw_min(shortest, sw_block_samples(self->state->models[i]) / 2); /* a corrected clock shortens it */
    }
    const size_t row_size = (size_t)self->state->count * record_size;
    return run(self, samples, work, self->model->front_end.microphones, shortest, row_size);
}

static PyObject *stream_process(Stream *self, PyObject *samples) {
    return run_samples(self, samples, process_samples, sizeof(Step));
}

static PyObject *stream_detect(Stream *self, PyObject *samples) {
    PyObject *records = run_samples(self, samples, find_words, sizeof(Event));
    if (!records) return NULL;
    const Event *events = (const void *)PyByteArray_AsString(records);
    const Py_ssize_t count = PyByteArray_Size(records) / (Py_ssize_t)sizeof(Event);
    PyObject *found = PyList_New(count);
    for (Py_ssize_t i = 0; found && i < count; i++) {
        const Event event = events[i];
        PyObject *item = Py_BuildValue("Liii", (long long)event.clock, event.word, event.score_q8, event.margin_q8);
        if (!item || PyList_SetItem(found, i, item) < 0) Py_CLEAR(found);
    }
    Py_DECREF(records);
    return found;
}

static int has_one_model(Stream *self) {
    if (self->state->count > 1) PyErr_SetString(PyExc_ValueError, "a stream of several models takes only samples");
    return self->state->count == 1;
}

static PyObject *stream_logits(Stream *self, PyObject *samples) {
    return has_one_model(self) ? run_samples(self, samples, find_logits, 2 * (size_t)self->model->words) : NULL;
}

static PyObject *stream_process_levels(Stream *self, PyObject *levels) {
    const sw_encoder *encoder = &self->model->encoder;
    return has_one_model(self) ? run(self, levels, process_levels, encoder->inputs, encoder->pool, sizeof(Step)) : NULL;
}

static PyObject *stream_process_logits(Stream *self, PyObject *logits) {
    return has_one_model(self) ? run(self, logits, process_logits, self->model->words, 1, sizeof(Step)) : NULL;
}

static PyObject *stream_sibling(Stream *self, PyObject *Py_UNUSED(nothing)) {
    return start(Py_TYPE((PyObject *)self), self->loaded, 1, 0);
}

static PyObject *stream_reset(Stream *self, PyObject *Py_UNUSED(nothing)) {
    if (in_use(self)) return NULL;
    sw_reset(self->state);
    Py_RETURN_NONE;
}

static PyObject *stream_set_phones(Stream *self, PyObject *args) {
    int word;
    const char *phones;
    if (!PyArg_ParseTuple(args, "is", &word, &phones) || in_use(self)) return NULL;
    return PyBool_FromLong(sw_set_phones(self->state, word, phones));
}

static PyObject *stream_margin(Stream *self, PyObject *args) {
    int word;
    if (!PyArg_ParseTuple(args, "i", &word) || in_use(self)) return NULL;
    return PyLong_FromLong(sw_word_result(self->state, word).margin_q8);
}

static PyObject *stream_clock(Stream *self, PyObject *Py_UNUSED(nothing)) {
    return in_use(self) ? NULL : PyLong_FromUnsignedLongLong(sw_clock(self->state));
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

static PyObject *stream_asleep(Stream *self, PyObject *Py_UNUSED(nothing)) {
    return in_use(self) ? NULL : PyBool_FromLong(self->state->each->input->sleep.skipped);
}

static PyObject *stream_language_logits(Stream *self, PyObject *Py_UNUSED(nothing)) {
    int16_t logits_q8[SW_MAX_BRANCHES];
    const int32_t languages = self->model->branching.languages;
    if (in_use(self)) return NULL;
    const sw_router *routers = self->state->each->branches.routers;
    for (int32_t i = 0; i < languages; i++) logits_q8[i] = routers[i].state.logits_q8[0];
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
    if (in_use(self)) return NULL;
    const sw_model_state *running = self->state->each;
    const int asleep = running->input->sleep.skipped;
    PyObject *stages = PyList_New(0);
    append_spikes(&stages, running->coding->encoder.spikes, self->model->encoder.outputs, asleep);
    append_layers(&stages, &self->model->network, &running->network, asleep || running->listener.missed);
    for (int32_t i = 0; i < self->model->branching.branches; i++) {
        const sw_branch *branch = &running->branches.branches[i];
        append_layers(&stages, &branch->network, &branch->state, asleep);
    }
    return stages;
}

PyMethodDef stream_methods[] = {
    {"process", (PyCFunction)stream_process, METH_O, NULL},
    {"detect", (PyCFunction)stream_detect, METH_O, NULL},
    {"logits", (PyCFunction)stream_logits, METH_O, NULL},
    {"process_levels", (PyCFunction)stream_process_levels, METH_O, NULL},
    {"process_logits", (PyCFunction)stream_process_logits, METH_O, NULL},
    {"fire_layer", (PyCFunction)stream_fire_layer, METH_VARARGS, NULL},
    {"sibling", (PyCFunction)stream_sibling, METH_NOARGS, NULL},
    {"reset", (PyCFunction)stream_reset, METH_NOARGS, NULL},
    WORD_METHODS,
    {"set_phones", (PyCFunction)stream_set_phones, METH_VARARGS, NULL},
    {"margin", (PyCFunction)stream_margin, METH_VARARGS, NULL},
    {"clock", (PyCFunction)stream_clock, METH_NOARGS, NULL},
    {"use_vectors", (PyCFunction)stream_use_vectors, METH_VARARGS, NULL},
    {"correct_clock", (PyCFunction)stream_correct_clock, METH_VARARGS, NULL},
    {"asleep", (PyCFunction)stream_asleep, METH_NOARGS, NULL},
    {"language_logits", (PyCFunction)stream_language_logits, METH_NOARGS, NULL},
    {"work", (PyCFunction)stream_work, METH_NOARGS, NULL},
    {"spikes", (PyCFunction)stream_spikes, METH_NOARGS, NULL},
    {"state_size", (PyCFunction)stream_state_size, METH_NOARGS, NULL},
    {NULL, NULL, 0, NULL},
};
