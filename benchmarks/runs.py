"""Long runs that several copies of a benchmark share, and the Markdown tables of their results."""

import fcntl
import json
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from spikewake.files import write_atomically


def shared_run(path: Path, run: Callable[[Path], Any]) -> Any:
    """The result kept at `path`, or None while another copy works on it. `run` is told where to put its model."""
    with suppress(BlockingIOError), path.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if not path.exists():
            print(path.stem, file=sys.stderr)
            write_atomically(path, json.dumps(run(path.with_suffix(".model"))).encode())
    return json.loads(path.read_bytes()) if path.exists() else None


def line(*cells: object) -> str:
    return "| " + " | ".join(map(str, cells)) + " |"


def heading(*cells: str) -> str:
    return f"\n{line(*cells)}\n|{'---|' * len(cells)}"
