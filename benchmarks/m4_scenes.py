"""The sounds on which m4.py counts instructions. Each lies over the quiet room's hiss, so none has digital silence."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from spikewake.audio import read_blocks
from spikewake.units import SAMPLE_RATE, Array

HISS_DBFS = -65
HOURS_A_DAY = {"Quiet room": 14, "Steady noise": 4, "Music": 2, "Speech": 4}
STEADY = "rain.ogg", "boat.ogg", "train.ogg"
ROOMS = "kitchen", "bedroom", "bathroom", "garden"
TEN_PHRASES = ["alexa", "hey marble", *(f"{room} lights {state}" for room in ROOMS for state in ("on", "off"))]


def _at_level(sound: Array, dbfs: float) -> Array:
    return sound * (32768 * 10 ** (dbfs / 20) / np.sqrt(np.mean(sound**2)))


def _read(path: Path) -> Array:
    return np.concatenate([block[0] for block in read_blocks(path)]).astype(float)


def _over_hiss(sound: Array) -> Array:
    hiss = _at_level(np.random.default_rng(0).normal(size=len(sound)), HISS_DBFS)
    return np.clip(np.round(sound + hiss), -32768, 32767).astype(np.int16)


def _in_turn(files: Sequence[Path], seconds: int, dbfs: float) -> Array:
    """An equal part of each, repeated if it is short."""
    length = seconds * SAMPLE_RATE
    parts = [_at_level(np.resize(_read(file), math.ceil(length / len(files))), dbfs) for file in files]
    return _over_hiss(np.concatenate(parts)[:length])


def quiet(seconds: int) -> Array:
    return _over_hiss(np.zeros(seconds * SAMPLE_RATE))


def speech(corpus: Path, seconds: int) -> Array:
    """Read sentences, back to back. The other collections have longer pauses, which would flatter the sleep."""
    files = sorted(corpus.glob("speech/test/librispeech/**/*.*"))
    sound = np.zeros(0)
    for index in np.random.default_rng(0).permutation(len(files)):
        if len(sound) < seconds * SAMPLE_RATE:
            sound = np.concatenate([sound, _at_level(_read(files[index]), -26)])
    return _over_hiss(sound[: seconds * SAMPLE_RATE])


def scenes(corpus: Path, seconds: int) -> dict[str, Array]:
    noise = _in_turn([corpus / "noise" / "test" / name for name in STEADY], seconds, -40)
    music = _in_turn(sorted(corpus.glob("music/test/*")), seconds, -26)
    return dict(zip(HOURS_A_DAY, (quiet(seconds), noise, music, speech(corpus, seconds)), strict=True))
