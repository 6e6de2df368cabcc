"""Runs the real ESPHome, which has a Python of its own."""

import os
import subprocess
from pathlib import Path

from conftest import CHECKOUT

INTEGRATION = CHECKOUT / "integrations" / "esphome"
HOST = Path(__file__).with_name("host")
PROGRAMS = Path(os.environ.get("SPIKEWAKE_ESPHOME", CHECKOUT / ".venv-esphome")) / "bin"


def environment(**more):
    """With no PYTHONPATH, since a user's ESPHome has no spikewake to import."""
    kept = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    return kept | {name: str(value) for name, value in more.items()}


def run_esphome(folder, *arguments, **variables):
    command = PROGRAMS / "esphome", *arguments
    caches = environment(XDG_CACHE_HOME=folder / "cache", **variables)
    return subprocess.run(
        command, cwd=folder, env=caches, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False
    )
