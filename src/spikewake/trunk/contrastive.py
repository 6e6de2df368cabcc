"""The field design's pre-training, which needs no labels."""

from typing import Any

import numpy as np
import torch
from torch.nn import functional

from spikewake.data.batches import FRONT, Batch
from spikewake.network import Spikes
from spikewake.trunk.pretrainer import Example, Pretrainer

TEMPERATURE, EVERY_STEPS, FIRST_STEP, PROJECTION_WIDTH = 0.1, 4, 8, 42


class ContrastivePretrainer(Pretrainer):
    """Each sound is heard twice, in another timbre and noise. A moment must pick out its twin among all the others."""

    def _head_outputs(self) -> int:
        """The phone heads serve as the projections, so they are needed with no phones too."""
        return PROJECTION_WIDTH

    def held_out_figures(self) -> dict[str, Any]:
        return {}

    def _plan(self, rng: np.random.Generator) -> Batch:
        batch = super()._plan(rng)
        for tracks in (batch.mix_plan.positions, batch.mix_plan.measured):
            tracks[1::2, FRONT] = tracks[:-1:2, FRONT]
        return batch

    def _example_losses(self, example: Example) -> tuple[torch.Tensor, list[Spikes]]:
        main, _ = self._forward(example.features)
        losses = self.recipe.training.activity_penalty * torch.stack(
            [x.values.mean((1, 2)) for x in main.activity]
        ).sum(0)
        for head, layer in zip(self.network.phones, self.recipe.phones.layers, strict=True):
            projected = functional.normalize(head(main.activity[layer].values[:, FIRST_STEP::EVERY_STEPS]), dim=2)
            likeness = projected[:-1:2].flatten(0, 1) @ projected[1::2].flatten(0, 1).T / TEMPERATURE
            twins = torch.arange(len(likeness), device=likeness.device)
            losses = losses + functional.cross_entropy(likeness, twins) + functional.cross_entropy(likeness.T, twins)
        return losses, main.activity
