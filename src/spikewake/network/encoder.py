"""The learnable two-stage residual encoder."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from spikewake.data.front_end import OCTAVE_DB, db_to_q8
from spikewake.network.operations import operations_for
from spikewake.network.spikes import Spikes
from spikewake.recipe import EncoderRecipe


class Encoder(nn.Module):
    """Features [clips, frames, bands], in octaves of power, to spikes [clips, frames // pool, outputs].

    A coarse trace chases each band in steps of `softplus(rho)`, and a fine trace chases what is left in steps
    `sigmoid(kappa)` times as large. Each move up or down is a spike.
    """

    def __init__(self, bands: int, recipe: EncoderRecipe) -> None:
        super().__init__()
        self.recipe = recipe
        self.outputs = bands * (5 if self.contrast else 4)
        rho = math.log(math.expm1(recipe.coarse_db / OCTAVE_DB))
        kappa = math.log(recipe.fine_db / (recipe.coarse_db - recipe.fine_db))
        self.rho = nn.Parameter(torch.tensor(rho), recipe.learn)
        self.kappa = nn.Parameter(torch.tensor(kappa), recipe.learn)

    @property
    def contrast(self) -> float:
        return db_to_q8(self.recipe.contrast_db) / 256

    def steps(self) -> Tensor:
        """The coarse and the fine step, on the runtime's grid so that both give the same spikes."""
        coarse = functional.softplus(self.rho) + 1e-4
        steps = torch.stack([coarse, coarse * torch.sigmoid(self.kappa)])
        return (steps.detach() * 256).round().clamp(1, 4096) / 256 + (steps - steps.detach())

    def forward(self, features: Tensor) -> Spikes:
        return Spikes(operations_for(features).encode(features, self.steps(), self.contrast, self.recipe.pool))
