"""Folders of recordings, as tables of clips in the cache."""

import hashlib
import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from spikewake.augment.distortions import Distortion, draw_distortion
from spikewake.augment.waveforms import Variant, read_room
from spikewake.data.cache import FeatureCache, Job, Span
from spikewake.data.mixer import hiss_log_mel
from spikewake.errors import AudioError
from spikewake.features.log_mel import band_shares
from spikewake.features.multi_take import take_spans
from spikewake.features.word_span import loudest_span
from spikewake.recipe import Recipe
from spikewake.units import SAMPLE_RATE, Array

WORD_VARIANTS_IN_ALL = 8000  # a large folder needs fewer variants of each take
MOST_MINUTES = 10
MAPPED_CLIPS = 32  # clips read through one map, which bounds the memory that the cache's pages take

NO_LANGUAGE = -1

CLIP = np.dtype(  # a piece of a file, in one variant
    [
        ("start", "i8"),  # its first frame in the cache
        ("frames", "i8"),
        ("piece", "i4"),  # the variants of one piece share it
        ("group", "i4"),  # as loaded, its folder. Draws are balanced between groups, and each has a share held out
        ("original", "?"),
        ("synthetic", "?"),
        ("language", "i1"),  # by its number in the recipe
        ("word", "i4", 2),  # its span in frames
    ]
)
NO_CLIPS = np.empty(0, CLIP)
ListedFolders = Sequence[Sequence[Path]]  # the files of each folder
# Of a file: a piece, and in it the clip's start, the word's start and end, and the clip's end.
Parts = list[tuple[int, ...]]


def clip_row(
    span: Span,
    piece: int = 0,
    group: int = 0,
    *,
    original: bool = True,
    synthetic: bool = False,
    word: tuple[int, int] = (0, 0),
) -> tuple[object, ...]:
    return *span, piece, group, original, synthetic, NO_LANGUAGE, word


def joined(*tables: Array) -> Array:
    """One table, in which no two of these share a group. Only the first can have group 0."""
    clips, sizes = np.concatenate(tables), [table["group"].max(initial=0) + 1 for table in tables]
    clips["group"] += np.repeat(np.cumsum(sizes) - sizes, list(map(len, tables)))
    return clips


def in_language(clips: Array, language: Array | int) -> Array:
    clips = clips.copy()
    clips["language"] = language
    return clips


def hours_of(clips: Array, cache: FeatureCache) -> float:
    return float(clips["frames"].sum() * cache.front_end.hop / SAMPLE_RATE / 3600)


def log_mel_of(clips: Array, cache: FeatureCache) -> Iterator[Array]:
    for start, frames in clips[["start", "frames"]].tolist():
        yield np.array(cache.frames()[start : start + frames])


def name_hash(path: Path) -> int:
    """Stands in for chance, so that a file's treatment does not depend on its neighbours or its place."""
    return int.from_bytes(hashlib.sha256(os.fsencode(path.name)).digest()[:8])


def longest_word_s(recipe: Recipe) -> float:
    """The longest word that fits a window at the slowest speed and tempo."""
    room_s = recipe.batch.seconds - recipe.training.answer_ms[1] / 1000
    return room_s * (1 - recipe.augment.speed) * (1 - recipe.augment.tempo / 2)


