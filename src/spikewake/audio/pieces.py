"""A file in long pieces, for work that does not stream."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from spikewake.audio import read_blocks
from spikewake.errors import AudioError
from spikewake.units import SAMPLE_RATE, Array


def read_pieces(path: Path, minutes: int = 1) -> Iterator[Array]:
    """A file as int16 [channels, samples], about so many minutes at a time."""
    blocks, held = list[Array](), 0
    for block in read_blocks(path):
        if blocks and (len(block) != len(blocks[0]) or held >= minutes * 60 * SAMPLE_RATE):
            yield np.concatenate(blocks, axis=1)
            blocks, held = [], 0
        blocks.append(block)
        held += block.shape[1]
    if not blocks:
        raise AudioError(f"{path}: it is too short to hold a sample at 16 kHz")
    yield np.concatenate(blocks, axis=1)


def loudest_channel(piece: Array) -> Array:
    return np.asarray(piece[piece.std(axis=1, dtype=np.float32).argmax() if len(piece) > 1 else 0])
