/* The methods of FrontEndKernel. */
#include "binding.h"

static size_t measure_levels(Stream *self, const int16_t *samples, size_t count, void *out) {
    const sw_front_end *front_end = &self->model->front_end;
    const size_t row_size = 2 * (size_t)sw_frame_size(front_end), microphones = (size_t)front_end->microphones;
    size_t frames = 0;
    for (size_t used = 0; used < count;) {
        int ready;
        used += sw_spectrum_push(front_end, &self->spectrum, samples + used * microphones, count - used, &ready,
                                 SW_HAS_VECTORS());
        if (ready) memcpy((char *)out + row_size * frames++, self->spectrum.levels_q8, row_size);
    }
    return frames * row_size;
}

static PyObject *front_end_levels(Stream *self, PyObject *samples) {
    const sw_front_end *front_end = &self->model->front_end;
    const size_t row_size = 2 * (size_t)sw_frame_size(front_end);
    return run(self, samples, measure_levels, front_end->microphones, front_end->hop, row_size);
}

static PyObject *front_end_normalise(Stream *self, PyObject *args) {
    const sw_front_end *front_end = &self->model->front_end;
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

PyMethodDef front_end_methods[] = {
    {"levels", (PyCFunction)front_end_levels, METH_O, NULL},
    {"normalise", (PyCFunction)front_end_normalise, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};
