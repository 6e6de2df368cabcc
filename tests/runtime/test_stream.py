"""The extension against the reference."""

from dataclasses import replace

import numpy as np
import pytest
from beeps import beep_model, beeps
from numpy.testing import assert_array_equal
from scipy.signal import lfilter
from scipy.special import expit

from spikewake import _runtime
from spikewake.audio import read_blocks
from spikewake.model import STEP, Model, shipped_models
from spikewake.model.stages import Listener, Trigger

from . import random_models, reference, signals
from .random_models import BRANCH_SEEDS, CASES, FIELD_SEEDS, SEEDS, case

both_paths = pytest.mark.parametrize("vectors", [False, True], ids=["plain", "vector"])


def start(model, vectors=True):
    stream = model.stream()
    stream.use_vectors(vectors)
    return stream


def steps(*records):
    return np.frombuffer(b"".join(records), STEP)


@both_paths
@pytest.mark.parametrize("name", CASES)
def test_matches_the_reference_whole_and_in_chunks_after_a_reset(name, vectors):
    example, rng = CASES[name](), np.random.default_rng(0)
    stream = start(example.model, vectors)
    assert_array_equal(steps(stream.process(example.samples)), example.expected)
    stream.process(signals.make("rails", rng, 778))
    stream.reset()
    chunks = signals.chunked(rng, example.samples.reshape(-1, example.model.front_end.microphones))
    assert_array_equal(steps(*map(stream.process, chunks)), example.expected)


@both_paths
@pytest.mark.parametrize("width", [255, 256, 257, 523, 2048])
def test_sparse_spikes_from_a_wide_layer(width, vectors):
    """The vector path sums them in one go, unless a step has too many."""
    rng, model, samples = np.random.default_rng(width), beep_model(), beeps([0.2], 1)
    wide = random_models.layer(rng, spikes := reference.input_spikes(model, samples), 1, [width], [1], [1])
    lowered = np.where(rng.random(width) < 150 / width, wide.bias_q10, -32768).astype(np.int16)
    wide = replace(wide, levels=3, bias_q10=lowered, recurrence=None)
    top = random_models.layer(rng, spikes := reference.layer(wide, spikes), 1, [40], [1])
    assert ((spikes.sum(1) <= 255) & spikes[:, -64:].any(1)).sum() > 5
    output = random_models.readout(rng, reference.layer(top, spikes), 1)
    model = replace(model, layers=(wide, top), readout=output)
    assert_array_equal(steps(start(model, vectors).process(samples)), reference.run(model, samples))


@pytest.mark.parametrize("seed", SEEDS[:4])
def test_one_sample_at_a_time(seed):
    example = case(seed)
    assert_array_equal(steps(*map(start(example.model).process, example.samples[:, None])), example.expected)


@pytest.mark.parametrize("kind", signals.KINDS)
def test_each_signal_alone(kind):
    for seed in SEEDS[:4]:
        model = case(seed).model
        samples = signals.make(kind, np.random.default_rng(seed), 30 * model.step_samples + 512)
        expected = reference.run(model, samples)
        for vectors in (False, True):
            assert_array_equal(steps(start(model, vectors).process(samples)), expected)


@both_paths
def test_shipped_models_on_real_voices(sample_corpus, vectors):
    assert shipped_models()
    for name in shipped_models():
        model = Model.load(name)
        clips = sorted((sample_corpus / "wake" / "alexa" / "dev").iterdir())[:6]
        samples = np.concatenate([block[0] for clip in clips for block in read_blocks(clip)])
        expected = reference.run(model, samples)
        assert expected["fired"].any() or name != "alexa"
        assert_array_equal(steps(start(model, vectors).process(samples)), expected)


@pytest.mark.parametrize("seed", [*SEEDS[:6], *FIELD_SEEDS[:6]])
def test_entering_at_the_levels_gives_the_same_steps(seed):
    example = case(seed)
    levels = _runtime.FrontEndKernel(example.model.front_end.pack()).levels(example.samples)
    assert_array_equal(steps(start(example.model).process_levels(levels)), example.expected)


@pytest.mark.parametrize("seed", SEEDS[:24])
def test_trigger_alone_with_ties_and_extremes(seed):
    model, rng = case(seed).model, np.random.default_rng(seed)
    model = replace(model, trigger=Trigger(int(rng.choice([-1, 0, 1])), seed % 3 + 1, seed % 5))
    logits = rng.choice([-32768, -1, 0, 1, 2, 32767], (300, model.readout.words)).astype(np.int16)
    logits = np.repeat(logits, rng.integers(1, 6, 300), axis=0)
    expected = reference.trigger(model.trigger, logits)
    assert expected["fired"].any()
    assert_array_equal(steps(start(model).process_logits(logits)), expected)


@pytest.mark.parametrize("keep", [0.5, 0.9])
def test_smoothing_is_a_moving_average_of_the_probability(keep):
    costs = (round(-256 * np.log(share)) for share in (keep, 1 - keep))
    model = replace(beep_model(), trigger=Trigger(0, 1, 0, *costs))
    logits = np.random.default_rng(0).choice([-5000, -200, 300, 5000], 300).astype(np.int16)
    expected = lfilter([1 - keep], [1, -keep], expit(logits / 256))
    assert abs(expit(steps(start(model).process_logits(logits))["score_q8"] / 256) - expected).max() < 0.1


