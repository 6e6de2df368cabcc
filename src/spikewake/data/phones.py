"""Which speech sound each cached frame holds, for the recordings that come with an alignment."""

import math
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from spikewake.data.recordings import read_lines
from spikewake.errors import TrainingError
from spikewake.stages import SAMPLE_RATE, Array, FrontEnd

UNKNOWN = -1
MOST_PHONES = 1000


@dataclass(frozen=True)
class Phones:
    """Stretches of the cache, in order. Each lasts until the next starts."""

    count: int
    starts: Array
    labels: Array

    def at(self, frames: Array) -> Array:
        """UNKNOWN for a frame with no label, and for -1."""
        return np.asarray(self.labels[np.searchsorted(self.starts, frames, "right") - 1])

    def cover(self, clips: Array) -> Array:
        """Which clips have any label."""
        known = self.starts[self.labels != UNKNOWN]
        return np.asarray(
            np.searchsorted(known, clips["start"] + clips["frames"]) > np.searchsorted(known, clips["start"])
        )


NO_PHONES = Phones(0, np.array([-1]), np.array([UNKNOWN]))


def _read_alignments(path: Path) -> tuple[int, dict[str, Array]]:
    """How many phones there are, and each recording's rows of start, end and phone."""
    names: dict[str, int] = {}
    rows = defaultdict(list)
    for number, line in enumerate(read_lines(path), 1):
        try:
            if line.strip():
                file, start, end, phone = line.strip().split("\t")
                if not 0 <= float(start) <= float(end) < math.inf:
                    raise ValueError
                rows[file].append((float(start), float(end), names.setdefault(phone, len(names))))
        except ValueError:
            raise TrainingError(
                f"{path}, line {number}: expected a file, a start, an end and a phone, with tabs between"
            ) from None
    if len(names) > MOST_PHONES:
        raise TrainingError(f"{path} has {len(names)} different phones, and the most is {MOST_PHONES}")
    return len(names), {os.path.realpath(path.parent / file): np.array(spans) for file, spans in rows.items()}


def read_phones(path: Path, tables: Sequence[Array], files: Mapping[int, Path], front_end: FrontEnd) -> Phones:
    """Labels every variant of the aligned recordings in these tables. `files` is the loader's `paths`."""
    count, alignments = _read_alignments(path)
    stretches, names = {}, {Path(file).name for file in alignments}  # a name is far cheaper to test than a real path
    for table in tables:
        by_piece, file, offset = {}, None, 0
        for start, frames, piece in table[table["original"]][["start", "frames", "piece"]].tolist():
            file, offset = files[start], offset if files[start] == file else 0
            if (file.name in names or file.is_symlink()) and (
                spans := alignments.get(os.path.realpath(file))
            ) is not None:
                by_piece[piece] = labels = np.full(frames, UNKNOWN)
                edges = np.round(spans[:, :2] * SAMPLE_RATE / front_end.hop - offset).clip(0, frames).astype(int)
                for (first, end), phone in zip(edges.tolist(), spans[:, 2].tolist(), strict=True):
                    labels[first:end] = phone
            offset += frames + front_end.window // front_end.hop  # the frames that straddle two pieces are lost
        for start, frames, piece in table[np.isin(table["piece"], list(by_piece))][
            ["start", "frames", "piece"]
        ].tolist():
            labels = np.append(by_piece[piece][np.arange(frames) * len(by_piece[piece]) // frames], UNKNOWN)
            changes = np.flatnonzero(np.diff(labels, prepend=UNKNOWN))
            stretches[start] = start + changes, labels[changes]
    if not stretches:
        raise TrainingError(f"{path} names none of the recordings to train on; its paths are relative to itself")
    starts, labels = zip(
        (NO_PHONES.starts, NO_PHONES.labels), *(stretches[at] for at in sorted(stretches)), strict=True
    )
    return Phones(count, np.concatenate(starts), np.concatenate(labels))
