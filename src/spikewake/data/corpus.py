"""Folders of recordings, as tables of clips in the cache."""

import hashlib
import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np

from spikewake.data.cache import Job, LevelCache
from spikewake.data.levels import band_shares
from spikewake.data.mixer import hiss_levels
from spikewake.data.waveforms import Variant, read_room
from spikewake.data.word_span import loudest_span, word_span
from spikewake.errors import AudioError
from spikewake.recipe import Recipe
from spikewake.stages import SAMPLE_RATE, Array

WORD_VARIANTS_IN_ALL = 8000  # a large folder needs fewer variants of each take

# A piece of a file, in one variant. Variants of one piece share `piece`; `word` is its span in frames.
CLIP = np.dtype(
    [("start", "i8"), ("frames", "i8"), ("piece", "i4"), ("folder", "i4"), ("original", "?"), ("word", "i4", 2)]
)
Folders = Sequence[Sequence[Path]]  # the files of each folder


def name_hash(path: Path) -> int:
    """Stands in for chance, so that a file's treatment does not depend on its neighbours or its place."""
    return int.from_bytes(hashlib.sha256(os.fsencode(path.name)).digest()[:8])


def _longest_word_s(recipe: Recipe) -> float:
    """The longest word that fits a window at the slowest speed and tempo."""
    room_s = recipe.batch.seconds - recipe.training.answer_ms[1] / 1000
    return room_s * (1 - recipe.augment.speed) * (1 - recipe.augment.tempo / 2)


def hold_out(clips: Array, share: float) -> tuple[Array, Array]:
    """Splits clips into those to train on, and the originals of at least `share` of each folder's length.

    Held-out pieces come in a few runs of neighbours, since neighbouring names often share a speaker.
    """
    held = np.zeros(len(clips), bool)
    for folder in np.unique(clips["folder"]):
        pieces = clips[(clips["folder"] == folder) & clips["original"]]
        for run in np.array_split(pieces, np.clip(len(pieces) // 40, 1, 5)):
            kept = (np.cumsum(run["frames"]) <= (1 - share) * run["frames"].sum()).sum()
            held |= np.isin(clips["piece"], run["piece"][max(1, kept) :])
    return clips[~held], clips[held & clips["original"]]


class Loader:
    """Brings folders into the cache. `skip` hears of each file that cannot be used."""

    def __init__(
        self,
        cache: LevelCache,
        recipe: Recipe,
        rooms: Iterable[Path],
        workers: int,
        skip: Callable[[Path, AudioError], None],
    ) -> None:
        self._cache, self._workers, self._skip = cache, workers, skip
        self._recipe, self._augment = recipe, recipe.augment
        self._rooms = []
        self.paths: dict[int, Path] = {}  # by the first frame of each clip that was loaded
        for room in rooms:
            try:
                read_room(room)
                self._rooms.append(room)
            except AudioError as fault:
                skip(room, fault)

    def sounds(self, folders: Folders, *, varied: bool) -> Array:
        """Audio without the word. If `varied`, some of it is also heard in a room."""

        def variants(path: Path, _: int) -> list[Variant]:
            dice = name_hash(path)
            if varied and self._rooms and dice % 1000 < 1000 * self._augment.rooms:
                return [Variant(room=self._rooms[dice // 1000 % len(self._rooms)])]
            return []

        return self._load(folders, variants, lambda job, spans: (0, 0))

    def hiss(self) -> Array:
        """Stands in for negatives, where there are none."""
        return np.array([(*self._cache.store(hiss_levels(self._cache.front_end)), 0, 0, True, (0, 0))], CLIP)

    def words(self, folders: Folders, *, varied: bool) -> Array:
        """One take a file. If `varied`, each also comes at other speeds and in rooms, and must fit a window."""
        front_end, spread = self._cache.front_end, round(100 * self._augment.speed)
        frame_s, shares = front_end.hop / SAMPLE_RATE, band_shares(front_end)

        def variants(path: Path, takes: int) -> list[Variant]:
            rng = np.random.default_rng(name_hash(path))
            count = min(self._augment.word_variants, WORD_VARIANTS_IN_ALL // takes + 1) if varied else 0
            return [
                Variant(
                    100 + int(rng.integers(-spread, spread + 1)),
                    self._rooms[rng.integers(len(self._rooms))]
                    if self._rooms and rng.random() < self._augment.rooms
                    else None,
                )
                for _ in range(count)
            ]

        def find_word(job: Job, pieces: list[tuple[int, int]]) -> tuple[int, int]:
            start, frames = pieces[0]
            levels, recipe = self._cache.frames()[start : start + frames], self._recipe
            if recipe.training.whole_clips:
                if not frames or len(pieces) > 1:
                    raise AudioError(f"{job.path}: it is too {'long' if frames else 'short'} for a clip of one word")
                return loudest_span(levels, shares, recipe.window_steps * recipe.step_frames)
            span = word_span(levels, shares, frame_s, job.path)
            if varied and (seconds := (span[1] - span[0]) * frame_s) > _longest_word_s(recipe):
                raise AudioError(f"{job.path}: the word seems to last {seconds:.1f} s, too long for batch.seconds")
            return span

        return self._load(folders, variants, find_word)

    def _load(
        self,
        folders: Folders,
        variants: Callable[[Path, int], list[Variant]],
        find_word: Callable[[Job, list[tuple[int, int]]], tuple[int, int]],
    ) -> Array:
        tables, pieces = [np.empty(0, CLIP)], 0
        for number, paths in enumerate(folders):
            jobs = [Job(path, (Variant(), *variants(path, len(paths)))) for path in paths]
            rows = []
            for job, result in zip(jobs, self._cache.fetch(jobs, self._workers), strict=True):
                try:
                    if isinstance(result, AudioError):
                        raise result
                    first, end = find_word(job, result[0])
                except AudioError as fault:
                    self._skip(job.path, fault)
                    continue
                for index, (variant, spans) in enumerate(zip(job.variants, result, strict=True)):
                    word = first * 100 // variant.speed_percent, end * 100 // variant.speed_percent
                    rows += [(*span, pieces + n, number, index == 0, word) for n, span in enumerate(spans) if span[1]]
                self.paths |= {start: job.path for start, frames in result[0] if frames}
                pieces += len(result[0])
            tables.append(np.array(rows, CLIP))
        return np.concatenate(tables)
