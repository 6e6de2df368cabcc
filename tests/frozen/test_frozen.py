"""Files from releases, which every later release must open. If a test here fails, mend the code and not the files.

The models with a .csv have random weights. Between them they have every section and option of the format; one model
cannot, since branches exclude a listener and strides exclude both. Their steps came from the integer reference.
`typed` is in format 3, `settling` and `alexa` in format 2, and the others in format 1.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from spikewake import Detector, Model, _runtime
from spikewake.audio import read_blocks
from spikewake.model import STEP

HERE = Path(__file__).parent


@pytest.mark.parametrize("name", ["sleeping", "strided", "field", "branches", "settling", "typed"])
def test_a_model_gives_the_same_steps(name):
    model, samples = Model.load(HERE / f"{name}.model"), np.hstack([*read_blocks(HERE / f"{name}.wav")]).T.copy()
    expected = np.genfromtxt(HERE / f"{name}.csv", int, delimiter=",", names=True)
    steps = np.frombuffer(model.stream().process(samples), STEP)
    for column in expected.dtype.names:
        assert_array_equal(steps[column], expected[column], column)
    assert (model.card.words[0], model.card.languages[0]) == ("北京", "zh")
    detections = Detector(model, channels=samples.shape[1]).process(samples)
    assert [round(16000 * found.time) for found in detections] == expected["clock"][expected["fired"] > 0].tolist()


def test_a_released_word_hears_the_example_beside_a_word_on_another_trunk():
    sound = np.hstack([*read_blocks(HERE.parents[1] / "examples" / "alexa.wav")])[0]
    assert [found.word for found in Detector([HERE / "alexa.model", "jarvis-small"]).process(sound)] == ["alexa"]


@pytest.mark.parametrize("name", ["trained", "languages"])
def test_a_trained_model_in_format_1_gains_settling_and_loses_nothing(name, tmp_path):
    model, released = Model.load(HERE / f"{name}.model"), (HERE / f"{name}.model").read_bytes()
    assert model.settle == 67
    assert model.to_bytes(version=1) == released
    model.save(tmp_path / "a.model")
    assert Model.load(tmp_path / "a.model").settle == 67
    sound = next(read_blocks(HERE / "field.wav"))[0].copy()
    in_c, unsettled = _runtime.Stream(released), replace(model, settle=0).stream()
    assert in_c.process(sound) == unsettled.process(sound)
