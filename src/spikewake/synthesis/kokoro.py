"""Finds Kokoro's network and voices, and spells phonemes as it learned them."""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from spikewake.errors import DownloadError, TrainingError
from spikewake.progress import Say
from spikewake.synthesis.hub import fetch, fetch_network
from spikewake.synthesis.language import Language
from spikewake.units import Array

NAME = "kokoro"  # among `synthesis.voices`
REPOSITORY = "onnx-community/Kokoro-82M-v1.0-ONNX"
FOLDER_VARIABLE = "SPIKEWAKE_KOKORO_VOICES"
BEFORE_ITS_VOCODER = "/decoder/decoder/decode.3/Div_4_output_0", "/decoder/decoder/Unsqueeze_output_0"  # frames, pitch
STYLE_SHAPE = 510, 256  # a voice has a style for each number of phonemes
MELODY = slice(128, None)  # the half of a style that sets pitch and timing
# The first letter is the accent, and the second the sex.
_SPEAKERS = {
    "af": "alloy aoede bella heart jessica kore nicole nova river sarah sky",
    "am": "adam echo eric fenrir liam michael onyx puck santa",
    "bf": "alice emma isabella lily", "bm": "daniel fable george lewis",
    "ef": "dora", "em": "alex santa", "ff": "siwis", "hf": "alpha beta", "hm": "omega psi",
    "if": "sara", "im": "nicola", "jf": "alpha gongitsune nezumi tebukuro", "jm": "kumo",
    "pf": "dora", "pm": "alex santa", "zf": "xiaobei xiaoni xiaoxiao xiaoyi", "zm": "yunjian yunxi yunxia yunyang",
}  # fmt: skip
VOICES = [f"{kind}_{name}" for kind, names in _SPEAKERS.items() for name in names.split()]
# The languages that it learned, and their voices' letters. Its Portuguese is Brazil's.
NATIVE = {"en": "abefhijpz", "es": "e", "fr": "f", "hi": "h", "it": "i", "pt-br": "p", "cmn": "z", "ja": "j"}
_SIGNS = {
    "dʒ": "ʤ", "tʃ": "ʧ", "aɪ": "I", "aʊ": "W", "eɪ": "A", "oʊ": "O", "əʊ": "Q", "ɔɪ": "Y", "ɚ": "əɹ", "ɝ": "ɜɹ",
    "n\u0329": "ᵊn", "ʉ": "u", "ʏ": "y", "ɘ": "ə", "ɵ": "o", "ɫ": "l", "ɬ": "l", "ʍ": "w", "g": "ɡ",
}  # fmt: skip


@dataclass(frozen=True)
class KokoroVoices:
    path: Path
    vocabulary: dict[str, int]
    styles: dict[str, Array]
    leaders: list[str]  # every blend starts from one of these
    keeps_melody: bool = False  # the others lend a blend only their timbre, since they would spoil its tones

    def tokens(self, phonemes: str) -> list[int]:
        signs = re.sub("|".join(_SIGNS), lambda found: _SIGNS[found[0]], phonemes)
        return [self.vocabulary[sign] for sign in signs if sign in self.vocabulary]


def native_letters(language: Language) -> str:
    return NATIVE.get(language.family) or NATIVE.get(language.accents[0], "")


def _style(path: Path) -> Array:
    if path.stat().st_size != 4 * np.prod(STYLE_SHAPE):
        raise ValueError(f"{path} is damaged, or is not a voice")
    return np.fromfile(path, "<f4").reshape(STYLE_SHAPE)


def _voice_files(folder: Path, say: Say) -> list[Path]:
    if stand_in := os.environ.get(FOLDER_VARIABLE):
        return sorted(Path(stand_in).glob("*.bin"))
    first = fetch(REPOSITORY, f"voices/{VOICES[0]}.bin", folder, lambda: say("downloading Kokoro's voices"))
    return [first, *(fetch(REPOSITORY, f"voices/{name}.bin", folder) for name in VOICES[1:])]


def find_kokoro(language: Language, folder: Path, say: Say) -> KokoroVoices | None:
    """If it cannot be had, it is named and skipped. The small files come first, so a refusal costs little."""
    if (stand_in := os.environ.get(FOLDER_VARIABLE)) and not any(Path(stand_in).glob("*.bin")):
        raise TrainingError(f"{FOLDER_VARIABLE} names {stand_in}, which has no voices such as {VOICES[0]}.bin")
    try:
        styles = {path.stem: _style(path) for path in _voice_files(folder, say)}
        vocabulary = json.loads(fetch(REPOSITORY, "tokenizer.json", folder).read_bytes())["model"]["vocab"]
        path = fetch_network(REPOSITORY, "onnx/model.onnx", folder, lambda: say("downloading Kokoro, 326 MB"))
    except (OSError, ValueError, KeyError, DownloadError, TrainingError) as fault:
        say(f"skipped Kokoro's voices: {fault}")
        return None
    leaders = [name for name in styles if name[0] in native_letters(language)]
    return KokoroVoices(path, vocabulary, styles, leaders or list(styles), bool(leaders and language.reader))
