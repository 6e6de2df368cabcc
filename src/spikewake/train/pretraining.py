"""Pre-trains a trunk: the encoder and the lower layers, which words then share."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from spikewake.data.batches import FRONT, Batch
from spikewake.data.phones import Phones
from spikewake.data.sources import Word
from spikewake.errors import TrainingError
from spikewake.network import Spikes
from spikewake.recipe import Recipe
from spikewake.train import run
from spikewake.train.objective import Targets
from spikewake.train.options import File, Folders, Options, paths_of
from spikewake.train.result import Trained, checked_result
from spikewake.train.trainer import Trainer
from spikewake.train.trunk import load_trunk

TEMPERATURE, EVERY_STEPS, FIRST_STEP, PROJECTION_WIDTH = 0.1, 4, 8, 42


class _Supervised(Trainer):
    makes_a_detector = False


class _Contrastive(Trainer):
    """Each sound is heard twice, in another timbre and noise. A moment must pick out its twin among all the others."""

    makes_a_detector = False

    def _phone_outputs(self, phones: Phones) -> int:
        """The phone heads serve as the projections, so they are needed with no phones too."""
        return PROJECTION_WIDTH

    def _plan(self, rng: np.random.Generator) -> Batch:
        batch = super()._plan(rng)
        for tracks in (batch.mix_plan.positions, batch.mix_plan.measured):
            tracks[1::2, FRONT] = tracks[:-1:2, FRONT]
        return batch

    def _losses(self, features: torch.Tensor, targets: Targets) -> tuple[torch.Tensor, list[Spikes]]:
        main, _ = self._forward(features)
        losses = self.recipe.training.activity_penalty * torch.stack(
            [x.values.mean((1, 2)) for x in main.activity]
        ).sum(0)
        for projected in functional.normalize(main.phone_logits[:, :, FIRST_STEP::EVERY_STEPS], dim=3).unbind(1):
            likeness = projected[:-1:2].flatten(0, 1) @ projected[1::2].flatten(0, 1).T / TEMPERATURE
            twins = torch.arange(len(likeness), device=likeness.device)
            losses = losses + functional.cross_entropy(likeness, twins) + functional.cross_entropy(likeness.T, twins)
        return losses, main.activity


def pretrain_trunk(
    speech: Folders,
    words: File | list[Word],
    *,
    recipe: Recipe | File = "trunk",
    steps: int | None = None,
    contrastive: bool = False,
    **options: Any,
) -> Trained:
    """Pre-trains a trunk on speech of your own. A recipe's `trunk.model` can then name its file.

    Args:
        speech: Continuous speech. The trunk learns the sounds of those files that the option `phones` has.
        words: A folder that has a folder of recordings for each of some words, which it also learns to tell apart.
        recipe: "trunk" and "trunk-large" go on from the shipped trunks.
        steps: In place of the recipe's.
        contrastive: Start from nothing, and learn from no labels at all. This has given weaker trunks.
        **options: `phones`, `noise`, `rooms`, `out`, and the rest of `Options`, but for `negatives`.
    """
    speech = paths_of(speech)
    chosen, resolved = Options(negatives=speech, **options), Recipe.resolve(recipe)
    resolved = resolved.changed(training={"steps": steps} if steps else {}, trunk={"model": ""} if contrastive else {})
    if not speech or not (chosen.phones or contrastive):
        raise TrainingError("pre-training needs speech, and its phones, which `spikewake data align` finds")
    if resolved.languages or max(resolved.phones.layers) not in range(
        resolved.trunk.frozen_layers, len(resolved.layers)
    ):
        raise TrainingError("a trunk's recipe needs a layer in phones.layers that is not frozen, and no languages")
    with chosen.session() as (cache, device, say, output):
        trunk = load_trunk(resolved)
        sources = (
            chosen.sources(*words) if isinstance(words, list) else chosen.sources().with_word_folders(Path(words), say)
        )
        run.expect_training(resolved)
        kind = _Contrastive if contrastive else _Supervised
        trained = run.train(
            sources, resolved, trunk, output, cache, device, say, chosen.keep_checkpoint, None, False, kind
        )
        return checked_result(trained, output, say)
