"""Builds seeded streams of audio, a piece at a time. They always have two channels, and know of no model."""

import os
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from spikewake.audio.pieces import read_pieces
from spikewake.augment.waveforms import MAX_ROOM_SAMPLES, read_room
from spikewake.errors import AudioError
from spikewake.evaluate.conditions import Condition, in_noise
from spikewake.evaluate.effects import in_room, narrowband, simulated_room, with_voice_changed
from spikewake.evaluate.sources import FRAME_SAMPLES, Skip, Take, other_places, two_channels
from spikewake.units import SAMPLE_RATE, Array

FULL_SCALE = 32767
HISS = FULL_SCALE * 10 ** (-65 / 20)
PAUSE_SAMPLES = 3 * SAMPLE_RATE // 2  # on each side of a take
LEAD_IN_SAMPLES = 2 * SAMPLE_RATE  # of hiss, before a stream's first take
LATEST_HIT_SAMPLES = SAMPLE_RATE  # after the word's end
SPEECH_BEFORE_SAMPLES, GAP_BEFORE_SAMPLES = 3 * SAMPLE_RATE, SAMPLE_RATE // 5
SPEECH_AFTER_SAMPLES, GAP_AFTER_SAMPLES = 2 * SAMPLE_RATE, SAMPLE_RATE * 80 // 1000
FAINT_END_SAMPLES = SAMPLE_RATE // 4  # a last "s" can lie beyond the end that loudness finds, and must not be cut
PINK_FROM_HZ = 50
_PLAIN = in_noise(0)
_T = TypeVar("_T")


class Mixture(NamedTuple):
    """One take in one condition."""

    samples: Array  # int16 [samples, 2]
    word: slice

    @property
    def hit_window(self) -> tuple[int, int]:
        """A hit names the word after the first of these counts of samples, and no later than the second."""
        return self.word.start, self.word.stop + LATEST_HIT_SAMPLES


@dataclass(frozen=True)
class Scene:
    """A take between two pauses, with the noise and the hiss that it meets at every SNR. All are [samples, 2]."""

    speech: Array
    noise: Array  # at the first microphone it is as loud as the word
    hiss: Array
    word: slice

    def mix(self, condition: Condition) -> Mixture:
        sound = self.speech if condition.snr_db is None else self.speech + self.noise * 10 ** (-condition.snr_db / 20)
        sound = _fitted(sound) + self.hiss
        if condition.narrowband:
            sound = narrowband(sound)
        if condition.overload_db is not None:
            sound *= FULL_SCALE * 10 ** (condition.overload_db / 20) / np.abs(sound[self.word, 0]).max()
        return Mixture(_to_pcm(sound), self.word)


@dataclass(frozen=True)
class Piece:
    """A part of a file without the word."""

    path: Path
    start: int  # in the file's samples
    samples: Array  # int16 [samples, 2]


