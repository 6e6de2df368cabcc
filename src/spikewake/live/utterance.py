"""What is said after a wake word."""

import math
import threading
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from numbers import Real
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from spikewake.audio.samples import Block
from spikewake.audio.wav import wav_bytes
from spikewake.detector import FLUSH_SAMPLES, Detection
from spikewake.detector.recent import FRAME, LOOK_BACK_SAMPLES, RecentAudio, levels_db
from spikewake.errors import AudioError
from spikewake.live.changes import Changes
from spikewake.live.endpointer import FRAME_BYTES, Endpointer
from spikewake.units import SAMPLE_RATE

MOST_SECONDS = 300
_MARGIN_SAMPLES = SAMPLE_RATE // 10  # the word's end is an estimate
_RUN_ON_SAMPLES = SAMPLE_RATE // 3  # how long a command that follows with no pause may have run when the word fires
_QUIET_DB = 20  # below the word


@dataclass(frozen=True)
class Timing:
    """The arguments of `LiveDetector` by these names."""

    before_s: float | None
    pause_s: float
    wait_s: float
    longest_s: float

    def __post_init__(self) -> None:
        for name, seconds in (vars(self) | {"before_s": 0 if self.before_s is None else self.before_s}).items():
            if not (isinstance(seconds, Real) and 0 <= float(seconds) <= MOST_SECONDS):
                raise AudioError(f"{name} must be from 0 to {MOST_SECONDS} seconds, not {seconds!r}")


class Utterance:
    """The audio from a wake word's end until the speaker stops, as 16 kHz mono. Reading needs the extra `assistant`.

    It gathers from the moment of the detection for as long as you keep it, so nothing is lost if you read it late.
    Loop over it, with `for` or `async for`, to get 16-bit PCM bytes while they are spoken.

    Attributes:
        start: The time of its first sample, on the clock of the detections.
    """

    def __init__(self, start: float, pcm: bytes, before_bytes: int, timing: Timing, changes: Changes) -> None:
        self.start = start
        self._timing, self._changes = timing, changes
        self._pcm, self._most_bytes = bytearray(), before_bytes + 2 * round(timing.longest_s * SAMPLE_RATE)
        self._is_gathering = True
        # The reader looks for the end, and not the listening thread, so an utterance that nobody reads is nearly free.
        self._endpointer: Endpointer | None = None
        self._judged_bytes, self._is_over, self._judging = before_bytes, False, threading.Lock()
        self._gather(pcm)

    @property
    def has_speech(self) -> bool:
        """Whether anyone spoke after the word, in what has been read. Speech-to-text can invent words for silence."""
        return bool(self._endpointer and self._endpointer.has_speech)

    def read(self) -> NDArray[np.float32]:
        """Waits until the speaker stops.

        Returns:
            All its samples, from -1 to 1, as Whisper takes them.
        """
        return _as_floats(b"".join(self))

    async def read_async(self) -> NDArray[np.float32]:
        """`read` for asyncio."""
        return _as_floats(b"".join([piece async for piece in self]))

    def wav(self) -> bytes:
        """Waits until the speaker stops, and gives the content of a WAV file. After `read_async` it does not wait."""
        return wav_bytes(np.frombuffer(b"".join(self), np.int16)[None])

    def __iter__(self) -> Iterator[bytes]:
        for piece in self._pieces():
            if piece:
                yield piece
            self._changes.wait_until(self._can_go_on)

    async def __aiter__(self) -> AsyncIterator[bytes]:
        for piece in self._pieces():
            if piece:
                yield piece
            await self._changes.until(self._can_go_on)

    def _gather(self, pcm: bytes) -> None:
        self._pcm += pcm[: self._most_bytes - len(self._pcm)]
        if self._is_over or len(self._pcm) == self._most_bytes:
            self._is_gathering = False

    def _can_go_on(self) -> bool:
        return self._is_over or not self._is_gathering or len(self._pcm) - self._judged_bytes >= FRAME_BYTES

    def _pieces(self) -> Iterator[bytes]:
        """Never waits for audio. A piece is empty if there is none yet."""
        sent, is_over = 0, False
        while not is_over:
            with self._judging:
                if not self._is_over and self._can_go_on():
                    self._judge_frame()
                end, is_over = self._judged_bytes, self._is_over
            yield bytes(self._pcm[sent:end])
            sent = end

    def _judge_frame(self) -> None:
        self._endpointer = self._endpointer or Endpointer(self._timing.pause_s, self._timing.wait_s)
        frame = bytes(self._pcm[self._judged_bytes : self._judged_bytes + FRAME_BYTES])
        self._judged_bytes += len(frame)
        self._is_over = len(frame) < FRAME_BYTES or self._endpointer.ends_with(frame)


class UtteranceCatcher:
    """Follows one 16 kHz stream, and starts an utterance for each detection."""

    def __init__(self, channels: int, timing: Timing, changes: Changes) -> None:
        self._timing, self._changes = timing, changes
        self._before_samples = math.ceil((timing.before_s or 0) * SAMPLE_RATE)
        self._recent = RecentAudio(LOOK_BACK_SAMPLES + FLUSH_SAMPLES + self._before_samples, channels)
        self._channel_of = WeakKeyDictionary[Utterance, int]()

    @property
    def is_gathering(self) -> bool:
        """Whether anyone keeps an utterance that has not ended."""
        return bool(self._channel_of)

    def add(self, block: Block) -> None:
        self._recent.add(block.T.tobytes())
        if self._channel_of:
            for utterance, channel in list(self._channel_of.items()):
                utterance._gather(block[channel].tobytes())
                if not utterance._is_gathering:
                    self._channel_of.pop(utterance, None)
            self._changes.announce()

    def after(self, detection: Detection, offset_s: float) -> Utterance:
        """`detection` is in the latest block. `offset_s` is the time at which this stream began."""
        start, end, fired = (round(time * SAMPLE_RATE) for time in (detection.start, detection.end, detection.time))
        channel, is_in_a_pause = self._look_back(start, end, fired)
        after = max(min(end - _MARGIN_SAMPLES, end if is_in_a_pause else fired - _RUN_ON_SAMPLES), start)
        first = after if self._timing.before_s is None else max(start - self._before_samples, 0)
        pcm = self._recent.between(first, self._recent.end)[:, channel].tobytes()
        begins = round(first / SAMPLE_RATE + offset_s, 7)
        utterance = Utterance(begins, pcm, 2 * (after - first), self._timing, self._changes)
        self._channel_of[utterance] = channel
        return utterance

    def close(self) -> None:
        """The stream has ended, and so have its utterances."""
        for utterance in list(self._channel_of):
            utterance._is_gathering = False
            self._channel_of.pop(utterance, None)
        self._changes.announce()

    def _look_back(self, start: int, end: int, fired: int) -> tuple[int, bool]:
        """The channel on which the word stands highest above the background, and whether that has been quiet since."""
        db = levels_db(self._recent.between(fired - LOOK_BACK_SAMPLES, fired))
        first, last = (max(len(db) - (fired - edge) // FRAME, 0) for edge in (start, end))
        if first == last:
            return 0, False
        word_db = np.percentile(db[first:last], 90, 0)
        channel = int((word_db - np.percentile(db, 10, 0)).argmax())
        return channel, last < len(db) and bool(db[last:, channel].max() < word_db[channel] - _QUIET_DB)


def _as_floats(pcm: bytes) -> NDArray[np.float32]:
    return np.frombuffer(pcm, np.int16).astype(np.float32) / np.float32(32768)
