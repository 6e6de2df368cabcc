"""Says a line as another person each time."""

import io
import re
import shutil
import subprocess
import wave
from collections.abc import Callable, Sequence

import numpy as np
import onnxruntime
from piper import PiperVoice, SynthesisConfig
from scipy.signal import resample_poly

from spikewake.synthesis import kokoro
from spikewake.synthesis.accents import Line
from spikewake.synthesis.hub import load_session
from spikewake.synthesis.language import Language, plain_words
from spikewake.synthesis.voices import Voice
from spikewake.units import SAMPLE_RATE, Array

ENDINGS = ".", "!", "?", ",", ""
TRACT = 0.18  # the largest change of the vocal tract's length, and with it of the pitch
KOKORO_TRACT, MOST_BLENDED = 0.1, 3  # its voices differ much already
Speaker = Callable[[Line], Array]  # to samples at 16 kHz


def _at_16_khz(samples: Array, rate: float) -> Array:
    return np.asarray(resample_poly(samples.astype(np.float32), SAMPLE_RATE // 250, round(rate / 250)))


class Piper:
    def __init__(self, voices: Sequence[Voice], rng: np.random.Generator, threads: int) -> None:
        self._rng = rng
        onnxruntime.set_seed(int(rng.integers(2**31)))
        self._voices = [PiperVoice(load_session(voice.path, threads), voice.config) for voice in voices]
        self._chances = np.array([voice.weight for voice in voices]) / sum(voice.weight for voice in voices)

    def __call__(self, line: Line) -> Array:
        rng = self._rng
        voice = self._voices[rng.choice(len(self._voices), p=self._chances)]
        tract = np.exp(rng.uniform(-TRACT, TRACT))
        pace, noise, timing = rng.uniform([0.75, 0.4, 0.4], [1.45, 1, 1.2])
        speaker = int(rng.integers(voice.config.num_speakers))
        settings = SynthesisConfig(speaker, length_scale=tract * pace, noise_scale=noise, noise_w_scale=timing)
        known = [phoneme for phoneme in line.phonemes + rng.choice(ENDINGS) if phoneme in voice.config.phoneme_id_map]
        samples = voice.phoneme_ids_to_audio(voice.phonemes_to_ids(known), settings)
        return _at_16_khz(np.asarray(samples), voice.config.sample_rate * tract)


class Kokoro:
    """A weighted mean of its voices is a new voice."""

    def __init__(self, voices: kokoro.KokoroVoices, rng: np.random.Generator, threads: int) -> None:
        onnxruntime.set_seed(int(rng.integers(2**31)))
        self._voices, self._rng, self._session = voices, rng, load_session(voices.path, threads)

    def __call__(self, line: Line) -> Array:
        rng, voices = self._rng, self._voices
        tokens = voices.tokens(line.phonemes + rng.choice(ENDINGS))
        names = [rng.choice(voices.leaders), *rng.choice(list(voices.styles), rng.integers(1, MOST_BLENDED))]
        weights = np.sort(rng.dirichlet(np.ones(len(names))))[::-1]
        style = weights @ np.array([voices.styles[name][len(tokens)] for name in names])
        tract = np.exp(rng.uniform(-KOKORO_TRACT, KOKORO_TRACT))
        inputs = {
            "input_ids": np.array([[0, *tokens, 0]], np.int64),
            "style": style[None].astype(np.float32),
            "speed": np.array([rng.uniform(0.85, 1.35) / tract], np.float32),
        }
        return _at_16_khz(self._session.run(None, inputs)[0].ravel(), kokoro.RATE * tract)


def _espeak(*arguments: str, text: str = "") -> bytes:
    return subprocess.run(["espeak-ng", *arguments], input=text.encode(), capture_output=True, check=True).stdout


def has_espeak(language: Language) -> bool:
    """Whether the program is installed, and knows the language."""
    try:
        return bool(shutil.which("espeak-ng") and _espeak("--stdout", "-v", language.accents[0], text="a"))
    except subprocess.CalledProcessError:
        return False


class Espeak:
    """It reads a line's text, and not its phonemes."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng
        self._variants = sorted(re.findall(r"!v/(\S+)", _espeak("--voices=variant").decode(errors="replace"))) or [""]

    def __call__(self, line: Line) -> Array:
        rng = self._rng
        voice = f"{line.dialect}+{rng.choice(self._variants)}"
        speed, pitch = map(str, rng.integers([120, 20], [210, 80]))
        text = plain_words(line.text) + rng.choice(ENDINGS)
        with wave.open(
            io.BytesIO(_espeak("--stdout", "-b1", "-v", voice, "-s", speed, "-p", pitch, text=text))
        ) as said:
            samples, rate = np.frombuffer(said.readframes(1 << 24), "<i2"), said.getframerate()
        return _at_16_khz(samples, rate * np.exp(rng.uniform(-0.1, 0.1)))
