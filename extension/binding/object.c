/* The life of a Stream, Channels or a FrontEndKernel, and work on it without the GIL. */
#include "binding.h"

void stream_free(PyObject *object) {
    Stream *self = (Stream *)object;
    PyTypeObject *type = Py_TYPE(object);
    Py_XDECREF(self->loaded);
    PyMem_Free(self->memory);
    PyObject_Free(object);
    Py_DECREF(type);
}

static PyObject *refuse(Stream *self, const char *why) {
    Py_DECREF(self);
    return why ? PyErr_Format(PyExc_ValueError, "%s", why) : PyErr_NoMemory();
}

/* A new stream of the loaded models, or of the first one's front end. With any `channels`, it is a detector. */
PyObject *start(PyTypeObject *type, PyObject *loaded, int whole, int channels) {
    const Py_ssize_t count = PyTuple_Size(loaded);
    const sw_model *models[SW_MAX_MODELS];
    sw_arena arena = {NULL, 0};
    Stream *self = (Stream *)PyType_GenericAlloc(type, 0);
    if (!self) return NULL;
    self->loaded = Py_NewRef(loaded);
    if (count < 1 || count > SW_MAX_MODELS) return refuse(self, "a stream takes 1 to 64 models");
    for (Py_ssize_t i = 0; i < count; i++) models[i] = (const void *)PyBytes_AsString(PyTuple_GetItem(loaded, i));
    self->model = models[0];
    sw_spectrum_place(&self->model->front_end, &self->spectrum, &arena);
    self->memory_size = whole ? sw_shared_state_size(models, (int32_t)count) : arena.used;
    if (!self->memory_size) return refuse(self, "the models take different numbers of microphones");
    if (channels) self->memory_size = sw_detector_size(models, (int32_t)count, channels, SW_WITH_EDGES);
    if (!(self->memory = PyMem_Calloc(1, self->memory_size))) return refuse(self, NULL);
    if (channels) {
        self->detector =
            sw_detector_init(models, (int32_t)count, channels, SW_WITH_EDGES, self->memory, self->memory_size);
        self->state = sw_detector_stream(self->detector, 0);
    } else if (whole) {
        self->state = sw_init_shared(models, (int32_t)count, self->memory, self->memory_size);
    } else {
        sw_spectrum_place(&self->model->front_end, &self->spectrum, &(sw_arena){self->memory, 0});
    }
    return (PyObject *)self;
}

PyObject *create(PyTypeObject *type, PyObject *args, int whole) {
    const char *bytes;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(args, "y#", &bytes, &size)) return NULL;
    PyObject *loaded = Py_BuildValue("(N)", PyBytes_FromStringAndSize(NULL, (Py_ssize_t)sizeof(sw_model) + size));
    if (!loaded) return NULL;
    sw_model *model = (void *)PyBytes_AsString(PyTuple_GetItem(loaded, 0));
    bytes = memcpy(model + 1, bytes, (size_t)size);
    const sw_status status = whole ? sw_model_load(model, bytes, (size_t)size)
                                   : sw_front_end_load(&model->front_end, bytes, (size_t)size);
    PyObject *self = status == SW_OK ? start(type, loaded, whole, 0)
                                     : PyErr_Format(PyExc_ValueError, "%s", sw_status_text(status));
    Py_DECREF(loaded);
    return self;
}

int in_use(Stream *self) {
    if (self->busy) PyErr_SetString(PyExc_RuntimeError, "another thread is using this stream");
    return self->busy;
}

PyObject *run(Stream *self, PyObject *source, Work work, int32_t row_length, int32_t stride, size_t item_size) {
    Py_buffer in;
    PyObject *out = NULL;
    if (PyObject_GetBuffer(source, &in, PyBUF_SIMPLE) < 0) return NULL;
    size_t rows = (size_t)in.len / 2 / (size_t)row_length, written;
    if ((size_t)in.len != rows * 2 * (size_t)row_length || (rows && (uintptr_t)in.buf % 2)) {
        PyErr_SetString(PyExc_ValueError, "expected whole, aligned rows of int16");
    } else if (!in_use(self) &&
               (out = PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)((rows / (size_t)stride + 1) * item_size)))) {
        void *target = PyByteArray_AsString(out);
        self->busy = 1;
        Py_BEGIN_ALLOW_THREADS
        written = work(self, in.buf, rows, target);
        Py_END_ALLOW_THREADS
        self->busy = 0;
        if (PyByteArray_Resize(out, (Py_ssize_t)written) < 0) Py_CLEAR(out);
    }
    PyBuffer_Release(&in);
    return out;
}