def hold_out(clips: Array, share: float) -> tuple[Array, Array]:
    """Splits clips into those to train on, and the originals of at least `share` of each group's length.

    Held-out pieces come in a few runs of neighbours, since neighbouring names often share a speaker.
    """
    held = np.zeros(len(clips), bool)
    for group in np.unique(clips["group"]):
        pieces = clips[(clips["group"] == group) & clips["original"]]
        for run in np.array_split(pieces, np.clip(len(pieces) // 40, 1, 5)):
            kept = (np.cumsum(run["frames"]) <= (1 - share) * run["frames"].sum()).sum()
            held |= np.isin(clips["piece"], run["piece"][max(1, kept) :])
    return clips[~held], clips[held & clips["original"]]


class Loader:
    """Brings folders into the cache. `skip` hears of each file that cannot be used."""

    def __init__(
        self,
        cache: FeatureCache,
        recipe: Recipe,
        rooms: Iterable[Path],
        workers: int,
        skip: Callable[[Path, AudioError], None],
    ) -> None:
        self._cache, self._workers, self._skip = cache, workers, skip
        self._recipe, self._augment = recipe, recipe.augment
        self._rooms = []
        self.places: dict[int, tuple[Path, int]] = {}  # of each recorded clip that was loaded: see `phones.Places`
        for room in rooms:
            try:
                read_room(room)
                self._rooms.append(room)
            except AudioError as fault:
                skip(room, fault)

    def sounds(self, folders: ListedFolders, *, varied: bool, synthetic: bool = False) -> Array:
        """Audio without the word. If `varied`, some of it is also heard in a room, or distorted."""

        def variants(path: Path, _: int) -> list[Variant]:
            dice = name_hash(path)
            in_room = self._rooms and dice % 1000 < 1000 * self._augment.rooms
            copies = [Variant(room=self._rooms[dice // 1000 % len(self._rooms)])] if in_room else []
            if distortion := self._distortion(dice):
                copies.append(replace(*copies or [Variant()], distortion=distortion))
            return copies if varied else []

        def whole(_: Job, pieces: list[Span]) -> Parts:
            return [(number, 0, 0, 0, frames) for number, (_, frames) in enumerate(pieces)]

        return self._load(folders, variants, whole, synthetic)

    def hiss(self) -> Array:
        """Stands in for negatives, where there are none."""
        return np.array([clip_row(self._cache.store(hiss_log_mel(self._cache.front_end)))], CLIP)

    def words(
        self,
        folders: ListedFolders,
        *,
        varied: bool,
        synthetic: bool = False,
        in_all: int = WORD_VARIANTS_IN_ALL,
        phrase_s: float = 0,
    ) -> Array:
        """Each take in these files. If `varied`, it also comes at other speeds and in rooms, and must fit a window."""
        front_end, spread = self._cache.front_end, round(100 * self._augment.speed)
        frame_s, shares = front_end.hop / SAMPLE_RATE, band_shares(front_end)

        def variants(path: Path, takes: int) -> list[Variant]:
            rng = np.random.default_rng(name_hash(path))
            count = min(self._augment.word_variants, in_all // takes + 1) if varied else 0
            return [
                Variant(
                    100 + int(rng.integers(-spread, spread + 1)),
                    self._rooms[rng.integers(len(self._rooms))]
                    if self._rooms and rng.random() < self._augment.rooms
                    else None,
                    self._distortion(name_hash(path), number),
                )
                for number in range(count)
            ]

        def one_clip(job: Job, pieces: list[Span]) -> Parts:
            (start, count), window = pieces[0], self._recipe.window_steps * self._recipe.step_frames
            if not count or len(pieces) > 1:
                raise AudioError(f"{job.path}: it is too {'long' if count else 'short'} for a clip of one word")
            return [(0, 0, *loudest_span(self._cache.frames()[start : start + count], shares, window), count)]

        def find_takes(job: Job, pieces: list[Span]) -> Parts:
            recipe, frames = self._recipe, self._cache.frames()
            log_mel = [frames[start : start + count] for start, count in pieces]
            if len(pieces) > 1:
                raise AudioError(f"{job.path}: a file of takes may last {MOST_MINUTES} minutes at most, in one format")
            spans = take_spans(log_mel[0], shares, frame_s, job.path, phrase_s)
            takes = [(0, *np.clip(span, 0, len(log_mel[0]))) for span in spans]
            seconds = frame_s * np.array([end - first for _, _, first, end, _ in takes])
            if varied and not (seconds <= longest_word_s(recipe)).any():
                raise AudioError(
                    f"{job.path}: the word seems to last {seconds.min():.1f} s, too long for batch.seconds"
                )
            return [take for take, s in zip(takes, seconds, strict=True) if not varied or s <= longest_word_s(recipe)]

        if self._recipe.training.whole_clips:
            return self._load(folders, variants, one_clip, synthetic)
        # In one piece, since a cut could lie within a take.
        return self._load(folders, variants, find_takes, synthetic, MOST_MINUTES)

    def _distortion(self, *seed: int) -> Distortion | None:
        rng = np.random.default_rng([*seed, 1])
        return draw_distortion(rng) if rng.random() < self._augment.distorted else None

    def files_of(self, clips: Array) -> list[Path]:
        return [self.places[start][0] for start in clips["start"].tolist()]

    def _note_places(self, path: Path, pieces: list[Span], parts: Parts) -> None:
        lost = self._cache.front_end.window // self._cache.front_end.hop  # the frames that straddle two pieces
        offsets = list(itertools.accumulate((frames + lost for _, frames in pieces), initial=0))
        for piece, low, *_, high in parts:
            if high:
                self.places[pieces[piece][0] + low] = path, offsets[piece] + low

    def _load(
        self,
        folders: ListedFolders,
        variants: Callable[[Path, int], list[Variant]],
        find_parts: Callable[[Job, list[Span]], Parts],
        synthetic: bool,
        piece_minutes: int = 1,
    ) -> Array:
        tables, pieces = [np.empty(0, CLIP)], 0
        by_folder = [[Job(x, (Variant(), *variants(x, len(paths))), piece_minutes) for x in paths] for paths in folders]
        results = iter(self._cache.fetch([*itertools.chain(*by_folder)], self._workers))  # so workers start once
        for number, jobs in enumerate(by_folder):
            rows = []
            for job, result in zip(jobs, itertools.islice(results, len(jobs)), strict=True):
                try:
                    if isinstance(result, AudioError):
                        raise result
                    parts = find_parts(job, result[0])
                except AudioError as fault:
                    if not synthetic:  # nobody can mend a synthetic file
                        self._skip(job.path, fault)
                    continue
                for index, (variant, spans) in enumerate(zip(job.variants, result, strict=True)):
                    for n, (piece, *edges) in enumerate(parts):
                        (start, frames), is_whole = spans[piece], edges[-1] == result[0][piece][1]
                        low, first, end, high = (edge * 100 // variant.speed_percent for edge in edges)
                        if (length := (frames if is_whole else min(high, frames)) - low) > 0:
                            span, word = (start + low, length), (first - low, end - low)
                            rows.append(
                                clip_row(span, pieces + n, number, original=not index, synthetic=synthetic, word=word)
                            )
                if not synthetic:
                    self._note_places(job.path, result[0], parts)
                pieces += len(parts)
            tables.append(np.array(rows, CLIP))
        return np.concatenate(tables)
