"""The field design's pre-training, which needs no labels. `pretrain.py --contrastive` runs it."""

from typing import Any

import numpy as np
import torch
from torch.nn import functional

from spikewake.data.batches import FRONT, Batch
from spikewake.data.sources import Sources
from spikewake.network import Spikes
from spikewake.recipe import Recipe
from spikewake.train.options import Options
from spikewake.train.result import Trained, checked_result
from spikewake.trunk.pretrainer import Example, Pretrainer
from spikewake.trunk.pretraining import pretrain

TEMPERATURE, EVERY_STEPS, FIRST_STEP, PROJECTION_WIDTH = 0.1, 4, 8, 42


class ContrastivePretrainer(Pretrainer):
    """Each sound is heard twice, in another timbre and noise. A step must pick out its augmented copy."""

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
            similarity = projected[:-1:2].flatten(0, 1) @ projected[1::2].flatten(0, 1).T / TEMPERATURE
            copies = torch.arange(len(similarity), device=similarity.device)
            losses = (
                losses + functional.cross_entropy(similarity, copies) + functional.cross_entropy(similarity.T, copies)
            )
        return losses, main.activity


def pretrain_contrastively(sources: Sources, recipe: Recipe, **options: Any) -> Trained:
    """From nothing, whatever trunk the recipe names."""
    with Options(**options).run() as run:
        return checked_result(pretrain(sources, recipe.changed(trunk={"model": ""}), run, ContrastivePretrainer), run)
