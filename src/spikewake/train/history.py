"""Gives each training window a past, by playing the windows to the frozen layers end to end.

Layers that learned in long windows remember for longer than a word's window lasts. From rest they fire as they never
do in a stream, and a word that learns from those spikes misses far more.
"""

import numpy as np
import torch
from torch.nn import functional

from spikewake.model import Model
from spikewake.network import Network, Spikes, SpikingLayer
from spikewake.recipe import Recipe

STREAMS = 4  # which threads can share. Only the first window of each starts from rest
MUCH_LONGER = 1.25


class _EndToEnd:
    def join(self, _: SpikingLayer, given: tuple[Spikes]) -> tuple[Spikes]:
        """A batch is sorted by kind, so it is shuffled: else a word's past would always be another word."""
        windows, self._steps, width = (values := given[0].values).shape
        self._order = torch.from_numpy(np.random.default_rng(0).permutation(windows)).to(values.device)
        shuffled = functional.pad(values.index_select(0, self._order), (0, 0, 0, 0, 0, -windows % STREAMS))
        return (Spikes(shuffled.view(STREAMS, -1, width)),)

    def part(self, _: SpikingLayer, __: object, fired: Spikes) -> Spikes:
        windows = fired.values.reshape(-1, self._steps, fired.values.shape[2])
        return Spikes(windows.index_select(0, self._order.argsort()))


def needs_history(trunk: Model, recipe: Recipe) -> bool:
    """Whether the trunk's last stage taught all its layers, in windows much longer than the recipe's."""
    theirs = Recipe.of_card(trunk.card)
    return not theirs.trunk.frozen_layers and theirs.batch.seconds > MUCH_LONGER * recipe.batch.seconds


def give_history(network: Network, recipe: Recipe) -> None:
    """Only the last frozen layer's spikes come back as windows, so it does nothing where a loss may read the others."""
    frozen = network.main.layers[: recipe.trunk.frozen_layers]
    if not (frozen and network.is_plain) or any(layer.recipe.stride > 1 for layer in frozen):
        return
    end_to_end = _EndToEnd()
    frozen[0].register_forward_pre_hook(end_to_end.join)
    for layer in frozen[:-1]:
        layer.register_forward_hook(lambda _, __, fired: Spikes(fired.values))  # their counts are of no window
    frozen[-1].register_forward_hook(end_to_end.part, prepend=True)  # dropout is by the window
