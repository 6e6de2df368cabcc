"""Writing files."""

import io
import itertools
import os
import uuid
import wave
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from spikewake.stages import SAMPLE_RATE, Array


def wav_bytes(samples: Array) -> bytes:
    """int16 [channels, samples] at 16 kHz."""
    with wave.open(file := io.BytesIO(), "wb") as output:
        output.setparams((len(samples), 2, SAMPLE_RATE, samples.shape[1], "NONE", ""))
        output.writeframes(samples.T.tobytes())
    return file.getvalue()


def write_new(folder: Path, stem: str, sound: bytes) -> Path:
    """As STEM-001.wav, with the first number that is free."""
    return write_first_free((folder / f"{stem}-{number:03}.wav" for number in itertools.count(1)), sound)


def write_first_free(paths: Iterator[Path], data: bytes) -> Path:
    while True:
        with suppress(FileExistsError), (path := next(paths)).open("xb") as file:
            file.write(data)
            return path


def write_atomically(path: Path, data: bytes) -> None:
    """After a crash or a full disk, `path` holds either its old content or all of `data`."""
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
