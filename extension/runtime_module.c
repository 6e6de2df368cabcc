/* spikewake._runtime: the C runtime for Python. _runtime.pyi documents it. */
#include "binding/binding.h"

static PyObject *stream_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    return create(type, args, 1);
}

static PyObject *front_end_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    return create(type, args, 0);
}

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

static PyObject *held(PyObject *Py_UNUSED(module), PyObject *args) {
    Py_buffer margins;
    int16_t lowest_q8[SW_MAX_HOLD] = {0};
    int hold;
    if (!PyArg_ParseTuple(args, "y*i", &margins, &hold)) return NULL;
    PyObject *scores = hold >= 1 && hold <= SW_MAX_HOLD && margins.len % 4 == 0
                           ? PyByteArray_FromStringAndSize(margins.buf, margins.len)
                           : PyErr_Format(PyExc_ValueError, "expected int32, and a hold of 1 to %d", SW_MAX_HOLD);
    int32_t *values_q8 = scores ? (void *)PyByteArray_AsString(scores) : NULL;
    for (Py_ssize_t i = 0; scores && i < margins.len / 4; i++) {
        values_q8[i] = sw_hold(lowest_q8, hold, sw_saturate(values_q8[i]), i > 0);
    }
    PyBuffer_Release(&margins);
    return scores;
}

/* The loaded models of all the streams. */
static PyObject *models_of(PyObject *streams) {
    PyObject *loaded = PyTuple_New(0);
    for (Py_ssize_t i = 0; loaded && i < PyTuple_Size(streams); i++) {
        PyObject *stream = PyTuple_GetItem(streams, i), *so_far = loaded;
        loaded = PyType_GetSlot(Py_TYPE(stream), Py_tp_new) == (void *)stream_new
                     ? PySequence_Concat(so_far, ((Stream *)stream)->loaded)
                     : PyErr_Format(PyExc_TypeError, "expected streams");
        Py_DECREF(so_far);
    }
    return loaded;
}

static PyObject *together(PyObject *module, PyObject *streams) {
    PyObject *type = PyObject_GetAttrString(module, "Stream"), *loaded = type ? models_of(streams) : NULL;
    PyObject *joined = loaded ? start((PyTypeObject *)type, loaded, 1, 0) : NULL;
    Py_XDECREF(loaded);
    Py_XDECREF(type);
    return joined;
}

static PyObject *channels_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    PyObject *streams;
    int channels;
    if (!PyArg_ParseTuple(args, "O!i", &PyTuple_Type, &streams, &channels)) return NULL;
    if (channels < 1 || channels > SW_MAX_CHANNELS) return PyErr_Format(PyExc_ValueError, "expected 1 to 64 channels");
    PyObject *loaded = models_of(streams), *self = loaded ? start(type, loaded, 1, channels) : NULL;
    Py_XDECREF(loaded);
    return self;
}

static PyMethodDef functions[] = {
    {"clock_error", clock_error, METH_VARARGS, NULL},
    {"held", held, METH_VARARGS, NULL},
    {"plain_pcm", (PyCFunction)(void (*)(void))plain_pcm, METH_FASTCALL, NULL},
    {"together", together, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};

PyMODINIT_FUNC PyInit__runtime(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "spikewake._runtime", .m_methods = functions};
    PyObject *module = PyModule_Create(&definition);
    if (module && (add_type(module, "spikewake._runtime.Stream", stream_new, stream_methods) < 0 ||
                   add_type(module, "spikewake._runtime.Channels", channels_new, channels_methods) < 0 ||
                   add_type(module, "spikewake._runtime.FrontEndKernel", front_end_new, front_end_methods) < 0)) {
        Py_CLEAR(module);
    }
    return module;
}
