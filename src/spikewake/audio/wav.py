"""Writing WAV files."""

import io
import itertools
import wave
from pathlib import Path

from spikewake.files import write_first_free
from spikewake.units import SAMPLE_RATE, Array


def wav_bytes(samples: Array) -> bytes:
    """int16 [channels, samples] at 16 kHz."""
    with wave.open(file := io.BytesIO(), "wb") as output:
        output.setparams((len(samples), 2, SAMPLE_RATE, samples.shape[1], "NONE", ""))
        output.writeframes(samples.T.tobytes())
    return file.getvalue()


def write_new(folder: Path, stem: str, sound: bytes) -> Path:
    """As STEM-001.wav, with the first number that is free."""
    return write_first_free((folder / f"{stem}-{number:03}.wav" for number in itertools.count(1)), sound)
