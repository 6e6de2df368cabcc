/* spikewake._runtime: the C runtime for Python. _runtime.pyi documents it. */
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <string.h>

#include "stages.h"

/* A whole model's stream, or just its front end. `busy` refuses a second thread while the GIL is released. */
typedef struct {
    PyObject_HEAD
    void *bytes, *memory;
    size_t memory_size;
    int busy;
    sw_model model;
    sw_state *state;
    sw_spectrum_state spectrum;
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
    PyMem_Free(self->bytes);
    PyMem_Free(self->memory);
    PyObject_Free(object);
    Py_DECREF(type);
}

static void place_spectrum(Stream *self, sw_arena *arena) {
    sw_spectrum_place(&self->model.front_end, &self->spectrum, arena);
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
    sw_arena arena = {NULL, 0};
    if (!PyArg_ParseTuple(args, "y#", &bytes, &size)) return NULL;
    Stream *self = (Stream *)PyType_GenericAlloc(type, 0);
    if (!self) return NULL;
    if (!(self->bytes = PyMem_Malloc((size_t)size))) goto no_memory;
    memcpy(self->bytes, bytes, (size_t)size);
    sw_status status = whole ? sw_model_load(&self->model, self->bytes, (size_t)size)
                             : sw_front_end_load(&self->model.front_end, self->bytes, (size_t)size);
    if (status != SW_OK) {
        Py_DECREF(self);
        PyErr_SetString(PyExc_ValueError, faults[status]);
        return NULL;
    }
    place_spectrum(self, &arena);
    self->memory_size = whole ? sw_state_size(&self->model) : arena.used;
    if (!(self->memory = PyMem_Calloc(1, self->memory_size))) goto no_memory;
    if (whole) self->state = sw_init(&self->model, self->memory, self->memory_size);
    else place_spectrum(self, &(sw_arena){self->memory, 0});
    return (PyObject *)self;
no_memory:
    Py_DECREF(self);
    return PyErr_NoMemory();
}

static PyObject *stream_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    return create(type, args, 1);
}

static PyObject *front_end_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    return create(type, args, 0);
}

static int in_use(const Stream *self) {
    if (self->busy) PyErr_SetString(PyExc_RuntimeError, "another thread is using this stream");
    return self->busy;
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
        self->busy = 1;
        Py_BEGIN_ALLOW_THREADS
        items = work(self, in.buf, rows, target);
        Py_END_ALLOW_THREADS
        self->busy = 0;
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
        sw_result result;
        used += sw_process(self->state, samples + used * microphones, count - used, &result);
        steps = record(out, steps, result, sw_clock(self->state));
    }
    return steps;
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
    for (size_t step = 0; step < count; step++, logits += self->model.network.readout.words) {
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
    const int32_t stride = self->model.front_end.hop * self->model.encoder.pool;
    return run(self, samples, process_samples, self->model.front_end.microphones, stride, sizeof(Step));
}

static PyObject *stream_process_levels(Stream *self, PyObject *levels) {
    return run(self, levels, process_levels, self->model.encoder.inputs, self->model.encoder.pool, sizeof(Step));
}

static PyObject *stream_process_logits(Stream *self, PyObject *logits) {
    return run(self, logits, process_logits, self->model.network.readout.words, 1, sizeof(Step));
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

static PyObject *stream_state_size(Stream *self, PyObject *Py_UNUSED(nothing)) {
    return PyLong_FromSize_t(self->memory_size);
}

static PyObject *stream_work(Stream *self, PyObject *Py_UNUSED(nothing)) {
    if (in_use(self)) return NULL;
    const sw_work work = sw_work_done(self->state);
    return Py_BuildValue("KKKK", (unsigned long long)work.input_spikes, (unsigned long long)work.hidden_spikes,
                         (unsigned long long)work.synaptic_operations, (unsigned long long)work.neuron_operations);
}

static PyObject *stream_spikes(Stream *self, PyObject *Py_UNUSED(nothing)) {
    const sw_network *network = &self->model.network;
    PyObject *stages = in_use(self) ? NULL : PyList_New(1 + network->layer_count);
    for (int32_t i = 0; stages && i <= network->layer_count; i++) {
        const int16_t *spikes = i ? self->state->network.layers[i - 1].spikes : self->state->encoder.spikes;
        const int32_t width = i ? network->layers[i - 1].width : self->model.encoder.outputs;
        PyObject *bytes = PyBytes_FromStringAndSize((const char *)spikes, 2 * width);
        /* A network that sleeps behind its listener still holds its last spikes. */
        if (bytes && i && self->state->listener.missed) memset(PyBytes_AsString(bytes), 0, 2 * (size_t)width);
        if (!bytes || PyList_SetItem(stages, i, bytes) < 0) Py_CLEAR(stages);
    }
    return stages;
}

static PyMethodDef stream_methods[] = {
    {"process", (PyCFunction)stream_process, METH_O, NULL},
    {"process_levels", (PyCFunction)stream_process_levels, METH_O, NULL},
    {"process_logits", (PyCFunction)stream_process_logits, METH_O, NULL},
    {"reset", (PyCFunction)stream_reset, METH_NOARGS, NULL},
    {"set_threshold", (PyCFunction)stream_set_threshold, METH_VARARGS, NULL},
    {"use_vectors", (PyCFunction)stream_use_vectors, METH_VARARGS, NULL},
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

PyMODINIT_FUNC PyInit__runtime(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "spikewake._runtime", .m_size = -1};
    PyObject *module = PyModule_Create(&definition);
    if (module && (add_type(module, "spikewake._runtime.Stream", stream_new, stream_methods) < 0 ||
                   add_type(module, "spikewake._runtime.FrontEnd", front_end_new, front_end_methods) < 0)) {
        Py_CLEAR(module);
    }
    return module;
}
