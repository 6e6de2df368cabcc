/* spikewake._runtime: the C runtime for Python. _runtime.pyi documents it. */
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <string.h>

#include "stages.h"

#define MAX_TOGETHER 64

/* A whole model's stream, or just its front end. `busy` refuses a second thread while the GIL is released. */
typedef struct {
    PyObject_HEAD
    PyObject *bytes; /* what `model` points into, shared with its siblings */
    void *memory;
    size_t memory_size;
    int busy;
    sw_model model;
    sw_state *state, *states[MAX_TOGETHER]; /* its own, then its followers' */
    int32_t streams;
    sw_spectrum_state spectrum;
    PyObject *followers; /* NULL, or a tuple of the streams that share this one's spectrum */
} Stream;

/* One network step, as `STEP` in model.py lays it out. */
typedef struct {
    int64_t clock;
    int32_t score_q8;
    int16_t word, fired;
} Step;

static void stream_free(PyObject *object) {
    Stream *self = (Stream *)object;
    PyTypeObject *type = Py_TYPE(object);
    Py_XDECREF(self->followers);
    Py_XDECREF(self->bytes);
    PyMem_Free(self->memory);
    PyObject_Free(object);
    Py_DECREF(type);
}

static void place_spectrum(Stream *self, sw_arena *arena) {
    sw_spectrum_place(&self->model.front_end, &self->spectrum, arena);
}

/* Gives a loaded stream its state, or else releases it. */
static PyObject *start(Stream *self, int whole) {
    sw_arena arena = {NULL, 0};
    place_spectrum(self, &arena);
    self->memory_size = whole ? sw_state_size(&self->model) : arena.used;
    if (!(self->memory = PyMem_Calloc(1, self->memory_size))) {
        Py_DECREF(self);
        return PyErr_NoMemory();
    }
    self->streams = 1;
    if (whole) self->state = self->states[0] = sw_init(&self->model, self->memory, self->memory_size);
    else place_spectrum(self, &(sw_arena){self->memory, 0});
    return (PyObject *)self;
}

static PyObject *create(PyTypeObject *type, PyObject *args, int whole) {
    static const char *const faults[] = {
        [SW_NOT_A_MODEL] = "is not a spikewake model",
        [SW_NEWER_FORMAT] = "has a newer format than this spikewake reads; upgrade spikewake",
        [SW_DAMAGED] = "is damaged: its length or checksum is wrong",
        [SW_INVALID] = "is invalid: a size or setting is out of range",
        [SW_UNSUPPORTED] = "cannot be read on a big-endian machine",
    };
    const char *bytes;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(args, "y#", &bytes, &size)) return NULL;
    Stream *self = (Stream *)PyType_GenericAlloc(type, 0);
    if (!self) return NULL;
    if (!(self->bytes = PyBytes_FromStringAndSize(bytes, size))) {
        Py_DECREF(self);
        return NULL;
    }
    bytes = PyBytes_AsString(self->bytes);
    sw_status status = whole ? sw_model_load(&self->model, bytes, (size_t)size)
                             : sw_front_end_load(&self->model.front_end, bytes, (size_t)size);
    if (status != SW_OK) {
        Py_DECREF(self);
        PyErr_SetString(PyExc_ValueError, faults[status]);
        return NULL;
    }
    return start(self, whole);
}

static PyObject *stream_sibling(Stream *self, PyObject *Py_UNUSED(nothing)) {
    Stream *sibling = (Stream *)PyType_GenericAlloc(Py_TYPE((PyObject *)self), 0);
    if (!sibling) return NULL;
    sibling->bytes = Py_NewRef(self->bytes);
    sibling->model = self->model;
    return start(sibling, 1);
}

static PyObject *stream_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    return create(type, args, 1);
}

static PyObject *front_end_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    return create(type, args, 0);
}

/* The stream itself, then each follower. */
static Stream *member(Stream *self, int32_t i) { return i ? (Stream *)PyTuple_GetItem(self->followers, i - 1) : self; }

static void set_busy(Stream *self, int busy) {
    for (int32_t i = 0; i < self->streams; i++) member(self, i)->busy = busy;
}

static int in_use(Stream *self) {
    int busy = 0;
    for (int32_t i = 0; i < self->streams; i++) busy |= member(self, i)->busy;
    if (busy) PyErr_SetString(PyExc_RuntimeError, "another thread is using this stream");
    return busy;
}

/* Turns `rows` rows of int16 into at most `rows / stride + 1` items, and returns how many it wrote. */
typedef size_t (*Work)(Stream *self, const int16_t *in, size_t rows, void *out);

static PyObject *run(Stream *self, PyObject *source, Work work, int32_t row_length, int32_t stride, size_t item_size) {
    Py_buffer in;
    PyObject *out = NULL;
    if (PyObject_GetBuffer(source, &in, PyBUF_SIMPLE) < 0) return NULL;
    size_t rows = (size_t)in.len / 2 / (size_t)row_length, items;
    if ((size_t)in.len != rows * 2 * (size_t)row_length || (rows && (uintptr_t)in.buf % 2)) {
        PyErr_SetString(PyExc_ValueError, "expected whole, aligned rows of int16");
    } else if (!in_use(self) &&
               (out = PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)((rows / (size_t)stride + 1) * item_size)))) {
        void *target = PyByteArray_AsString(out);
        set_busy(self, 1);
        Py_BEGIN_ALLOW_THREADS
        items = work(self, in.buf, rows, target);
        Py_END_ALLOW_THREADS
        set_busy(self, 0);
        if (PyByteArray_Resize(out, (Py_ssize_t)(items * item_size)) < 0) Py_CLEAR(out);
    }
    PyBuffer_Release(&in);
    return out;
}

