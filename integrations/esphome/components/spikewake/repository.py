"""The runtime and the models, from the clone that this component is in.

ESPHome's add-on has no spikewake installed. So a model goes into the firmware whole, and only the runtime parses it.
"""

import json
import logging
import runpy
import shlex
import struct
import zlib
from dataclasses import dataclass
from pathlib import Path

import esphome.config_validation as cv
from esphome.helpers import copy_file_if_changed

CLONE = (Path(__file__).parent / "../../../..").resolve()
RUNTIME, NAMES = CLONE / "runtime", CLONE / "src/spikewake/model/names.py"
FORMAT_VERSION = 3
MAX_FILE_BYTES = 4 << 20
MOST_USUAL_BYTES = 400_000  # above every model that is made for a chip
_START = struct.Struct("<4sIII12xi")  # the header, and the front end up to its microphones


@dataclass(frozen=True)
class ModelFile:
    data: bytes
    words: list[str]
    languages: list[str]


def check_clone(config: object) -> object:
    if not (RUNTIME / "spikewake.h").is_file():
        raise cv.Invalid(
            "the component needs the whole spikewake repository around it: "
            "let external_components name integrations/esphome/components in a clone, and not a copy of that folder"
        )
    return config


def find_model(value: object) -> Path:
    """A shipped name, also with underscores as micro_wake_word spells it, or a path from the YAML file's folder."""
    source, names = cv.string(value), runpy.run_path(str(NAMES))
    shipped = names["shipped_files"](names["CHIP_SIZE"])
    try:
        path = shipped.get(source.replace("_", "-")) or Path(cv.file_(source))
    except cv.Invalid:
        raise cv.Invalid(f"{source} is neither a file nor a shipped model ({', '.join(sorted(shipped))})") from None
    data = read_model(path).data
    logging.getLogger(__name__).info(
        "%s needs %d kB of flash. The boot's log gives the RAM of its state, and so does `spikewake info %s`",
        source,
        round(len(data) / 1000),
        shlex.quote(names["full_name"](path.stem, names["CHIP_SIZE"]) if path in shipped.values() else source),
    )
    if len(data) > MOST_USUAL_BYTES and path not in shipped.values():  # a shipped one's name says so
        logging.getLogger(__name__).warning(
            "%s is made for a computer, and may be too large or slow for a chip. Make it with --size small", source
        )
    if _START.unpack_from(data)[1] == 1:
        logging.getLogger(__name__).warning(
            "%s is in format 1, so it may miss a word in the 2 s after each start. "
            "docs/reference/model-file.md shows how to rewrite it",
            source,
        )
    return path


def read_model(path: Path) -> ModelFile:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise cv.Invalid(f"{path.name} is over {MAX_FILE_BYTES >> 20} MiB, too large for a firmware")
    names = runpy.run_path(str(NAMES))
    data = names["whole_file"](path) if path.parent == names["SHIPPED"] else path.read_bytes()
    magic, version, size, checksum, microphones = _START.unpack_from(data.ljust(_START.size, b"\0"))
    if magic != b"SPKW":
        raise cv.Invalid(f"{path.name} is not a spikewake model")
    if version > FORMAT_VERSION:
        raise cv.Invalid(f"{path.name} is in a newer format: update this component")
    if size != len(data) or size % 4 or checksum != zlib.crc32(data[16:]):
        raise cv.Invalid(f"{path.name} is damaged: its size or checksum is wrong")
    if microphones != 1:
        raise cv.Invalid(f"{path.name} needs {microphones} microphones, and this component listens to one")
    try:  # the card is JSON, which has no zero byte, between its size's last byte and its padding, which are zeros
        card = json.loads(data.rstrip(b"\0").rpartition(b"\0")[2])
        words, languages = (cv.Schema([cv.string_strict])(card[key]) for key in ("words", "languages"))
        if len(words) != len(languages):
            raise ValueError
    except (ValueError, TypeError, KeyError, cv.Invalid):
        raise cv.Invalid(f"{path.name} is invalid: its card cannot be read") from None
    if card.get("whole_clips"):
        raise cv.Invalid(f"{path.name} names whole clips, and cannot listen to a stream")
    return ModelFile(data, words, languages)


def copy_runtime(folder: Path) -> None:
    """ESPHome would include each header in a component's own folder, and the private ones do not compile alone."""
    sources = {path.name: path for path in RUNTIME.glob("*.[ch]")}
    for old in folder.glob("*"):
        if old.name not in sources:
            old.unlink()
    for name, path in sources.items():
        copy_file_if_changed(path, folder / name)
