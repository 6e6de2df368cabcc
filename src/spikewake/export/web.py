"""Models as an ES module, with the runtime as WebAssembly, and as one web page that is built on it.

The page holds a copy of the module, since a browser lets one that was opened from the disk load no module beside it.
"""

import base64
import hashlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice, pairwise
from pathlib import Path
from string import Template
from urllib.parse import quote

from spikewake.errors import ModelError
from spikewake.export.typing_tables import blank, gzipped
from spikewake.model import Card, Model, Threshold
from spikewake.units import SAMPLE_RATE

PAGE_SOURCES, MODULE_SOURCES = Path(__file__).with_name("web_page"), Path(__file__).with_name("web_module")
TYPING_SOURCES = Path(__file__).with_name("web_typing")
VISITORS_MODEL = "your phrase"  # a model of this name gives way to the phrase that a visitor types
MOST_MODELS = 64  # SW_MAX_MODELS in the runtime
_HEADER_BYTES = 16  # of a model file. The trunk comes next


def web_files(models: Mapping[str, Model], threshold: Threshold = None, typed: Model | None = None) -> dict[str, bytes]:
    """The page, the module and its types. `threshold` fires until a visitor or a program sets another.

    With `typed`, any model of one typed phrase, visitors to the page can make one like it for a phrase of their own.
    """
    module = _module(models, threshold)
    page = _page(_module(models, threshold, typed), typed) if typed else _page(module)
    types = (MODULE_SOURCES / "spikewake.d.ts").read_bytes()
    return {"index.html": page.encode(), "spikewake.js": module.encode(), "spikewake.d.ts": types}


def _module(models: Mapping[str, Model], threshold: Threshold, typed: Model | None = None) -> str:
    _check({**models, VISITORS_MODEL: typed} if typed else models)
    held = [*map(_without_training, models.values()), *([blank(typed)] if typed else [])]
    pieces, files = _shared_pieces([model.to_bytes() for model in held])
    packed: dict[str, object] = {
        "models": [_description(name, model, threshold) for name, model in models.items()],
        "microphones": next(iter(models.values())).front_end.microphones,
        "files": files[: len(models)],
        "pieces": [*map(_base64, pieces)],
        "runtime": _base64((PAGE_SOURCES / "runtime.wasm").read_bytes()),
    }
    parts, public = ["resampler", "detector", "microphone"], "Detector, listen, microphones, models"
    if typed:
        packed["blank"] = {"file": files[-1], "model": _description(VISITORS_MODEL, typed, threshold)}
        parts, public = [*parts, "visitor"], f"{public}, blankFile, fromBase64, setVisitorsModel"
    sources = (MODULE_SOURCES / f"{name}.js" for name in parts)
    # In one file, the parts need no imports, and only the public names are exported.
    code = re.sub(r"(?m)^(import .*\n|export )", "", "\n".join(path.read_text(encoding="utf-8") for path in sources))
    data = json.dumps(packed).replace("<", r"\u003c")  # so that it can also stand inside a <script>
    return (
        "/*! spikewake, under Apache-2.0. Each model's `credits` name the audio that it learned from. */\n"
        f"const packed = {data};\n\n{code}\nexport {{ {public} }};\n"
    )


def _check(models: Mapping[str, Model]) -> None:
    if not 0 < len(models) <= MOST_MODELS:
        raise ModelError(f"an export holds 1 to {MOST_MODELS} models, not {len(models)}")
    if len({model.front_end.microphones for model in models.values()}) > 1:
        raise ModelError("models for one microphone and for two cannot be in one export")
    for name, model in models.items():
        model.card.check_listens(name)


def _without_training(model: Model) -> Model:
    """Visitors need no recipe, and should get neither the paths in it nor the templates of anyone's voice."""
    return replace(model, card=Card(model.card.words, model.card.languages))


def _shared_pieces(files: Sequence[bytes]) -> tuple[list[bytes], list[list[int]]]:
    """The files cut so that a trunk which they share is one piece, and the numbers of each file's pieces."""
    bodies, numbers, lists = [file[_HEADER_BYTES:] for file in files], dict[bytes, int](), []
    cuts = sorted({0, max(map(len, bodies)), *(_alike(*pair) for pair in pairwise(sorted(bodies)))})
    for file, body in zip(files, bodies, strict=True):
        parts = file[:_HEADER_BYTES], *(body[start:end] for start, end in pairwise(cuts))
        lists.append([numbers.setdefault(part, len(numbers)) for part in parts])
    return list(numbers), lists


def _alike(first: bytes, second: bytes) -> int:
    """How many of their first bytes are the same."""
    return next((place for place, (a, b) in enumerate(zip(first, second, strict=False)) if a != b), len(first))


def _description(name: str, model: Model, threshold: Threshold) -> dict[str, object]:
    """`Model` in spikewake.d.ts."""
    return {
        "name": name,
        "words": model.card.words,
        "languages": model.card.languages,
        "threshold": model.threshold_for(threshold),
        "sensitivities": {
            level: {"threshold": each.threshold, "falseAcceptsPerHour": each.false_accepts_per_hour}
            for level, each in model.sensitivities.items()
        },
        "credits": model.card.credits,
        "parameters": model.parameters,
        "frameSeconds": model.front_end.hop / SAMPLE_RATE,
        "stepSeconds": model.step_samples / SAMPLE_RATE,
        "stages": list(_stages(model)),
    }


def _stages(model: Model) -> Iterator[dict[str, object]]:
    """In the order in which the runtime lists their spikes."""
    yield {"role": "input", "name": "Input", "width": model.encoder.outputs(model.front_end.frame_size)}
    for number, layer in enumerate(model.layers, 1):
        yield {"role": "layer", "name": f"Layer {number}", "width": layer.width}
    words = iter(model.card.words)
    for branch in model.branches:
        name = ", ".join(islice(words, branch.readout.words))
        yield from ({"role": "branch", "name": name, "width": layer.width} for layer in branch.layers)


def _page(module: str, typed: Model | None = None) -> str:
    folders = [PAGE_SOURCES, TYPING_SOURCES] if typed else [PAGE_SOURCES]
    style = "".join((folder / "style.css").read_text(encoding="utf-8") for folder in folders)
    modules = {path.stem: path.read_text(encoding="utf-8") for each in folders for path in sorted(each.glob("*.js"))}
    modules["spikewake"] = module
    entry, form = "main", ""
    if typed:
        entry, form = "form", (TYPING_SOURCES / "form.html").read_text(encoding="utf-8")
        modules["gzipped"] = f"export default {json.dumps({key: _base64(x) for key, x in gzipped(typed).items()})};"
    urls = {name: _as_url(f"{source}\n//# sourceURL={name}.js") for name, source in modules.items()}
    import_map = json.dumps({"imports": urls}, indent=0)
    # No source below is an address, so the browser itself refuses every request.
    policy = (
        f"default-src 'none'; script-src {_hash(import_map)} data: 'wasm-unsafe-eval'; style-src {_hash(style)}; "
        "img-src data:; media-src blob:; base-uri 'none'; form-action 'none'"
    )
    template = Template((PAGE_SOURCES / "index.html").read_text(encoding="utf-8"))
    return template.substitute(policy=policy, style=style, import_map=import_map, entry=entry, typing=form)


def _as_url(module: str) -> str:
    """Nothing but ASCII comes out, and no `<`, so no word of a model can end the page's script."""
    return "data:text/javascript," + quote(module, safe=" !$&'()*+,/:;=>@[]{|}")


def _hash(text: str) -> str:
    return f"'sha256-{_base64(hashlib.sha256(text.encode()).digest())}'"


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
