"""Samples of any type and rate as the runtime's 16 kHz int16."""

from typing import Any

import av
import numpy as np
from numpy.typing import NDArray

from spikewake.errors import AudioError
from spikewake.units import SAMPLE_RATE

Block = NDArray[np.int16]  # [channels, samples] at 16 kHz
BLOCK_SAMPLES = 1 << 16
_BATCH_SAMPLES = 1 << 14
MIN_RATE, MAX_RATE = 1_000, 768_000
MAX_CHANNELS = 64  # the most that FFmpeg resamples
MAX_FLOAT_PEAK = 32  # 30 dB over full scale: beyond any overshoot, so the scale is wrong


def check_format(sample_rate: int, channels: int) -> None:
    if not isinstance(sample_rate, int | np.integer) or not MIN_RATE <= sample_rate <= MAX_RATE:
        raise AudioError(f"the sample rate must be an integer from {MIN_RATE} to {MAX_RATE} Hz, not {sample_rate!r}")
    if not isinstance(channels, int | np.integer) or not 1 <= channels <= MAX_CHANNELS:
        raise AudioError(f"the channel count must be an integer from 1 to {MAX_CHANNELS}, not {channels!r}")


def check_floats(samples: NDArray[Any]) -> None:
    peak = np.maximum(-samples.min(initial=0), samples.max(initial=0))
    if not np.isfinite(peak):
        raise AudioError("the samples hold NaN or infinity")
    if peak > MAX_FLOAT_PEAK:
        raise AudioError(
            f"float samples run from -1 to 1, but these reach {float(peak):g}; divide int16 values by 32768"
        )


def to_int16(samples: NDArray[Any]) -> NDArray[np.int16]:
    """Takes int16 of either byte order, or floats that passed `check_floats`."""
    if samples.dtype.kind == "f":
        samples = np.rint(samples.astype(np.float32, copy=False) * 32768).clip(-32768, 32767)
    return samples.astype(np.int16, copy=False)


class FrameResampler:
    """Turns decoded frames into blocks. Their format may change on the way; the first one's channels stay."""

    def __init__(self, block_samples: int | None = None) -> None:
        """Without `block_samples`, samples come out as soon as they are ready."""
        self._block_samples = block_samples
        self._layout: av.AudioLayout | None = None
        self._source: tuple[str, av.AudioLayout, int] | None = None
        self._resampler = av.AudioResampler()
        self._batch = av.AudioFifo()  # a call of the resampler costs as much as decoding a frame
        self._samples_out = 0
        self.overloaded_at: float | None = None  # the second at which a codec first gave what cannot be sound

    def push(self, frame: av.AudioFrame) -> list[Block]:
        blocks = []
        source = frame.format.name, frame.layout, frame.sample_rate
        if source != self._source:
            check_format(frame.sample_rate, frame.layout.nb_channels)
            blocks = self.drain()
            self._source, self._layout = source, self._layout or frame.layout
            # Floats stay floats, because FFmpeg's own conversion would hide a NaN.
            sample_format = "flt" if frame.format.name.startswith(("flt", "dbl")) else "s16"
            self._resampler = av.AudioResampler(
                sample_format, self._layout, SAMPLE_RATE, self._block_samples, threads=1
            )
        if not self._block_samples:
            return blocks + self._resample(frame)
        frame.pts = None  # or the batch would refuse a gap
        self._batch.write(frame)
        return blocks + self._resample(self._batch.read()) if self._batch.samples >= _BATCH_SAMPLES else blocks

    def drain(self) -> list[Block]:
        """Ends the stream, and returns what the filter still holds."""
        blocks = self._resample(self._batch.read()) if self._batch.samples else []
        blocks += self._resample(None)
        self._source, self._batch = None, av.AudioFifo()
        return blocks

    def _resample(self, frame: av.AudioFrame | None) -> list[Block]:
        return [self._to_block(resampled) for resampled in self._resampler.resample(frame)]

    def _to_block(self, frame: av.AudioFrame) -> Block:
        samples = frame.to_ndarray().reshape(frame.samples, frame.layout.nb_channels)
        try:
            if samples.dtype.kind == "f":
                check_floats(samples)
        except AudioError:
            if self._source and self._source[0] != "fltp":  # stored floats, whose scale is wrong throughout
                raise
            sound = np.abs(samples) <= MAX_FLOAT_PEAK  # a codec's, where one wrong byte can do this to a frame
            if self.overloaded_at is None:
                self.overloaded_at = (self._samples_out + int(sound.all(axis=1).argmin())) / SAMPLE_RATE
            samples = np.where(sound, samples, 0)
        self._samples_out += len(samples)
        return np.ascontiguousarray(to_int16(samples).T)


class Resampler:
    """Turns int16 [samples, channels] into blocks. How the input is cut does not change the output."""

    def __init__(self, sample_rate: int, channels: int) -> None:
        self._sample_rate, self._layout = int(sample_rate), f"{channels} channels"
        self._frames = FrameResampler()

    def push(self, samples: NDArray[np.int16]) -> list[Block]:
        if not len(samples):
            return []
        if self._sample_rate == SAMPLE_RATE:
            return [np.ascontiguousarray(samples.T)]
        frame = av.AudioFrame.from_ndarray(samples.reshape(1, -1), "s16", self._layout)
        frame.sample_rate = self._sample_rate
        return self._frames.push(frame)

    def drain(self) -> list[Block]:
        return self._frames.drain()
