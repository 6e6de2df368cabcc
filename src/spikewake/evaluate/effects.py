"""What the conditions do to sound. All sound is float32 [samples, 2]."""

from contextlib import suppress
from fractions import Fraction
from functools import cache
from typing import cast

import av
import numpy as np
from av.filter import Graph
from scipy.signal import firwin, kaiserord, oaconvolve, resample_poly

from spikewake.augment.waveforms import MAX_ROOM_SAMPLES
from spikewake.units import SAMPLE_RATE, Array

NARROWBAND_HZ, NARROWBAND_REJECTION_DB = (3650, 4000), 100  # a good resampler's edges: it passes, and it stops
REVERBERATION_S = 0.2, 0.8  # the time to fall by 60 dB, from a furnished room to a bare one
DIRECT_TO_REVERBERANT_DB = -3, 9
_TEMPO_FILTER_RATE = 8000  # FFmpeg sizes its window by the rate that it is told. This gives 32 ms, which suits speech


def with_voice_changed(sound: Array, tempo: float, pitch: float) -> Array:
    """It lasts 1 / `tempo` times as long, and its pitch and formants are `pitch` times as high."""
    length, ratio = round(len(sound) / tempo), Fraction(pitch).limit_denominator(100)
    sound = resample_poly(sound, ratio.denominator, ratio.numerator)
    sound = np.pad(sound, ((0, SAMPLE_RATE // 2), (0, 0)))  # the filter may drop its last window
    frame = av.AudioFrame.from_ndarray(sound.astype(np.float32).reshape(1, -1), "flt", "stereo")
    frame.sample_rate = _TEMPO_FILTER_RATE
    graph, parts = Graph(), []
    source = graph.add_abuffer(format="flt", layout="stereo", sample_rate=_TEMPO_FILTER_RATE)
    graph.link_nodes(source, graph.add("atempo", str(tempo / pitch)), graph.add("abuffersink")).configure()
    graph.push(frame)
    graph.push(None)
    with suppress(av.EOFError):
        while True:
            parts.append(cast(av.AudioFrame, graph.pull()).to_ndarray().reshape(-1, 2))
    return np.concatenate(parts)[:length]


@cache
def _narrowband_filter() -> Array:
    passes, stops = NARROWBAND_HZ
    taps, beta = kaiserord(NARROWBAND_REJECTION_DB, (stops - passes) / (SAMPLE_RATE / 2))
    return np.asarray(firwin(taps | 1, (passes + stops) / 2, window=("kaiser", beta), fs=SAMPLE_RATE), np.float32)


def narrowband(sound: Array) -> Array:
    """What is left after a trip through 8 kHz sampling."""
    return np.asarray(oaconvolve(sound, _narrowband_filter()[:, None], "same", axes=0))


def in_room(sound: Array, response: Array) -> Array:
    """The first channel as two microphones hear it, until the room has rung out. `response` is [channels, samples]."""
    heard = oaconvolve(sound[None, :, 0].astype(np.float32), response[:2], axes=1)
    return np.stack([heard[0], heard[-1]], axis=1)


def simulated_room(rng: np.random.Generator) -> Array:
    """A response [2, samples] after Polack's model: the direct sound, then noise that decays exponentially."""
    seconds = np.arange(MAX_ROOM_SAMPLES) / SAMPLE_RATE
    response = rng.standard_normal((2, MAX_ROOM_SAMPLES)) * 10 ** (-3 * seconds / rng.uniform(*REVERBERATION_S))
    response[:, 0] = np.linalg.norm(response, axis=1) * 10 ** (rng.uniform(*DIRECT_TO_REVERBERANT_DB) / 20)
    return np.asarray(response, np.float32)
