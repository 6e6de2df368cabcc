"""Synthesises the takes that the shipped models learn from beside the recordings, and negatives in the same voices.

pip install piper-tts soxr     # and install espeak-ng
python benchmarks/synthesise.py CORPUS OUT
"""

import csv
import io
import json
import re
import subprocess
import tomllib
import wave
from collections.abc import Callable
from pathlib import Path

import click
import corpus as lists
import numpy as np
import onnxruntime
import soxr
from piper import PiperConfig, PiperVoice, SynthesisConfig
from piper.download_voices import download_voice
from tqdm import trange

VOICE_SHARES = {"en_US-ljspeech-medium": 0.43, "en_US-john-medium": 0.43, "en_GB-cori-high": 0.14}
ACCENTS = [
    "en-us",
    "en-us",
    "en-us",
    "en-gb",
    "en-gb-scotland",
    "en-gb-x-gbclan",
    "en-gb-x-rp",
    "en-gb-x-gbcwmd",
    "en-029",
    "en-us-nyc",
]
ENDINGS = [".", "!", "?", ",", ""]
WORDS = tomllib.loads(Path(__file__).with_name("voices.toml").read_text(encoding="utf-8"))


class Speakers:
    """Each call draws a voice, a pace and a length of vocal tract, and returns samples at 16 kHz."""

    def __init__(self, folder: Path) -> None:
        self.rng = np.random.default_rng(0)
        onnxruntime.set_seed(0)
        (options := onnxruntime.SessionOptions()).intra_op_num_threads = 1
        self._voices = []
        for name in VOICE_SHARES:
            download_voice(name, folder)
            config = PiperConfig.from_dict(json.loads((folder / f"{name}.onnx.json").read_bytes()))
            session = onnxruntime.InferenceSession(folder / f"{name}.onnx", options)
            self._voices.append(PiperVoice(session=session, config=config))
        listing = subprocess.run(["espeak-ng", "--voices=variant"], capture_output=True, text=True, check=True)
        self._variants = re.findall(r"!v/(\S+)", listing.stdout)

    def pick(self, options: list[str]) -> str:
        return str(self.rng.choice(options))

    def piper(self, text: str) -> np.ndarray:
        """Text in [[ ]] is phonemes."""
        voice = self._voices[self.rng.choice(len(self._voices), p=list(VOICE_SHARES.values()))]
        tract = np.exp(self.rng.uniform(-0.18, 0.18))
        pace, noise, timing = self.rng.uniform([0.8, 0.4, 0.4], [1.45, 1, 1.2])
        settings = SynthesisConfig(length_scale=tract * pace, noise_scale=noise, noise_w_scale=timing)
        phonemes = [phoneme for sentence in voice.phonemize(text) for phoneme in sentence] + [*self.pick(ENDINGS)]
        samples = voice.phoneme_ids_to_audio(voice.phonemes_to_ids(phonemes), settings)
        return soxr.resample(samples, voice.config.sample_rate * tract, 16000)

    def espeak(self, text: str, language: str = "") -> np.ndarray:
        voice = f"{language or self.pick(ACCENTS)}+{self.pick(self._variants)}"
        speed, pitch = map(str, self.rng.integers([120, 20], [200, 80]))
        command = ["espeak-ng", "--stdout", "-v", voice, "-s", speed, "-p", pitch, "--", text + self.pick(ENDINGS)]
        with wave.open(io.BytesIO(subprocess.run(command, capture_output=True, check=True).stdout)) as sound:
            samples, rate = np.frombuffer(sound.readframes(1 << 20), "<i2"), sound.getframerate()
        return soxr.resample(samples.astype(np.float32), rate * np.exp(self.rng.uniform(-0.1, 0.1)), 16000)


def fill(folder: Path, count: int, say: Callable[[], np.ndarray]) -> None:
    folder.mkdir(parents=True)
    for number in trange(count, desc=f"{folder.parent.name}/{folder.name}", disable=None):
        samples = say()
        with wave.open(str(folder / f"{folder.name}-{number:04}.wav"), "wb") as file:
            file.setparams((1, 2, 16000, 0, "NONE", ""))
            file.writeframes(np.pad(16384 * samples / abs(samples).max(), 3200).astype("<i2").tobytes())


def say_word(speakers: Speakers, name: str, out: Path) -> None:
    word = WORDS[name]

    def with_an_accent() -> np.ndarray:
        sounds = "".join(speakers.pick(group.split("|")) for group in word["sounds"].split())
        return speakers.piper(f"[[{sounds.replace('_', ' ')}]]")

    def in_some_language() -> np.ndarray:
        language = speakers.pick([*word["abroad"], *[""] * 8])
        return speakers.espeak(word["abroad"].get(language, lists.WORDS[name]), language)

    fill(out / name / "piper", 220, with_an_accent)
    fill(out / name / "espeak", 150, in_some_language)


@click.command()
@lists.argument
@click.argument("out", type=click.Path(file_okay=False, path_type=Path))
def main(corpus: Path, out: Path) -> None:
    if any((out / name).exists() for name in (*WORDS, "other")):
        raise click.ClickException(f"{out} already holds synthetic speech")
    (out / "voices").mkdir(parents=True, exist_ok=True)
    speakers = Speakers(out / "voices")
    for name in WORDS:
        say_word(speakers, name, out)
    with (corpus / "index.tsv").open(encoding="utf-8", newline="") as index:
        rows = [row for row in csv.DictReader(index, delimiter="\t") if row["path"].startswith("speech/train/libri")]
    ordinary = sorted({word for row in rows for word in re.findall(r"\b[a-z]{6,}\b", row["text"].lower())})
    ordinary = [word for word in ordinary if not re.search("alexa|comput|jarvis", word)]
    near_misses = [text for word in WORDS.values() for text in word["near_misses"]]

    def other() -> str:
        return speakers.pick(near_misses if speakers.rng.random() < 0.4 else ordinary)

    fill(out / "other" / "piper", 400, lambda: speakers.piper(other()))
    fill(out / "other" / "espeak", 1000, lambda: speakers.espeak(other()))


if __name__ == "__main__":
    main()
