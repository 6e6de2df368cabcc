"""Augmentation that needs the samples: speed, rooms and distortions. The cache keeps the features of each variant."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from scipy.signal import oaconvolve, resample_poly

from spikewake.audio.pieces import loudest_channel, read_pieces
from spikewake.augment.distortions import Distortion
from spikewake.errors import AudioError
from spikewake.units import SAMPLE_RATE, Array

MAX_ROOM_SAMPLES = SAMPLE_RATE


@lru_cache(maxsize=256)
def read_room(path: Path) -> Array:
    """An impulse response [channels, samples] with unit energy, from just before its direct sound."""
    response = next(read_pieces(path)).astype(np.float32)
    if not response.any():
        raise AudioError(f"{path}: the room response is silent")
    peaks = np.abs(response).max(axis=0)
    start = max(0, int(np.argmax(peaks > peaks.max() / 4)) - 16)
    response = response[:, start : start + MAX_ROOM_SAMPLES]
    return np.asarray(response / np.sqrt((response**2).sum(axis=1).max()))


@dataclass(frozen=True)
class Variant:
    speed_percent: int = 100
    room: Path | None = None
    distortion: Distortion | None = None

    def apply(self, piece: Array, microphones: int) -> Array:
        """int16 [channels, samples] to what the microphones hear, as [samples, microphones]."""
        channels = _for_microphones(piece, 1 if self.room else microphones)
        if self == Variant():
            return channels.T
        changed = resample_poly(channels.astype(np.float32), 100, self.speed_percent, axis=1)
        if self.room:
            response = _for_microphones(read_room(self.room), microphones)
            changed = oaconvolve(changed, response, axes=1)[:, : changed.shape[1]]
        if self.distortion:
            changed = self.distortion.apply(changed)
        changed *= min(1.0, 32767 / max(np.abs(changed).max(), 1.0))
        return np.asarray(np.round(changed.T).astype(np.int16))


def _for_microphones(piece: Array, microphones: int) -> Array:
    return loudest_channel(piece)[None] if microphones == 1 else piece[[0, min(1, len(piece) - 1)]]
