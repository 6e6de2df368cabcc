"""Finds the word in a recording of it."""

from pathlib import Path

import numpy as np
from scipy.ndimage import binary_closing, label, median_filter

from spikewake.errors import AudioError
from spikewake.features.log_mel import OCTAVE_DB
from spikewake.units import Array

BELOW_PEAK_DB = 20
ABOVE_BACKGROUND_DB = 8
LONGEST_PAUSE_S = 0.3
LONGEST_TAKE_S = 20
RIVAL_SHARE = 0.75  # another stretch with this much of the word's sound could be the word too


def loudness(log_mel: Array, shares: Array) -> Array:
    """Each frame's, in dB. The median drops clicks, which can be louder than the word."""
    return np.asarray(median_filter(OCTAVE_DB * np.log2(np.exp2(log_mel / 256) @ shares), 5, mode="nearest"))


def stretches(db: Array, frame_s: float, bar: float | None = None) -> tuple[Array, Array] | None:
    """Each frame's stretch of sound, counted from 1, and how much sound each stretch holds."""
    if len(db) * frame_s < 0.1:
        return None
    peak = float(np.sort(db)[-min(len(db), round(0.08 / frame_s))])
    if peak < db.min() + ABOVE_BACKGROUND_DB:
        return None
    bar = bar or min(max(peak - BELOW_PEAK_DB, float(np.percentile(db, 15)) + ABOVE_BACKGROUND_DB), peak - 3)
    pause = round(LONGEST_PAUSE_S / frame_s)
    labels, _ = label(binary_closing(np.pad(db >= bar, pause), np.ones(pause))[pause:-pause])
    return labels, np.bincount(labels, np.maximum(db - bar, 0))


def loudest_span(log_mel: Array, shares: Array, frames: int) -> tuple[int, int]:
    """The first frame and the end of at most `frames` frames, around the middle of the loudest such stretch's sound."""
    if len(log_mel) <= frames:
        return 0, len(log_mel)
    power = np.exp2(log_mel / 256) @ shares
    first = int(np.convolve(power, np.ones(frames), "valid").argmax())
    middle = np.average(np.arange(first, first + frames), weights=power[first : first + frames])
    start = int(np.clip(round(middle - frames / 2), 0, len(log_mel) - frames))
    return start, start + frames


def word_span(log_mel: Array, shares: Array, frame_s: float, path: Path) -> tuple[int, int]:
    """The first frame and the end of the stretch with the most sound. Raises AudioError if that is not one take."""
    if len(log_mel) * frame_s > LONGEST_TAKE_S:
        raise AudioError(f"{path}: longer than {LONGEST_TAKE_S} s, and not a row of takes with pauses between")
    if not (found := stretches(loudness(log_mel, shares), frame_s)):
        raise AudioError(f"{path}: no word stands out from the background")
    labels, sounds = found
    if (sounds > RIVAL_SHARE * sounds.max()).sum() > 1:
        raise AudioError(f"{path}: it seems to hold several takes too close together, or a long pause in one")
    frames = np.flatnonzero(labels == sounds.argmax())
    return int(frames[0]), int(frames[-1]) + 1
