"""Models and the runtime as C that builds alone."""

import itertools
import re
import string
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from spikewake import _runtime
from spikewake.errors import SpikewakeError
from spikewake.export.c_amalgamation import PUBLIC_HEADER, SOURCES, amalgamation, runtime_file
from spikewake.model import Card, Model
from spikewake.model.search import FIELD_BYTES, Search

TEMPLATES = Path(__file__).with_name("c_templates")
_PLAIN = frozenset((string.ascii_letters + string.digits + " -_.,'").encode())
_NUMBERS_A_LINE = 9
_HEADER_BYTES = 16


class _Template(string.Template):
    delimiter = "@"  # CMake has its own use for the dollar


def c_files(models: Model | Sequence[Model], name: str = "wake", single: bool = False) -> dict[str, bytes]:
    """A whole folder's files by their paths. `name` starts each of the models' identifiers."""
    models = [models] if isinstance(models, Model) else models
    if single:
        texts = single_file(models, name)
    else:
        texts = _texts_in(SOURCES / "runtime", SOURCES) | _texts_in(SOURCES / "cortex-m4", SOURCES)
        sources = "\n".join(f"    {path}" for path in texts if re.fullmatch(r"runtime/.*\.c", path))
        texts |= _filled(_texts_in(TEMPLATES, TEMPLATES), {**_values(models, name), "runtime_sources": sources})
    return {path: text.encode() for path, text in (texts | notices(models)).items()}


def model_sources(models: Sequence[Model], name: str = "wake") -> dict[str, str]:
    """`NAME_model.c` and `NAME_model.h`, which includes `spikewake.h`."""
    templates = {path: (TEMPLATES / path).read_text(encoding="utf-8") for path in ("model.c", "model.h")}
    return _filled(templates, _values(models, name))


def runtime_sources() -> dict[str, str]:
    """The runtime alone, as `spikewake.c` and `spikewake.h`."""
    start = f'/* The spikewake runtime in one file, under the Apache License 2.0. */\n#include "{PUBLIC_HEADER}"\n'
    return {"spikewake.c": start + amalgamation(), PUBLIC_HEADER: runtime_file(PUBLIC_HEADER)}


def single_file(models: Sequence[Model], name: str = "wake") -> dict[str, str]:
    """`NAME_model.c` and `NAME_model.h`, with the runtime in them."""
    files = model_sources(models, name)
    source, header = f"{name}_model.c", f"{name}_model.h"
    return {
        source: files[source] + amalgamation(),
        header: files[header].replace(f'#include "{PUBLIC_HEADER}"\n', runtime_file(PUBLIC_HEADER)),
    }


def notices(models: Sequence[Model]) -> dict[str, str]:
    """The code's licence, and the credits of the models' training data."""
    lines = dict.fromkeys(line for model in models for line in model.card.credits)
    licence = (SOURCES / "LICENSE").read_text(encoding="utf-8")
    return {"LICENSE": licence, "CREDITS.txt": "".join(f"{line}\n" for line in lines)}


def footprint(models: Sequence[Model]) -> tuple[int, int]:
    """The bytes of the models in flash, and of their state in RAM, when they listen together."""
    return len(_stored_once(map(_bare, models))[0]), _together(models).state_size()


def _together(models: Sequence[Model]) -> _runtime.Stream:
    try:
        return _runtime.together(*(model.stream() for model in models))
    except ValueError as fault:
        raise SpikewakeError(f"cannot export them together: {fault}") from None


def _values(models: Sequence[Model], name: str) -> dict[str, object]:
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,39}", name) or re.match(r"sw(_|$)", name):
        raise SpikewakeError(
            f"the name {name!r} must be a-z and then up to 39 of a-z, 0-9 and _, and not the runtime's own prefix, sw"
        )
    for place, model in enumerate(models, 1):
        model.card.check_listens(f"model {place} of {len(models)}" if len(models) > 1 else "the model")
    stream = _together(models)
    data, spans = _stored_once(map(_bare, models))
    words = [word for model in models for word in model.card.words]
    several = len(models) > 1
    return {
        "name": name,
        "NAME": name.upper(),
        "model_count": len(models),
        "dimension": f"[{name.upper()}_MODELS]" if several else "",
        "address": "" if several else "&",
        "word_count": len(words),
        "microphones": models[0].front_end.microphones,
        "model_bytes": len(data),
        "state_bytes": stream.state_size(),
        "words": _rows(map(_literal, words)),
        "languages": _rows(_literal(language) for model in models for language in model.card.languages),
        "model": _numbers(data),
        "parts": _rows(", ".join(f"{{{name}_model + {x.start // 4}, {len(x)}}}" for x in own) for own in spans),
        "part_counts": ", ".join(str(len(own)) for own in spans),
    }


def _bare(model: Model) -> Model:
    """The whole card can outweigh the runtime's code."""
    card = model.card
    return replace(model, card=Card(card.words, card.languages, sensitivities=card.sensitivities))


def _parts(model: Model) -> list[bytes]:
    """The model's file, cut wherever `sw_model_load_parts` allows."""
    data = model.to_bytes()
    front = len(model.front_end.pack()) + len(model.encoder.pack()) + 4  # with the count of layers
    tables = [FIELD_BYTES, len(model.readout.pack_tables())] if isinstance(model.readout, Search) else []
    cuts = itertools.accumulate([0, _HEADER_BYTES, front, *(len(layer.pack()) for layer in model.layers), *tables])
    return [data[start:end] for start, end in itertools.pairwise([*cuts, len(data)])]


def _stored_once(models: Iterable[Model]) -> tuple[bytes, list[list[range]]]:
    """The distinct parts, joined, and the spans of those that make each model's file."""
    data, starts, spans = b"", dict[bytes, int](), list[list[range]]()
    for model in models:
        own: list[range] = []
        for part in _parts(model):
            if part not in starts or not spans:  # the first file stays whole
                starts[part], data = len(data), data + part
            start = own.pop().start if own and own[-1].stop == starts[part] else starts[part]
            own.append(range(start, starts[part] + len(part)))
        spans.append(own)
    return data, spans


def _filled(templates: Mapping[str, str], values: Mapping[str, object]) -> dict[str, str]:
    return {
        re.sub(r"^model\b", f"{values['name']}_model", path): _Template(text).substitute(values)
        for path, text in templates.items()
    }


def _texts_in(folder: Path, root: Path) -> dict[str, str]:
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(root).as_posix(): path.read_text(encoding="utf-8") for path in paths}


def _literal(text: str) -> str:
    """Octal escapes mean the same in any source encoding, and cannot run on into the next character as hex ones do."""
    return '"' + "".join(chr(byte) if byte in _PLAIN else f"\\{byte:03o}" for byte in text.encode()) + '"'


def _numbers(data: bytes) -> str:
    """As 32-bit numbers, which gives the array the alignment that the runtime needs."""
    numbers = [f"0x{number:08x}" for number in np.frombuffer(data, "<u4").tolist()]
    return _rows(", ".join(numbers[at : at + _NUMBERS_A_LINE]) for at in range(0, len(numbers), _NUMBERS_A_LINE))


def _rows(rows: Iterable[str]) -> str:
    return "\n".join(f"    {row}," for row in rows)
