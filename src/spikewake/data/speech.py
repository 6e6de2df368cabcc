"""Where people speak in the cached clips of recordings. Each file is searched once, and only if it is asked about."""

import itertools
import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from spikewake.audio.pieces import loudest_channel, read_pieces
from spikewake.data import voice_activity
from spikewake.data.cache import BYTES_A_TASK, SMALLEST_BYTES, FeatureCache, Job
from spikewake.data.corpus import hold_out
from spikewake.data.phones import Places
from spikewake.files.workers import map_in_processes
from spikewake.progress import count
from spikewake.units import SAMPLE_RATE, Array

INDEX = "voice-1.sqlite"  # rename it when the same file would give other stretches
SPOKEN_SHARE = 0.25  # a clip with less speech than this share of its length is other sound
MOSTLY = 0.8
HOURS_AT_ONCE = 1  # of clips, searched at a time by `lasts`

Pieces = list[tuple[float, list[list[float]]]]  # of a file: the second at which each starts, and its stretches of voice


def _searched(paths: list[Path]) -> list[Pieces]:
    found = []
    for path in paths:
        pieces: Pieces = []
        samples = 0
        for piece in read_pieces(path):
            pieces.append((samples / SAMPLE_RATE, voice_activity.find_voice(loudest_channel(piece)).tolist()))
            samples += piece.shape[1]
        found.append(pieces)
    return found


class Speech:
    """Its clips are originals of recordings, or parts of them."""

    def __init__(self, cache: FeatureCache, places: Places, workers: int) -> None:
        self._path, self._places, self._workers = cache.folder / INDEX, places, workers
        self._frame_s = cache.front_end.hop / SAMPLE_RATE
        self._files: dict[Path, Pieces] = {}

    def voice_in(self, clips: Array) -> list[Array]:
        """Each clip's stretches of voice, in seconds from its start."""
        starts = np.array(sorted(self._places), int)
        wholes = starts[np.searchsorted(starts, clips["start"], "right") - 1].tolist()
        self._search([self._places[whole][0] for whole in wholes])
        voices = []
        for whole, (start, frames) in zip(wholes, clips[["start", "frames"]].tolist(), strict=True):
            path, frames_before = self._places[whole]
            seconds, stretches = zip(*self._files[path], strict=True)
            piece = int(np.abs(np.array(seconds) - frames_before * self._frame_s).argmin())
            voice = np.reshape(stretches[piece], (-1, 2)) - (start - whole) * self._frame_s
            voice = voice.clip(0, frames * self._frame_s)
            voices.append(voice[voice[:, 1] > voice[:, 0]])
        return voices

    def hours_in(self, clips: Array) -> Array:
        """Each clip's hours of speech."""
        return np.array([voice_activity.speech_hours(voice) for voice in self.voice_in(clips)], float)

    def lasts(self, clips: Array, hours: float) -> bool:
        """Whether they hold so much speech. It searches no further than it must."""
        cuts = np.flatnonzero(np.diff(np.cumsum(self._length(clips)) // HOURS_AT_ONCE)) + 1
        return any(x >= hours for x in itertools.accumulate(self.hours_in(x).sum() for x in np.split(clips, cuts)))

    def hold_out(self, clips: Array, share: float) -> tuple[Array, Array]:
        """As `corpus.hold_out`, but other sound in a folder cannot take the place of its speech."""
        held = hold_out(clips, share)[1]
        for group in np.unique(held["group"]):
            own = held[held["group"] == group]
            if self._length(own[self._is_spoken(own)]).sum() >= MOSTLY * self._length(own).sum():
                continue  # which spares a search of all that is trained on
            pieces = clips[(clips["group"] == group) & clips["original"]]
            is_spoken = self._is_spoken(pieces)
            apart = np.concatenate([hold_out(pieces[kind], share)[1] for kind in (is_spoken, ~is_spoken)])
            held = np.concatenate([held[held["group"] != group], apart if len(apart) else own])
        is_held = np.isin(clips["piece"], held["piece"])
        return clips[~is_held], clips[is_held & clips["original"]]

    def _length(self, clips: Array) -> Array:
        return np.asarray(clips["frames"] * self._frame_s / 3600)

    def _is_spoken(self, clips: Array) -> Array:
        return np.asarray(self.hours_in(clips) > SPOKEN_SHARE * self._length(clips))

    @contextmanager
    def _index(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self._path, timeout=600)) as index, index:
                index.execute("CREATE TABLE IF NOT EXISTS files (key TEXT PRIMARY KEY, pieces TEXT)")
                yield index
        except sqlite3.Error as fault:
            raise OSError(f"the cache in {self._path.parent} failed ({fault}); it is safe to delete") from None

    def _search(self, paths: list[Path]) -> None:
        keys = {path: Job(path, ()).key() for path in dict.fromkeys(paths) if path not in self._files}
        with self._index() as index:
            for path, key in keys.items():
                if row := index.execute("SELECT pieces FROM files WHERE key = ?", (key,)).fetchone():
                    self._files[path] = json.loads(row[0])
        missing = [path for path in keys if path not in self._files]
        sizes = np.cumsum([max(path.stat().st_size, SMALLEST_BYTES) for path in missing])
        cuts = np.flatnonzero(np.diff(sizes // BYTES_A_TASK)) + 1
        tasks = [missing[low:high] for low, high in itertools.pairwise([0, *cuts, len(missing)]) if high > low]
        workers, done = min(self._workers, len(tasks)), 0
        results = map_in_processes(lambda: _searched, tasks, workers) if workers > 1 else map(_searched, tasks)
        for task, found in zip(tasks, results, strict=True):
            self._files.update(zip(task, found, strict=True))
            with self._index() as index:
                rows = [(keys[path], json.dumps(self._files[path])) for path in task]
                index.executemany("INSERT OR REPLACE INTO files VALUES (?, ?)", rows)
            count("decoding", done := done + len(task), len(missing), "finding the speech")
