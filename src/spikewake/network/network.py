"""A whole network: encoder, layers, readout."""

from collections.abc import Sequence
from typing import NamedTuple, cast

from torch import Tensor, nn

from spikewake.network.encoder import Encoder
from spikewake.network.layer import SpikingLayer
from spikewake.network.readout import Readout
from spikewake.network.spikes import Spikes
from spikewake.recipe import LayerRecipe, ReadoutRecipe, Recipe


class Response(NamedTuple):
    logits: Tensor  # [clips, steps, words]
    activity: list[Spikes]  # of each layer


class Stack(nn.Module):
    """Spiking layers and their readout."""

    def __init__(self, inputs: int, layers: Sequence[LayerRecipe], readout: ReadoutRecipe, words: int) -> None:
        super().__init__()
        widths = [inputs, *(layer.width for layer in layers)]
        self.layers = cast(Sequence[SpikingLayer], nn.ModuleList(map(SpikingLayer, widths, layers)))
        self.readout = Readout(widths[-1], words, readout)

    def forward(self, spikes: Spikes) -> Response:
        activity = []
        for layer in self.layers:
            spikes = layer(spikes)
            activity.append(spikes)
        return Response(self.readout(spikes), activity)


class Network(nn.Module):
    def __init__(self, recipe: Recipe, words: int = 1) -> None:
        super().__init__()
        self.encoder = Encoder(recipe.front_end.bands, recipe.encoder, recipe.front_end.microphones)
        inputs, listener = self.encoder.outputs, recipe.listener.layers
        self.main = Stack(inputs, recipe.layers, recipe.readout, words)
        self.listener = Stack(inputs, listener, recipe.listener.readout, words) if listener else None

    def forward(self, features: Tensor) -> tuple[Response, Response | None]:
        """Features [clips, frames, frame size] to the responses of the main stack and of the listener."""
        spikes = self.encoder(features)
        return self.main(spikes), self.listener(spikes) if self.listener else None
