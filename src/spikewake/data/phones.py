"""Which speech sound each cached frame holds, for the recordings that come with an alignment."""

import math
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from spikewake.errors import TrainingError
from spikewake.files import system_text
from spikewake.files.listing import read_lines, unquoted
from spikewake.model.stages import FrontEnd
from spikewake.units import SAMPLE_RATE, Array

UNKNOWN = -1
MOST_PHONES = 1000
Places = Mapping[int, tuple[Path, int]]  # by a clip's first frame: its file, and the frames before it there


@dataclass(frozen=True)
class Phones:
    """Stretches of the cache, in order. Each lasts until the next starts."""

    count: int
    starts: Array
    labels: Array

    def at(self, frames: Array) -> Array:
        """UNKNOWN for a frame with no label, and for -1."""
        return np.asarray(self.labels[np.searchsorted(self.starts, frames, "right") - 1])

    def before(self, frames: Array, back: Array, reach: Array) -> Array:
        """The label `back` stretches before each frame's, if it ended within `reach` frames and all since are known."""
        own = np.searchsorted(self.starts, frames, "right") - 1
        earlier = np.maximum(own - back, 0)
        is_near = (back == 0) | (frames - self.starts[np.minimum(earlier + 1, own)] <= reach)
        return np.where(is_near & (self._last_unknown[own] < earlier), self.labels[earlier], UNKNOWN)

    @cached_property
    def _last_unknown(self) -> Array:
        return np.maximum.accumulate(np.where(self.labels == UNKNOWN, np.arange(len(self.labels)), 0))

    def cover(self, clips: Array) -> Array:
        """Which clips have any label."""
        known = self.starts[self.labels != UNKNOWN]
        return np.asarray(
            np.searchsorted(known, clips["start"] + clips["frames"]) > np.searchsorted(known, clips["start"])
        )


NO_PHONES = Phones(0, np.array([-1]), np.array([UNKNOWN]))


class Alignments:
    """A file with a line for each phone: a recording, a start, an end and a name."""

    def __init__(self, path: Path) -> None:
        self._path, self._phones, rows = path, dict[str, int](), defaultdict(list)
        for number, line in enumerate(read_lines(path), 1):
            try:
                if line.strip():
                    file, start, end, phone = map(unquoted, line.strip().split("\t"))
                    if not 0 <= float(start) <= float(end) < math.inf:
                        raise ValueError
                    rows[file].append((float(start), float(end), self._phones.setdefault(phone, len(self._phones))))
            except ValueError:
                fault = "expected a file, a start and an end in seconds such as 1.25, and a phone, with tabs between"
                raise TrainingError(f"{path}, line {number}: {fault}, not {line[:100]!r}") from None
        if len(self._phones) > MOST_PHONES:
            raise TrainingError(f"{path} has {len(self._phones)} different phones, and the most is {MOST_PHONES}")
        self._spans = {
            os.path.realpath(path.parent / system_text(file)): np.array(spans) for file, spans in rows.items()
        }

    def _of_pieces(self, table: Array, places: Places, front_end: FrontEnd) -> Iterator[tuple[int, Array]]:
        """The label of every frame of each aligned piece."""
        for start, frames, piece in table[table["original"]][["start", "frames", "piece"]].tolist():
            file, offset = places[start]
            if (spans := self._spans.get(os.path.realpath(file))) is not None:
                labels = np.full(frames, UNKNOWN)
                edges = np.round(spans[:, :2] * SAMPLE_RATE / front_end.hop - offset).clip(0, frames).astype(int)
                for (first, end), phone in zip(edges.tolist(), spans[:, 2].tolist(), strict=True):
                    labels[first:end] = phone
                yield piece, labels

    def in_cache(self, tables: Sequence[Array], places: Places, front_end: FrontEnd) -> Phones:
        """Labels every variant in these tables."""
        stretches = {-1: (NO_PHONES.starts, NO_PHONES.labels)}
        for table in tables:
            by_piece = dict(self._of_pieces(table, places, front_end))
            aligned = table[np.isin(table["piece"], list(by_piece))]
            for start, frames, piece in aligned[["start", "frames", "piece"]].tolist():
                labels = np.append(by_piece[piece][np.arange(frames) * len(by_piece[piece]) // frames], UNKNOWN)
                changes = np.flatnonzero(np.diff(labels, prepend=UNKNOWN))
                stretches[start] = start + changes, labels[changes]
        if len(stretches) == 1:
            raise TrainingError(f"{self._path} names none of the recordings; its paths are relative to itself")
        columns = zip(*(stretches[start] for start in sorted(stretches)), strict=True)
        return Phones(len(self._phones), *map(np.concatenate, columns))
