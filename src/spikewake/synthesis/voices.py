"""Chooses Piper's voices, and downloads them by name."""

import json
import re
import socket
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path

import onnxruntime
import requests
from piper import download_voices
from piper.config import PhonemeType, PiperConfig

from spikewake.data.work_folder import work_folder
from spikewake.errors import TrainingError
from spikewake.files import write_atomically
from spikewake.synthesis.language import Language

ENGLISH = "en_US-ljspeech-medium", "en_US-john-medium", "en_GB-cori-high", "en_US-libritts_r-medium"
NAME = re.compile(r"[a-z]+_[A-Z]+-\w+-\w+")
OWN_VOICES, TIMEOUT_S = 3, 30
SLOW_SHARE = 1 / 3  # a voice of high quality takes several times as long


@dataclass(frozen=True)
class Voice:
    path: Path
    config: PiperConfig

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def weight(self) -> float:
        """How often it speaks."""
        return float(self.config.num_speakers**0.25 * (SLOW_SHARE if self.name.endswith("-high") else 1))


def _default_names(language: Language, folder: Path, say: Callable[[str], None]) -> list[str]:
    """The language's voices with the most speakers. English ones join them, and speak its phonemes with an accent."""
    if language.family == "en":
        return list(ENGLISH)
    catalogue, own = folder / "voices.json", []
    try:
        if not catalogue.exists():
            write_atomically(catalogue, json.dumps(_get_catalogue()).encode())
        voices = json.loads(catalogue.read_bytes())
        own = [name for name in voices if name.startswith(f"{language.family.replace('nb', 'no')}_")]
        own.sort(key=lambda name: (-voices[name]["num_speakers"], not name.endswith("-medium")))
    except requests.RequestException as fault:
        say(f"skipped Piper's list of voices: {fault}")
    return [*own[:OWN_VOICES], *ENGLISH[:2]]


def _get_catalogue() -> object:
    response = requests.get(download_voices.VOICES_JSON, timeout=TIMEOUT_S)
    response.raise_for_status()
    return response.json()


def _read(path: Path) -> Voice:
    config = PiperConfig.from_dict(json.loads(path.with_name(f"{path.name}.json").read_bytes()))
    if config.phoneme_type != PhonemeType.ESPEAK:
        raise ValueError("it does not take espeak-ng's phonemes")
    return Voice(path, config)


def _download(name: str, folder: Path) -> None:
    """Piper would take half a file for the whole, so the voice arrives elsewhere and is moved last."""
    before = socket.getdefaulttimeout()
    socket.setdefaulttimeout(TIMEOUT_S)
    try:
        with work_folder(folder) as work:
            download_voices.download_voice(name, work)
            load_session(work / f"{name}.onnx", 1)
            for suffix in (".onnx.json", ".onnx"):
                (work / (name + suffix)).replace(folder / (name + suffix))
    finally:
        socket.setdefaulttimeout(before)


def find_voices(names: Sequence[str], language: Language, folder: Path, say: Callable[[str], None]) -> list[Voice]:
    """Each name is one of Piper's, or an .onnx file. A voice that cannot be had is named and skipped."""
    if wrong := [name for name in names if not (NAME.fullmatch(name) or Path(name).is_file())]:
        raise TrainingError(f"the voice {wrong[0]} is neither a file nor a name like {ENGLISH[0]}")
    folder.mkdir(parents=True, exist_ok=True)
    voices = []
    for name in dict.fromkeys(names or _default_names(language, folder, say)):
        path = folder / f"{name}.onnx" if NAME.fullmatch(name) else Path(name)
        try:
            if not path.exists():
                say(f"downloading the voice {name}")
                _download(name, folder)
            voices.append(_read(path))
        except (OSError, HTTPException, ValueError, KeyError, TrainingError) as fault:
            say(f"skipped the voice {name}: {fault}")
    return voices


def load_session(path: Path, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    try:
        return onnxruntime.InferenceSession(path, options)
    except Exception:  # its errors have no base of their own
        raise TrainingError(f"{path.name} is damaged, or is not a voice") from None
