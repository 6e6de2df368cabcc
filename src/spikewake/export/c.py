"""A model and the runtime as a folder of C that builds alone."""

import re
import string
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from spikewake import _runtime
from spikewake.errors import SpikewakeError
from spikewake.model import Card, Model

TEMPLATES = Path(__file__).with_name("c_templates")
SOURCES = Path(_runtime.__file__).with_name("c_sources")  # CMake installs them beside the module built from them
_PLAIN = frozenset((string.ascii_letters + string.digits + " -_.,'").encode())
_NUMBERS_A_LINE = 9


class _Template(string.Template):
    delimiter = "@"  # CMake has its own use for the dollar


def c_files(model: Model, name: str = "wake") -> dict[str, bytes]:
    """The folder's files by their paths. `name` starts each of the model's identifiers."""
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,39}", name) or re.match(r"sw(_|$)", name):
        raise SpikewakeError(
            f"the name {name!r} must be a-z and then up to 39 of a-z, 0-9 and _, and not the runtime's own prefix, sw"
        )
    sources = _files_in(SOURCES)
    card = model.card
    bare = replace(model, card=Card(card.words, card.languages))  # the whole card can outweigh the runtime's code
    data = bare.to_bytes()
    values = {
        "name": name,
        "NAME": name.upper(),
        "word_count": len(card.words),
        "microphones": model.front_end.microphones,
        "model_bytes": len(data),
        "state_bytes": bare.stream().state_size(),
        "words": _rows(map(_literal, card.words)),
        "languages": _rows(map(_literal, card.languages)),
        "model": _numbers(data),
        "runtime_sources": "\n".join(f"    {path}" for path in sources if re.fullmatch(r"runtime/.*\.c", path)),
    }
    filled = {
        re.sub(r"^model\b", f"{name}_model", path): _Template(text.decode()).substitute(values).encode()
        for path, text in _files_in(TEMPLATES).items()
    }
    return sources | filled | {"CREDITS.txt": "".join(f"{line}\n" for line in card.credits).encode()}


def _files_in(folder: Path) -> dict[str, bytes]:
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def _literal(text: str) -> str:
    """Octal escapes mean the same in any source encoding, and cannot run on into the next character as hex ones do."""
    return '"' + "".join(chr(byte) if byte in _PLAIN else f"\\{byte:03o}" for byte in text.encode()) + '"'


def _numbers(data: bytes) -> str:
    """As 32-bit numbers, which gives the array the alignment that the runtime needs."""
    numbers = [f"0x{number:08x}" for number in np.frombuffer(data, "<u4").tolist()]
    return _rows(", ".join(numbers[at : at + _NUMBERS_A_LINE]) for at in range(0, len(numbers), _NUMBERS_A_LINE))


def _rows(rows: Iterable[str]) -> str:
    return "\n".join(f"    {row}," for row in rows)
