"""A model as one web page that listens, with the runtime as WebAssembly.

Everything is inside the page, since a browser lets one that was opened from the disk load no module beside it.
"""

import base64
import hashlib
import json
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from string import Template
from urllib.parse import quote

from spikewake.model import Model, score_to_q8
from spikewake.units import SAMPLE_RATE

SOURCES = Path(__file__).with_name("web_page")


def web_page(model: Model, threshold: float | None = None) -> str:
    """`threshold` is the score that fires when the page opens. None is the model's own."""
    if threshold is not None:
        threshold_q8 = max(score_to_q8(threshold), -(1 << 15))  # the least that a model file holds
        model = replace(model, trigger=replace(model.trigger, threshold_q8=threshold_q8))
    style = (SOURCES / "style.css").read_text(encoding="utf-8")
    modules = {path.stem: path.read_text(encoding="utf-8") for path in sorted(SOURCES.glob("*.js"))}
    modules["settings"] = f"export default {json.dumps(_settings(model))};"
    urls = {name: _as_url(f"{source}\n//# sourceURL={name}.js") for name, source in modules.items()}
    import_map = json.dumps({"imports": urls}, indent=0)
    # No source below is an address, so the browser itself refuses every request.
    policy = (
        f"default-src 'none'; script-src {_hash(import_map)} data: 'wasm-unsafe-eval'; style-src {_hash(style)}; "
        "img-src data:; media-src blob:; base-uri 'none'; form-action 'none'"
    )
    template = Template((SOURCES / "index.html").read_text(encoding="utf-8"))
    return template.substitute(policy=policy, style=style, import_map=import_map)


def _settings(model: Model) -> dict[str, object]:
    return {
        "words": model.card.words,
        "languages": model.card.languages,
        "credits": model.card.credits,
        "parameters": model.parameters,
        "threshold": model.threshold,
        "microphones": model.front_end.microphones,
        "sampleRate": SAMPLE_RATE,
        "frameSeconds": model.front_end.hop / SAMPLE_RATE,
        "stepSeconds": model.step_samples / SAMPLE_RATE,
        "stages": list(_stages(model)),
        "model": _base64(model.to_bytes()),
        "runtime": _base64((SOURCES / "runtime.wasm").read_bytes()),
    }


def _stages(model: Model) -> Iterator[dict[str, object]]:
    """The raster's lanes, in the order in which the runtime lists their spikes."""
    yield {"role": "input", "name": "Input", "width": model.encoder.outputs(model.front_end.frame_size)}
    for number, layer in enumerate(model.layers, 1):
        yield {"role": "layer", "name": f"Layer {number}", "width": layer.width}
    words = iter(model.card.words)
    for branch in model.branches:
        name = ", ".join(islice(words, branch.readout.words))
        yield from ({"role": "branch", "name": name, "width": layer.width} for layer in branch.layers)


def _as_url(module: str) -> str:
    """Nothing but ASCII comes out, and no `<`, so no word of a model can end the page's script."""
    return "data:text/javascript," + quote(module, safe=" !$&'()*+,/:;=>@[]{|}")


def _hash(text: str) -> str:
    return f"'sha256-{_base64(hashlib.sha256(text.encode()).digest())}'"


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
