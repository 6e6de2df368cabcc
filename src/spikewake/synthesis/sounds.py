"""Noise, notes and rooms, for a training that is given none."""

import numpy as np
from scipy.signal import lfilter

from spikewake.units import SAMPLE_RATE, Array

NOISE_S = 8


def _coloured(samples: Array, rng: np.random.Generator) -> Array:
    """Through a random smooth filter that falls with the frequency."""
    spectrum = np.fft.rfft(samples)
    octaves = np.log2(np.linspace(40, SAMPLE_RATE / 2, len(spectrum)) / 40)
    bumps = np.interp(octaves, np.linspace(0, octaves[-1], 12), rng.normal(0, 5, 12))
    return np.fft.irfft(spectrum * 10 ** ((bumps - rng.uniform(0, 7) * octaves) / 20), len(samples))


def _strikes(length: int, rng: np.random.Generator) -> Array:
    """The loudness of something that is struck now and then, and rings."""
    strikes = (rng.random(length) < rng.uniform(1, 8) / SAMPLE_RATE) * rng.uniform(0.2, 1, length)
    return np.asarray(lfilter([1], [1, -np.exp(-1 / (SAMPLE_RATE * rng.uniform(0.01, 0.4)))], strikes))


def _melody(length: int, rng: np.random.Generator) -> Array:
    notes = int(length / SAMPLE_RATE * rng.uniform(1, 6))
    pitch = rng.uniform(80, 700) * 2 ** (rng.integers(-7, 8, notes) / 12)
    place = np.arange(length) * notes / length
    phase = np.cumsum(2 * np.pi * pitch[place.astype(int)] / SAMPLE_RATE)
    tone = sum(rng.random() / n * np.sin(n * phase) for n in range(1, 8))
    return np.asarray(tone * np.exp(-rng.uniform(0, 5) * (place % 1)))


def noise(rng: np.random.Generator) -> Array:
    """A hum or a wind, a clatter, or music."""
    length, kind = NOISE_S * SAMPLE_RATE, rng.integers(3)
    white = rng.normal(size=length)
    if kind == 0:
        swell = np.interp(np.linspace(0, 23, length), np.arange(24), rng.normal(0, rng.uniform(0, 0.8), 24))
        return _coloured(white * np.exp(swell), rng)
    if kind == 1:
        return np.asarray(sum(_coloured(white * (0.01 + _strikes(length, rng)), rng) for _ in range(2)))
    return _coloured(sum((_melody(length, rng) for _ in range(3)), 0.01 * white), rng)


def room(rng: np.random.Generator) -> Array:
    """An impulse response: the direct sound, then noise that dies away."""
    seconds = rng.uniform(0.15, 0.8)
    time = np.arange(round(seconds * SAMPLE_RATE)) / SAMPLE_RATE
    echo = rng.normal(size=len(time)) * 10 ** (-3 * time / seconds) * (time > rng.uniform(0.002, 0.015))
    echo *= 10 ** (rng.uniform(-10, 6) / 20) / np.linalg.norm(echo)
    echo[0] = 1
    return echo
