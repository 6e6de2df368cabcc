"""Updates a network's weights, at a rate that warms up and then falls."""

import math
from typing import Any

import torch
from torch import nn

from spikewake.network import Network
from spikewake.recipe import Recipe

WARM_UP = 0.08  # share of the steps


class Optimiser:
    """Only matrices decay. The encoder has its own rate, since its two steps move every spike at once."""

    def __init__(self, network: Network, recipe: Recipe) -> None:
        training, steps, matrices, others = recipe.training, [], [], []
        for name, parameter in network.named_parameters():
            if name.startswith("encoder."):
                steps.append(parameter)
            elif parameter.ndim == 2 and "adapt" not in name:
                matrices.append(parameter)
            else:
                others.append(parameter)
        groups: list[dict[str, Any]] = [
            {"params": steps, "peak_lr": recipe.encoder.learning_rate, "weight_decay": 0.0},
            {"params": matrices, "peak_lr": training.learning_rate, "weight_decay": training.weight_decay},
            {"params": others, "peak_lr": training.learning_rate, "weight_decay": 0.0},
        ]
        self._training, self._parameters = training, [x for x in network.parameters() if x.requires_grad]
        self.adam = torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)

    def step(self, loss: torch.Tensor, progress: float) -> None:
        self.adam.zero_grad()
        torch.autograd.backward(loss)
        # One norm for all would let the layers above scale an update, which only backpropagation may do.
        for together in [self._parameters] if self._training.rule == "bptt" else self._parameters:
            nn.utils.clip_grad_norm_(together, self._training.clip_norm, foreach=True)
        for group in self.adam.param_groups:
            group["lr"] = group["peak_lr"] * min(progress / WARM_UP, (1 + math.cos(math.pi * progress)) / 2)
        self.adam.step()
