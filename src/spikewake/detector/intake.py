"""Chunks of any type, size and rate as 16 kHz PCM. Small chunks are the common case, so they avoid NumPy's calls."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spikewake._runtime import plain_pcm
from spikewake.audio.float_bytes import FloatCheck
from spikewake.audio.samples import BLOCK_SAMPLES, Resampler, check_floats, to_int16
from spikewake.errors import AudioError
from spikewake.units import SAMPLE_RATE

Samples = NDArray[Any] | bytes | bytearray | memoryview
_BUFFERS = bytes, bytearray, memoryview
_INT16 = np.dtype(np.int16)


class Intake:
    """One stream. What comes out is interleaved, and ends on a sample of the last channel."""

    def __init__(self, sample_rate: int, channels: int) -> None:
        self._sample_rate, self._channels = sample_rate, channels
        self._resampler = None if sample_rate == SAMPLE_RATE else Resampler(sample_rate, channels)
        self._float_check: FloatCheck | None = FloatCheck()
        self._unaligned = b""  # the start of a sample, or of one sample for each channel
        self.taken_bytes = 0

    @property
    def seconds(self) -> float:
        return self.taken_bytes // (2 * self._channels) / self._sample_rate

    def take(self, samples: Samples) -> Iterable[bytes]:
        """Checks the whole chunk, then gives it in pieces that bound the memory in use."""
        if type(samples) is not bytes:
            pcm = plain_pcm(samples, self._channels, BLOCK_SAMPLES)
        elif self._float_check or len(samples) % (2 * self._channels) or len(samples) > BLOCK_SAMPLES:
            pcm = None
        else:
            pcm = samples
        if pcm is not None and not self._unaligned:  # the usual chunk, which needs no further check and no cutting
            self.taken_bytes += len(pcm)
            return (self._resampled(self._resampler, pcm) if self._resampler else pcm,)
        if isinstance(samples, _BUFFERS) and (view := memoryview(samples)).itemsize == view.ndim == 1:
            chunk: memoryview | NDArray[Any] = view
            if self._float_check:
                self._float_check = self._float_check.after(piece.tobytes() for piece in _cut(view))
        else:
            self._check(chunk := np.asarray(samples))
        return (self._convert(chunk),) if len(chunk) <= BLOCK_SAMPLES else map(self._convert, _cut(chunk))

    def drain(self) -> bytes:
        """Ends the stream, and gives what the resampler still holds."""
        return _interleaved(self._resampler.drain()) if self._resampler else b""

    def _check(self, array: NDArray[Any]) -> None:
        is_float = array.dtype.type is not np.int16
        if is_float and array.dtype.kind != "f":
            raise AudioError(f"samples must be an int16 array, a float array or PCM bytes, not {array.dtype}")
        if array.ndim != 1 and array.shape[1:] != (self._channels,):
            raise AudioError(
                f"a detector with channels={self._channels} takes the shape (samples, {self._channels}), "
                f"not {array.shape}"
            )
        if self._unaligned and array.size and (array.ndim != 1 or len(self._unaligned) % 2):
            raise AudioError("the last chunk ended inside a sample; send the rest of it, or call reset()")
        if is_float:
            check_floats(array)

    def _convert(self, piece: memoryview | NDArray[Any]) -> bytes:
        pcm = (piece if isinstance(piece, memoryview) or piece.dtype is _INT16 else to_int16(piece)).tobytes()
        self.taken_bytes += len(pcm)
        pcm = self._unaligned + pcm
        whole = len(pcm) - len(pcm) % (2 * self._channels)
        pcm, self._unaligned = pcm[:whole], pcm[whole:]
        return self._resampled(self._resampler, pcm) if self._resampler else pcm

    def _resampled(self, resampler: Resampler, pcm: bytes) -> bytes:
        return _interleaved(resampler.push(np.frombuffer(pcm, np.int16).reshape(-1, self._channels)))


def _cut(chunk: memoryview | NDArray[Any]) -> Iterator[memoryview | NDArray[Any]]:
    for start in range(0, len(chunk), BLOCK_SAMPLES):
        yield chunk[start : start + BLOCK_SAMPLES]


def _interleaved(blocks: Iterable[NDArray[np.int16]]) -> bytes:
    return b"".join(block.T.tobytes() for block in blocks)
