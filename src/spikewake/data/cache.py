"""Band levels of recordings, decoded once and kept on disk.

A cache folder holds one append-only file of frames and an SQLite index. A file's key holds its size
and times, so a changed file is decoded again. An entry is indexed only after its frames are on disk.
"""

import hashlib
import json
import multiprocessing
import os
import sqlite3
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm import tqdm

from spikewake.data.levels import measure_levels
from spikewake.data.waveforms import Variant, read_pieces
from spikewake.errors import AudioError
from spikewake.stages import Array, FrontEnd

LAYOUT = b"1"  # change this when the same request would give other levels
JOBS_A_TASK = 100
PENDING_BYTES = 8 << 20

Span = tuple[int, int]  # first frame in the cache, and how many


@dataclass(frozen=True)
class Job:
    """One recording, and the variants wanted of it."""

    path: Path
    variants: tuple[Variant, ...]

    def key(self) -> str:
        files = [self.path, *(variant.room for variant in self.variants if variant.room)]
        stamps = [(str(file.absolute()), (s := file.stat()).st_size, s.st_mtime_ns, s.st_ctime_ns) for file in files]
        shapes = [(variant.speed_percent, variant.room is not None) for variant in self.variants]
        return hashlib.sha256(json.dumps([stamps, shapes]).encode()).hexdigest()[:32]


class LevelCache:
    def __init__(self, root: Path, front_end: FrontEnd) -> None:
        self.front_end = front_end
        self.folder = root / hashlib.sha256(LAYOUT + front_end.spectrum_key).hexdigest()[:16]
        self.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        self._frames_path = self.folder / "levels.i16"
        with self._locked() as index:
            index.execute("CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, spans TEXT, end INTEGER)")
            self._frames_path.touch()
            if (index.execute("SELECT MAX(end) FROM entries").fetchone()[0] or 0) > self._frame_count():
                index.execute("DELETE FROM entries")  # someone cut or removed the frames

    def frames(self) -> Array:
        """All frames, mapped afresh. Drop the map soon: the pages it touched count as the process's memory."""
        return np.memmap(self._frames_path, np.int16, "r", shape=(self._frame_count(), self.front_end.frame_size))

    def fetch(self, jobs: Sequence[Job], workers: int) -> list[list[list[Span]] | AudioError]:
        """For each job, its pieces as [variant][piece], or why it cannot be read."""
        faults: dict[str, AudioError] = {}
        keys = []
        for job in jobs:
            try:
                keys.append(job.key())
            except OSError as fault:
                keys.append(str(job.path))
                faults[keys[-1]] = AudioError(f"{job.path}: {fault.strerror}")
        found = self._look_up(keys)
        missing = [(key, job) for key, job in zip(keys, jobs, strict=True) if not (key in found or key in faults)]
        tasks = [missing[start : start + JOBS_A_TASK] for start in range(0, len(missing), JOBS_A_TASK)]
        if tasks:
            pool = ProcessPoolExecutor(min(workers, len(tasks)), multiprocessing.get_context("spawn"))
            try:
                with tqdm(total=len(missing), desc="decoding", unit="file", disable=None, leave=False) as progress:
                    for task, its_faults in zip(tasks, pool.map(self._decode, tasks), strict=True):
                        faults |= its_faults
                        progress.update(len(task))
            finally:
                pool.shutdown(cancel_futures=True)
            found = self._look_up(keys)
        return [found[key] if key in found else faults[key] for key in keys]

    def store(self, levels: Array) -> Span:
        """Keeps levels that came from no file."""
        key = hashlib.sha256(levels.tobytes()).hexdigest()
        if not (found := self._look_up([key])):
            found = {key: [[]]}
            self._append([(found[key][0], levels)])
            self._index(found)
        return found[key][0][0]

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

    def _look_up(self, keys: list[str]) -> dict[str, list[list[Span]]]:
        with self._locked() as index:
            rows = ((key, index.execute("SELECT spans FROM entries WHERE key = ?", (key,)).fetchone()) for key in keys)
            return {key: json.loads(row[0]) for key, row in rows if row}

    def _append(self, pending: list[tuple[list[Span], Array]]) -> None:
        """Writes each piece, notes its place in its list, and empties `pending`."""
        with self._locked(), self._frames_path.open("r+b") as file:
            end = self._frame_count()
            file.seek(end * 2 * self.front_end.frame_size)
            for spans, levels in pending:
                file.write(levels.tobytes())
                spans.append((end, len(levels)))
                end += len(levels)
            file.flush()
            os.fsync(file.fileno())
        pending.clear()

    def _decode(self, task: list[tuple[str, Job]]) -> dict[str, AudioError]:
        pending: list[tuple[list[Span], Array]] = []
        done: dict[str, list[list[Span]]] = {}
        faults = {}
        for key, job in task:
            spans: list[list[Span]] = [[] for _ in job.variants]
            try:
                for piece in read_pieces(job.path):
                    for variant, its_spans in zip(job.variants, spans, strict=True):
                        pending.append(
                            (
                                its_spans,
                                measure_levels(self.front_end, variant.apply(piece, self.front_end.microphones)),
                            )
                        )
                    if sum(levels.nbytes for _, levels in pending) > PENDING_BYTES:
                        self._append(pending)
                done[key] = spans
            except AudioError as fault:
                faults[key] = fault
        self._append(pending)
        self._index(done)
        return faults

    def _index(self, entries: dict[str, list[list[Span]]]) -> None:
        with self._locked() as index:
            rows = [(key, json.dumps(spans), self._frame_count()) for key, spans in entries.items()]
            index.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", rows)
