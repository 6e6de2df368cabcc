"""A stream hears from its first sample."""

from dataclasses import replace

import numpy as np
import pytest
from beeps import beep_model
from numpy.testing import assert_array_equal

from spikewake import Detector, _runtime
from spikewake.audio import read_blocks
from spikewake.features.log_mel import band_shares, measure_log_mel
from spikewake.features.word_span import word_span
from spikewake.model import MAX_SETTLE, STEP, Model, shipped_models
from spikewake.model.names import shipped_files, whole_file

from .random_models import SETTLING_SEEDS, case


def scores(stream, samples):
    return np.frombuffer(stream.process(samples), STEP)["score_q8"]


@pytest.mark.parametrize("name", shipped_models())
def test_a_shipped_file_starts_at_rest_in_c_and_after_a_reset(name):
    model, stream = Model.load(name), _runtime.Stream(whole_file(shipped_files()[name]))
    silence = np.zeros(100 * model.step_samples, np.int16)
    from_zeros = replace(model, settle=0).stream().process_levels(measure_log_mel(model.front_end, silence))
    at_rest = np.frombuffer(from_zeros, STEP)["score_q8"][model.settle :][:20]
    for _ in range(2):
        assert stream.work() == (0, 0, 0, 0)
        assert_array_equal(scores(stream, silence)[:20], at_rest)
        stream.reset()


@pytest.mark.parametrize("name", ["alexa", "computer", "jarvis", "smart-mirror"])
def test_a_word_at_the_very_start_is_heard_as_after_a_pause(name, sample_corpus):
    detector, at_once, later = Detector(name, size="small"), 0, 0
    front = detector.models[0].front_end
    for path in (takes := list((sample_corpus / "wake" / name / "test").iterdir())):
        take = np.concatenate([block[0] for block in read_blocks(path)])
        start, _ = word_span(measure_log_mel(front, take), band_shares(front), 0.01, path)
        take = take[max(start - 5, 0) * front.hop :]
        at_once += bool(detector.process(take) + detector.flush())
        later += bool(detector.process(np.pad(take, (32_000, 0))) + detector.flush())
    assert at_once + 1 >= later > len(takes) / 2


def test_settling_matters_in_every_kind_of_random_model():
    examples = map(case, SETTLING_SEEDS)
    moved = [
        x.model
        for x in examples
        if (scores(replace(x.model, settle=0).stream(), x.samples) != x.expected["score_q8"]).any()
    ]
    kinds = [(x.branches, x.listener, x.sleep.after, any(layer.stride > 1 for layer in x.layers)) for x in moved]
    assert all(map(any, zip(*kinds, strict=True)))
    assert moved


@pytest.mark.parametrize(
    ("card", "version", "settle"),
    [({"recipe": {"a": 1}}, 1, 100), ({"recipe": {"a": 1}}, 2, 0), ({"recipe": {"a": 1}, "whole_clips": True}, 1, 0)],
)
def test_only_a_format_1_model_for_streams_is_changed_as_it_opens(card, version, settle):
    model = replace(beep_model(), card=replace(beep_model().card, **card))
    assert Model.from_bytes(model.to_bytes(version)).settle == settle


def test_the_shortest_steps_settle_for_as_long_as_the_format_allows():
    model = beep_model()
    model = replace(model, front_end=replace(model.front_end, hop=16)).settled()
    assert Model.from_bytes(model.to_bytes()).settle == MAX_SETTLE
