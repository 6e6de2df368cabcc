/* What the types Stream, Channels and FrontEndKernel share. _runtime.pyi documents them. */
#ifndef BINDING_H
#define BINDING_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <string.h>

#include "stages.h"

/* A stream of whole models, a detector, or just a front end. `busy` refuses a second thread while the GIL is
 * released. */
typedef struct {
    PyObject_HEAD
    PyObject *loaded; /* a tuple of bytes, each an sw_model and then the file that it points into */
    const sw_model *model; /* the first of them */
    void *memory;
    size_t memory_size;
    int busy;
    sw_state *state; /* of a detector, its first */
    sw_detector *detector;
    sw_spectrum_state spectrum;
} Stream;

/* Turns `rows` rows of int16 into at most `rows / stride + 1` items, and returns how many bytes it wrote. */
typedef size_t (*Work)(Stream *self, const int16_t *in, size_t rows, void *out);

PyObject *create(PyTypeObject *type, PyObject *args, int whole);
PyObject *start(PyTypeObject *type, PyObject *loaded, int whole, int channels);
void stream_free(PyObject *object);
int in_use(Stream *self);
PyObject *run(Stream *self, PyObject *source, Work work, int32_t row_length, int32_t stride, size_t item_size);

PyObject *plain_pcm(PyObject *module, PyObject *const *args, Py_ssize_t count);
PyObject *stream_fire_layer(Stream *self, PyObject *args);

extern PyMethodDef stream_methods[], channels_methods[], front_end_methods[];

/* words.c: the methods that a Stream and Channels both have. */
PyObject *words_set_threshold(Stream *self, PyObject *args), *words_enable(Stream *self, PyObject *args);
PyObject *words_open_after(Stream *self, PyObject *args), *words_scores(Stream *self, PyObject *nothing);
#define WORD_METHODS                                                                              \
    {"set_threshold", (PyCFunction)words_set_threshold, METH_VARARGS, NULL},                      \
    {"enable", (PyCFunction)words_enable, METH_VARARGS, NULL},                                    \
    {"open_after", (PyCFunction)words_open_after, METH_VARARGS, NULL},                            \
    {"scores", (PyCFunction)words_scores, METH_NOARGS, NULL}

/* Levels that come from Python have not been through the spectrum's clamp. */
static inline const int16_t *clamped(const int16_t *restrict levels, int32_t bands, int16_t *restrict out) {
    for (int32_t band = 0; band < bands; band++) out[band] = (int16_t)sw_clamp(levels[band], 0, SW_MAX_LEVEL_Q8);
    return out;
}

#endif
