"""Typed words on the trunk that ships, in real and in synthetic speech."""

import shutil
import subprocess

import numpy as np
import pytest
from conftest import CHECKOUT

from spikewake import Detector, Model
from spikewake.audio import read_blocks


def detections(models, path):
    detector = Detector(models)
    return detector.process(np.concatenate(list(read_blocks(path)), 1).T) + detector.flush()


def test_it_hears_the_example_where_the_trained_model_beside_it_does():
    models = {"trained": "alexa", "typed": Model.from_text(["alexa", "smart mirror"])}
    trained, typed = sorted(detections(models, CHECKOUT / "examples/alexa.wav"), key=lambda found: found.model)
    assert (trained.model, typed.model, typed.word) == ("trained", "typed", "alexa")
    assert (typed.start, typed.end) == pytest.approx((trained.start, trained.end), abs=0.15)


@pytest.mark.parametrize("text", ["open the window", "close the window"])
def test_it_tells_two_commands_apart(text, missing, tmp_path):
    if not shutil.which("flite"):
        missing("flite is not installed")
    subprocess.run(["flite", "-voice", "rms", "-t", text, "-o", tmp_path / "take.wav"], check=True)
    model = Model.from_text(["open the window", "close the window"])
    assert [found.word for found in detections(model, tmp_path / "take.wav")] == [text]
