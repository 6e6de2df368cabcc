"""The networks that paper.py compares with, and that the runtime cannot run."""

import torch
from torch import Tensor, nn

from spikewake.network import Network, Spikes
from spikewake.network.stack import Response, Stack
from spikewake.recipe import Recipe


def _standardised(features: Tensor) -> Tensor:
    """By the whole clip, which a stream could not do. A fixed scale trains far more slowly."""
    return (features - features.mean(1, keepdim=True)) / (3 * features.std((1, 2), keepdim=True) + 1e-3)


class RealInput(Network):
    """The recipe's spiking layers, fed the features themselves."""

    def __init__(self, recipe: Recipe, words: int, _phones: int) -> None:
        super().__init__(recipe, words)
        self.encoder.requires_grad_(False)
        self.main = Stack(recipe.front_end.bands, recipe.layers, recipe.readout, words, recipe.training)

    def forward(self, features: Tensor) -> tuple[Response, None]:
        return self.main(Spikes(_standardised(features))), None


class Separable(Network):
    """No spikes: residual blocks of depthwise-separable convolutions over time, at half the frame rate."""

    WIDTH, TAPS, BLOCKS = 68, 13, 4

    def __init__(self, recipe: Recipe, words: int, _phones: int) -> None:
        super().__init__(recipe, words)
        self.encoder.requires_grad_(False)
        del self.main
        width, blocks = self.WIDTH, range(self.BLOCKS)
        self.first, self.last = nn.Linear(2 * recipe.front_end.bands, width, False), nn.Linear(width, words)
        reach = 0, self.TAPS // 2
        self.filters = nn.ModuleList(nn.Conv2d(width, width, (1, self.TAPS), 1, reach, 1, width, False) for _ in blocks)
        self.mixers = nn.ModuleList(nn.Linear(width, width, False) for _ in blocks)
        self.norms = nn.ModuleList(nn.BatchNorm1d(width) for _ in range(1 + self.BLOCKS))

    def multiply_adds(self, frames: int) -> int:
        layers = self.first, *self.filters, *self.mixers
        return frames // 2 * sum(layer.weight.numel() for layer in layers) + self.last.weight.numel()

    def forward(self, features: Tensor) -> tuple[Response, None]:
        def rectified(norm: nn.Module, values: Tensor) -> Tensor:
            return torch.relu(norm(values.flatten(0, 1))).view_as(values)

        values = rectified(self.norms[0], self.first(_standardised(features).unflatten(1, (-1, 2)).flatten(2)))
        for over_time, mixer, norm in zip(self.filters, self.mixers, self.norms[1:], strict=True):
            # As an image one row high with its channels last, which the CPU convolves several times faster.
            filtered = over_time(values[:, None].permute(0, 3, 1, 2)).permute(0, 2, 3, 1)[:, 0]
            values = values + rectified(norm, mixer(filtered))
        return Response(self.last(values.mean(1, keepdim=True)), []), None
