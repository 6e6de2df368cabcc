"""Knows a sound that was taken for a word when it comes again, as an advert or a jingle does.

It compares the fine structure of the spectrum. A room leaves that alone, and nobody says a word twice with the same.
Coarser features, or the network's own spikes, cannot tell a replay from the owner's next take.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from spikewake.errors import AudioError
from spikewake.units import SAMPLE_RATE, Array

WINDOW, HOP = 4096, 512
BINS = slice(25, 1024)  # 100 Hz to 4 kHz
SMOOTHING_BINS, FLOOR = 3, 0.3  # what is coarser is the room's and the word's; the floor is a share of the mean level
FRAMES, MOST_SHIFT = 36, 16  # those that are compared, and how much sooner or later the same sound may fire
BARS = 0.25, 0.35, 0.5  # of correlation; a veto gets the lowest that spares the word
MOST_POINTS = 2.0  # of recall, as in `train --from`
PROBES, SPEEDS = 50, (0.02, 0.15)  # the least and the most by which another take's pitch and tempo differ
_SAMPLES = WINDOW + HOP * (FRAMES + MOST_SHIFT - 1)
_TAPER = np.hanning(WINDOW).astype(np.float32)
_SMOOTHER = np.exp(-0.5 * (np.arange(-3 * SMOOTHING_BINS, 3 * SMOOTHING_BINS + 1) / SMOOTHING_BINS) ** 2)
_SHIFTS = np.arange(-MOST_SHIFT, MOST_SHIFT + 1)[:, None]
_OURS, _THEIRS = (MOST_SHIFT + np.arange(FRAMES) - np.maximum(sign * _SHIFTS, 0) for sign in (1, -1))


@dataclass(frozen=True, eq=False)
class Veto:
    pattern: Array
    bar: float

    def matches(self, pattern: Array) -> bool:
        return correlation(self.pattern, pattern) >= self.bar


def pattern_of(clip: Array) -> Array:
    """[frames, bins], of mono samples that end where the word fired."""
    samples = np.pad(clip[-_SAMPLES:].astype(np.float32), (max(_SAMPLES - len(clip), 0), 0))
    levels = abs(np.fft.rfft(sliding_window_view(samples, WINDOW)[::HOP] * _TAPER))
    coarse = np.convolve(levels.ravel(), _SMOOTHER / _SMOOTHER.sum(), "same").reshape(levels.shape)[:, BINS]
    fine = (levels[:, BINS] - coarse) / (coarse + FLOOR * coarse.mean() + 1)
    return np.asarray(fine - fine.mean(0), np.float32)  # a steady hum is in every clip of that room


def correlation(ours: Array, theirs: Array) -> float:
    """At the best shift."""
    products = (ours @ theirs.T)[_OURS, _THEIRS].sum(1)
    energies = (ours**2).sum(1)[_OURS].sum(1) * (theirs**2).sum(1)[_THEIRS].sum(1)
    return float((products / np.sqrt(energies + 1e-6)).max())


def is_vetoed(clip: Array, vetoes: Sequence[Veto]) -> bool:
    if not vetoes:
        return False
    pattern = pattern_of(clip)
    return any(veto.matches(pattern) for veto in vetoes)


def learn_veto(clip: Array, takes: Sequence[Array] = (), earlier: Sequence[Veto] = ()) -> Veto:
    """Raises AudioError unless it and the `earlier` together spare the word.

    That is judged on the clip, which may be the word after all, and on the `takes`, each as if it were said anew.
    """
    pattern, rng, sources = pattern_of(clip), np.random.default_rng(0), [clip, *takes]
    if len(clip) < SAMPLE_RATE // 4 or correlation(pattern, pattern) < BARS[-1]:
        raise AudioError("that clip holds too little sound to be known again")
    speeds = np.exp(rng.uniform(*SPEEDS, PROBES) * rng.choice([-1, 1], PROBES))
    probes = [pattern_of(_at_speed(sources[n % len(sources)], speed)) for n, speed in enumerate(speeds)]
    lost = np.array([any(veto.matches(probe) for veto in earlier) for probe in probes])
    correlations = np.array([correlation(pattern, probe) for probe in probes])
    for bar in BARS:
        if (points := 100 * (lost | (correlations >= bar)).mean()) <= MOST_POINTS:
            return Veto(pattern, bar)
    raise AudioError(f"that sound is too like the word: ignoring it would cost about {points:.0f} points of recall")


def _at_speed(clip: Array, speed: float) -> Array:
    return np.asarray(np.interp(np.arange(0, len(clip), speed), np.arange(len(clip)), clip))
