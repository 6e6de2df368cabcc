"""Reads the users' files for the streams: takes of a word, noise, speech and rooms."""

import heapq
import itertools
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from spikewake.audio.pieces import read_pieces
from spikewake.augment.waveforms import read_room
from spikewake.errors import AudioError
from spikewake.features.multi_take import take_spans
from spikewake.features.word_span import LONGEST_TAKE_S, loudness, stretches
from spikewake.units import SAMPLE_RATE, Array

Skip = Callable[[Path, AudioError], None]  # hears of each file that cannot be used

FRAME_SAMPLES = SAMPLE_RATE // 100
MOST_MINUTES = 30  # of a file of takes, which is held in memory
LETTER_S = 0.075  # a guess at a phrase's length tells a pause in it from one between takes
EXCERPT_SAMPLES = 8 * SAMPLE_RATE
MOST_EXCERPTS = 200
SPEECH_MINUTES = 5  # from the start of a file, so that long negatives are not decoded twice
SHORTEST_SPEECH_SAMPLES = SAMPLE_RATE // 4
FAINT_CHANNEL = 10 ** (-10 / 20)  # of the loudest
FAINTEST_NOISE = 3  # in steps of int16; less is dither


class UncountedTakesError(AudioError):
    """A file has sound, but is too long for one take, and no row of takes stands out in it."""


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
    start: int = 0  # in the file's samples
    is_located: bool = True  # or else `word` is the whole file, in which the word does not stand out


@dataclass(frozen=True)
class RecordedTakes:
    samples: Array  # int16 [channels, samples], as `detect` reads them
    takes: list[Take]


def _levels_q8(samples: Array) -> Array:
    """The first channel's power in each frame, as log-mel features of one band."""
    frames = samples[: len(samples) // FRAME_SAMPLES * FRAME_SAMPLES, 0].reshape(-1, FRAME_SAMPLES)
    return np.asarray(256 * np.log2(frames.var(axis=1, keepdims=True) + 1))


def read_recording(path: Path, word: str = "") -> RecordedTakes:
    """Finds each take as training does, but by plain loudness, so that every model meets the same stream.

    A short file in which none stands out is one take. To skip it would leave out just those that are hard to hear.
    """
    pieces = list(itertools.islice(read_pieces(path), MOST_MINUTES + 1))
    if len(pieces) > MOST_MINUTES:
        raise AudioError(f"{path}: a file of takes may last {MOST_MINUTES} minutes at most")
    recorded = np.concatenate(pieces, axis=1)
    samples = two_channels(recorded)
    levels_q8 = _levels_q8(samples)
    phrase_s = LETTER_S * len(word.replace(" ", "")) if " " in word else 0
    try:
        spans = take_spans(levels_q8, np.ones(1), FRAME_SAMPLES / SAMPLE_RATE, path, phrase_s)
    except AudioError as fault:
        if len(samples) < SHORTEST_SPEECH_SAMPLES or samples[:, 0].std() < FAINTEST_NOISE:
            raise
        if len(samples) > LONGEST_TAKE_S * SAMPLE_RATE:
            raise UncountedTakesError(str(fault)) from None
        return RecordedTakes(recorded, [Take(path, samples, slice(0, len(samples)), is_located=False)])
    takes = []
    for span in spans:
        low, first, end, high = (FRAME_SAMPLES * frame for frame in span)
        takes.append(
            Take(
                path,
                samples[low : high if high < len(levels_q8) * FRAME_SAMPLES else None],
                slice(first - low, end - low),
                low,
            )
        )
    return RecordedTakes(recorded, takes)


def read_recordings(files: Iterable[Path], word: str, skip: Skip) -> Iterator[tuple[RecordedTakes, range]]:
    """Each file that can be used, with the numbers that seed its takes' scenes."""
    first = 0
    for path in files:
        try:
            recording = read_recording(path, word)
        except AudioError as fault:
            skip(path, fault)
            first += 1  # so that damage to one file does not change the noise of the others
        else:
            yield recording, range(first, first + len(recording.takes))
            first += len(recording.takes)


def read_take(path: Path) -> Take:
    """The file's first take, which must stand out."""
    if not (take := read_recording(path).takes[0]).is_located:
        raise AudioError(f"{path}: no word stands out from the background")
    return take


def read_noise(files: Sequence[Path], seed: int, skip: Skip) -> list[Array]:
    return _sample(files, lambda path: _excerpts(read_pieces(path)), "the noise is silent", seed, skip)


def read_speech(files: Sequence[Path], seed: int, skip: Skip) -> list[Array]:
    """Stretches of sound with no long pause. Steady noise gives none, but music is not told from speech."""
    return _sample(files, _utterances, "no speech stands out from the background", seed, skip)


def _sample(
    files: Sequence[Path], excerpts_of: Callable[[Path], Iterator[Array]], if_none: str, seed: int, skip: Skip
) -> list[Array]:
    """A seeded sample of excerpts, int16 [samples, 2], whose size does not depend on how much audio there is."""
    rng = np.random.default_rng(seed)
    excerpts: list[Array] = []
    for index in rng.permutation(len(files)):
        if len(excerpts) >= MOST_EXCERPTS:
            break
        try:
            share = math.ceil(MOST_EXCERPTS / len(files))
            if not (drawn := heapq.nsmallest(share, excerpts_of(files[index]), key=lambda _: rng.random())):
                raise AudioError(f"{files[index]}: {if_none}")
            excerpts += drawn
        except AudioError as fault:
            skip(files[index], fault)
    return excerpts


def _utterances(path: Path) -> Iterator[Array]:
    for excerpt in _excerpts(itertools.islice(read_pieces(path), SPEECH_MINUTES)):
        if len(excerpt) < SHORTEST_SPEECH_SAMPLES:
            continue
        if found := stretches(loudness(_levels_q8(excerpt), np.ones(1)), FRAME_SAMPLES / SAMPLE_RATE):
            labels, amounts = found
            frames = np.flatnonzero(labels == amounts.argmax())
            utterance = excerpt[frames[0] * FRAME_SAMPLES : (frames[-1] + 1) * FRAME_SAMPLES]
            if len(utterance) >= SHORTEST_SPEECH_SAMPLES and utterance[:, 0].std() >= FAINTEST_NOISE:
                yield utterance


def _excerpts(pieces: Iterable[Array]) -> Iterator[Array]:
    for piece in pieces:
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
