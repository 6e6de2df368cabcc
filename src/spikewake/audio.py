"""Audio files as blocks of 16 kHz samples."""

import os
from collections.abc import Iterator

import av
import numpy as np
from numpy.typing import NDArray

from spikewake.errors import AudioError
from spikewake.stages import SAMPLE_RATE


def read_blocks(path: str | os.PathLike[str]) -> Iterator[NDArray[np.int16]]:
    """Streams a file as int16 blocks of [channels, samples] at 16 kHz."""
    try:
        with open(path, "rb") as file, av.open(file) as container:
            resampler = av.AudioResampler("s16p", rate=SAMPLE_RATE, frame_size=1 << 16)
            for frame in container.decode(audio=0):
                for block in resampler.resample(frame):
                    yield block.to_ndarray()
            for block in resampler.resample(None):
                yield block.to_ndarray()
    except (av.FFmpegError, OSError, IndexError) as fault:
        raise AudioError(f"{path}: {fault}") from None
