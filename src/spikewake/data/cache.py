"""Log-mel features of recordings, decoded once and kept on disk.

A cache folder holds one append-only file of frames and an SQLite index. A file's key holds its size
and times, so a changed file is decoded again, and a moved one is known by its content. An entry is indexed only
after its frames are on disk.
"""

import hashlib
import json
import os
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import astuple, dataclass
from functools import cache
from pathlib import Path

import numpy as np

from spikewake.audio.pieces import read_pieces
from spikewake.augment.waveforms import Variant
from spikewake.errors import AudioError, TrainingError
from spikewake.features.log_mel import measure_log_mel
from spikewake.files import errors_naming
from spikewake.files.workers import WorkerError, map_in_processes
from spikewake.model.stages import FrontEnd
from spikewake.progress import count
from spikewake.units import Array

LAYOUT = b"2"  # change this when the same request would give other features
BYTES_A_TASK, SMALLEST_BYTES = 16 << 20, 64 << 10  # of files; opening a small one costs as much as this size
PENDING_BYTES = 8 << 20

Span = tuple[int, int]  # first frame in the cache, and how many
Entry = list[list[Span]]  # [variant][piece]


@dataclass(frozen=True)
class Job:
    """One recording, and the variants wanted of it."""

    path: Path
    variants: tuple[Variant, ...]
    piece_minutes: int = 1

    def key(self) -> str:
        return self.key_by(lambda x: (os.path.realpath(x), (s := x.stat()).st_size, s.st_mtime_ns, s.st_ctime_ns))

    def key_by(self, stamp: Callable[[Path], object]) -> str:
        stamps = [stamp(file) for file in (self.path, *(variant.room for variant in self.variants if variant.room))]
        shapes = [
            (x.speed_percent, x.room is not None, *(astuple(x.distortion) if x.distortion else ()))
            for x in self.variants
        ]
        pieces = [self.piece_minutes] * (self.piece_minutes > 1)
        return hashlib.sha256(json.dumps([stamps, shapes, *pieces]).encode()).hexdigest()[:32]


def _content_keys(jobs: dict[str, Job]) -> dict[str, str]:
    @cache  # for the rooms
    def digest(path: Path) -> str:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    keys = {}
    for key, job in jobs.items():
        with suppress(OSError):  # decoding names the cause
            keys[key] = job.key_by(digest)
    return keys


