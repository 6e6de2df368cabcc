/* The methods of Channels, which is an sw_detector, and the conversion of the samples that it takes. */
#include "binding.h"

#define MOST_FLOAT_BITS 0x42000000 /* 32, as MAX_FLOAT_PEAK in samples.py */

static PyObject *channels_detect(Stream *self, PyObject *pcm) {
    char *bytes;
    Py_ssize_t size;
    if (PyBytes_AsStringAndSize(pcm, &bytes, &size) < 0 || in_use(self)) return NULL;
    const int16_t *samples = (const void *)bytes;
    const Py_ssize_t row_size = 2 * self->detector->channels;
    size_t count = (size_t)(size / row_size);
    if (size % row_size) return PyErr_Format(PyExc_ValueError, "expected whole rows of int16");
    PyObject *all = PyList_New(0);
    self->busy = 1;
    for (int has_found = 1; all && has_found;) {
        sw_detection found;
        Py_BEGIN_ALLOW_THREADS
        has_found = sw_detect(self->detector, &samples, &count, &found) && sw_find_edges(self->detector, &found);
        Py_END_ALLOW_THREADS
        if (!has_found) break;
        PyObject *item = Py_BuildValue("iiKKK", found.word, found.score_q8, (unsigned long long)found.clock,
                                       (unsigned long long)found.start, (unsigned long long)found.end);
        if (!item || PyList_Append(all, item) < 0) Py_CLEAR(all);
        Py_XDECREF(item);
    }
    self->busy = 0;
    return all;
}

static PyObject *channels_reset(Stream *self, PyObject *Py_UNUSED(nothing)) {
    if (in_use(self)) return NULL;
    sw_detector_reset(self->detector);
    Py_RETURN_NONE;
}

PyMethodDef channels_methods[] = {
    {"detect", (PyCFunction)channels_detect, METH_O, NULL},
    {"reset", (PyCFunction)channels_reset, METH_NOARGS, NULL},
    WORD_METHODS,
    {NULL, NULL, 0, NULL},
};

/* Adding 1.5 * 2^23 rounds a float to the even integer in its lowest bits. Compilers vectorise this, and not lrintf. */
SW_INLINE int put_sample(float x, char *out) {
    const float shifted = x * 32768 + 12582912;
    int32_t bits, rounded;
    memcpy(&bits, &x, sizeof bits), memcpy(&rounded, &shifted, sizeof rounded);
    const int16_t sample = sw_saturate((rounded & INT32_MAX) - 0x4B400000);
    memcpy(out, &sample, sizeof sample);
    return (bits & INT32_MAX) > MOST_FLOAT_BITS;
}

/* Returns whether all were in range. */
#define CONVERSION(name, type)                                                                    \
    static int name(const char *restrict in, Py_ssize_t count, char *restrict out) {              \
        int is_beyond = 0;                                                                        \
        for (Py_ssize_t n = 0; n < count; n++) {                                                  \
            type x;                                                                               \
            memcpy(&x, in + n * (Py_ssize_t)sizeof x, sizeof x);                                  \
            is_beyond |= put_sample((float)x, out + 2 * n);                                       \
        }                                                                                         \
        return !is_beyond;                                                                        \
    }
CONVERSION(from_floats, float)
CONVERSION(from_doubles, double)

static PyObject *pcm_of(const Py_buffer *in, long channels, Py_ssize_t most) {
    const char kind = in->format[0] && !in->format[1] ? in->format[0] : 0;
    if (kind != 'h' && kind != 'f' && kind != 'd') Py_RETURN_NONE;
    const Py_ssize_t count = in->len / in->itemsize;
    const int has_shape = in->ndim == 1 || (in->ndim == 2 && in->shape[1] == channels);
    if (!has_shape || channels < 1 || count % channels || count / channels > most) Py_RETURN_NONE;
    if (kind == 'h') return PyBytes_FromStringAndSize(in->buf, in->len);
    PyObject *pcm = PyBytes_FromStringAndSize(NULL, 2 * count);
    if (!pcm || (kind == 'f' ? from_floats : from_doubles)(in->buf, count, PyBytes_AsString(pcm))) return pcm;
    Py_DECREF(pcm);
    Py_RETURN_NONE;
}

PyObject *plain_pcm(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count) {
    Py_buffer in;
    if (count != 3) return PyErr_Format(PyExc_TypeError, "expected samples, channels and a limit");
    const long channels = PyLong_AsLong(args[1]);
    const Py_ssize_t most = PyLong_AsSsize_t(args[2]);
    if (PyErr_Occurred()) return NULL;
    if (PyObject_GetBuffer(args[0], &in, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) < 0) {
        PyErr_Clear();
        Py_RETURN_NONE;
    }
    PyObject *pcm = pcm_of(&in, channels, most);
    PyBuffer_Release(&in);
    return pcm;
}
