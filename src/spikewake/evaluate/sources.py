"""Reads the users' files as the stuff of streams: takes of a word, noise and rooms."""

import heapq
import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from spikewake.data.waveforms import read_pieces, read_room
from spikewake.data.word_span import word_span
from spikewake.errors import AudioError
from spikewake.stages import SAMPLE_RATE, Array

Skip = Callable[[Path, AudioError], None]  # hears of each file that cannot be used

FRAME_SAMPLES = SAMPLE_RATE // 100
EXCERPT_SAMPLES = 8 * SAMPLE_RATE
MOST_EXCERPTS = 200
FAINT_CHANNEL = 10 ** (-10 / 20)  # of the loudest
FAINTEST_NOISE = 3  # in steps of int16; less is dither


def two_channels(piece: Array) -> Array:
    """[channels, samples] as [samples, 2]. Mono is doubled, and a channel far fainter than another goes last."""
    if len(piece) == 1:
        return np.stack([piece[0], piece[0]], axis=1)
    levels = piece.std(axis=1, dtype=np.float32)
    first, second = np.argsort(levels < FAINT_CHANNEL * levels.max(), kind="stable")[:2]
    return np.stack([piece[first], piece[second]], axis=1)


@dataclass(frozen=True)
class Take:
    path: Path
    samples: Array  # int16 [samples, 2]
    word: slice  # of the samples


def read_take(path: Path) -> Take:
    """The word is found by plain loudness, not by a model's front end, so that every model meets the same stream."""
    samples = two_channels(next(read_pieces(path)))
    frames = samples[: len(samples) // FRAME_SAMPLES * FRAME_SAMPLES, 0].reshape(-1, FRAME_SAMPLES)
    levels_q8 = 256 * np.log2(frames.var(axis=1, keepdims=True) + 1)
    span = word_span(levels_q8, np.ones(1), FRAME_SAMPLES / SAMPLE_RATE, path)
    return Take(path, samples, slice(span[0] * FRAME_SAMPLES, span[1] * FRAME_SAMPLES))


def read_noise(files: Sequence[Path], seed: int, skip: Skip) -> list[Array]:
    """A seeded sample of excerpts, int16 [samples, 2], whose size does not depend on how much noise there is."""
    rng = np.random.default_rng(seed)
    excerpts: list[Array] = []
    for index in rng.permutation(len(files)):
        if len(excerpts) >= MOST_EXCERPTS:
            break
        try:
            share = math.ceil(MOST_EXCERPTS / len(files))
            if not (drawn := heapq.nsmallest(share, _excerpts(files[index]), key=lambda _: rng.random())):
                raise AudioError(f"{files[index]}: the noise is silent")
            excerpts += drawn
        except AudioError as fault:
            skip(files[index], fault)
    return excerpts


def _excerpts(path: Path) -> Iterator[Array]:
    for piece in read_pieces(path):
        for part in np.array_split(piece, math.ceil(piece.shape[1] / EXCERPT_SAMPLES), axis=1):
            if (excerpt := two_channels(part))[:, 0].std() >= FAINTEST_NOISE:
                yield excerpt


def usable_rooms(files: Sequence[Path], skip: Skip) -> list[Path]:
    rooms = []
    for path in files:
        try:
            if not read_room(path)[0].any():
                raise AudioError(f"{path}: the first channel of the room response is silent")
            rooms.append(path)
        except AudioError as fault:
            skip(path, fault)
    return rooms


def other_places(place: Path, rooms: Sequence[Path]) -> Sequence[Path]:
    """Where noise can be when the talker is at `place`: elsewhere in that room, or failing that in any other."""
    others = [room for room in rooms if room != place]
    return [room for room in others if _room_of(room) == _room_of(place)] or others or [place]


def _room_of(response: Path) -> tuple[Path, str]:
    return response.parent, re.sub(r"[_-][^_-]*$", "", response.stem)
