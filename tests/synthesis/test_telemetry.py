import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import spikewake

SWITCHES = {"onnxruntime": "ORT_DISABLE_TELEMETRY", "huggingface_hub": "HF_HUB_DISABLE_TELEMETRY"}
# It stops at the first library that is imported, so a failing test starts no telemetry either.
WATCHED_IMPORT = f"""
import os, sys
def watch(event, arguments):
    if event == "import" and arguments[0] in {SWITCHES}:
        print(*(os.environ.get(name) for name in {list(SWITCHES.values())}), flush=True)
        os._exit(0)
sys.addaudithook(watch)
"""


@pytest.mark.parametrize(
    ("code", "switches"),
    [
        ("import spikewake.synthesis.language", 2),
        ("import spikewake.trunk.transcription", 2),
        ("from spikewake.data.voice_activity import _network; _network()", 1),
    ],
)
def test_telemetry_is_off_before_its_library_is_imported(code, switches):
    environment, command = os.environ | dict.fromkeys(SWITCHES.values(), "0"), [sys.executable, "-c"]
    result = subprocess.run([*command, WATCHED_IMPORT + code], env=environment, capture_output=True, text=True)
    assert result.stdout.split()[:switches] == ["1"] * switches, result.stderr


def test_nothing_else_imports_those_libraries():
    imports = re.compile(rf"^\s*(from|import) (piper|{'|'.join(SWITCHES)})\b", re.MULTILINE)
    files = Path(spikewake.__file__).parent.rglob("*.py")
    packages = {file.parent.name for file in files if imports.search(file.read_text())}
    assert packages == {"synthesis", "trunk", "voice_activity"}
