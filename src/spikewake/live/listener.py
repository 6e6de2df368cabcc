"""The thread behind a `LiveDetector`. It holds nothing of its owner's, so that it notices when that is dropped."""

import atexit
import threading
import weakref
from collections import deque
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from spikewake.audio.samples import Block
from spikewake.detector import Detection, Detector
from spikewake.detector.clips import ClipKeeper
from spikewake.detector.spotter import later_by, spot
from spikewake.live.changes import Changes
from spikewake.live.utterance import Timing, Utterance, UtteranceCatcher

MOST_WAITING = 16  # detections that nobody has taken, each with up to `longest_s` of audio
_ROOM_POLL_S, _CLOSE_S = 0.05, 5


class AudioSource(Protocol):
    name: str  # for its clips

    def blocks(self) -> Generator[Block, None, None]: ...

    def offset_s(self) -> float:
        """The time that has passed outside its blocks."""


@dataclass
class Inbox:
    """Where a listener delivers. The callbacks are here since they often refer to the owner."""

    on_block: Callable[[Block], None] | None
    on_status: Callable[[str], None]
    on_warning: Callable[[str], None]
    waiting: deque[tuple[Detection, Utterance]] = field(default_factory=deque)


class _Stop(threading.Event):
    """Also counts as set once nobody wants the audio. A finalizer could not set it, since it may run inside `wait`."""

    def __init__(self, is_wanted: Callable[[], bool]) -> None:
        super().__init__()
        self._is_wanted = is_wanted

    def is_set(self) -> bool:
        return super().is_set() or not self._is_wanted()

    def wait(self, timeout: float | None = None) -> bool:
        return super().wait(timeout) or self.is_set()


class ListeningThread:
    """Listens until `close`, the audio's end, or until neither `inbox` nor an unfinished utterance is kept."""

    def __init__(self, detector: Detector, timing: Timing, clips_folder: Path | None, inbox: Inbox) -> None:
        self._detector, self._timing, self._clips_folder = detector, timing, clips_folder
        self._inbox = weakref.ref(inbox)
        self._catcher: UtteranceCatcher | None = None
        self._thread: threading.Thread | None = None
        self.stop, self.changes = _Stop(self._is_wanted), Changes()
        self.fault: BaseException | None = None
        self.has_ended = False

    def start(self, recordings: Iterable[AudioSource]) -> None:
        """Only the first call counts."""
        if not self._thread and not self.stop.is_set():
            atexit.register(self.close)  # before PortAudio's own exit, which would wait for the open microphone
            self._thread = threading.Thread(target=self._listen, args=[recordings], name="spikewake", daemon=True)
            self._thread.start()

    def close(self) -> None:
        self.stop.set()
        atexit.unregister(self.close)
        if self._thread and self._thread.is_alive() and self._thread is not threading.current_thread():
            self._thread.join(_CLOSE_S)  # the user's next chunk may never come
        if self._catcher:
            self._catcher.close()
        self.changes.announce()

    def status(self, text: str) -> None:
        if inbox := self._inbox():
            inbox.on_status(text)

    def warning(self, text: str) -> None:
        if inbox := self._inbox():
            inbox.on_warning(text)

    def _is_wanted(self) -> bool:
        return bool(self._inbox() or (self._catcher and self._catcher.is_gathering))

    def _listen(self, recordings: Iterable[AudioSource]) -> None:
        try:
            for recording in recordings:
                self._hear(recording)
        except BaseException as fault:  # the loop raises it, after the detections that came first
            self.fault = fault
        finally:
            atexit.unregister(self.close)
            self.has_ended = True
            self.changes.announce()

    def _hear(self, recording: AudioSource) -> None:
        channels = self._detector.channels
        keeper = ClipKeeper(self._clips_folder, recording.name, channels) if self._clips_folder else None
        self._catcher = UtteranceCatcher(channels, self._timing, self.changes)
        with (
            closing(self._catcher) as catcher,
            closing(recording.blocks()) as blocks,
            closing(spot(self._detector, blocks, keeper)) as heard,
        ):
            for block, detections in heard:
                catcher.add(block)
                for detection in detections:
                    self._hand_over(detection, catcher, recording.offset_s())
                    while self._is_ahead() and not self.stop.wait(_ROOM_POLL_S):
                        pass
                self._show(block)

    def _hand_over(self, detection: Detection, catcher: UtteranceCatcher, offset_s: float) -> None:
        if inbox := self._inbox():
            inbox.waiting.append((later_by(offset_s, detection), catcher.after(detection, offset_s)))
            self.changes.announce()

    def _is_ahead(self) -> bool:
        # Whoever waits while these are untaken waits for an utterance, which needs more audio.
        inbox = self._inbox()
        return inbox is not None and len(inbox.waiting) > MOST_WAITING and not self.changes.is_awaited

    def _show(self, block: Block) -> None:
        if (inbox := self._inbox()) and inbox.on_block and block.size:
            inbox.on_block(block)
