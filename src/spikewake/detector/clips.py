"""Saves the audio around each detection, and recorded takes."""

import itertools
import os
import unicodedata
from collections import deque
from collections.abc import Iterable
from pathlib import Path

from spikewake.audio.samples import Block
from spikewake.audio.wav import wav_bytes, write_new
from spikewake.detector import Detection
from spikewake.detector.recent import RecentAudio
from spikewake.files import write_first_free
from spikewake.units import SAMPLE_RATE

BEFORE_SAMPLES = 3 * SAMPLE_RATE
AFTER_SAMPLES = SAMPLE_RATE // 2
_MAX_NAME_PART_BYTES = 80


class ClipKeeper:
    """Follows one 16 kHz stream, and writes WORD_SOURCE_TIME.wav into `folder` for each detection."""

    def __init__(self, folder: Path, source: str, channels: int) -> None:
        prepare_folder(folder)
        self._folder, self._source = folder, source
        self._recent = RecentAudio(BEFORE_SAMPLES + AFTER_SAMPLES, channels)
        self._waiting: deque[Detection] = deque()

    def add(self, block: Block, detections: Iterable[Detection]) -> None:
        """Takes the next block and the detections in it."""
        self._recent.add(block.T.tobytes())
        self._waiting.extend(detections)
        while self._waiting and _sample_of(self._waiting[0]) + AFTER_SAMPLES <= self._recent.end:
            self._save_next()

    def finish(self, detections: Iterable[Detection] = ()) -> None:
        """Saves the clips that still wait for their end, and those of any last detections."""
        self._waiting.extend(detections)
        while self._waiting:
            self._save_next()

    def _save_next(self) -> None:
        detection = self._waiting[0]
        at = _sample_of(detection)
        clip = self._recent.between(at - BEFORE_SAMPLES, at + AFTER_SAMPLES).T
        stem = f"{_name_part(detection.word)}_{_name_part(self._source)}_{detection.time:.2f}s"
        stems = itertools.chain([stem], (f"{stem}_{copy}" for copy in itertools.count(2)))
        write_first_free((self._folder / f"{name}.wav" for name in stems), wav_bytes(clip))
        self._waiting.popleft()  # only now, so that `finish` saves a clip whose writing Ctrl-C cut short


def prepare_folder(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK | os.X_OK):
        raise PermissionError(f"cannot write clips into {folder}")


def save_clip(folder: Path, word: str, clip: Block) -> Path:
    return write_new(folder, _name_part(word), wav_bytes(clip))


def _sample_of(detection: Detection) -> int:
    return round(detection.time * SAMPLE_RATE)


def _name_part(text: str) -> str:
    """Keeps the letters, marks and digits of any script. They are stored as UTF-8, which the locale may not have."""
    letters = (c if unicodedata.category(c)[0] in "LMN" else " " for c in unicodedata.normalize("NFC", text))
    name = "-".join("".join(letters).split())
    end = len(name.encode()[:_MAX_NAME_PART_BYTES].decode(errors="ignore"))
    while 0 < end < len(name) and unicodedata.category(name[end])[0] == "M":  # a letter goes with its marks
        end -= 1
    return os.fsdecode(name[:end].rstrip("-").encode()) or "clip"
