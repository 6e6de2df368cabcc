"""A detector that listens to a microphone, on a thread of its own."""

import itertools
import logging
import os
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from pathlib import Path
from typing import Self

import numpy as np

from spikewake.audio import read_blocks
from spikewake.audio.samples import Block, check_format
from spikewake.detector import Detection, Detector, Models, Thresholds
from spikewake.detector.clips import prepare_folder
from spikewake.detector.intake import Intake, Samples
from spikewake.detector.spotter import stream_name, with_channels
from spikewake.errors import AudioError, needs_extra
from spikewake.live import speex
from spikewake.live.echo import GivenPlayback, Playback, WithoutEcho
from spikewake.live.listener import AudioSource, Inbox, ListeningThread
from spikewake.live.utterance import Timing, Utterance
from spikewake.model import Size
from spikewake.units import SAMPLE_RATE

_LOG = logging.getLogger("spikewake")
_LEAST_CHUNK_S, _MOST_CHUNK_S = 0.01, 0.25


class LiveDetector:
    """Listens to a microphone, and yields a `(Detection, Utterance)` for each word, to `for` or `async for`.

    It listens on its own thread, so the loop's body may take its time: from the first loop until `close`, or until it
    is dropped. It waits for a microphone that is unplugged, and its times count every gap. A microphone needs the
    extra `listen`.

    Args:
        model: As for `Detector`.
        threshold: As for `Detector`.
        size: As for `Detector`.
        device: The microphone's number or a part of its name. None is the system's.
        audio: What to hear in place of a microphone: a file, or chunks such as `Detector.process` takes.
            The loop ends with it.
        playback: What the device itself plays, whose echo is then cancelled. That needs the SpeexDSP library. With a
            microphone it is an input that carries the playback, named like `device`. With `audio` it is a file or
            chunks that start together with that: mono, or arrays of `(samples, 2)`.
        sample_rate: That of the chunks.
        channels: How many to record, or how many the chunks have.
        chunk_s: How much the microphone gathers before it is heard, from 0.01 to 0.25 s. A word waits for half of that
            on average. Waking for a chunk costs more than hearing it, so half the length takes nearly twice the CPU.
        before_s: If given, an utterance also holds the word, and so many seconds before it.
        pause_s: The pause in speech that ends an utterance.
        wait_s: How long an utterance waits for speech to begin.
        longest_s: Where an utterance is cut off. Each of these four is at most 300.
        keep: A folder in which to save the audio around each detection.
        on_block: Gets each block of `[channels, samples]` once it is heard, as for a meter. The callbacks run on the
            listening thread, and must be quick.
        on_status: Gets a line when the microphone is back. By default the logger `spikewake` does.
        on_warning: The same for when it is gone, or audio was lost.

    Attributes:
        detector: Its `Detector`, for `paused`, `word` and the scores. Its `reset` leaves the loop's clock running.
        name: The microphone's, or the file's.

    Raises:
        ModelError: As for `Detector`.
        AudioError: The microphone or the file cannot be opened, or an argument is out of range. The loop raises it if
            the microphone never gives sound, or `audio` is damaged.
    """

    def __init__(
        self,
        model: Models = "alexa",
        threshold: Thresholds = None,
        *,
        size: Size | None = None,
        device: int | str | None = None,
        audio: str | os.PathLike[str] | Iterable[Samples] | None = None,
        playback: int | str | os.PathLike[str] | Iterable[Samples] | None = None,
        sample_rate: int = SAMPLE_RATE,
        channels: int = 1,
        chunk_s: float = 0.16,
        before_s: float | None = None,
        pause_s: float = 0.8,
        wait_s: float = 5,
        longest_s: float = 30,
        keep: str | os.PathLike[str] | None = None,
        on_block: Callable[[Block], None] | None = None,
        on_status: Callable[[str], None] = _LOG.info,
        on_warning: Callable[[str], None] = _LOG.warning,
    ) -> None:
        check_format(sample_rate, channels)
        timing = Timing(before_s, pause_s, wait_s, longest_s)
        if not (isinstance(chunk_s, int | float) and _LEAST_CHUNK_S <= chunk_s <= _MOST_CHUNK_S):
            raise AudioError(f"a chunk must be from {_LEAST_CHUNK_S} to {_MOST_CHUNK_S} seconds, not {chunk_s!r}")
        if audio is not None and device is not None:
            raise AudioError("give a device or audio, and not both")
        if playback is not None:
            speex.library()
        if isinstance(audio, str | os.PathLike):
            self.name = os.fspath(audio)
            channels, blocks = with_channels(read_blocks(audio))
        elif audio is not None:
            self.name, blocks = "stream", _blocks_of(audio, sample_rate, channels)
        self.detector = Detector(model, threshold, channels=channels, size=size)
        if clips_folder := None if keep is None else Path(keep):
            prepare_folder(clips_folder)
        self._inbox = Inbox(on_block, on_status, on_warning)
        self._listener = listener = ListeningThread(self.detector, timing, clips_folder, self._inbox)
        played: Playback | None = None
        if audio is None:
            with needs_extra("listen"):
                from spikewake.live.listen import recordings
                from spikewake.live.loopback import Loopback
                from spikewake.live.microphone import Microphone

            microphone = Microphone(None if device is None else str(device), channels, chunk_s)
            self.name = microphone.name
            self._recordings: Iterable[AudioSource] = recordings(
                microphone, listener.stop, listener.status, listener.warning
            )
            if isinstance(playback, int | str):
                played = Loopback(str(playback), microphone, listener.status, listener.warning)
            elif playback is not None:
                raise AudioError("with a microphone, the playback must be an input's number or name")
        else:
            self._recordings = [_Given(stream_name(self.name), blocks, listener.stop)]
            played = None if playback is None else _given_playback(playback, sample_rate)
        if played:
            self._recordings = (WithoutEcho(each, channels, played) for each in self._recordings)

    def close(self) -> None:
        """Stops listening, and frees the microphone. Loops and utterances end. A `with` block calls it."""
        self._listener.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        import asyncio  # it is slow to load, and whoever awaits has loaded it

        await asyncio.to_thread(self.close)

    def __iter__(self) -> Self:
        return self

    def __aiter__(self) -> Self:
        return self

    def __next__(self) -> tuple[Detection, Utterance]:
        self._listener.start(self._recordings)
        self._listener.changes.wait_until(self._has_news)
        return self._take(StopIteration)

    async def __anext__(self) -> tuple[Detection, Utterance]:
        self._listener.start(self._recordings)
        await self._listener.changes.until(self._has_news)
        return self._take(StopAsyncIteration)

    def _has_news(self) -> bool:
        return bool(self._inbox.waiting) or self._listener.has_ended or self._listener.stop.is_set()

    def _take(self, end: type[Exception]) -> tuple[Detection, Utterance]:
        if self._inbox.waiting and not self._listener.stop.is_set():
            return self._inbox.waiting.popleft()
        fault, self._listener.fault = self._listener.fault, None
        raise fault or end


