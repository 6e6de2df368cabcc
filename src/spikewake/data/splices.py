"""New takes of a word that start in one voice and end in another, so that no part is learned with one voice's rest."""

import numpy as np

from spikewake.data.cache import FeatureCache
from spikewake.data.corpus import CLIP, clip_row
from spikewake.data.sampler import WeightedSampler
from spikewake.features.log_mel import FULL_SCALE_OCTAVES, band_shares
from spikewake.units import Array

SPLICES, SPLICES_A_STORE = 3000, 250
EDGE_FRAMES = 50  # of each take's own background
SHORTEST_FRAMES = 20
MATCHED_FRAMES = np.arange(-3, 4)  # around the joint
SEARCHED_SHARE = 0.15  # of the word, to each side
FADE = np.linspace(0.2, 0.8, 4)[:, None]
LOUDNESS_OCTAVES = FULL_SCALE_OCTAVES - 7


def _outline(word: Array) -> Array:
    """What is said, with little of the background, the loudness or the microphone."""
    loud = np.maximum(word, LOUDNESS_OCTAVES - 9)
    shape = loud - 0.6 * loud.mean(1, keepdims=True)
    return np.asarray(shape - shape.mean(0))


def splice(head: Array, head_word: range, tail: Array, tail_word: range, share: float) -> tuple[Array, tuple[int, int]]:
    """Joins two equally loud takes, in octaves, at `share` of the first word. Also gives the new word's span."""
    first, second = head[head_word], tail[tail_word]
    cut, (low, high) = int(share * len(first)), (int((share + side * SEARCHED_SHARE) * len(second)) for side in (-1, 1))
    places = np.arange(max(low, 3), min(high + 1, len(second) - 3))
    differences = _outline(second)[places[:, None] + MATCHED_FRAMES] - _outline(first)[cut + MATCHED_FRAMES]
    leaves, enters = head_word.start + cut, tail_word.start + int(places[(differences**2).sum((1, 2)).argmin()])
    # The two microphones meet half way, so that the joint is no cue.
    tail = tail + np.log2(np.exp2(first).mean(0) / np.exp2(second).mean(0)) / 2
    joint = (1 - FADE) * head[leaves - 2 : leaves + 2] + FADE * tail[enters - 2 : enters + 2]
    start = max(0, head_word.start - EDGE_FRAMES)
    joined = np.concatenate([head[start : leaves - 2], joint, tail[enters + 2 : tail_word.stop + EDGE_FRAMES]])
    return joined, (head_word.start - start, leaves - start + tail_word.stop - enters)


def store_takes(takes: list[tuple[Array, tuple[int, int]]], cache: FeatureCache) -> Array:
    """Puts made-up takes, each in octaves and with its word's span, into the cache."""
    table = np.array([clip_row((0, len(octaves)), original=False, word=word) for octaves, word in takes], CLIP)
    if takes:
        start, _ = cache.store((256 * np.concatenate([x for x, _ in takes])).clip(0, 16383).astype(np.int16))
        table["start"] = start + np.cumsum(table["frames"]) - table["frames"]
    return table


def spliced_takes(takes: WeightedSampler, cache: FeatureCache) -> Array:
    rng, shares, tables = np.random.default_rng(0), band_shares(cache.front_end), []

    def read(frames: Array, clip: np.void) -> tuple[Array, range]:
        octaves, word = frames[clip["start"] :][: clip["frames"]] / 256, range(*clip["word"])
        return octaves - np.log2((np.exp2(octaves[word]) @ shares).mean()) + LOUDNESS_OCTAVES, word

    for pairs in takes.draw(rng, SPLICES // SPLICES_A_STORE, SPLICES_A_STORE, 2):
        pairs["word"] = np.minimum(pairs["word"], pairs["frames"][..., None])  # a change of speed rounds the spans
        frames, usable = np.asarray(cache.frames()), pairs[np.diff(pairs["word"]).min((1, 2)) >= SHORTEST_FRAMES]
        made = [splice(*read(frames, a), *read(frames, b), rng.uniform(0.25, 0.75)) for a, b in usable]
        tables.append(store_takes(made, cache))
    return np.concatenate(tables)
