"""A whole network: encoder, layers, readout."""

from typing import cast

from torch import Tensor, nn

from spikewake.network.encoder import Encoder
from spikewake.network.layer import SpikingLayer
from spikewake.network.readout import Readout
from spikewake.network.spikes import Spikes
from spikewake.recipe import Recipe


class Network(nn.Module):
    def __init__(self, recipe: Recipe, words: int = 1) -> None:
        super().__init__()
        self.encoder = Encoder(recipe.front_end.bands, recipe.encoder)
        widths = [self.encoder.outputs, *(layer.width for layer in recipe.layers)]
        self.stack = nn.ModuleList(map(SpikingLayer, widths, recipe.layers))
        self.readout = Readout(widths[-1], words, recipe.readout)

    @property
    def layers(self) -> list[SpikingLayer]:
        return cast(list[SpikingLayer], list(self.stack))

    def forward(self, features: Tensor) -> tuple[Tensor, list[Spikes]]:
        """Features [clips, frames, bands] to logits [clips, steps, words], and each layer's spikes."""
        spikes, activity = self.encoder(features), []
        for layer in self.stack:
            spikes = layer(spikes)
            activity.append(spikes)
        return self.readout(spikes), activity
