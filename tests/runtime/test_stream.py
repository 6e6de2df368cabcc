"""The extension against the reference."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from spikewake import _runtime
from spikewake.audio import read_blocks
from spikewake.model import STEP, Model, shipped_models
from spikewake.stages import Trigger

from . import random_models, reference, signals
from .random_models import CASES, SEEDS, case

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
    stream.process(signals.make("rails", rng, 777))
    stream.reset()
    assert_array_equal(steps(*map(stream.process, signals.chunked(rng, example.samples))), example.expected)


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


@pytest.mark.parametrize("seed", SEEDS[:12])
def test_entering_at_the_levels_gives_the_same_steps(seed):
    example = case(seed)
    levels = _runtime.FrontEnd(example.model.front_end.pack()).levels(example.samples)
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