static size_t record(Step *steps, size_t count, sw_result result, uint64_t clock) {
    if (!result.scored) return count;
    steps[count] = (Step){(int64_t)clock, result.score_q8, (int16_t)result.word, (int16_t)result.fired};
    return count + 1;
}

/* Levels that come from Python have not been through the spectrum's clamp. */
static const int16_t *clamped(const int16_t *restrict levels, int32_t bands, int16_t *restrict out) {
    for (int32_t band = 0; band < bands; band++) out[band] = (int16_t)sw_clamp(levels[band], 0, SW_MAX_LEVEL_Q8);
    return out;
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

static size_t measure_levels(Stream *self, const int16_t *samples, size_t count, void *out) {
    const sw_front_end *front_end = &self->model.front_end;
    const size_t row_size = 2 * (size_t)sw_frame_size(front_end), microphones = (size_t)front_end->microphones;
    size_t frames = 0;
    for (size_t used = 0; used < count;) {
        int ready;
        used += sw_spectrum_push(front_end, &self->spectrum, samples + used * microphones, count - used, &ready,
                                 SW_HAS_VECTORS());
        if (ready) memcpy((char *)out + row_size * frames++, self->spectrum.levels_q8, row_size);
    }
    return frames;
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

static PyObject *front_end_levels(Stream *self, PyObject *samples) {
    const sw_front_end *front_end = &self->model.front_end;
    const size_t row_size = 2 * (size_t)sw_frame_size(front_end);
    return run(self, samples, measure_levels, front_end->microphones, front_end->hop, row_size);
}

static PyObject *front_end_normalise(Stream *self, PyObject *args) {
    const sw_front_end *front_end = &self->model.front_end;
    const size_t row_size = 2 * (size_t)sw_frame_size(front_end);
    Py_buffer clips;
    Py_ssize_t frames;
    if (!PyArg_ParseTuple(args, "w*n", &clips, &frames)) return NULL;
    const size_t rows = (size_t)clips.len / row_size;
    if (frames < 1 || rows * row_size != (size_t)clips.len || rows % (size_t)frames || (uintptr_t)clips.buf % 2) {
        PyBuffer_Release(&clips);
        return PyErr_Format(PyExc_ValueError, "expected whole clips of int16 levels");
    }
    Py_BEGIN_ALLOW_THREADS
    int16_t previous[SW_MAX_BANDS], noise[SW_MAX_BANDS], row[SW_MAX_BANDS];
    sw_floor_state state = {0, previous, noise, NULL};
    for (size_t frame = 0; frame < rows; frame++) {
        state.started = frame % (size_t)frames != 0;
        state.features_q8 = (int16_t *)clips.buf + frame * (size_t)sw_frame_size(front_end);
        sw_floor_step(front_end, &state, clamped(state.features_q8, sw_frame_size(front_end), row), SW_HAS_VECTORS());
    }
    Py_END_ALLOW_THREADS
    PyBuffer_Release(&clips);
    Py_RETURN_NONE;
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

static PyMethodDef stream_methods[] = {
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

static PyMethodDef front_end_methods[] = {
    {"levels", (PyCFunction)front_end_levels, METH_O, NULL},
    {"normalise", (PyCFunction)front_end_normalise, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};

static int add_type(PyObject *module, const char *name, newfunc constructor, PyMethodDef *methods) {
    PyType_Slot slots[] = {{Py_tp_new, constructor}, {Py_tp_dealloc, stream_free}, {Py_tp_methods, methods}, {0, NULL}};
    PyType_Spec spec = {name, sizeof(Stream), 0, Py_TPFLAGS_DEFAULT, slots};
    PyObject *type = PyType_FromSpec(&spec);
    int status = type ? PyModule_AddType(module, (PyTypeObject *)type) : -1;
    Py_XDECREF(type);
    return status;
}

static PyObject *clock_error(PyObject *Py_UNUSED(module), PyObject *args) {
    Py_buffer samples;
    sw_beat beat;
    int period;
    int32_t error_ppm;
    if (!PyArg_ParseTuple(args, "y*i", &samples, &period)) return NULL;
    const int usable = sw_beat_start(&beat, period) && (uintptr_t)samples.buf % 2 == 0;
    if (usable) sw_beat_listen(&beat, samples.buf, (size_t)samples.len / 2);
    PyBuffer_Release(&samples);
    if (!usable) return PyErr_Format(PyExc_ValueError, "expected aligned int16, and a period of 0.1 to 2 seconds");
    return sw_beat_error(&beat, &error_ppm) ? PyLong_FromLong(error_ppm) : Py_NewRef(Py_None);
}

static PyMethodDef functions[] = {{"clock_error", clock_error, METH_VARARGS, NULL}, {NULL, NULL, 0, NULL}};

PyMODINIT_FUNC PyInit__runtime(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "spikewake._runtime", .m_methods = functions};
    PyObject *module = PyModule_Create(&definition);
    if (module && (add_type(module, "spikewake._runtime.Stream", stream_new, stream_methods) < 0 ||
                   add_type(module, "spikewake._runtime.FrontEnd", front_end_new, front_end_methods) < 0)) {
        Py_CLEAR(module);
    }
    return module;
}
