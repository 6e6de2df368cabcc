import math
from dataclasses import replace

import numpy as np
import pytest
from beeps import beep_model

from spikewake.evaluate.rates import peaks_of, rate_interval, threshold_for
from spikewake.model import STEP
from spikewake.model.stages import Trigger


@pytest.mark.parametrize(
    ("count", "low", "high"), [(0, 0, 2.996), (1, 0.0253, 5.572), (10, 4.795, 18.39), (100, 81.36, 121.63)]
)
def test_the_interval_matches_the_poisson_tables(count, low, high):
    assert rate_interval(count, 2) == pytest.approx((low / 2, high / 2), rel=1e-3)


@pytest.mark.parametrize("hold", [1, 2, 3, 4])
def test_peaks_are_the_thresholds_at_which_the_runtime_fires(hold):
    rng, trigger = np.random.default_rng(hold), Trigger(0, hold, 20)
    scores = np.full((30, 50), -2000, np.int16)
    scores[:, 10:18] = rng.integers(-500, 1500, (30, 8))
    peaks, steps = peaks_of(scores.ravel(), trigger)
    stream = replace(beep_model(), trigger=trigger).stream()

    def fired(threshold):
        stream.reset()
        stream.set_threshold(threshold)
        return np.flatnonzero(np.frombuffer(stream.process_logits(scores.ravel()), STEP)["fired"])

    assert len(peaks) == 30
    assert fired(int(peaks[0]))[0] <= steps[0] < fired(int(peaks[0]))[0] + 8
    for threshold in [*peaks.tolist(), *(peaks + 1).tolist()]:
        assert len(fired(threshold)) == (peaks >= threshold).sum()


@pytest.mark.parametrize("per_hour", [0.1, 1, 50])
def test_the_threshold_gives_the_rate_on_an_exponential_tail(per_hour):
    rng, hours, peaks_an_hour, scale = np.random.default_rng(0), 6, 1000, 200
    samples = np.sort(rng.exponential(scale, (101, hours * peaks_an_hour)).astype(int))[:, ::-1]
    rates = [peaks_an_hour * math.exp(-threshold_for(peaks, hours, per_hour) / scale) for peaks in samples]
    assert np.median(rates) == pytest.approx(per_hour, rel=0.2)


def test_the_threshold_copes_with_few_peaks_and_stays_in_range():
    assert threshold_for(np.array([], int), 1, 1) == 1
    assert threshold_for(np.array([700]), 1, 1) == 701
    assert threshold_for(np.array([32700, 0]), 1, 1e-6) == 32767


def test_a_minute_of_audio_does_not_give_a_threshold_out_of_reach():
    peaks_q8 = np.linspace(-2, -25, 31) * 256
    assert -2 * 256 < threshold_for(peaks_q8, 1 / 60, 0.5) <= 3 * 256 + 1
