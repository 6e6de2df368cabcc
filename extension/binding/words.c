/* Each word's settings and score, on a Stream or on all the streams of Channels. */
#include "binding.h"

static sw_state *stream_at(const Stream *self, int32_t index) {
    return self->detector ? sw_detector_stream(self->detector, index) : index ? NULL : self->state;
}

#define EACH_STREAM(state) for (int32_t index = 0; ((state) = stream_at(self, index)) != NULL; index++)

static PyObject *none_if(int found, long word) {
    return found ? Py_NewRef(Py_None) : PyErr_Format(PyExc_IndexError, "the stream has no word %ld", word);
}

PyObject *words_set_threshold(Stream *self, PyObject *args) {
    int threshold_q8, word = 0, found = 1;
    PyObject *chosen = Py_None;
    sw_state *state;
    if (!PyArg_ParseTuple(args, "i|O", &threshold_q8, &chosen)) return NULL;
    if ((chosen != Py_None && !PyArg_Parse(chosen, "i", &word)) || in_use(self)) return NULL;
    EACH_STREAM(state) {
        if (chosen == Py_None) sw_set_threshold(state, threshold_q8);
        else found = sw_set_word_threshold(state, word, threshold_q8);
    }
    return none_if(found, word);
}

PyObject *words_enable(Stream *self, PyObject *args) {
    int word, enabled, found = 0;
    sw_state *state;
    if (!PyArg_ParseTuple(args, "ip", &word, &enabled) || in_use(self)) return NULL;
    EACH_STREAM(state) found = sw_enable_word(state, word, enabled);
    return none_if(found, word);
}

PyObject *words_open_after(Stream *self, PyObject *args) {
    int word, wake_word, milliseconds, is_set = 0;
    sw_state *state;
    if (!PyArg_ParseTuple(args, "iii", &word, &wake_word, &milliseconds) || in_use(self)) return NULL;
    EACH_STREAM(state) is_set = sw_open_after(state, word, wake_word, milliseconds);
    return PyBool_FromLong(is_set);
}

PyObject *words_scores(Stream *self, PyObject *Py_UNUSED(nothing)) {
    const int32_t count = sw_word_count(self->state);
    PyObject *scores = in_use(self) ? NULL : PyList_New(count);
    for (int32_t word = 0; scores && word < count; word++) {
        int32_t score_q8 = SW_NO_SCORE;
        sw_state *state;
        EACH_STREAM(state) score_q8 = sw_max(score_q8, sw_word_result(state, word).score_q8);
        PyObject *item = PyLong_FromLong(score_q8);
        if (!item || PyList_SetItem(scores, word, item) < 0) Py_CLEAR(scores);
    }
    return scores;
}
