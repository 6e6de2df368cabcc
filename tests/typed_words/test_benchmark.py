"""The benchmark runs the trunk once for many phrases, and must hear what a detector of each would."""

import runpy

import numpy as np
import pytest
from conftest import CHECKOUT
from tone_speech import pause, said

from spikewake import Detector, Model


def test_phrases_that_are_judged_alone_fire_when_their_own_detectors_do(tones, monkeypatch):
    monkeypatch.syspath_prepend(CHECKOUT / "benchmarks")
    models = [Model.from_text(text) for text in ("note", "no team", "no teen", "seat")]
    alone = runpy.run_path(str(CHECKOUT / "benchmarks/typed.py"))["Alone"](models)
    samples = said(f"N OW T IY M{pause(2)}N OW T")
    pieces = [alone.hear(piece / 32768) for piece in np.array_split(samples, 7)]
    fired = [np.concatenate(own).tolist() for own in zip(*pieces, strict=True)]
    assert fired == [pytest.approx([found.time for found in Detector(model).process(samples)]) for model in models]
    assert list(map(len, fired)) == [2, 1, 1, 0]
