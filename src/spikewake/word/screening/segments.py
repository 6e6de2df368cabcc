"""Segments of cached clips, as windows of features."""

from collections.abc import Iterator
from typing import Self

import numpy as np

from spikewake.data.cache import FeatureCache
from spikewake.features.log_mel import features_of
from spikewake.units import SAMPLE_RATE, Array

WINDOW_S, AFTER_S = 2.7, 0.3  # a window ends this long after its frame
ENDS_WITHIN_S = 0.75  # of its window's end, a segment's word has ended and been answered
LATE_S = 0.35
WINDOWS_AT_ONCE = 64


class Segments:
    """Each lies around a frame of a clip, where a word may just have ended."""

    def __init__(self, cache: FeatureCache, clips: Array, frames: Array) -> None:
        self.cache, self.clips, self.frames = cache, clips, frames

    @classmethod
    def after_takes(cls, cache: FeatureCache, takes: Array) -> Self:
        return cls(cache, takes, takes["word"][:, 1])

    @classmethod
    def at_peaks(cls, cache: FeatureCache, clips: Array, places: Array) -> Self:
        """A scan joins the clips, so a peak at the very start of one is the answer to the end of the one before."""
        is_late = (places["frame"] * cache.front_end.hop < LATE_S * SAMPLE_RATE) & (places["clip"] > 0)
        clips = clips[places["clip"] - is_late]
        return cls(cache, clips, np.where(is_late, clips["frames"] - 1, places["frame"]))

    def only(self, chosen: Array) -> Self:
        return type(self)(self.cache, self.clips[chosen], self.frames[chosen])

    def windows(self) -> Iterator[Array]:
        """The features of each segment, in batches. A clip's own background fills what lies outside it."""
        front_end, per_s = self.cache.front_end, SAMPLE_RATE / self.cache.front_end.hop
        offsets = round(AFTER_S * per_s) + np.arange(-round(WINDOW_S * per_s), 0)
        for first in range(0, len(self.clips), WINDOWS_AT_ONCE):
            clips, frames = (x[first : first + WINDOWS_AT_ONCE, None] for x in (self.clips, self.frames))
            within = (frames + offsets).clip(0, clips["frames"] - 1)
            log_mel = np.array(self.cache.frames()[clips["start"] + within])
            for window, is_inside in zip(log_mel, within == frames + offsets, strict=True):
                window[~is_inside] = np.percentile(window[is_inside] if is_inside.any() else window, 10, axis=0)
            yield features_of(front_end, log_mel)
