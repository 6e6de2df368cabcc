"""How much a sound is like some takes, by dynamic time warping. It is a second opinion on a model's score."""

from collections.abc import Iterator

import numpy as np
import torch

from spikewake.data.cache import FeatureCache
from spikewake.model import Model
from spikewake.network.dequantise import network_of
from spikewake.recipe import Recipe
from spikewake.units import SAMPLE_RATE, Array
from spikewake.word.screening.segments import AFTER_S, ENDS_WITHIN_S, WINDOW_S, Segments

SLICES, POOLED_FRAMES = 24, 3
DELAY_S = 0.12  # the trunk names a sound about this long after it
SHRINKAGE = 0.5  # of the whitening


def _warped(matches: Array, last_steps: int) -> Array:
    """The best mean along a path through [slices, ..., steps], which moves 0 to 2 steps a slice, never 0 twice."""
    moved, rested = matches[0], np.full_like(matches[0], -np.inf)
    for match in matches[1:]:
        best, reached = np.maximum(moved, rested), np.full_like(moved, -np.inf)
        reached[..., 1:] = best[..., :-1]
        reached[..., 2:] = np.maximum(reached[..., 2:], best[..., :-2])
        moved, rested = match + reached, match + moved
    return np.asarray(np.maximum(moved, rested)[..., -last_steps:].max(-1) / len(matches))


def screening_recipe() -> Recipe:
    """The recipe that screens takes, whatever the size of the training: a narrow trunk is the quickest."""
    return Recipe.from_table({"trunk": {"model": "dense"}})


class TemplateMatcher:
    """It compares the spikes of the screening trunk's upper layers, or without it the features."""

    def __init__(self, cache: FeatureCache, ordinary: Segments, trunk: Model | None) -> None:
        """What `ordinary` sounds have in common counts for little."""
        self._cache, self._layers = cache, screening_recipe().trunk.layers
        self._trunk = network_of(trunk) if trunk else None
        steps = np.concatenate([heard.reshape(-1, heard.shape[2]) for heard in self._heard(ordinary)])
        variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(steps.T)))
        self._mean = steps.mean(0)
        self._whitening = (axes / np.sqrt(variances + SHRINKAGE * variances.mean() + 1e-6)).astype(np.float32)

    def _heard(self, segments: Segments) -> Iterator[Array]:
        for features in segments.windows():
            if self._trunk is None:
                yield features[:, ::POOLED_FRAMES]
                continue
            with torch.no_grad():
                layers = self._trunk(torch.from_numpy(features))[0].activity[: self._layers]
            yield torch.cat([spikes.values for spikes in layers[-2:]], 2).numpy()

    def _directions(self, segments: Segments) -> Iterator[Array]:
        for heard in self._heard(segments):
            white = (heard - self._mean) @ self._whitening
            yield white / (np.linalg.norm(white, axis=2, keepdims=True) + 1e-6)

    def templates(self, takes: Array) -> Array:
        """[takes, slices, width]."""
        heard = np.concatenate(list(self._directions(Segments.after_takes(self._cache, takes))))
        end_s = WINDOW_S - AFTER_S + DELAY_S * (self._trunk is not None)
        seconds = np.diff(takes["word"]) * self._cache.front_end.hop / SAMPLE_RATE
        steps = (end_s - seconds * np.linspace(1, 0, SLICES)) * heard.shape[1] / WINDOW_S
        return np.take_along_axis(heard, steps.clip(0).astype(int)[..., None], axis=1)

    def of(self, segments: Segments, templates: Array) -> Array:
        """[segments, templates], from -1 to 1."""
        rows = [np.empty((0, len(templates)))]
        for heard in self._directions(segments):
            matches = np.einsum("mnw,tsw->smtn", heard, templates, optimize=True)
            rows.append(_warped(matches, round(heard.shape[1] * ENDS_WITHIN_S / WINDOW_S)))
        return np.concatenate(rows)
