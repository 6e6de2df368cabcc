/* spikewake._kernels: checks plain buffers, picks the instruction set, and shares a kernel among threads. */
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <string.h>

#include "kernels/layout.h"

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

static const instruction_set *set_for(const layer_job *job) {
#ifdef WITH_BFLOAT16
    static const instruction_set bfloat16 = {"bfloat16", FOR_EACH_KERNEL(ENTRY, bfloat16)};
    const int suits = job->rounds && job->width % 32 == 0 && !job->own.recurrent && !job->below_potentials;
    if (suits && in_use == &instruction_sets[2] && __builtin_cpu_supports("avx512bf16")) return &bfloat16;
#endif
    (void)job;
    return in_use;
}

#define MOST_BUFFERS 32

/* The buffers that one call holds. After a fault, taking more does nothing. */
typedef struct {
    Py_buffer views[MOST_BUFFERS];
    int held;
} call;

enum { READ = 0, WRITE = PyBUF_WRITABLE, OR_NONE = 1 << 20 };

static void *take_bytes(call *self, PyObject *object, count size, int how) {
    Py_buffer *view = &self->views[self->held];
    if (PyErr_Occurred() || (object == Py_None && (how & OR_NONE))) return NULL;
    if (PyObject_GetBuffer(object, view, how & WRITE) < 0) return NULL;
    self->held++;
    if (view->len != size) {
        PyErr_Format(PyExc_ValueError, "buffer %d has %zd bytes, not %zd", self->held, view->len, size);
    }
    return view->buf;
}

static float *take(call *self, PyObject *object, count floats, int how) {
    return take_bytes(self, object, 4 * floats, how);
}

static void require(int condition) {
    if (!condition && !PyErr_Occurred()) PyErr_SetString(PyExc_ValueError, "a size is out of range");
}

static int run_part(kernel *work, const void *job, int part, int parts) {
#if defined(__x86_64__)
    /* Decaying gradients turn denormal, which is many times slower. */
    const unsigned mode = _mm_getcsr();
    _mm_setcsr(mode | 0x8040);
#endif
    const int failed = work(job, part, parts);
#if defined(__x86_64__)
    _mm_setcsr(mode);
#endif
    return failed;
}

static void run(kernel *work, const void *job, int threads) {
    int failed = 0;
    require(threads > 0);
    if (PyErr_Occurred()) return;
    Py_BEGIN_ALLOW_THREADS
#ifdef _OPENMP
#pragma omp parallel for num_threads(threads) reduction(| : failed)
#endif
    for (int part = 0; part < threads; part++) failed |= run_part(work, job, part, threads);
    Py_END_ALLOW_THREADS
    if (failed) PyErr_NoMemory();
}

