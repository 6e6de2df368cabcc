"""Wyoming's audio as the detector's 16 kHz, 16-bit PCM."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from wyoming.audio import AudioFormat

from spikewake.audio.samples import Resampler, check_format
from spikewake.errors import AudioError
from spikewake.units import SAMPLE_RATE

PIECE_SAMPLES = SAMPLE_RATE  # at 16 kHz and over all channels: the most that one step of work takes on
_FILTER_SAMPLES = 64  # more than FFmpeg's resampler holds back, at the lower of its two rates


def read_format(data: dict[str, Any]) -> AudioFormat:
    rate, width, channels = data.get("rate"), data.get("width"), data.get("channels")
    if not (type(rate) is int and type(width) is int and type(channels) is int):
        raise AudioError("audio needs a rate, a width and a count of channels, each an integer")
    if not 1 <= width <= 4:
        raise AudioError(f"the width must be 1 to 4 bytes, not {width}")
    check_format(rate, channels)
    return AudioFormat(rate, width, channels)


class Converter:
    """Holds the audio of one format until it is taken. `start` is the stream's position where this format begins."""

    def __init__(self, form: AudioFormat, start: int) -> None:
        self.form, self._start = form, start
        self.position = start  # the 16 kHz samples that the stream has had so far
        self._row_bytes = form.width * form.channels
        self._piece_bytes = self._row_bytes * (PIECE_SAMPLES * form.rate // (SAMPLE_RATE * form.channels))
        self._resampler = Resampler(form.rate, form.channels)
        self._held, self._received = b"", 0
        self.most_lag = _FILTER_SAMPLES * SAMPLE_RATE // min(form.rate, SAMPLE_RATE)

    def add(self, audio: bytes) -> int:
        """Returns the new position."""
        self._held += audio
        self._received += len(audio)
        self.position = self._start + self._received // self._row_bytes * SAMPLE_RATE // self.form.rate
        return self.position

    def take(self) -> Iterator[bytes]:
        """Yields what is held in pieces, but for the start of a sample that the next chunk completes."""
        whole = len(self._held) - len(self._held) % self._row_bytes
        audio, self._held = self._held[:whole], self._held[whole:]
        for start in range(0, whole, self._piece_bytes):
            yield self._convert(audio[start : start + self._piece_bytes])

    def drain(self) -> bytes:
        """Ends this format, and returns what the resampler still holds."""
        return b"".join(block.T.tobytes() for block in self._resampler.drain())

    def _convert(self, audio: bytes) -> bytes:
        width = self.form.width
        if width == 2 and self.form.rate == SAMPLE_RATE:
            return audio
        octets = np.frombuffer(audio, np.uint8).reshape(-1, width)
        # One byte is unsigned, as in WAV and in the library's own converter. Of more, the top two are kept.
        samples = (octets.astype(np.int16) - 128) << 8 if width == 1 else octets[:, -2:].copy().view("<i2")
        blocks = self._resampler.push(samples.reshape(-1, self.form.channels))
        return b"".join(block.T.tobytes() for block in blocks)
