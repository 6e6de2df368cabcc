"""Checks that the spikewake in this Python detects and exports. It runs on every system that has a wheel.

Usage: check-wheel.py RECORDING [MODEL], where the recording holds "alexa" once.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from spikewake import _kernels  # noqa: F401 - it raises in a build without them
from spikewake.text import pronounce

assert pronounce("hey zorblax"), "the dictionary and the letters-to-sounds model gave nothing"
recording, model = [*sys.argv[1:], "alexa"][:2]


def spikewake(*arguments: object) -> str:
    return subprocess.check_output([sys.executable, "-m", "spikewake", *map(str, arguments)], encoding="utf-8")


words = [json.loads(line)["word"] for line in spikewake("detect", "--json", "--model", model, recording).splitlines()]
assert words == ["alexa"], f"heard {words}"
with tempfile.TemporaryDirectory() as folder:
    for kind, file in ("web", "index.html"), ("c", "CMakeLists.txt"):
        spikewake("export", kind, model, "--out", Path(folder, kind))
        assert Path(folder, kind, file).is_file(), f"export {kind} wrote no {file}"
    assert any(Path(folder, "c").glob("runtime/*.c")), "export c wrote no runtime"
print(f"{model} heard the example, and was exported")