class FeatureCache:
    def __init__(self, root: Path, front_end: FrontEnd) -> None:
        self.front_end = front_end
        self.folder = root / hashlib.sha256(LAYOUT + front_end.spectrum_key).hexdigest()[:16]
        self.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        self._frames_path = self.folder / "levels.i16"
        with self._locked() as index:
            index.execute("CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, spans TEXT, end INTEGER)")
            index.execute(
                "CREATE TABLE IF NOT EXISTS files (content TEXT, path BLOB, key TEXT, UNIQUE (content, path))"
            )
            self._frames_path.touch()
            if (index.execute("SELECT MAX(end) FROM entries").fetchone()[0] or 0) > self._frame_count():
                index.execute("DELETE FROM entries")  # someone cut or removed the frames

    def frames(self) -> Array:
        """All frames, mapped afresh. Drop the map soon: the pages it touched count as the process's memory."""
        if not self._frame_count():
            return np.empty((0, self.front_end.frame_size), np.int16)  # an empty file cannot be mapped
        return np.memmap(self._frames_path, np.int16, "r", shape=(self._frame_count(), self.front_end.frame_size))

    def fetch(self, jobs: Sequence[Job], workers: int) -> list[Entry | AudioError]:
        """For each job, its pieces, or why it cannot be read."""
        found: dict[str, Entry | str] = {}
        keys = []
        for job in jobs:
            try:
                keys.append(job.key())
            except OSError as fault:
                keys.append(str(job.path))
                found[keys[-1]] = f"{job.path}: {fault.strerror}"
        found |= self._look_up(keys)
        if missing := {key: job for key, job in zip(keys, jobs, strict=True) if key not in found}:
            found |= self._moved(missing)
        if missing := {key: job for key, job in missing.items() if key not in found}:
            found |= self._decode_all(missing, workers)
        return [AudioError(entry) if isinstance(entry := found[key], str) else entry for key in keys]

    def _moved(self, jobs: dict[str, Job]) -> dict[str, Entry | str]:
        """Notes each job's content, and gives it the entry of a file with that content which is gone.

        A copy gets frames of its own, since a clip is traced to its file by its first frame.
        """
        contents, old_keys = _content_keys(jobs), {}
        with self._locked() as index:
            for key, content in contents.items():
                path = os.fsencode(jobs[key].path.resolve())
                for old_path, old_key in index.execute(
                    "SELECT path, key FROM files WHERE content = ?", [content]
                ).fetchall():
                    if old_path == path or not Path(os.fsdecode(old_path)).exists():
                        old_keys[key] = old_key
                        index.execute("DELETE FROM files WHERE content = ? AND path = ?", (content, old_path))
                        break
                index.execute("INSERT OR REPLACE INTO files VALUES (?, ?, ?)", (content, path, key))
        entries = {key: x for key, x in self._look_up(list(old_keys.values())).items() if not isinstance(x, str)}
        moved: dict[str, Entry | str] = {key: entries[old] for key, old in old_keys.items() if old in entries}
        if moved:
            self._index(moved)
        return moved

    def _decode_all(self, jobs: dict[str, Job], workers: int) -> dict[str, Entry | str]:
        tasks: list[dict[str, Job]] = []
        size = 0
        for key, job in jobs.items():
            if not tasks or size > BYTES_A_TASK:
                tasks, size = [*tasks, {}], 0
            tasks[-1][key] = job
            size += max(job.path.stat().st_size, SMALLEST_BYTES) * len(job.variants)
        if len(tasks) == 1:  # starting a process would take longer
            return self._decode(tasks[0])
        found: dict[str, Entry | str] = {}
        try:
            for entries in map_in_processes(lambda: self._decode, tasks, min(workers, len(tasks))):
                found |= entries
                count("decoding", len(found), len(jobs))
        except WorkerError:
            raise TrainingError(
                "a process that decodes audio was killed, perhaps for lack of memory; the same command resumes"
            ) from None
        return found

    def store(self, log_mel: Array) -> Span:
        """Keeps features that came from no file."""
        key = hashlib.sha256(log_mel.tobytes()).hexdigest()
        if isinstance(entry := self._look_up([key]).get(key, ""), str):
            entry = [[]]
            self._append([(entry[0], log_mel)])
            self._index({key: entry})
        return entry[0][0]

    def _frame_count(self) -> int:
        return self._frames_path.stat().st_size // (2 * self.front_end.frame_size)

    @contextmanager
    def _locked(self) -> Iterator[sqlite3.Connection]:
        """The index's write lock also guards the end of the frames file."""
        try:
            with closing(sqlite3.connect(self.folder / "index.sqlite", timeout=600)) as index, index:
                index.execute("BEGIN IMMEDIATE")
                yield index
        except sqlite3.Error as fault:
            raise OSError(f"the cache in {self.folder} failed ({fault}); it is safe to delete") from None

    def _look_up(self, keys: list[str]) -> dict[str, Entry | str]:
        with self._locked() as index:
            rows = ((key, index.execute("SELECT spans FROM entries WHERE key = ?", (key,)).fetchone()) for key in keys)
            return {key: json.loads(row[0]) for key, row in rows if row}

    def _append(self, pending: list[tuple[list[Span], Array]]) -> None:
        """Writes each piece, notes its place in its list, and empties `pending`."""
        with self._locked(), errors_naming(self._frames_path):
            end = self._frame_count()
            size = end * 2 * self.front_end.frame_size
            try:
                with self._frames_path.open("r+b") as file:
                    file.seek(size)
                    for spans, log_mel in pending:
                        file.write(log_mel.tobytes())
                        spans.append((end, len(log_mel)))
                        end += len(log_mel)
                    file.flush()
                    os.fsync(file.fileno())
            except OSError:
                os.truncate(self._frames_path, size)  # or each try would keep the last of a full disk
                raise
        pending.clear()

    def _decode(self, task: dict[str, Job]) -> dict[str, Entry | str]:
        pending: list[tuple[list[Span], Array]] = []
        results: dict[str, Entry | str] = {}
        forgotten = set()
        for key, job in task.items():
            results[key] = spans = [list[Span]() for _ in job.variants]
            try:
                for piece in read_pieces(job.path, job.piece_minutes):
                    for variant, its_spans in zip(job.variants, spans, strict=True):
                        samples = variant.apply(piece, self.front_end.microphones)
                        pending.append((its_spans, measure_log_mel(self.front_end, samples)))
                    if sum(log_mel.nbytes for _, log_mel in pending) > PENDING_BYTES:
                        self._append(pending)
            except AudioError as fault:
                results[key] = str(fault)
                pending = [item for item in pending if not any(item[0] is its_spans for its_spans in spans)]
                # A fault may pass, so it is kept only if trying again would add the file's start again.
                if not spans[0]:
                    forgotten.add(key)
        self._append(pending)
        self._index({key: entry for key, entry in results.items() if key not in forgotten})
        return results

    def _index(self, entries: dict[str, Entry | str]) -> None:
        with self._locked() as index:
            rows = [(key, json.dumps(spans), self._frame_count()) for key, spans in entries.items()]
            index.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", rows)
