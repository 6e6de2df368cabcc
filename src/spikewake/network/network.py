"""A whole network: the encoder, and all that takes its spikes."""

import torch
from torch import Tensor, nn

from spikewake.network.branches import Branches
from spikewake.network.encoder import Encoder
from spikewake.network.spikes import Spikes
from spikewake.network.stack import Response, Stack
from spikewake.recipe import Recipe


class Network(nn.Module):
    def __init__(self, recipe: Recipe, words: int = 1, phones: int = 0) -> None:
        """With `phones`, some layers also learn to name so many speech sounds, by heads that no model keeps."""
        super().__init__()
        self.encoder = Encoder(recipe.front_end.bands, recipe.encoder, recipe.front_end.microphones)
        inputs, listener, training = self.encoder.outputs, recipe.listener, recipe.training
        self.main = (
            Branches(inputs, recipe)
            if recipe.has_branches
            else Stack(inputs, recipe.layers, recipe.readout, words, training)
        )
        self.listener = Stack(inputs, listener.layers, listener.readout, words, training) if listener.layers else None
        self._phone_layers = recipe.phones.layers if phones else []
        self.phones = nn.ModuleList(nn.Linear(recipe.layers[number].width, phones) for number in self._phone_layers)

    @property
    def is_plain(self) -> bool:
        """Whether each layer feeds the next alone, with no branch, feedback or head that reads it too."""
        return isinstance(self.main, Stack) and self.main.rule == "bptt" and not self.phones

    def freeze_layers(self, count: int) -> None:
        """The lowest layers keep their weights and their statistics."""
        for layer in self.main.layers[:count]:
            layer.eval().requires_grad_(False)

    def forward(self, features: Tensor, opened: Tensor | None = None) -> tuple[Response, Response | None]:
        """Features [clips, frames, frame size] to the responses of the main stack and of the listener.

        The encoder's spikes are held back until the step `opened` [clips].
        """
        spikes = self.encoder(features)
        if opened is not None and (opened.is_cuda or opened.any()):  # asking would wait for the GPU
            is_open = torch.arange(spikes.values.shape[1], device=opened.device) >= opened[:, None]
            spikes = Spikes(spikes.values * is_open[..., None])
        main = self.main(spikes)
        if self._phone_layers:
            named = [head(main.activity[n].values) for head, n in zip(self.phones, self._phone_layers, strict=True)]
            main = main._replace(phone_logits=torch.stack(named, 1))
        return main, self.listener(spikes) if self.listener else None
