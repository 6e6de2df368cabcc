"""Typed words on the trunk that ships, in real and in synthetic speech."""

import shutil
import subprocess

import numpy as np
import pytest
from click.testing import CliRunner
from conftest import CHECKOUT

from spikewake import Detector, Model, ModelError
from spikewake.audio import read_blocks
from spikewake.cli import main
from spikewake.export.c import footprint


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


def test_each_size_is_chosen_by_its_name_and_a_chip_gets_the_small_one(tmp_path):
    small, large = (Model.from_text("hey marble", size=size) for size in ("small", "large"))
    assert 4 * len(small.to_bytes()) < len(Model.from_text("hey marble").to_bytes()) == len(large.to_bytes()) <= 1.2e6
    assert (
        CliRunner().invoke(main, ["info", "--text=hey marble", "--size=small", f"--out={tmp_path}/a.model"]).exit_code
        == 0
    )
    assert (tmp_path / "a.model").read_bytes() == small.to_bytes()
    said = CliRunner().invoke(main, ["export", "c", "--text=hey marble", f"--out={tmp_path}/c"]).output
    assert f"needs {footprint([small])[0] / 1000:.0f} kB of flash" in said
    with pytest.raises(ModelError, match="keeps its size"):
        Detector(large, size="small")
    with pytest.raises(ModelError, match="not 'huge'"):
        Model.from_text("hey marble", size="huge")
