"""Files on disk. This module writes them so that nothing is lost."""

import hashlib
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def system_text(text: str) -> str:
    """As a path or a variable. What the locale cannot spell goes to the system as UTF-8."""
    try:
        os.fsencode(text)
    except UnicodeEncodeError:
        return os.fsdecode(text.encode(errors="surrogateescape"))
    return text


def write_first_free(paths: Iterator[Path], data: bytes) -> Path:
    while True:
        with suppress(FileExistsError), errors_naming(path := next(paths)):
            _create(path, data)
            return path


def write_atomically(path: Path, data: bytes) -> None:
    """After a crash or a full disk, `path` holds either its old content or all of `data`.

    A killed writer leaves a hidden partial file, which the next write of the same path removes.
    """
    prefix = f".{hashlib.sha256(os.fsencode(path.name)).hexdigest()[:16]}"  # the name itself may leave no room
    partial = path.with_name(f"{prefix}.{uuid.uuid4().hex}.partial")
    with errors_naming(path):
        _create(partial, data, durable=True)
        try:
            partial.replace(path)
        except FileNotFoundError:
            if not path.exists():  # else a writer that finished meanwhile removed it, and counts as the later one
                raise
        finally:
            partial.unlink(missing_ok=True)
    for abandoned in path.parent.glob(f"{prefix}.*.partial"):
        with suppress(OSError):
            abandoned.unlink()


@contextmanager
def errors_naming(path: Path) -> Iterator[None]:
    """A failed write, as on a full disk, names no file by itself."""
    try:
        yield
    except OSError as fault:
        if fault.strerror:
            fault.filename = str(path)
        raise


def _create(path: Path, data: bytes, durable: bool = False) -> None:
    """A new file that has all of `data`, or an error and no file."""
    file = path.open("xb")
    try:
        with file:
            file.write(data)
            file.flush()
            if durable:
                os.fsync(file.fileno())
    except BaseException:
        path.unlink(missing_ok=True)
        raise