@dataclass(frozen=True)
class Environment:
    """Where the streams take place."""

    noise: Sequence[Array] = ()  # with no excerpts, it is pink
    rooms: Sequence[Path] = ()  # all the audio is heard through these
    seed: int = 0
    reverb: Sequence[Path] = ()  # for a reverberant condition, which else uses the rooms, or else simulates one
    talkers: Sequence[Array] = ()

    def hiss(self, samples: int) -> Array:
        """int16 [samples, 2], to start or end a stream."""
        return _to_pcm(_hiss(samples, np.random.default_rng(self.seed)))

    def mixtures(self, take: Take, number: int, conditions: Sequence[Condition]) -> Iterator[Mixture]:
        """The take in each condition. It meets the same noise at every SNR."""
        plain = self.scene(take, number)
        for condition in conditions:
            scene = plain if condition.only_adds_noise else self.scene(take, number, condition, plain.hiss)
            yield scene.mix(condition)

    def scene(self, take: Take, number: int, condition: Condition = _PLAIN, hiss: Array | None = None) -> Scene:
        """Each `number` draws other noise, other talkers and other places. Hiss is slow to draw, so it is reused."""
        rng = self._rng(take.path, number)
        speech, word = self._spoken(take, condition, rng)
        level, length = speech[word, 0].std(), len(speech)
        noise = np.zeros_like(speech)
        if condition.snr_db is not None:
            noise = self._talk(length, rng) if condition.noise_is_talker else self._noise(length, rng)
        response = None
        if self.rooms:
            place = _pick(self.rooms, rng)
            response, elsewhere = read_room(place), read_room(_pick(other_places(place, self.rooms), rng))
            # The noise's end goes first, so that the room already rings when the scene starts.
            noise = np.concatenate([noise[-MAX_ROOM_SAMPLES:], noise])
            noise = in_room(noise, elsewhere)[MAX_ROOM_SAMPLES:][:length]
        if condition.reverberant and (self.reverb or not self.rooms):
            response = read_room(_pick(self.reverb, rng)) if self.reverb else simulated_room(rng)
        if response is not None:
            speech = in_room(speech, response)[:length]
            speech *= level / speech[word, 0].std()
        if condition.snr_db is not None:
            noise = noise * (level / noise[:, 0].std())
        return Scene(speech, noise, _hiss(length, rng) if hiss is None else np.resize(hiss, (length, 2)), word)

    def without_word(self, files: Iterable[Path], skip: Skip) -> Iterator[Piece]:
        """The files end to end. Dry audio keeps its samples, except that digital silence becomes hiss."""
        ringing = np.zeros((MAX_ROOM_SAMPLES, 2), np.float32)
        for number, path in enumerate(files):
            start = 0
            room = _pick(self.rooms, self._rng(path, number)) if self.rooms else None
            try:
                for piece in read_pieces(path):
                    samples = two_channels(piece)
                    if room:
                        sound = in_room(samples, read_room(room))
                        sound = np.pad(sound, ((0, len(samples) + MAX_ROOM_SAMPLES - len(sound)), (0, 0)))
                        sound[:MAX_ROOM_SAMPLES] += ringing
                        samples, ringing = _to_pcm(_fitted(sound[: len(samples)])), sound[len(samples) :]
                    _fill_silence(samples, self._rng(path, start))  # the same, whatever files come before
                    yield Piece(path, start, samples)
                    start += len(samples)
            except AudioError as fault:
                skip(path, fault)

    def _rng(self, path: Path, number: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, zlib.crc32(os.fsencode(path.name)), number])

    def _spoken(self, take: Take, condition: Condition, rng: np.random.Generator) -> tuple[Array, slice]:
        """The take and any speech beside it, between two pauses, and where the word is."""
        sound, start, end = take.samples.astype(np.float32), take.word.start, take.word.stop
        sound *= 10 ** (condition.gain_db / 20)
        if (condition.tempo, condition.pitch) != (1, 1):
            sound = with_voice_changed(sound, condition.tempo, condition.pitch)
            start, end = round(start / condition.tempo), round(end / condition.tempo)
        level = sound[start:end, 0].std()
        before, after = sound[:start], sound[end:]
        if condition.speech_before:
            talk = self._talk(SPEECH_BEFORE_SAMPLES, rng, whole_end=True)
            before = np.concatenate([talk * level, before[-GAP_BEFORE_SAMPLES:]])
        if condition.speech_after:
            talk = np.pad(self._talk(SPEECH_AFTER_SAMPLES, rng) * level, ((GAP_AFTER_SAMPLES, 0), (0, 0)))
            faint_end = after[:FAINT_END_SAMPLES]
            talk[: len(faint_end)] += faint_end
            after = talk
        pause, first = np.zeros((PAUSE_SAMPLES, 2), np.float32), PAUSE_SAMPLES + len(before)
        return np.concatenate([pause, before, sound[start:end], after, pause]), slice(first, first + end - start)

    def _talk(self, length: int, rng: np.random.Generator, *, whole_end: bool = False) -> Array:
        """Utterances end to end, each at a level of 1. The last is cut short, or with `whole_end` the first."""
        utterances: list[Array] = []
        while sum(map(len, utterances)) < length:
            utterance = _pick(self.talkers, rng).astype(np.float32)
            utterances.append((utterance - utterance.mean(axis=0)) / utterance[:, 0].std())
        talk = np.concatenate(utterances)
        return talk[-length:] if whole_end else talk[:length]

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
