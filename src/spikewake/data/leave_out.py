"""Takes pieces and stretches out of tables of clips, in all their variants."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spikewake.data.corpus import CLIP
from spikewake.model.stages import FrontEnd
from spikewake.units import SAMPLE_RATE, Array

SHORTEST_REST_S = 1.0


class Cut(NamedTuple):
    clip_start: int  # of an original, in the cache
    first: int  # frames within that clip
    end: int


def without_pieces(clips: Array, originals: Array) -> Array:
    """`originals` are recorded, and may be of other tables too."""
    pieces = clips["piece"][np.isin(clips["start"], originals["start"]) & ~clips["synthetic"]]
    return np.asarray(clips[clips["synthetic"] | ~np.isin(clips["piece"], pieces)])


def without_spans(clips: Array, spans: Sequence[Cut], front_end: FrontEnd) -> Array:
    """Cuts the spans out of every variant of their clips, and drops what is then too short to be of use."""
    cut, rests = clips[clips["original"] & np.isin(clips["start"], [span.clip_start for span in spans])], []
    for original in cut:
        own = sorted((span.first, span.end) for span in spans if span.clip_start == original["start"])
        edges = np.array([0, *np.ravel(own), original["frames"]])
        edges = np.maximum.accumulate(edges).clip(0, original["frames"])
        for variant in clips[(clips["piece"] == original["piece"]) & ~clips["synthetic"]]:
            for low, high in (edges * variant["frames"] // original["frames"]).reshape(-1, 2):
                if (high - low) * front_end.hop >= SHORTEST_REST_S * SAMPLE_RATE:
                    rests.append(rest := variant.copy())
                    rest["start"], rest["frames"] = variant["start"] + low, high - low
    return np.concatenate([without_pieces(clips, cut), np.array(rests, CLIP)])
