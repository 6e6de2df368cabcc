import itertools

import numpy as np
import pytest

from spikewake.audio.samples import Resampler, to_int16
from spikewake.errors import AudioError


def resample(samples, rate, cuts=()):
    resampler = Resampler(rate, samples.shape[1])
    pieces = [samples[start:end] for start, end in itertools.pairwise([0, *cuts, len(samples)])]
    return np.concatenate([block for piece in pieces for block in resampler.push(piece)] + resampler.drain(), axis=1)


@pytest.mark.parametrize("rate", [8000, 11025, 16000, 16001, 44100, 48000, 192000])
@pytest.mark.parametrize("longest", [3, 500])
def test_cutting_the_input_changes_no_sample(rate, longest):
    random = np.random.default_rng(rate)
    samples = random.integers(-20000, 20000, (rate // 4, 2), np.int16)
    whole = resample(samples, rate)
    assert whole.shape == (2, pytest.approx(4000, abs=2))
    assert np.array_equal(resample(samples, rate, np.cumsum(random.integers(0, longest, 500))), whole)


@pytest.mark.parametrize(("hertz", "gain"), [(1000, 1), (6000, 1), (12000, 0)])
def test_speech_passes_and_what_is_too_high_does_not_fold_back(hertz, gain):
    tone = (10000 * np.sin(2 * np.pi * hertz * np.arange(48000) / 48000)).astype(np.int16)
    assert resample(tone[:, None], 48000)[0, 100:-100].std() / tone.std() == pytest.approx(gain, abs=0.02)


@pytest.mark.parametrize("kind", ["f2", "f4", "f8", ">f4"])
def test_floats_round_to_even_and_clip(kind):
    rng = np.random.default_rng(0)
    floats = np.concatenate([np.arange(-66_000, 66_000) / 65536, rng.normal(0, 9, 5000), [-0.0, 500, -np.inf]])
    floats = floats.astype(kind)
    expected = np.rint(floats.astype("f4") * 32768).clip(-32768, 32767)
    assert np.array_equal(to_int16(floats), expected)
    assert np.array_equal(to_int16(floats[:132_000].reshape(-1, 2).T), expected[:132_000].reshape(-1, 2).T)
    with pytest.raises(AudioError, match="NaN"):
        to_int16(np.array([0, np.nan], kind))
