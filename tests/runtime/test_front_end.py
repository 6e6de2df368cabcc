"""The front end alone, as training uses it: against the reference, and against a float FFT."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from spikewake import _runtime

from . import random_models, reference, signals


def measure(front_end, samples):
    return np.frombuffer(_runtime.FrontEndKernel(front_end.pack()).levels(samples), np.int16).reshape(
        -1, front_end.bands
    )


def pairs_of_bins(taper):
    return replace(
        random_models.front_end(np.random.default_rng(0)),
        hop=160,
        taper_q15=taper.astype(np.int16),
        first_bin=np.arange(0, 256, 2, dtype=np.int16),
        bin_count=np.full(128, 2, np.int16),
        offset_q8=np.full(128, -4096, np.int16),
        weights=np.full(256, 255, np.uint8),
    )


@pytest.mark.parametrize("seed", range(40))
def test_levels_match_the_reference(seed):
    rng = np.random.default_rng(seed)
    front_end, samples = random_models.front_end(rng), signals.medley(rng, 12_000)
    assert_array_equal(measure(front_end, samples), reference.spectrum(front_end, samples))


@pytest.mark.parametrize("seed", range(40))
def test_features_match_the_reference_at_the_limits(seed):
    rng = np.random.default_rng(seed)
    front_end = replace(random_models.front_end(rng), minimum_q8=random_models.pick(rng, 0, 5000, 16383))
    levels = random_models.anything(rng, np.int16, 3, 50, front_end.bands)
    expected = [reference.floor(front_end, np.clip(clip, 0, 16383)) for clip in levels]
    _runtime.FrontEndKernel(front_end.pack()).normalise(levels, 50)
    assert_array_equal(levels, expected)


@pytest.mark.parametrize("taper", [32767 * np.hanning(400), np.full(512, 32767)], ids=["hann", "flat"])
@pytest.mark.parametrize("kind", ["noise", "tone", "rails", "last bit", "square 4", "square 37", "chirp"])
def test_levels_are_the_logarithm_of_the_power(kind, taper):
    front_end, samples = pairs_of_bins(taper), signals.make(kind, np.random.default_rng(1), 8000)
    slopes = np.clip(np.diff(samples.astype(float), prepend=0), -32768, 32767)
    frames = np.lib.stride_tricks.sliding_window_view(slopes, front_end.window)[:: front_end.hop]
    power = abs(np.fft.rfft(frames * front_end.taper_q15, 512)) ** 2 @ reference.band_matrix(front_end) / 256
    strong = power > power.max(axis=1, keepdims=True) / 100
    error_octaves = (measure(front_end, samples)[strong] + 4096) / 256 - np.log2(power[strong])
    assert abs(error_octaves).max() < 1 / 6  # 0.5 dB
    assert abs(error_octaves.mean()) < 0.02


@pytest.mark.parametrize("slopes", [[1], [1, -1], [1, 1, -1, -1], [1, 0, -1, 0]])
def test_the_fft_holds_all_the_energy_in_one_bin(slopes):
    """Sweeps the amplitude through an octave, so that some frames come as near to overflow as any can."""
    front_end = pairs_of_bins(np.full(512, 32767))
    peak = 0
    for amplitude in range(32, 64):
        samples = signals.as_samples(np.cumsum(amplitude * np.resize(slopes, 512)))
        peak = max(peak, (reference.frames(front_end, samples)[0] ** 2).sum())
        assert_array_equal(measure(front_end, samples), reference.spectrum(front_end, samples))
    assert 0.9 * 2**28 < peak < 15_907**2
