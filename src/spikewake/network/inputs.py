"""From audio to what the encoder takes, by the runtime's own front end."""

import os
from pathlib import Path

import numpy as np
import torch
from numpy.typing import ArrayLike

from spikewake.audio.pieces import read_pieces
from spikewake.audio.samples import MAX_CHANNELS, check_floats, to_int16
from spikewake.augment.waveforms import Variant
from spikewake.errors import AudioError
from spikewake.features.filter_banks import design
from spikewake.features.log_mel import features_of, measure_log_mel
from spikewake.model import Model
from spikewake.recipe_tables import FrontEndRecipe
from spikewake.units import Array

MOST_MINUTES = 60


def _read(path: Path) -> Array:
    piece = next(pieces := read_pieces(path, MOST_MINUTES))
    if next(pieces, None) is not None:
        raise AudioError(f"{path}: it must last under {MOST_MINUTES} minutes, and keep its number of channels")
    return piece


def _channels(samples: Array) -> Array:
    if samples.ndim not in (1, 2) or not samples.size or samples[0].size > MAX_CHANNELS:
        raise AudioError(f"samples must have the shape [samples] or [samples, channels], not {list(samples.shape)}")
    if samples.dtype.kind == "f":
        check_floats(samples)
    elif samples.dtype.name != "int16":
        raise AudioError(f"samples must be int16, or floats from -1 to 1, and not {samples.dtype.name}")
    return to_int16(samples).reshape(len(samples), -1).T


def encoder_input(
    audio: str | os.PathLike[str] | ArrayLike, front_end: Model | FrontEndRecipe | None = None
) -> torch.Tensor:
    """Log-mel features [1, frames, bands], in octaves of power over the noise floor.

    Args:
        audio: A file in any format, or 16 kHz samples [samples] or [samples, channels], as int16 or floats.
            A front end for one microphone takes the loudest channel.
        front_end: The model that is to hear them, or a recipe's `front_end`. By default, 40 bands every 10 ms.

    Raises:
        AudioError: The audio cannot be read, or is shorter than a frame.
    """
    stage = front_end.front_end if isinstance(front_end, Model) else design(front_end or FrontEndRecipe())
    channels = _read(Path(audio)) if isinstance(audio, str | os.PathLike) else _channels(np.asarray(audio))
    if not len(log_mel := measure_log_mel(stage, Variant().apply(channels, stage.microphones))):
        raise AudioError("the audio is shorter than one frame")
    return torch.from_numpy(features_of(stage, log_mel))[None]
