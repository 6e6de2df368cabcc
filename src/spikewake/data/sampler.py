"""Draws clips by chance."""

import numpy as np

from spikewake.recipe import Recipe
from spikewake.units import Array

HALF_SHARE_TAKES = 10  # so many recordings get half of `synthesis.recorded_share`


def balanced(sizes: Array, evenness: float) -> Array:
    """Shares that follow the sizes at an evenness of 0, and are equal at 1."""
    weights = np.where(sizes > 0, sizes ** (1.0 - evenness), 0)
    return np.asarray(weights / weights.sum())


class WeightedSampler:
    """Draws clips by their size, but favours small groups: a group's share goes as the root of its size."""

    def __init__(self, clips: Array, sizes: Array) -> None:
        self._clips, self._sizes = clips, sizes
        weights = sizes / np.sqrt(np.bincount(clips["group"], sizes))[clips["group"]]
        self._edges = np.cumsum(weights) / weights.sum()

    def share_of(self, chosen: Array) -> float:
        return float(np.diff(self._edges, prepend=0)[chosen].sum())

    def favour(self, chosen: Array, share: float) -> None:
        """Gives this share of the draws to the chosen clips, unless it is 0, or they are none or all."""
        if share and 0 < chosen.sum() < len(chosen):
            scales = share / self.share_of(chosen), (1 - share) / self.share_of(~chosen)
            self._edges = np.cumsum(np.diff(self._edges, prepend=0) * np.where(chosen, *scales))

    def balance(self, languages: Array, evenness: float) -> None:
        """The clips of known languages keep their share in all, and divide it between those more evenly."""
        named, weights = languages >= 0, np.diff(self._edges, prepend=0)
        if named.any():
            sizes, shares = (np.bincount(languages[named], x[named]) for x in (self._sizes, weights))
            wanted = balanced(sizes, evenness) * shares.sum()
            weights[named] *= wanted[languages[named]] / shares[languages[named]]
            self._edges = np.cumsum(weights)

    def draw(self, rng: np.random.Generator, *shape: int) -> Array:
        return np.asarray(self._clips[np.searchsorted(self._edges[:-1], rng.random(shape))])


def sampler_of_takes(takes: Array, recipe: Recipe) -> WeightedSampler:
    sampler, recorded = WeightedSampler(takes, np.ones(len(takes))), ~takes["synthetic"]
    sampler.favour(takes["group"] == 0, recipe.batch.first_folder)
    count = (recorded & takes["original"]).sum()
    sampler.favour(recorded, recipe.synthesis.recorded_share * count / (count + HALF_SHARE_TAKES))
    return sampler
