"""Finds the word in a recording of it."""

import numpy as np
from scipy.ndimage import binary_closing, label, median_filter

from spikewake.data.levels import OCTAVE_DB
from spikewake.stages import Array

BELOW_PEAK_DB = 20
ABOVE_BACKGROUND_DB = 8
LONGEST_PAUSE_S = 0.3


def word_span(levels: Array, shares: Array, frame_s: float) -> tuple[int, int] | None:
    """The first frame and the end of the stretch with the most sound, or None if nothing stands out."""
    if len(levels) * frame_s < 0.1:
        return None
    # The median drops clicks, which can be louder than the word.
    db = median_filter(OCTAVE_DB * np.log2(np.exp2(levels / 256) @ shares), 5, mode="nearest")
    peak = float(np.sort(db)[-min(len(db), round(0.08 / frame_s))])
    if peak < db.min() + ABOVE_BACKGROUND_DB:
        return None
    bar = min(max(peak - BELOW_PEAK_DB, float(np.percentile(db, 15)) + ABOVE_BACKGROUND_DB), peak - 3)
    pause = round(LONGEST_PAUSE_S / frame_s)
    stretches, _ = label(binary_closing(np.pad(db >= bar, pause), np.ones(pause))[pause:-pause])
    frames = np.flatnonzero(stretches == np.bincount(stretches, np.maximum(db - bar, 0)).argmax())
    return int(frames[0]), int(frames[-1]) + 1
