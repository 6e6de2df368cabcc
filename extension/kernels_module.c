/* spikewake._kernels: checks plain buffers, picks the instruction set, and shares a kernel among threads. */
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <string.h>

#include "kernels/kernels.h"

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

#define FIELD(name, isa) kernel *name;
#define ENTRY(name, isa) name##_##isa,
typedef struct {
    const char *name;
    FOR_EACH_KERNEL(FIELD, )
} instruction_set;

static const instruction_set instruction_sets[] = {
    {"base", FOR_EACH_KERNEL(ENTRY, base)},
#ifdef WITH_X86_VARIANTS
    {"avx2", FOR_EACH_KERNEL(ENTRY, avx2)},
    {"avx512", FOR_EACH_KERNEL(ENTRY, avx512)},
#endif
};
static const instruction_set *in_use;

static int supported_sets(void) {
#ifdef WITH_X86_VARIANTS
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
        return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") ? 3 : 2;
    }
#endif
    return 1;
}

/* The buffers that one call holds. After a fault, taking more does nothing. */
typedef struct {
    Py_buffer views[12];
    int held;
} call;

enum { READ = 0, WRITE = PyBUF_WRITABLE, OR_NONE = 1 << 20 };

static void *take_bytes(call *self, PyObject *object, count size, int how) {
    Py_buffer *view = &self->views[self->held];
    if (PyErr_Occurred() || (object == Py_None && (how & OR_NONE))) return NULL;
    if (PyObject_GetBuffer(object, view, how & WRITE) < 0) return NULL;
    self->held++;
    if (view->len != size) PyErr_Format(PyExc_ValueError, "buffer %d has %zd bytes, not %zd", self->held, view->len, size);
    return view->buf;
}

static float *take(call *self, PyObject *object, count floats, int how) { return take_bytes(self, object, 4 * floats, how); }

static void require(int condition) {
    if (!condition && !PyErr_Occurred()) PyErr_SetString(PyExc_ValueError, "a size is out of range");
}

