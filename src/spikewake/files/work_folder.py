"""Temporary folders in the cache that do not pile up when runs are killed."""

import fcntl
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PREFIX = ".work-"


@contextmanager
def work_folder(parent: Path) -> Iterator[Path]:
    """Every run that works in `parent` shares a lock, so one that finds itself alone clears what others left."""
    with (parent / ".lock").open("a+b") as lock:
        with suppress(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            for abandoned in parent.glob(f"{_PREFIX}*"):
                shutil.rmtree(abandoned, ignore_errors=True)
        fcntl.flock(lock, fcntl.LOCK_SH)
        with tempfile.TemporaryDirectory(prefix=_PREFIX, dir=parent) as name:
            yield Path(name)
