"""Measuring a wrong sample clock, and correcting it."""

import numpy as np
import pytest
from beeps import beep_model, beeps
from numpy.testing import assert_array_equal
from scipy.signal import resample_poly
from test_shipped import EXAMPLE, read_mono

from spikewake import _runtime
from spikewake.model import STEP

from . import reference, signals
from .random_models import FIELD_SEEDS, SEEDS, SLEEP_SEEDS, case

PERIOD = 4000


def beat(percent, beats=12, noise=300):
    """Beeps of 10 ms, as a clock that is so many percent fast takes them."""
    time = np.arange(beats * PERIOD)
    pips = 6000 * np.sin(time * np.pi / 4) * (time % PERIOD >= PERIOD - 160)
    sound = resample_poly(np.pad(pips, (0, 800)), 100 + percent, 100)
    return sound + np.random.default_rng(0).normal(0, noise, len(sound))


def estimate(sound):
    return _runtime.clock_error(signals.as_samples(sound), PERIOD)


@pytest.mark.parametrize("percent", [-15, -10, -5, -2, 0, 2, 5, 10, 15])
def test_the_estimate_is_close(percent):
    assert estimate(beat(percent)) == pytest.approx(10_000 * percent, abs=300)


def test_stray_clicks_and_a_lost_beat_do_not_mislead_it():
    sound = beat(5, beats=30)
    sound[10_000:10_050] = sound[16_000:16_050] = np.resize([9000, -9000], 50)
    sound[33_000:34_500] = 0
    assert estimate(sound) == pytest.approx(50_000, abs=300)


def test_there_is_no_estimate_without_eight_even_beats():
    speech = np.tile(read_mono(EXAMPLE), 5)
    assert [estimate(x) for x in (beat(5, beats=7), speech, np.zeros(99_999), beat(30), [])] == [None] * 5
    assert estimate(beat(5, beats=8)) is not None


@pytest.mark.parametrize("period", [-1, 0, 1599, 32_001])
def test_a_period_out_of_range_is_refused(period):
    with pytest.raises(ValueError, match="period"):
        _runtime.clock_error(b"", period)


@pytest.mark.parametrize("error_ppm", [0, 20_000, -20_000, 200_001, -200_001, 2**31 - 1, -(2**31)])
def test_harmless_and_absurd_errors_change_nothing(error_ppm):
    stream = case(0).model.stream()
    assert not stream.correct_clock(error_ppm)
    assert_array_equal(np.frombuffer(stream.process(case(0).samples), STEP), case(0).expected)


@pytest.mark.parametrize("seed", [*SEEDS[:3], *FIELD_SEEDS[:4], *SLEEP_SEEDS[:4]])
def test_retiming_matches_the_reference_in_any_chunks_and_after_a_reset(seed):
    model, error_ppm = case(seed).model, [20_001, -20_001, 200_000, -200_000, 73_210][seed % 5]
    samples, stream = case(seed).samples.reshape(-1, model.front_end.microphones), model.stream()
    expected = reference.run(model, reference.retimed(samples, error_ppm))
    assert stream.correct_clock(error_ppm)
    whole = np.frombuffer(stream.process(samples), STEP)
    stream.reset()
    assert b"".join(map(stream.process, signals.chunked(np.random.default_rng(0), samples))) == whole.tobytes()
    assert_array_equal(whole[["score_q8", "word", "fired"]], expected[["score_q8", "word", "fired"]])
    assert abs(whole["clock"] / (1 + error_ppm / 1e6) - expected["clock"]).max() < 3 + len(samples) / 50_000


@pytest.mark.parametrize("percent", [-15, 15])
def test_a_corrected_stream_fires_at_the_steps_at_which_a_true_clock_does(percent):
    def firing_steps(stream, samples):
        return np.flatnonzero(np.frombuffer(stream.process(samples), STEP)["fired"]).tolist()

    model, sound = beep_model(), beeps([1, 4], 5)
    drifted = signals.as_samples(resample_poly(sound.astype(float), 100 + percent, 100))
    corrected = model.stream()
    assert corrected.correct_clock(estimate(beat(percent)))
    true = firing_steps(model.stream(), sound)
    assert len(true) == 2
    assert firing_steps(corrected, drifted) == pytest.approx(true, abs=1)
    assert firing_steps(model.stream(), drifted) != pytest.approx(true, abs=1)
