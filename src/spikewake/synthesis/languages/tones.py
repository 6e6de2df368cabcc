"""Gives a take the pitch of its Mandarin tones. Kokoro hardly sounds them, and Piper merges the first and fourth."""

import re

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import median_filter

from spikewake.synthesis.contrast import phones
from spikewake.synthesis.language import TONES, VOWELS
from spikewake.units import SAMPLE_RATE, Array

# The pitch at the start, the middle and the end of a syllable, from 1 to 5 in the speaker's range.
CONTOURS = {"→": (4.7, 4.8, 4.8), "↗": (2.7, 3, 4.7), "↓": (2.4, 1.5, 1.2), "↘": (5, 4.3, 2.3), "": (3.2, 3, 2.6)}
LAST_CONTOURS = {"↓": (2, 1, 1.9), "↘": (5, 3.8, 1)}
SEMITONES_A_LEVEL, WOBBLE_LEVELS = (1.5, 3), 0.3
STRETCH = 1, 1.7  # people draw out the tones of a word that stands alone
LAST_LENGTH, REACH = 1.3, 0.35  # in syllables: the last one, and how far a boundary may lie from its even place
HOP, WINDOW, SHORTEST_PERIOD, LONGEST_PERIOD = 160, 640, SAMPLE_RATE // 500, SAMPLE_RATE // 60
VOICED_FROM, FAINTEST, FEWEST_FRAMES = 0.5, 0.06, 4  # a correlation, a share of the loudest frame, and a syllable's


def contours(phonemes: str) -> Array:
    """[syllables, 3]. A third tone rises before another."""
    vowels = (phone.written for phone in phones(phonemes) if phone.sound in VOWELS)
    tones = re.sub("↓(?= ↓)", "↗", " ".join(re.sub(f"[^{TONES}]", "", vowel) for vowel in vowels)).split(" ")
    return np.array([*(CONTOURS[tone] for tone in tones[:-1]), (CONTOURS | LAST_CONTOURS)[tones[-1]]])


def periods_of(samples: Array) -> tuple[Array, Array]:
    """Each frame's period in samples, by autocorrelation, or 0 where it has no voice; and its loudness."""
    window = np.hanning(WINDOW)
    frames = sliding_window_view(np.pad(samples, WINDOW // 2), WINDOW)[::HOP] * window
    own, of_window = (
        np.fft.irfft(abs(np.fft.rfft(x, 2 * WINDOW)) ** 2)[..., :LONGEST_PERIOD] for x in (frames, window)
    )
    loudness, lags = np.sqrt(own[:, 0]) + 1e-9, np.arange(LONGEST_PERIOD)
    correlation = own / loudness[:, None] ** 2 / (of_window / of_window[0]) * (lags >= SHORTEST_PERIOD)
    # Twice the period fits as well as the period, so a longer one must fit better.
    periods = (correlation - 0.06 * np.log2(lags + 1)).argmax(1)
    is_voiced = (
        (correlation.max(1) > VOICED_FROM) & (loudness > FAINTEST * loudness.max()) & (periods > SHORTEST_PERIOD)
    )
    return median_filter(periods * is_voiced, 5), loudness


def _syllables(voiced: Array, loudness: Array, count: int) -> list[Array]:
    """Parts the voiced frames at gaps and dips near their even places."""
    length = len(voiced) / (count - 1 + LAST_LENGTH)
    depth = np.diff(voiced, prepend=voiced[0]) - 2 * np.log10(loudness[voiced])
    spans = ((round((n - REACH) * length), round((n + REACH) * length)) for n in range(1, count))
    return np.split(voiced, [low + depth[low:high].argmax() for low, high in spans])


def _pulses(samples: Array, periods: Array, rng: np.random.Generator) -> Array:
    """Where each period of the voice peaks. Elsewhere the places are random, so that repeats do not hum."""
    upright, pulses = np.pad(samples * np.sign((samples**3).sum()), (0, 2 * LONGEST_PERIOD)), [0]
    while pulses[-1] < len(samples):
        period = periods[pulses[-1] // HOP]
        low, high = (pulses[-1] + round(share * period) for share in (0.8, 1.2))
        pulses.append(low + int(upright[low:high].argmax() if period else rng.integers(HOP // 4, HOP)))
    return np.array(pulses[:-1])


def _overlap_added(samples: Array, pulses: Array, wanted: Array, stretch: float) -> Array:
    """Sets each pulse down again, `wanted` samples after the last, or where that is 0 as far after it as it was."""
    out, at = np.zeros(round(stretch * len(samples)) + 4 * LONGEST_PERIOD, np.float32), 0
    while (n := max(1, int(abs(pulses - at / stretch).argmin()))) < len(pulses) - 1:
        before, pulse, after = pulses[n - 1 : n + 2]
        fade = np.interp(np.arange(before, after), [before, pulse, after], [0, 1, 0])
        start = at + 2 * LONGEST_PERIOD - (pulse - before)
        out[start : start + len(fade)] += np.sin(np.pi / 2 * fade) ** 2 * samples[before:after]
        at += round(wanted[pulse // HOP]) or after - pulse
    return out[2 * LONGEST_PERIOD : -2 * LONGEST_PERIOD]


def with_tones(samples: Array, phonemes: str, rng: np.random.Generator) -> Array:
    """By pitch-synchronous overlap-add, which keeps the formants. A take with too little voice stays as it is."""
    levels, (periods, loudness) = contours(phonemes), periods_of(samples)
    if len(voiced := np.flatnonzero(periods)) < FEWEST_FRAMES * len(levels):
        return samples
    frames = [np.quantile(syllable, [0.1, 0.5, 0.9]) for syllable in _syllables(voiced, loudness, len(levels))]
    semitones = rng.uniform(*SEMITONES_A_LEVEL) * (levels - 3.5 + rng.normal(0, WOBBLE_LEVELS, levels.shape))
    semitones = np.interp(np.arange(len(periods)), np.concatenate(frames), semitones.ravel())
    wanted = (np.median(periods[voiced]) / 2 ** (semitones / 12)).clip(SHORTEST_PERIOD, LONGEST_PERIOD) * (periods > 0)
    return _overlap_added(samples, _pulses(samples, periods, rng), wanted, rng.uniform(*STRETCH))
