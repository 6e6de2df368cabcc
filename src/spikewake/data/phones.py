"""Which speech sound each cached frame holds, for the recordings that come with an alignment."""

import math
import os
from array import array
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from spikewake.errors import TrainingError
from spikewake.files import system_text
from spikewake.files.listing import read_lines, unquoted
from spikewake.model.stages import FrontEnd
from spikewake.units import SAMPLE_RATE, Array

UNKNOWN = -1
SILENCE = "SIL"
MOST_PHONES = 1000
Places = Mapping[int, tuple[Path, int]]  # by a clip's first frame: its file, and the frames before it there


@dataclass(frozen=True)
class PhoneLabels:
    """Stretches of the cache, in order. Each lasts until the next starts."""

    count: int
    starts: Array
    labels: Array
    names: Sequence[str] = ()  # of the labels
    word_starts: Array = field(default_factory=lambda: np.array([-1]))  # of the words that follow another at once

    def at(self, frames: Array) -> Array:
        """UNKNOWN for a frame with no label, and for -1."""
        return np.asarray(self.labels[np.searchsorted(self.starts, frames, "right") - 1])

    def before(self, frames: Array, back: Array, reach: Array) -> Array:
        """The label `back` stretches before each frame's, if it ended within `reach` frames and all since are known.

        A `back` of -1 gives the next one.
        """
        own = np.searchsorted(self.starts, frames, "right") - 1
        earlier = np.clip(own - back, 0, len(self.starts) - 1)
        is_near = (back <= 0) | (frames - self.starts[np.minimum(earlier + 1, own)] <= reach)
        is_known = self._last_unknown[own] < np.minimum(earlier, own)
        return np.where(is_near & is_known, self.labels[earlier], UNKNOWN)

    @cached_property
    def _last_unknown(self) -> Array:
        return np.maximum.accumulate(np.where(self.labels == UNKNOWN, np.arange(len(self.labels)), 0))

    @property
    def silence(self) -> int:
        return self.names.index(SILENCE) if SILENCE in self.names else UNKNOWN

    def cover(self, clips: Array) -> Array:
        """Which clips have any label."""
        known = self.starts[self.labels != UNKNOWN]
        return np.asarray(
            np.searchsorted(known, clips["start"] + clips["frames"]) > np.searchsorted(known, clips["start"])
        )


NO_PHONES = PhoneLabels(0, np.array([-1]), np.array([UNKNOWN]))


class Alignments:
    """A file with a line for each phone: a recording, a start, an end, a name, and any word that starts there."""

    def __init__(self, path: Path) -> None:
        self._path, self._phones = path, dict[str, int]()
        rows = defaultdict[str, "array[float]"](lambda: array("d"))  # tuples would take five times the memory
        for number, line in enumerate(read_lines(path), 1):
            try:
                if line.strip():
                    file, start, end, phone, *word = map(unquoted, line.strip().split("\t"))
                    if len(word) > 1 or not 0 <= float(start) <= float(end) < math.inf:
                        raise ValueError
                    label = self._phones.setdefault(phone, len(self._phones))
                    rows[file].extend((float(start), float(end), label, len(word)))
            except ValueError:
                fault = "expected a file, a start and an end in seconds such as 1.25, and a phone, with tabs between"
                raise TrainingError(f"{path}, line {number}: {fault}, not {line[:100]!r}") from None
        if len(self._phones) > MOST_PHONES:
            raise TrainingError(f"{path} has {len(self._phones)} different phones, and the most is {MOST_PHONES}")
        self._spans = {
            os.path.realpath(path.parent / system_text(x)): np.frombuffer(rows[x]).reshape(-1, 4) for x in rows
        }

    def _of_pieces(self, table: Array, places: Places, front_end: FrontEnd) -> Iterator[tuple[int, Array, Array]]:
        """Of each aligned piece: the label of every frame, and the frames where one word joins the next."""
        for start, frames, piece in table[table["original"]][["start", "frames", "piece"]].tolist():
            file, offset = places[start]
            if (spans := self._spans.get(os.path.realpath(file))) is not None:
                labels = np.full(frames, UNKNOWN, np.int16)
                edges = np.round(spans[:, :2] * SAMPLE_RATE / front_end.hop - offset).clip(0, frames).astype(int)
                for (first, end), phone in zip(edges.tolist(), spans[:, 2].tolist(), strict=True):
                    labels[first:end] = phone
                joins = edges[1:, 0][(spans[1:, 3] > 0) & (spans[:-1, 2] != self._phones.get(SILENCE))]
                yield piece, labels, joins[(joins > 0) & (joins < frames)]

    def in_cache(self, tables: Sequence[Array], places: Places, front_end: FrontEnd) -> PhoneLabels:
        """Labels every variant in these tables."""
        stretches = {-1: (NO_PHONES.starts, NO_PHONES.labels, NO_PHONES.word_starts)}
        for table in tables:
            by_piece = {piece: found for piece, *found in self._of_pieces(table, places, front_end)}
            aligned = table[np.isin(table["piece"], list(by_piece))]
            for start, frames, piece in aligned[["start", "frames", "piece"]].tolist():
                own, joins = by_piece[piece]
                labels = np.append(own[np.arange(frames) * len(own) // frames], UNKNOWN)
                changes = np.flatnonzero(np.diff(labels, prepend=UNKNOWN))
                stretches[start] = start + changes, labels[changes], start - (-joins * frames // len(own))
        if len(stretches) == 1:
            raise TrainingError(f"{self._path} names none of the recordings; its paths are relative to itself")
        starts, labels, joins = map(np.concatenate, zip(*(stretches[x] for x in sorted(stretches)), strict=True))
        return PhoneLabels(len(self._phones), starts, labels, list(self._phones), joins)