static PyObject *finish(call *self, kernel *work, const void *job, int threads) {
    int failed = 0;
    require(threads > 0);
    if (!PyErr_Occurred()) {
        Py_BEGIN_ALLOW_THREADS
#ifdef _OPENMP
#pragma omp parallel for num_threads(threads) reduction(| : failed)
#endif
        for (int part = 0; part < threads; part++) {
#if defined(__x86_64__)
            /* Decaying gradients turn denormal, which is many times slower. */
            const unsigned mode = _mm_getcsr();
            _mm_setcsr(mode | 0x8040);
#endif
            failed |= work(job, part, threads);
#if defined(__x86_64__)
            _mm_setcsr(mode);
#endif
        }
        Py_END_ALLOW_THREADS
    }
    while (self->held) PyBuffer_Release(&self->views[--self->held]);
    if (failed) return PyErr_NoMemory();
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

#define BINDING(name) static PyObject *name(PyObject *Py_UNUSED(module), PyObject *args)
#define BEGIN(type, format, ...)                                                \
    type job = {0};                                                             \
    call held = {.held = 0};                                                    \
    int threads;                                                                \
    PyObject *b[12];                                                            \
    if (!PyArg_ParseTuple(args, "i" format, &threads, __VA_ARGS__)) return NULL

#define SYNAPSES(format, ...)                                                             \
    BEGIN(synapse_job, "(nnn)" format, &job.rows, &job.inputs, &job.width, __VA_ARGS__);  \
    require(job.rows >= 0 && job.inputs > 0 && job.width > 0 && job.width % 16 == 0)

BINDING(project) {
    SYNAPSES("OOO", b, b + 1, b + 2);
    job.spikes = take(&held, b[0], job.rows * job.inputs, READ);
    job.weights = take(&held, b[1], job.inputs * job.width, READ);
    job.out = take(&held, b[2], job.rows * job.width, WRITE);
    return finish(&held, in_use->project, &job, threads);
}

BINDING(project_grad_weights) {
    SYNAPSES("OOO", b, b + 1, b + 2);
    job.spikes = take(&held, b[0], job.rows * job.inputs, READ);
    job.grad = take(&held, b[1], job.rows * job.width, READ);
    job.out = take(&held, b[2], threads * job.inputs * job.width, WRITE);
    return finish(&held, in_use->project_grad_weights, &job, threads);
}

BINDING(project_grad_spikes) {
    SYNAPSES("(ff)OOOO", &job.low, &job.high, b, b + 1, b + 2, b + 3);
    job.grad = take(&held, b[0], job.rows * job.width, READ);
    job.weights = take(&held, b[1], job.inputs * job.width, READ);
    job.potentials = take(&held, b[2], job.rows * job.inputs, READ | OR_NONE);
    job.out = take(&held, b[3], job.rows * job.inputs, WRITE);
    require(job.inputs % 16 == 0);
    return finish(&held, job.potentials ? in_use->project_grad_sampled : in_use->project_grad_dense, &job, threads);
}

#define FILTER(format, ...)                                                                            \
    BEGIN(filter_job, "(nnnn)OOO" format, &job.clips, &job.steps, &job.width, &job.taps, b, b + 1, b + 2, __VA_ARGS__); \
    require(job.clips >= 0 && job.steps >= 0 && job.taps > 0 && job.width > 0 && job.width % 16 == 0); \
    const count size = job.clips * job.steps * job.width;                                              \
    job.in = take(&held, b[0], size, READ);                                                            \
    job.weights = take(&held, b[1], job.taps * job.width, READ);                                       \
    job.out = take(&held, b[2], size, WRITE)

BINDING(filter) {
    FILTER("O", b + 3);
    job.moments = take(&held, b[3], job.clips * 2 * job.width, WRITE);
    return finish(&held, in_use->filter, &job, threads);
}

BINDING(filter_grad) {
    FILTER("OOOO", b + 3, b + 4, b + 5, b + 6);
    job.grad = take(&held, b[3], size, READ);
    job.grad_moments = take(&held, b[4], 2 * job.width, READ);
    job.grad_in = take(&held, b[5], size, WRITE);
    job.grad_weights = take(&held, b[6], job.clips * job.taps * job.width, WRITE);
    return finish(&held, in_use->filter_grad, &job, threads);
}

#define NEURONS(format, ...)                                                                                    \
    BEGIN(neuron_job, "(nnn)(fpffp)OOOOO" format, &job.clips, &job.steps, &job.width, &job.levels,              \
          &job.reset_to_zero, &job.slope, &job.reach, &job.sampled, b, b + 1, b + 2, b + 3, b + 4, __VA_ARGS__); \
    require(job.clips >= 0 && job.steps >= 0 && job.width > 0 && job.width % 16 == 0);                          \
    const count size = job.clips * job.steps * job.width;                                                       \
    job.in = take(&held, b[0], size, READ);                                                                     \
    job.parameters = take(&held, b[1], NEURON_PARAMETERS * job.width, READ);                                    \
    job.recurrent = take(&held, b[2], job.width * job.width, READ | OR_NONE);                                   \
    job.potentials = take(&held, b[3], size, WRITE);                                                            \
    job.adaptation = take(&held, b[4], size, WRITE | OR_NONE)

BINDING(fire) {
    NEURONS("OO", b + 5, b + 6);
    job.spikes = take(&held, b[5], size, WRITE);
    job.counts = take(&held, b[6], job.clips * job.width, WRITE);
    return finish(&held, in_use->fire, &job, threads);
}

BINDING(fire_grad) {
    NEURONS("OOOOO", b + 5, b + 6, b + 7, b + 8, b + 9);
    job.grad_spikes = take(&held, b[5], size, READ | OR_NONE);
    job.grad_counts = take(&held, b[6], job.clips * job.width, READ);
    job.grad_in = take(&held, b[7], size, WRITE);
    job.grad_feedback = take(&held, b[8], size, job.recurrent ? WRITE : WRITE | OR_NONE);
    job.grad_parameters = take(&held, b[9], job.clips * NEURON_PARAMETERS * job.width, WRITE);
    return finish(&held, in_use->fire_grad, &job, threads);
}

#define ENCODER(format, ...)                                                                                   \
    BEGIN(encoder_job, "(nnnn)(fff)O" format, &job.clips, &job.frames, &job.bands, &job.pool, &job.coarse,     \
          &job.fine, &job.contrast, b, __VA_ARGS__);                                                           \
    require(job.clips >= 0 && job.frames > 0 && job.bands > 0 && job.pool > 0);                                \
    const count spikes = job.clips * (job.pool > 0 ? job.frames / job.pool : 0) * (job.contrast > 0 ? 5 : 4) * job.bands; \
    job.features = take(&held, b[0], job.clips * job.frames * job.bands, READ)

BINDING(encode) {
    ENCODER("O", b + 1);
    job.spikes = take(&held, b[1], spikes, WRITE);
    return finish(&held, in_use->encode, &job, threads);
}

BINDING(encode_grad) {
    ENCODER("OOO", b + 1, b + 2, b + 3);
    job.grad = take(&held, b[1], spikes, READ);
    job.grad_features = take(&held, b[2], job.clips * job.frames * job.bands, WRITE | OR_NONE);
    job.grad_steps = take(&held, b[3], job.clips * 2 * job.bands, WRITE);
    return finish(&held, in_use->encode_grad, &job, threads);
}

BINDING(mix) {
    BEGIN(mix_job, "(nnnnn)OOOOOOOO", &job.clips, &job.tracks, &job.frames, &job.bands, &job.stored, b, b + 1, b + 2,
          b + 3, b + 4, b + 5, b + 6, b + 7);
    require(job.clips >= 0 && job.tracks > 0 && job.frames >= 0 && job.bands > 0 && job.bands <= 128);
    const count tracks = job.clips * job.tracks;
    job.levels_q8 = take_bytes(&held, b[0], 2 * job.stored * job.bands, READ);
    job.positions = take_bytes(&held, b[1], 8 * tracks * job.frames, READ);
    job.measured = take_bytes(&held, b[2], tracks * job.frames, READ);
    job.bend = take(&held, b[3], tracks * job.bands, READ);
    job.colour = take(&held, b[4], tracks * job.bands, READ);
    job.loudness = take(&held, b[5], tracks, READ);
    job.shares = take(&held, b[6], job.bands, READ);
    job.power = take(&held, b[7], job.clips * job.frames * job.bands, WRITE);
    return finish(&held, in_use->mix, &job, threads);
}

BINDING(use_instruction_set) {
    const char *name;
    if (!PyArg_ParseTuple(args, "s", &name)) return NULL;
    for (int i = 0; i < supported_sets(); i++) {
        if (strcmp(name, instruction_sets[i].name) == 0) in_use = &instruction_sets[i];
    }
    return PyBool_FromLong(strcmp(name, in_use->name) == 0);
}

BINDING(instruction_set_in_use) {
    (void)args;
    return PyUnicode_FromString(in_use->name);
}

#define METHOD(name) {#name, name, METH_VARARGS, NULL}

PyMODINIT_FUNC PyInit__kernels(void) {
    static PyMethodDef methods[] = {
        METHOD(project), METHOD(project_grad_weights), METHOD(project_grad_spikes),
        METHOD(filter), METHOD(filter_grad), METHOD(fire), METHOD(fire_grad), METHOD(encode), METHOD(encode_grad),
        METHOD(mix), METHOD(use_instruction_set), METHOD(instruction_set_in_use), {NULL, NULL, 0, NULL},
    };
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "spikewake._kernels", .m_size = -1, .m_methods = methods};
    in_use = &instruction_sets[supported_sets() - 1];
    return PyModule_Create(&definition);
}
