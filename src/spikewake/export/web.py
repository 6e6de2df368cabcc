"""A model as one web page that listens, with the runtime as WebAssembly.

Everything is inside the page, since a browser lets one that was opened from the disk load no module beside it.
"""

import base64
import hashlib
import json
from pathlib import Path
from string import Template
from urllib.parse import quote

from spikewake.model import Model
from spikewake.stages import SAMPLE_RATE

SOURCES = Path(__file__).with_name("web_page")


def web_page(model: Model) -> str:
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
    widths = [len(spikes) // 2 for spikes in model.stream().spikes()]
    names = ["Input", *(f"Layer {number}" for number in range(1, len(widths)))]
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
        "stages": [{"name": name, "width": width} for name, width in zip(names, widths, strict=True)],
        "model": _base64(model.to_bytes()),
        "runtime": _base64((SOURCES / "runtime.wasm").read_bytes()),
    }


def _as_url(module: str) -> str:
    """Nothing but ASCII comes out, and no `<`, so no word of a model can end the page's script."""
    return "data:text/javascript," + quote(module, safe=" !$&'()*+,/:;=>@[]{|}")


def _hash(text: str) -> str:
    return f"'sha256-{_base64(hashlib.sha256(text.encode()).digest())}'"


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
