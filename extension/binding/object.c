/* The life of a Stream or a FrontEnd, and work on it without the GIL. */
#include "binding.h"

void stream_free(PyObject *object) {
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
PyObject *start(Stream *self, int whole) {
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

PyObject *create(PyTypeObject *type, PyObject *args, int whole) {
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

/* The stream itself, then each follower. */
static Stream *member(Stream *self, int32_t i) { return i ? (Stream *)PyTuple_GetItem(self->followers, i - 1) : self; }

static void set_busy(Stream *self, int busy) {
    for (int32_t i = 0; i < self->streams; i++) member(self, i)->busy = busy;
}

int in_use(Stream *self) {
    int busy = 0;
    for (int32_t i = 0; i < self->streams; i++) busy |= member(self, i)->busy;
    if (busy) PyErr_SetString(PyExc_RuntimeError, "another thread is using this stream");
    return busy;
}

PyObject *run(Stream *self, PyObject *source, Work work, int32_t row_length, int32_t stride, size_t item_size) {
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
