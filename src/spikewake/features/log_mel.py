"""The front end's levels: their unit, and how to get them."""

import math

import numpy as np

from spikewake import _runtime
from spikewake.model.stages import FrontEnd
from spikewake.units import Array

OCTAVE_DB = 10 * math.log10(2)
FULL_SCALE_OCTAVES = 38  # the level of white noise at 0 dBFS, in every band


def db_to_q8(db: float) -> int:
    return round(256 * db / OCTAVE_DB)


def band_shares(front_end: FrontEnd) -> Array:
    """Weights that turn a frame's powers, which are densities, into the signal's power."""
    starts = np.cumsum(front_end.bin_count) - front_end.bin_count
    widths = np.tile(np.add.reduceat(front_end.weights.astype(np.float32), starts), front_end.microphones)
    return np.asarray(widths / widths.sum())


def features_of(front_end: FrontEnd, log_mel: Array) -> Array:
    """int16 levels [..., frames, frame size] to float32 octaves, by the runtime's own noise-floor stage."""
    features_q8 = np.array(log_mel, np.int16, order="C")
    _runtime.FrontEndKernel(front_end.pack()).normalise(features_q8, log_mel.shape[-2])
    return np.multiply(features_q8, np.float32(1 / 256), dtype=np.float32)


def measure_log_mel(front_end: FrontEnd, samples: Array) -> Array:
    """int16 [samples], or [samples, microphones], to int16 levels [frames, frame size]."""
    log_mel = _runtime.FrontEndKernel(front_end.pack()).levels(np.ascontiguousarray(samples))
    return np.frombuffer(log_mel, np.int16).reshape(-1, front_end.frame_size)
