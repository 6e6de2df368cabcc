"""Samples of any type and rate as the runtime's 16 kHz int16."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spikewake._runtime import plain_pcm
from spikewake.errors import AudioError
from spikewake.units import SAMPLE_RATE

Block = NDArray[np.int16]  # [channels, samples] at 16 kHz
BLOCK_SAMPLES = 1 << 16
MIN_RATE, MAX_RATE = 1_000, 768_000
MAX_CHANNELS = 64  # the most that FFmpeg resamples
MAX_FLOAT_PEAK = 32  # 30 dB over full scale: beyond any overshoot, so the scale is wrong


class RawFormat(NamedTuple):
    """Describes signed 16-bit little-endian PCM that has no header.

    Attributes:
        sample_rate: From 1,000 to 768,000 Hz.
        channels: From 1 to 64, interleaved.
    """

    sample_rate: int = SAMPLE_RATE
    channels: int = 1


def check_format(sample_rate: int, channels: int) -> None:
    if not isinstance(sample_rate, int | np.integer) or not MIN_RATE <= sample_rate <= MAX_RATE:
        raise AudioError(f"the sample rate must be an integer from {MIN_RATE} to {MAX_RATE} Hz, not {sample_rate!r}")
    if not isinstance(channels, int | np.integer) or not 1 <= channels <= MAX_CHANNELS:
        raise AudioError(f"the channel count must be an integer from 1 to {MAX_CHANNELS}, not {channels!r}")


def check_floats(samples: NDArray[Any]) -> None:
    """It calls NumPy's functions directly: on 10 ms of sound, its wrappers cost more than the work."""
    lowest, highest = np.minimum.reduce(samples, None, initial=0), np.maximum.reduce(samples, None, initial=0)
    peak = max(-float(lowest), float(highest))  # a NaN is in both
    if not math.isfinite(peak):
        raise AudioError("the samples hold NaN or infinity")
    if peak > MAX_FLOAT_PEAK:
        raise AudioError(f"float samples run from -1 to 1, but these reach {peak:g}; divide int16 values by 32768")


def to_int16(samples: NDArray[Any]) -> NDArray[np.int16]:
    """Takes int16 of either byte order, or floats, which clip at full scale. NaN raises AudioError."""
    if samples.dtype.kind != "f":
        return samples.astype(np.int16, copy=False)
    flat = np.ascontiguousarray(samples, np.float32).ravel()
    if (pcm := plain_pcm(flat, 1, flat.size)) is None and (pcm := plain_pcm(flat.clip(-1, 1), 1, flat.size)) is None:
        raise AudioError("the samples hold NaN or infinity")
    return np.frombuffer(bytearray(pcm), np.int16).reshape(samples.shape)


class Resampler:
    """Turns int16 [samples, channels] into blocks. How the input is cut does not change the output."""

    def __init__(self, sample_rate: int, channels: int) -> None:
        self._sample_rate, self._channels, self._frames = int(sample_rate), channels, None
        if sample_rate != SAMPLE_RATE:
            from spikewake.audio.frames import FrameResampler  # loading FFmpeg takes as long as loading NumPy

            self._frames = FrameResampler()

    def push(self, samples: NDArray[np.int16]) -> list[Block]:
        if not len(samples):
            return []
        if not self._frames:
            return [np.ascontiguousarray(samples.T)]
        return self._frames.push_samples(samples.reshape(-1, self._channels), self._sample_rate)

    def drain(self) -> list[Block]:
        return self._frames.drain() if self._frames else []
