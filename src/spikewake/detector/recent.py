"""The last seconds of a stream, in memory."""

import numpy as np
from numpy.typing import NDArray

from spikewake.units import SAMPLE_RATE, Array

LOOK_BACK_SAMPLES = 5 * SAMPLE_RATE // 2  # SW_LOOK_BACK_SAMPLES in the runtime: no word starts earlier
FRAME = SAMPLE_RATE // 100


class RecentAudio:
    """Holds the newest piece of 16 kHz PCM, and `samples` samples before that."""

    def __init__(self, samples: int, channels: int) -> None:
        self._channels, self._kept_bytes = channels, 2 * channels * samples
        self._pcm, self._added_bytes = bytearray(), 0

    @property
    def end(self) -> int:
        """The samples in the stream so far."""
        return self._added_bytes // (2 * self._channels)

    def add(self, pcm: bytes) -> None:
        del self._pcm[: -self._kept_bytes]  # a bytearray drops its front without moving the rest
        self._pcm += pcm
        self._added_bytes += len(pcm)

    def between(self, first: int, end: int) -> NDArray[np.int16]:
        """A copy, as [samples, channels], of what is still held between two places in the stream."""
        dropped = self._added_bytes - len(self._pcm)
        first, end = (max(2 * self._channels * place - dropped, 0) for place in (first, end))
        return np.frombuffer(self._pcm[first:end], np.int16).reshape(-1, self._channels)


def levels_db(audio: NDArray[np.int16]) -> Array:
    """[frames, channels] from [samples, channels]. The last frame ends with the audio."""
    frames = audio[len(audio) % FRAME :].reshape(-1, FRAME, audio.shape[1])
    return np.asarray(10 * np.log10(frames.var(1, np.float32) + 1))
