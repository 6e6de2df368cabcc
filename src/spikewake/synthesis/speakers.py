"""Says a line as another person each time."""

import io
import re
import shutil
import subprocess
import wave
from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np
import onnxruntime
from piper import PiperVoice, SynthesisConfig
from scipy.signal import resample_poly

from spikewake.synthesis import kokoro
from spikewake.synthesis.accents import Line
from spikewake.synthesis.hub import load_session
from spikewake.synthesis.language import TONES, Language
from spikewake.synthesis.languages.tones import with_tones
from spikewake.synthesis.vocoder import RATE, Vocoder
from spikewake.synthesis.voices import Voice
from spikewake.units import SAMPLE_RATE, Array

ENDINGS = ".", "!", "?", ",", ""
TRACT = 0.18  # the largest change of the vocal tract's length, and with it of the pitch
KOKORO_TRACT, MOST_BLENDED = 0.1, 3  # its voices differ much already
KEPT_TAKES = 200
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


def kokoro_inputs(voices: kokoro.KokoroVoices, line: Line, rng: np.random.Generator) -> tuple[dict[str, Array], float]:
    """A weighted mean of its voices is a new voice. The sound must then be played faster by the factor."""
    tokens = voices.tokens(line.phonemes + rng.choice(ENDINGS))
    names = [rng.choice(voices.leaders), *rng.choice(list(voices.styles), rng.integers(1, MOST_BLENDED))]
    weights = np.sort(rng.dirichlet(np.ones(len(names))))[::-1]
    style = weights @ np.array([voices.styles[name][len(tokens)] for name in names])
    if voices.keeps_melody:
        natives = [name if name in voices.leaders else rng.choice(voices.leaders) for name in names]
        style[kokoro.MELODY] = weights @ np.array([voices.styles[x][len(tokens), kokoro.MELODY] for x in natives])
    tract = np.exp(rng.uniform(-KOKORO_TRACT, KOKORO_TRACT))
    return {
        "input_ids": np.array([[0, *tokens, 0]], np.int64),
        "style": style[None].astype(np.float32),
        "speed": np.array([rng.uniform(0.85, 1.35) / tract], np.float32),
    }, tract


class Kokoro:
    def __init__(self, voices: kokoro.KokoroVoices, rng: np.random.Generator, threads: int, quick: bool) -> None:
        onnxruntime.set_seed(int(rng.integers(2**31)))
        self._voices, self._rng, self._vocoder = voices, rng, Vocoder.shipped() if quick else None
        self._session = load_session(voices.path, threads, kokoro.BEFORE_ITS_VOCODER if quick else ())

    def __call__(self, line: Line) -> Array:
        inputs, tract = kokoro_inputs(self._voices, line, self._rng)
        said = self._session.run(None, inputs)
        samples = self._vocoder.sound(said[0], said[1][0], inputs["style"], self._rng) if self._vocoder else said[0]
        return _at_16_khz(samples.ravel(), RATE * tract)


def _in_tones(speaker: Speaker, rng: np.random.Generator) -> Speaker:
    """Sounds that it has said with other tones are not said anew: that is quicker, and only the pitch then differs."""
    first_tones: dict[str, str] = {}
    takes = defaultdict[str, list[Array]](list)

    def say(line: Line) -> Array:
        sounds, tones = re.sub(f"[{TONES} ]", "", line.phonemes), re.sub(f"[^{TONES}]", "", line.phonemes)
        if first_tones.setdefault(sounds, tones) != tones:
            return with_tones(takes[sounds][rng.integers(len(takes[sounds]))], line.phonemes, rng)
        takes[sounds] = [*takes[sounds][-KEPT_TAKES:], samples := speaker(line)]
        return with_tones(samples, line.phonemes, rng)

    return say


def in_language(speaker: Piper | Kokoro, language: Language, rng: np.random.Generator) -> Speaker:
    """The same speaker, with the phonemes that it knows, and with the language's tones."""

    def say(line: Line) -> Array:
        is_other = isinstance(speaker, Piper) and language.reader
        return speaker(line._replace(phonemes=language.piper_phonemes(line.text)) if is_other else line)

    return _in_tones(say, rng) if language.has_tones else say


def _espeak(*arguments: str, text: str = "") -> bytes:
    return subprocess.run(["espeak-ng", *arguments], input=text.encode(), capture_output=True, check=True).stdout


def has_espeak(language: Language) -> bool:
    """Whether the program is installed, and knows the language."""
    try:
        voice = language.reader.ESPEAK_VOICE if language.reader else language.accents[0]
        return bool(shutil.which("espeak-ng") and _espeak("--stdout", "-v", voice, text="a"))
    except subprocess.CalledProcessError:
        return False


class Espeak:
    """It reads a line's text, and not its phonemes."""

    def __init__(self, language: Language, rng: np.random.Generator) -> None:
        self._language, self._rng = language, rng
        self._variants = sorted(re.findall(r"!v/(\S+)", _espeak("--voices=variant").decode(errors="replace"))) or [""]

    def __call__(self, line: Line) -> Array:
        rng = self._rng
        variant, (speed, pitch) = rng.choice(self._variants), map(str, rng.integers([120, 20], [210, 80]))
        *first, (last_voice, last_text) = self._language.for_espeak(line.text, line.dialect)
        parts, sounds = [*first, (last_voice, last_text + rng.choice(ENDINGS))], []
        for number, (voice, text) in enumerate(parts):
            options = "-v", f"{voice}+{variant}", "-s", speed, "-p", pitch, *["-z"] * (number < len(first))  # no pause
            with wave.open(io.BytesIO(_espeak("--stdout", "-b1", *options, text=text))) as said:
                sounds.append(np.frombuffer(said.readframes(1 << 24), "<i2"))
                rate = said.getframerate()
        return _at_16_khz(np.concatenate(sounds), rate * np.exp(rng.uniform(-0.1, 0.1)))
