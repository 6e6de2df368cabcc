"""The latest wakes, and the clips of those that are kept."""

import asyncio
import json
import re
import time
import uuid
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np

from spikewake.audio import read_blocks
from spikewake.audio.wav import wav_bytes
from spikewake.detector import Detection
from spikewake.detector.clips import prepare_folder
from spikewake.errors import AudioError
from spikewake.files import write_first_free
from spikewake.serve.catalogue import Offer, word_key
from spikewake.units import Array

MOST_WAKES, MOST_DAYS = 200, 7
EXPIRE_EVERY_S = 60.0
ID = "[0-9a-f]{12}"
_OURS = re.compile(rf"[\w-]*_\d{{8}}T\d{{6}}Z_{ID}\.json")  # nothing else in the folder is ever touched


def new_id() -> str:
    return uuid.uuid4().hex[:12]


def read_clip(path: Path) -> Array:
    """Raises AudioError."""
    return np.concatenate([np.empty(0, np.int16), *(block[0] for block in read_blocks(path.absolute()))])


@dataclass(frozen=True)
class Wake:
    key: str  # `word_key`
    word: str
    score: float
    client: str
    time: float = field(default_factory=lambda: time.time())
    id: str = field(default_factory=new_id)
    ignored: bool = False  # as a sound that was marked

    @classmethod
    def parse(cls, fields: Any) -> Self:
        """Raises TypeError or ValueError."""
        wake = cls(**fields)
        kinds = [type(value) for value in asdict(wake).values()]
        if kinds != [str, str, float, str, float, str, bool] or not re.fullmatch(ID, wake.id):
            raise ValueError("a wake has a wrong field")
        if not (0 <= wake.score <= 1 and 0 <= wake.time < 2**35):
            raise ValueError("a wake's score or time is out of range")
        return wake

    @property
    def stem(self) -> str:
        word = "-".join(re.findall("[A-Za-z0-9]+", self.word))[:60].strip("-") or "word"
        return f"{word}_{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime(self.time))}_{self.id}"


class WakeLog:
    """It belongs to the event loop. One thread does its work on the disk, in order, so that no stream waits for that.

    A clip is STEM.wav. Its STEM.json comes first and goes last, so that no clip is ever left without an age.
    """

    def __init__(self, folder: Path, keeps: bool, log: Callable[[str], None]) -> None:
        self.folder, self.keeps, self._log = folder, keeps, log
        self.wakes: dict[str, Wake] = {}  # the oldest first
        self.kept: set[str] = set()
        self.fault = ""  # why the last clip could not be kept
        self._unwritten: dict[str, Array] = {}
        self._disk = ThreadPoolExecutor(1)
        if keeps:
            prepare_folder(folder)
        found = (self._recover(path) for path in folder.glob("*.json") if _OURS.fullmatch(path.name))
        for wake in sorted(filter(None, found), key=lambda wake: wake.time):
            self.wakes[wake.id] = wake
            self.kept.add(wake.id)
        self.expire()

    @asynccontextmanager
    async def expiring(self) -> AsyncIterator[None]:
        """Clips must age also while nothing wakes."""

        async def repeat() -> None:
            while True:
                await asyncio.sleep(EXPIRE_EVERY_S)
                self.expire()

        task = asyncio.create_task(repeat())
        try:
            yield
        finally:
            task.cancel()

    def add(self, client: str, offer: Offer, found: Detection, clip: Array, ignored: bool = False) -> bool:
        """As the service's `screen`."""
        wake = Wake(word_key(offer, found.word), found.word, found.score, client, ignored=ignored)
        self.wakes[wake.id] = wake
        if self.keeps and not ignored:
            self.kept.add(wake.id)
            self._unwritten[wake.id] = clip
            self._disk.submit(self._write, wake)
        self.expire()
        return not ignored

    def expire(self) -> None:
        while oldest := next(iter(self.wakes.values()), None):
            if len(self.wakes) <= MOST_WAKES and oldest.time > time.time() - MOST_DAYS * 86400:
                break
            self.delete(oldest.id)

    def delete(self, wake_id: str) -> None:
        if (wake := self.wakes.pop(wake_id, None)) and wake_id in self.kept:
            self.kept.discard(wake_id)
            self._unwritten.pop(wake_id, None)
            self._disk.submit(self._remove, self.folder / f"{wake.stem}.json")

    async def clip(self, wake_id: str) -> Array:
        """Raises AudioError."""
        if wake_id not in self.kept:
            raise AudioError("that wake has no clip")
        path = self.folder / f"{self.wakes[wake_id].stem}.wav"
        return await asyncio.wrap_future(self._disk.submit(read_clip, path))

    async def settled(self) -> None:
        """Waits until the disk has followed."""
        await asyncio.wrap_future(self._disk.submit(int))

    def _write(self, wake: Wake) -> None:
        if (clip := self._unwritten.pop(wake.id, None)) is None:
            return
        path, sound = self.folder / f"{wake.stem}.json", wav_bytes(clip[None])
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            write_first_free(iter([path]), json.dumps({"bytes": len(sound), **asdict(wake)}).encode())
            write_first_free(iter([path.with_suffix(".wav")]), sound)
            self.fault = ""
        except OSError as fault:
            self.kept.discard(wake.id)
            with suppress(OSError):
                path.unlink()
            if self.fault != (text := f"cannot keep clips in {self.folder}: {fault.strerror}"):
                self.fault = text
                self._log(f"Warning: {text}")

    def _recover(self, path: Path) -> Wake | None:
        """Removes what a killed service left half written."""
        with suppress(OSError, ValueError, TypeError, KeyError, AttributeError):
            size = (fields := json.loads(path.read_bytes())).pop("bytes")
            if (wake := Wake.parse(fields)).stem == path.stem and path.with_suffix(".wav").stat().st_size == size:
                return wake
        self._remove(path)
        return None

    def _remove(self, path: Path) -> None:
        try:
            path.with_suffix(".wav").unlink(missing_ok=True)
            path.unlink(missing_ok=True)
        except OSError as fault:
            self._log(f"Warning: cannot delete {fault.filename}: {fault.strerror}")
