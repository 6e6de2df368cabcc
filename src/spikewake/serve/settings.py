"""What the owner has chosen on the page, and the folder that keeps it.

One file holds it all, and is replaced whole. The sounds that it names are written before it, and removed after it.
"""

import json
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from spikewake.audio.wav import wav_bytes
from spikewake.errors import SpikewakeError
from spikewake.files import write_atomically
from spikewake.model import SENSITIVITIES
from spikewake.serve.wakes import ID, Wake, read_clip
from spikewake.units import Array

FORMAT = 1


@dataclass(frozen=True)
class SavedPhrase:
    text: str
    say: str = ""
    ignored: tuple[str, ...] = ()


@dataclass(frozen=True)
class Mark:
    """A wake that was not the word. Its clip has the wake's ID."""

    wake: Wake
    bar: float


@dataclass(frozen=True)
class WordSettings:
    enabled: bool = True
    sensitivity: str | None = None  # None leaves it to --threshold
    takes: tuple[str, ...] = ()  # their IDs
    marks: tuple[Mark, ...] = ()


@dataclass(frozen=True)
class Settings:
    keep: bool = False
    typed: Mapping[str, SavedPhrase] = field(default_factory=dict)  # both by `word_key`
    words: Mapping[str, WordSettings] = field(default_factory=dict)

    def of(self, key: str) -> WordSettings:
        return self.words.get(key, WordSettings())

    @property
    def marks(self) -> dict[str, Mark]:
        return {mark.wake.id: mark for word in self.words.values() for mark in word.marks}


class StateFolder:
    """Holds its folder against other services for as long as it lives."""

    def __init__(self, folder: Path) -> None:
        self._file, self._sounds, self.clips = folder / "settings.json", folder / "sounds", folder / "clips"
        folder.mkdir(0o700, parents=True, exist_ok=True)
        self._sounds.mkdir(exist_ok=True)
        self._lock = FileLock(folder / "lock", thread_local=False)
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            raise SpikewakeError(f"another service uses {folder}: give this one its own --state") from None

    def load(self) -> Settings:
        if not self._file.exists():
            return Settings()
        try:
            return _parse(json.loads(self._file.read_bytes()))
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as fault:
            raise SpikewakeError(f"cannot use {self._file} ({fault}): mend it, or move it away") from None

    def save(self, settings: Settings, sounds: Mapping[str, Array]) -> None:
        """With the new sounds that it names."""
        for name, samples in sounds.items():
            write_atomically(self._sounds / f"{name}.wav", wav_bytes(samples[None]))
        write_atomically(self._file, json.dumps({"format": FORMAT, **asdict(settings)}, indent=1).encode())
        named = {*settings.marks, *(take for word in settings.words.values() for take in word.takes)}
        for path in self._sounds.iterdir():
            if re.fullmatch(rf"{ID}\.wav|\..*\.partial", path.name) and path.stem not in named:
                path.unlink()

    def sound(self, name: str) -> Array:
        """Raises AudioError."""
        return read_clip(self._sounds / f"{name}.wav")


def _parse(saved: Any) -> Settings:
    if saved["format"] != FORMAT:
        raise ValueError("it is from a newer spikewake")
    typed = {key: parse_phrase(fields) for key, fields in saved["typed"].items()}
    return Settings(bool(saved["keep"]), typed, {key: _parse_word(**fields) for key, fields in saved["words"].items()})


def parse_phrase(fields: Any) -> SavedPhrase:
    """Raises TypeError or KeyError."""
    text, say, ignored = fields["text"], fields.get("say", ""), fields.get("ignored", [])
    if not isinstance(ignored, list) or not all(isinstance(each, str) for each in (text, say, *ignored)):
        raise TypeError("a phrase is not text")
    return SavedPhrase(text, say, tuple(ignored))


def _parse_word(enabled: Any, sensitivity: Any, takes: Any, marks: Any) -> WordSettings:
    if sensitivity not in (None, *SENSITIVITIES) or not all(re.fullmatch(ID, take) for take in takes):
        raise ValueError("a word has a wrong sensitivity or take")
    parsed = tuple(Mark(Wake.parse(mark["wake"]), float(mark["bar"])) for mark in marks)
    return WordSettings(bool(enabled), sensitivity, tuple(takes), parsed)