static PyObject *finish(call *self, kernel *work, const void *job, int threads) {
    run(work, job, threads);
    while (self->held) PyBuffer_Release(&self->views[--self->held]);
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

#define BINDING(name) static PyObject *name(PyObject *Py_UNUSED(module), PyObject *args)
#define BEGIN(type, format, ...)                                                \
    type job = {0};                                                             \
    call held = {.held = 0};                                                    \
    int threads;                                                                \
    PyObject *b[MOST_BUFFERS];                                                  \
    if (!PyArg_ParseTuple(args, "i" format, &threads, __VA_ARGS__)) return NULL

static void require_layer(const layer_job *job, int threads) {
    require(threads > 0 && job->clips > 0 && job->steps > 0 && job->inputs > 0 && job->taps > 0);
    require(job->width > 0 && job->width % 16 == 0);
    require((double)CHUNK * job->steps * ((double)job->inputs + job->width) < INT32_MAX); /* events' indices */
}

static layer_parameters take_parameters(call *held, const layer_job *job, PyObject **b, int how) {
    layer_parameters taken;
    taken.weights = take(held, b[0], job->inputs * job->width, how);
    taken.filter = take(held, b[1], job->taps * job->width, how | OR_NONE);
    taken.recurrent = take(held, b[2], job->width * job->width, how | OR_NONE);
    taken.gain = take(held, b[3], job->width, how | OR_NONE);
    taken.bias = take(held, b[4], job->width, how);
    taken.leak_logit = take(held, b[5], job->width, how);
    taken.log_threshold = take(held, b[6], job->width, how);
    taken.adapt_logits = take(held, b[7], 2 * job->width, how | OR_NONE);
    return taken;
}

#define EIGHT(b) b, b + 1, b + 2, b + 3, b + 4, b + 5, b + 6, b + 7
#define LAYER(format, ...)                                                                                 \
    BEGIN(layer_job, "(nnnnn)(ffpffpp)(OOOOOOOO)" format, &job.clips, &job.steps, &job.inputs, &job.width, \
          &job.taps, &job.gain, &job.levels, &job.reset_to_zero, &job.slope, &job.reach, &job.measures,    \
          &job.rounds, __VA_ARGS__);                                                                       \
    require_layer(&job, threads);                                                                          \
    job.own = take_parameters(&held, &job, b, READ);                                                       \
    require(job.own.gain || !job.measures)

/* What both passes take: the statistics, the potentials, the tape and the scratch. */
static void take_memory(call *held, layer_job *job, PyObject **b, int threads) {
    if (PyErr_Occurred()) return;
    job->statistics = take(held, b[0], 2 * job->width, WRITE);
    job->potentials = take(held, b[1], job->clips * job->steps * job->width, WRITE);
    job->tape = take(held, b[2], tape_of(job).size, WRITE);
    job->scratch = take(held, b[3], scratch_of(job, 0, threads).size, WRITE);
}

BINDING(layer_sizes) {
    LAYER("", EIGHT(b));
    while (held.held) PyBuffer_Release(&held.views[--held.held]);
    return PyErr_Occurred() ? NULL : Py_BuildValue("nn", tape_of(&job).size, scratch_of(&job, 0, threads).size);
}

BINDING(layer) {
    LAYER("OOOOOOO", EIGHT(b), b + 8, b + 9, b + 10, b + 11, b + 12, b + 13, b + 14);
    take_memory(&held, &job, b + 8, threads);
    job.below = take(&held, b[12], job.clips * job.steps * job.inputs, READ);
    job.spikes = take(&held, b[13], job.clips * job.steps * job.width, WRITE);
    job.counts = take(&held, b[14], job.clips * job.width, WRITE);
    const instruction_set *set = set_for(&job);
    run(set->layer_round, &job, threads);
    if (job.measures) run(set->layer_measure, &job, threads);
    run(set->layer_fold, &job, threads);
    return finish(&held, set->layer_fire, &job, threads);
}

BINDING(layer_grad) {
    LAYER("(pff)(OOOOOOOO)OOOOOOOO", EIGHT(b), &job.sampled, &job.low, &job.high, EIGHT(b + 8), EIGHT(b + 16));
    job.grad = take_parameters(&held, &job, b + 8, WRITE);
    require(!job.grad.filter == !job.own.filter && !job.grad.recurrent == !job.own.recurrent);
    require(!job.grad.gain == !job.own.gain && !job.grad.adapt_logits == !job.own.adapt_logits);
    take_memory(&held, &job, b + 16, threads);
    job.below_potentials = take(&held, b[20], job.clips * job.steps * job.inputs, READ | OR_NONE);
    job.grad_spikes = take(&held, b[21], job.clips * job.steps * job.width, READ | OR_NONE);
    job.grad_counts = take(&held, b[22], job.clips * job.width, READ | OR_NONE);
    job.grad_below = take(&held, b[23], job.clips * job.steps * job.inputs, WRITE | OR_NONE);
    const instruction_set *set = set_for(&job);
    run(set->layer_pack, &job, threads);
    run(set->layer_fire_grad, &job, threads);
    if (job.measures) run(set->layer_measure_grad, &job, threads);
    return finish(&held, set->layer_unfold, &job, threads);
}

#define ENCODER(format, ...)                                                                               \
    BEGIN(encoder_job, "(nnnn)(fff)O" format, &job.clips, &job.frames, &job.bands, &job.pool, &job.coarse, \
          &job.fine, &job.contrast, b, __VA_ARGS__);                                                       \
    require(job.clips >= 0 && job.frames > 0 && job.bands > 0 && job.pool > 0);                            \
    const count steps = job.pool > 0 ? job.frames / job.pool : 0;                                          \
    const count spikes = job.clips * steps * (job.contrast > 0 ? 5 : 4) * job.bands;                       \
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

BINDING(search) {
    BEGIN(search_job, "(nnnnn)OOOOO", &job.groups, &job.entries, &job.steps, &job.phrases, &job.longest, b, b + 1,
          b + 2, b + 3, b + 4);
    require(job.groups >= 0 && job.entries > 0 && job.steps > 0 && job.phrases >= 0 && job.longest > 0);
    const count tables = job.groups * SEARCH_TABLES * job.entries * job.steps * SEARCH_GROUP;
    const count phones = job.groups * job.phrases * job.longest;
    job.tables = take(&held, b[0], tables, READ);
    job.phones = take_bytes(&held, b[1], phones, READ);
    job.spans = take_bytes(&held, b[2], 8 * phones, READ);
    job.scores = take(&held, b[3], job.groups * job.phrases * SEARCH_GROUP, WRITE);
    job.grad_tables = take(&held, b[4], tables, WRITE | OR_NONE);
    for (count i = 0; !PyErr_Occurred() && i < phones; i++) require(job.phones[i] % 128 < job.entries);
    return finish(&held, in_use->search, &job, threads);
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
        METHOD(layer_sizes), METHOD(layer), METHOD(layer_grad), METHOD(encode), METHOD(encode_grad),
        METHOD(mix), METHOD(search), METHOD(use_instruction_set), METHOD(instruction_set_in_use),
        {NULL, NULL, 0, NULL},
    };
    static PyModuleDef definition = {
        PyModuleDef_HEAD_INIT, .m_name = "spikewake._kernels", .m_size = -1, .m_methods = methods,
    };
    in_use = &instruction_sets[supported_sets() - 1];
    return PyModule_Create(&definition);
}
