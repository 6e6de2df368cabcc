"""Keeps a frozen trunk's spikes for some batches, since they cost far more than the layer that learns from them."""

from collections.abc import Iterable

import numpy as np
import torch

from spikewake.network import Network, Spikes
from spikewake.recipe import Recipe
from spikewake.train.objective import Targets

MOST_BATCHES = 64  # about 120 MB on the large trunk


def can_reuse(recipe: Recipe, learns_phones: bool) -> bool:
    """All that learns must be one stack above the frozen layers."""
    hears_below = learns_phones or recipe.listener.layers or recipe.teacher.model or recipe.has_branches
    return bool(recipe.trunk.frozen_layers and recipe.training.rule == "bptt" and not hears_below)


class Pool:
    def __init__(self, network: Network, batches: Iterable[tuple[torch.Tensor, Targets]]) -> None:
        spikes, targets = [], []
        for features, its_targets in batches:
            self.activity = network.frozen_activity(features, its_targets.opened)  # of the last, to show their health
            spikes.append(self.activity[-1].values.to(torch.uint8))
            targets.append(its_targets)
        self._spikes, self._targets = torch.stack(spikes), Targets(*map(torch.stack, zip(*targets, strict=True)))

    def draw(self, rng: np.random.Generator) -> tuple[Spikes, Targets]:
        """Each window comes from its own place in any batch, so the new batch has as many of each kind."""
        batches, windows = self._spikes.shape[:2]
        chosen = torch.from_numpy(rng.integers(batches, size=windows)), torch.arange(windows)
        return Spikes(self._spikes[chosen].float()), Targets(*(x[chosen] for x in self._targets))
