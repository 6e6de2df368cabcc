"""Files from release 0.1, which every later release must open. If a test here fails, mend the code and not the files.

The models with a .csv have random weights. Between them they have every section and option of the format; one model
cannot, since branches exclude a listener and strides exclude both. Their steps came from the integer reference.
"""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from spikewake import Detector, Model
from spikewake.audio import read_blocks
from spikewake.model import STEP

HERE = Path(__file__).parent


@pytest.mark.parametrize("name", ["sleeping", "strided", "field", "branches"])
def test_a_model_gives_the_same_steps(name):
    model, samples = Model.load(HERE / f"{name}.model"), np.hstack([*read_blocks(HERE / f"{name}.wav")]).T.copy()
    expected = np.genfromtxt(HERE / f"{name}.csv", int, delimiter=",", names=True)
    steps = np.frombuffer(model.stream().process(samples), STEP)
    for column in expected.dtype.names:
        assert_array_equal(steps[column], expected[column], column)
    assert (model.card.words[0], model.card.languages[0]) == ("北京", "zh")
    detections = Detector(model, channels=samples.shape[1]).process(samples)
    assert [round(16000 * found.time) for found in detections] == expected["clock"][expected["fired"] > 0].tolist()