@pytest.mark.parametrize("seed", SEEDS[:10])
def test_spikes_and_work_are_those_of_the_reference(seed):
    model, samples = case(seed).model, case(seed).samples
    samples = samples[: case(seed).expected["clock"][-1]]
    stream, trains = start(model), reference.spike_trains(model, samples)
    stream.process(samples)
    for spikes, train in zip(stream.spikes(), trains, strict=True):
        assert_array_equal(np.frombuffer(spikes, np.int16), train[-1])
    input_spikes, hidden_spikes, synaptic, _ = stream.work()
    assert (input_spikes, hidden_spikes) == (trains[0].sum(), sum(map(np.count_nonzero, trains[1:])))
    fan_outs = [len(layer.weights) // layer.stride * layer.width for layer in model.layers]
    assert synaptic >= np.dot(fan_outs, [np.count_nonzero(train) for train in trains[:-1]]) > 0


def test_a_sleeping_network_does_no_work():
    model, samples = beep_model(), beeps([1, 4], 6)
    listener = Listener(model.layers, model.readout, wake_q8=-256, past=20, awake=5)
    alone, staged = start(model), start(replace(model, listener=listener))
    fired = [steps(stream.process(samples))["fired"] for stream in (alone, staged)]
    assert fired[0].sum() == 2
    assert_array_equal(*fired)
    assert 1.1 < staged.work()[3] / alone.work()[3] < 1.4


def test_reset_keeps_the_threshold():
    example = case(0)
    stream = start(example.model)
    stream.set_threshold(1 << 20)
    stream.reset()
    assert example.expected["fired"].any()
    assert not steps(stream.process(example.samples))["fired"].any()


def test_half_a_sample_is_refused():
    with pytest.raises(ValueError, match="whole"):
        start(case(0).model).process(b"abc")


def test_the_random_models_are_lively():
    examples = [case(seed) for seed in SEEDS]
    assert np.mean([example.expected["fired"].any() for example in examples]) > 0.9
    assert np.mean([len(set(example.expected["score_q8"])) > random_models.STEPS / 2 for example in examples]) > 0.7
    trains = [train for example in examples[:16] for train in reference.spike_trains(example.model, example.samples)]
    assert np.mean([0.02 < (train > 0).mean() < 0.7 for train in trains]) > 0.9


@pytest.mark.parametrize(
    "remove",
    [
        lambda model: replace(model, listener=None),
        lambda model: replace(model, listener=model.listener and replace(model.listener, past=100)),
        lambda model: replace(model, silence=replace(model.silence, mute_after=0)),
        lambda model: replace(model, silence=replace(model.silence, reset_every=0)),
        lambda model: replace(model, trigger=replace(model.trigger, keep_q8=0)),
    ],
    ids=["listener", "its past", "muting", "soft reset", "smoothing"],
)
def test_each_field_measure_matters_in_some_random_models(remove):
    examples = [case(seed) for seed in FIELD_SEEDS]
    assert sum((steps(start(remove(x.model)).process(x.samples)) != x.expected).any() for x in examples) >= 3


@pytest.mark.parametrize(
    "remove",
    [
        lambda x: replace(x, readout=replace(x.readout, gate_q8=0)),
        lambda x: replace(x, readout=replace(x.readout, routers=tuple(map(without_embedding, x.readout.routers)))),
        lambda x: replace(x, trigger=replace(x.trigger, sooner=0)),
    ],
    ids=["gate", "embedding", "another word sooner"],
)
def test_each_part_of_the_branching_matters_in_some_random_models(remove):
    examples = [case(seed) for seed in BRANCH_SEEDS]
    assert sum((steps(start(remove(x.model)).process(x.samples)) != x.expected).any() for x in examples) >= 3


def without_embedding(router):
    return replace(router, embedding=0 * router.embedding)


def test_the_random_models_cover_every_option():
    models = [case(seed).model for seed in SEEDS]
    layers = [layer for model in models for layer in model.layers]
    neurons = {(bool(x.recurrence), bool(x.adaptation), x.reset_to_zero, x.levels > 1) for x in layers}
    assert len(neurons) == 16
    assert len({(layer.stride > 1, len(layer.weights) > layer.stride) for layer in layers}) == 4
    assert any(len(layer.weights) % layer.stride for layer in layers)
    assert {1, 24} <= {len(layer.filter) for layer in layers}
    assert {layer.width for layer in layers} == set(random_models.WIDTHS)
    assert len({(bool(model.readout.hidden), model.readout.words > 1) for model in models}) == 4
    assert len({(model.front_end.smooth, model.encoder.streams) for model in models}) == 4
    assert {1, 16} <= {model.encoder.pool for model in models}
    inputs = [(case(seed).model.front_end, case(seed).model.encoder) for seed in FIELD_SEEDS]
    assert len({(front.microphones, coder.residual, coder.cepstra_q9 is None) for front, coder in inputs}) == 8