class _Given:
    """A file, or the user's own chunks."""

    def __init__(self, name: str, blocks: Iterator[Block], stop: threading.Event) -> None:
        self.name, self._blocks, self._stop = name, blocks, stop

    def blocks(self) -> Generator[Block, None, None]:
        while not self._stop.is_set() and (block := next(self._blocks, None)) is not None:
            yield block

    def offset_s(self) -> float:
        return 0


def _given_playback(playback: int | str | os.PathLike[str] | Iterable[Samples], sample_rate: int) -> GivenPlayback:
    if isinstance(playback, str | os.PathLike):
        return GivenPlayback(*with_channels(read_blocks(playback)))
    if not isinstance(playback, Iterable):
        raise AudioError("with audio, the playback must be a file or chunks")
    chunks = _chunks_in(playback)
    first = list(itertools.islice(chunks, 1))
    channels = first[0].shape[1] if first and isinstance(first[0], np.ndarray) and first[0].ndim == 2 else 1
    check_format(sample_rate, channels)
    return GivenPlayback(channels, _blocks_of(itertools.chain(first, chunks), sample_rate, channels))


def _chunks_in(audio: Iterable[Samples]) -> Iterator[Samples]:
    return iter([audio] if isinstance(audio, np.ndarray | bytes | bytearray | memoryview) else audio)


def _blocks_of(chunks: Iterable[Samples], sample_rate: int, channels: int) -> Iterator[Block]:
    intake = Intake(sample_rate, channels)
    for chunk in _chunks_in(chunks):
        for pcm in intake.take(chunk):
            yield np.frombuffer(pcm, np.int16).reshape(-1, channels).T
    yield np.frombuffer(intake.drain(), np.int16).reshape(-1, channels).T
