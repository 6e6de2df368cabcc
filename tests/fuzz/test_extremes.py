"""No accepted model can overflow a sum: the bounds of docs/reference/arithmetic.md, from the limits of the loader."""

from dataclasses import replace

import numpy as np
import pytest
from beeps import beep_model, beeps
from numpy.testing import assert_array_equal
from runtime.test_loader import LIMITS

from runtime import reference
from spikewake.model import STEP
from spikewake.model.branching import MAX_EMBEDDING_SPIKES
from spikewake.model.stages import Dense, Readout

MOST = {name: high for name, (_, high) in LIMITS.items()}  # test_loader.py holds the loader to these exactly
WEIGHT, GAIN, SHORT, HIDDEN_Q8, FEATURE_Q8, LANGUAGES = 2**7, 2**31, 2**15, 16383, 18687, 32
SPIKES = MOST["width"] * MOST["levels"]
FILTERED, FED_BACK = MOST["filter_taps"] * WEIGHT * SHORT, SPIKES * WEIGHT
SUMS = {
    "cepstra": MOST["bands"] * WEIGHT * FEATURE_Q8,
    "synapses": (MOST["taps"] * SPIKES + LANGUAGES * MAX_EMBEDDING_SPIKES) * WEIGHT,
    "membrane": (FILTERED * GAIN >> 28) + (FED_BACK * GAIN >> 24) + 3 * SHORT,
    "readout": MOST["readout_window"] * SPIKES * WEIGHT,
    "hidden stage": MOST["hidden"] * HIDDEN_Q8 * WEIGHT,
}


@pytest.mark.parametrize("name", SUMS)
def test_the_limits_keep_each_sum_in_32_bits(name):
    assert SUMS[name] < 2**31


@pytest.mark.parametrize("vectors", [False, True])
@pytest.mark.parametrize("weight", [-128, 127])
def test_the_tightest_sum_is_exact_at_its_extreme(weight, vectors):
    """The hidden stage's comes within 2^17 of 2^31. The runtime's tests take the other sums to theirs."""
    model, width, words = beep_model(), MOST["hidden"], 17
    hidden = Dense(np.ones((1, width), "i1"), np.ones(width, "<i4"), np.full(width, 32767, "<i2"))
    output = Dense(
        np.full((width, words), weight, "i1"), np.full(words, 100 * np.sign(weight), "<i4"), np.zeros(words, "<i2")
    )
    output.weights[:, 1:] //= 2  # equal logits would cancel in the score
    model, samples = replace(model, readout=Readout(1, hidden, output)), beeps([], 0.1)
    (stream := model.stream()).use_vectors(vectors)
    steps = np.frombuffer(stream.process(samples), STEP)
    assert_array_equal(steps, reference.run(model, samples))
    assert steps["score_q8"][-1] == pytest.approx(width * HIDDEN_Q8 * abs(weight) * 100 / 2**25, rel=0.02)
