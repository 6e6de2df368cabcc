"""What a device records while it plays music and someone says its wake words: one session in each room."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soxr
from corpus import WORDS
from scipy.signal import oaconvolve

from spikewake.audio.pieces import read_pieces
from spikewake.audio.samples import to_int16
from spikewake.augment.waveforms import read_room
from spikewake.evaluate.sources import Take, other_places, read_recording
from spikewake.evaluate.streams import FULL_SCALE, HISS, LATEST_HIT_SAMPLES
from spikewake.units import SAMPLE_RATE, Array

MUSIC_LEVEL = 10 ** (-24 / 20)  # of full scale, as played and as recorded
MARGIN_SAMPLES, PAUSE_SAMPLES = SAMPLE_RATE // 4, 2 * SAMPLE_RATE  # what is kept of a take's file; between words


@dataclass(frozen=True)
class Setup:
    under_db: float = 10  # the word below the music's echo, both at the microphone and over the word's own span
    delay_s: tuple[float, float] = 0.02, 0.2  # each session draws one, and no canceller is told it
    drift_ppm: float = 0  # how much faster the loudspeaker's clock runs
    distortion: float = 0  # what soft clipping adds to the music, as a share of its amplitude
    volume_db: float = 0  # how far a knob that the playback does not show turns up or down, every ten seconds
    stereo: bool = False  # or else one loudspeaker plays the mean of the channels
    lead_s: float = 10  # of music before the first word
    music: bool = True  # without, the words keep their levels and the playback is silent
    speaks: bool = False  # it plays read speech in place of music
    seed: int = 0


class RoomRecording(NamedTuple):
    microphone: Array  # int16
    playback: Array  # int16 [samples, channels], on the microphone's clock but for the drift
    words: list[tuple[str, float, float]]  # each with the times between which it counts as heard


@cache
def _takes(corpus: Path, split: str) -> list[tuple[str, Take]]:
    files = [(word, path) for name, word in WORDS.items() for path in sorted(corpus.glob(f"wake/{name}/{split}/*"))]
    return [(word, read_recording(path, word).takes[0]) for word, path in files]


def _sound(path: Path) -> Array:
    return np.hstack([*read_pieces(path)]).T.astype(np.float32)


_music = cache(_sound)


def _speech(files: list[Path], length: int, rng: np.random.Generator) -> Array:
    sentences = list[Array]()
    while sum(map(len, sentences)) < length:
        sentences.append(_sound(files[rng.integers(len(files))]))
    return np.vstack(sentences)


def _distorted(music: Array, share: float) -> Array:
    """Clipped by a tanh whose drive gives that share of distortion."""
    low, high = 0.01, 20.0
    for _ in range(14):
        drive = (low * high) ** 0.5
        clipped = np.tanh(drive * music / music.std())
        clipped *= np.vdot(music, music) / np.vdot(clipped, music)
        low, high = (drive, high) if (clipped - music).std() < share * music.std() else (low, drive)
    return clipped


def _echo(playback: Array, places: list[Path], setup: Setup, rng: np.random.Generator) -> Array:
    length = len(playback)
    played = _distorted(playback, setup.distortion) if setup.distortion else playback
    is_up = np.arange(length) // (10 * SAMPLE_RATE) % 2
    played = played * 10 ** (is_up[:, None] * setup.volume_db / 20)
    if setup.drift_ppm:
        played = soxr.resample(played, 1 + setup.drift_ppm / 1e6, 1)
    delay = round(rng.uniform(*setup.delay_s) * SAMPLE_RATE)
    each = [oaconvolve(own, read_room(place)[0])[:length] for own, place in zip(played.T, places, strict=False)]
    echo = sum(np.pad(own, (delay, SAMPLE_RATE))[:length] for own in each)
    return echo * MUSIC_LEVEL / echo.std()


def sessions(corpus: Path, split: str, setup: Setup) -> Iterator[RoomRecording]:
    """Each take is said once, from another place in the room than the loudspeaker's."""
    rooms, pieces = (sorted((corpus / kind / split).iterdir()) for kind in ("rooms", "music"))
    speech = sorted(path for path in corpus.glob(f"speech/{split}/librispeech/**/*") if path.is_file())
    takes = _takes(corpus, split)
    order = np.random.default_rng(setup.seed).permutation(len(takes))
    for number, room in enumerate(rooms):
        rng = np.random.default_rng([setup.seed, number])
        own = [takes[index] for index in order[number :: len(rooms)]]
        lengths = [take.word.stop - take.word.start + PAUSE_SAMPLES for _, take in own]
        *starts, length = np.cumsum([round(setup.lead_s * SAMPLE_RATE), *lengths])

        piece = _speech(speech, length, rng) if setup.speaks else _music(pieces[(number + setup.seed) % len(pieces)])
        playback = piece[(rng.integers(len(piece)) + np.arange(length)) % len(piece)]
        playback = playback if setup.stereo else playback.mean(axis=1, keepdims=True)
        playback *= MUSIC_LEVEL / playback.std()
        elsewhere, words = other_places(room, rooms), []
        echo = _echo(playback, [room, elsewhere[0]], setup, rng)

        sound = echo * setup.music + rng.normal(0, HISS / FULL_SCALE, length)
        for (word, take), start in zip(own, starts, strict=True):
            before, span = min(take.word.start, MARGIN_SAMPLES), take.word.stop - take.word.start
            dry = take.samples[take.word.start - before : take.word.stop + MARGIN_SAMPLES, 0].astype(np.float32)
            said = oaconvolve(dry, read_room(elsewhere[rng.integers(len(elsewhere))])[0])
            said *= 10 ** (-setup.under_db / 20) * echo[start : start + span].std() / said[before:][:span].std()
            sound[start - before :][: len(said)] += said
            words.append((word, start / SAMPLE_RATE, (start + span + LATEST_HIT_SAMPLES) / SAMPLE_RATE))
        yield RoomRecording(to_int16(sound), to_int16(playback * setup.music), words)
