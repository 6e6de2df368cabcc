"""Builds seeded streams of audio, a piece at a time. They always have two channels, and know of no model."""

import os
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
from scipy.signal import oaconvolve

from spikewake.audio.pieces import read_pieces
from spikewake.augment.waveforms import MAX_ROOM_SAMPLES, read_room
from spikewake.errors import AudioError
from spikewake.evaluate.sources import FRAME_SAMPLES, Skip, Take, other_places, two_channels
from spikewake.units import SAMPLE_RATE, Array

FULL_SCALE = 32767
HISS = FULL_SCALE * 10 ** (-65 / 20)
PAUSE_SAMPLES = 3 * SAMPLE_RATE // 2  # on each side of a take
PINK_FROM_HZ = 50
_T = TypeVar("_T")


@dataclass(frozen=True)
class Scene:
    """A take between two pauses, with the noise and the hiss that it meets at every SNR. All are [samples, 2]."""

    speech: Array
    noise: Array  # at the first microphone it is as loud as the word
    hiss: Array
    word: slice

    def mix(self, snr_db: float | None) -> Array:
        """int16 [samples, 2]. None leaves the noise out."""
        sound = self.speech if snr_db is None else self.speech + self.noise * 10 ** (-snr_db / 20)
        return _to_pcm(_fitted(sound) + self.hiss)


@dataclass(frozen=True)
class Piece:
    """A part of a file without the word."""

    path: Path
    start: int  # in the file's samples
    samples: Array  # int16 [samples, 2]


@dataclass(frozen=True)
class Surroundings:
    """Where the streams take place. With no `noise` excerpts the noise is pink, and with no `rooms` all is dry."""

    noise: Sequence[Array] = ()
    rooms: Sequence[Path] = ()
    seed: int = 0

    def hiss(self, samples: int) -> Array:
        """int16 [samples, 2], to start or end a stream."""
        return _to_pcm(_hiss(samples, np.random.default_rng(self.seed)))

    def scene(self, take: Take, number: int) -> Scene:
        """Each `number` draws other noise and other places."""
        rng = self._dice(take.path, number)
        speech = np.pad(take.samples.astype(np.float32), ((PAUSE_SAMPLES, PAUSE_SAMPLES), (0, 0)))
        word = slice(take.word.start + PAUSE_SAMPLES, take.word.stop + PAUSE_SAMPLES)
        level, length = speech[word, 0].std(), len(speech)
        noise = self._noise(length, rng)
        if self.rooms:
            place = _pick(self.rooms, rng)
            elsewhere = _pick(other_places(place, self.rooms), rng)
            speech = _in_room(speech, place)[:length]
            speech *= level / speech[word, 0].std()
            # The noise's end goes first, so that the room already rings when the scene starts.
            noise = np.concatenate([noise[-MAX_ROOM_SAMPLES:], noise])
            noise = _in_room(noise, elsewhere)[MAX_ROOM_SAMPLES:][:length]
        return Scene(speech, noise * (level / noise[:, 0].std()), _hiss(length, rng), word)

    def without_word(self, files: Iterable[Path], skip: Skip) -> Iterator[Piece]:
        """The files end to end. Dry audio keeps its samples, except that digital silence becomes hiss."""
        ringing = np.zeros((MAX_ROOM_SAMPLES, 2), np.float32)
        for number, path in enumerate(files):
            rng, start = self._dice(path, number), 0
            room = _pick(self.rooms, rng) if self.rooms else None
            try:
                for piece in read_pieces(path):
                    samples = two_channels(piece)
                    if room:
                        sound = _in_room(samples, room)
                        sound = np.pad(sound, ((0, len(samples) + MAX_ROOM_SAMPLES - len(sound)), (0, 0)))
                        sound[:MAX_ROOM_SAMPLES] += ringing
                        samples, ringing = _to_pcm(_fitted(sound[: len(samples)])), sound[len(samples) :]
                    _fill_silence(samples, rng)
                    yield Piece(path, start, samples)
                    start += len(samples)
            except AudioError as fault:
                skip(path, fault)

    def _dice(self, path: Path, number: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, zlib.crc32(os.fsencode(path.name)), number])

    def _noise(self, length: int, rng: np.random.Generator) -> Array:
        if not self.noise:
            hertz = np.fft.rfftfreq(length, 1 / SAMPLE_RATE)
            slope = (hertz >= PINK_FROM_HZ) / np.sqrt(np.maximum(hertz, PINK_FROM_HZ))
            pink = np.fft.irfft(np.fft.rfft(rng.standard_normal(length)) * slope, length)
            return two_channels(pink[None].astype(np.float32))
        excerpt = _pick(self.noise, rng)
        while True:  # a stretch from a pause in the noise would be blown up to the word's level
            noise = excerpt[(rng.integers(len(excerpt)) + np.arange(length)) % len(excerpt)].astype(np.float32)
            if noise[:, 0].std() >= excerpt[:, 0].std() / 4:
                return np.asarray(noise - noise.mean(axis=0))


def _pick(choices: Sequence[_T], rng: np.random.Generator) -> _T:
    return choices[int(rng.integers(len(choices)))]


def _in_room(sound: Array, room: Path) -> Array:
    """The first channel as two microphones hear it, until the room has rung out."""
    response = read_room(room)
    heard = oaconvolve(sound[None, :, 0].astype(np.float32), response[:2], axes=1)
    return np.stack([heard[0], heard[-1]], axis=1)


def _hiss(samples: int, rng: np.random.Generator) -> Array:
    return rng.standard_normal((samples, 2), np.float32) * HISS


def _fitted(sound: Array) -> Array:
    """Turned down if it would clip."""
    return sound * (FULL_SCALE / max(FULL_SCALE, float(np.abs(sound).max())))


def _to_pcm(sound: Array) -> Array:
    return np.asarray(np.rint(sound).clip(-FULL_SCALE, FULL_SCALE).astype(np.int16))


def _fill_silence(samples: Array, rng: np.random.Generator) -> None:
    frames = samples[: len(samples) // FRAME_SAMPLES * FRAME_SAMPLES].reshape(-1, 2 * FRAME_SAMPLES)
    silent = np.flatnonzero(~frames.any(axis=1))
    frames[silent] = _to_pcm(_hiss(len(silent) * FRAME_SAMPLES, rng)).reshape(-1, 2 * FRAME_SAMPLES)
