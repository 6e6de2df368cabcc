"""Pre-trains a trunk on the corpus's training speech and words, with their labels or by contrast alone.

OMP_NUM_THREADS=1 python benchmarks/pretrain.py CORPUS phones.tsv trunk.model
"""

import tempfile
from dataclasses import replace
from pathlib import Path

import click
import corpus as lists
import numpy as np
import platformdirs
import torch
from torch.nn import functional

from spikewake.data.batches import FRONT, Batch
from spikewake.data.training_set import gather
from spikewake.model import Card
from spikewake.network import Spikes
from spikewake.recipe import Recipe
from spikewake.train.objective import Targets
from spikewake.train.run import cores, optimise, train
from spikewake.train.trainer import Trainer

TEMPERATURE, EVERY_STEPS, FIRST_STEP = 0.1, 4, 8


class Contrastive(Trainer):
    """Each sound is heard twice, in another timbre and noise. A moment must pick out its twin among all the others."""

    def _plan(self, rng: np.random.Generator) -> Batch:
        batch = super()._plan(rng)
        for tracks in (batch.mix_plan.positions, batch.mix_plan.measured):
            tracks[1::2, FRONT] = tracks[::2, FRONT]
        return batch

    def _losses(self, features: torch.Tensor, _targets: Targets) -> tuple[torch.Tensor, list[Spikes]]:
        """The phone heads serve as the projections."""
        main, _ = self._forward(features)
        losses = sum(self.recipe.training.activity_penalty * x.values.mean((1, 2)) for x in main.activity)
        for projected in functional.normalize(main.phone_logits[:, :, FIRST_STEP::EVERY_STEPS], dim=3).unbind(1):
            likeness = projected[::2].flatten(0, 1) @ projected[1::2].flatten(0, 1).T / TEMPERATURE
            twins = torch.arange(len(likeness))
            losses = losses + functional.cross_entropy(likeness, twins) + functional.cross_entropy(likeness.T, twins)
        return losses, main.activity


@click.command()
@lists.argument
@click.argument("phones", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("out", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--recipe", "recipe_source", default="trunk", show_default=True)
@click.option("--steps", type=click.IntRange(1), help="[default: the recipe's]")
@click.option("--contrastive", is_flag=True, help="Use no labels.")
@click.option("--cache", type=Path, envvar="SPIKEWAKE_CACHE", default=platformdirs.user_cache_path("spikewake"))
def main(
    corpus: Path, phones: Path, out: Path, recipe_source: str, steps: int | None, contrastive: bool, cache: Path
) -> None:
    if out.exists():
        raise click.ClickException(f"{out} exists")
    recipe, cpu = Recipe.load(recipe_source), torch.device("cpu")
    recipe = recipe.changed(training={"steps": steps or recipe.training.steps})
    recipe = recipe.changed(trunk={"model": ""}) if contrastive else recipe
    with tempfile.TemporaryDirectory() as folder:
        sources = replace(lists.trunk_sources(corpus, Path(folder)), phones=phones)
        if not contrastive:
            model = train(sources, recipe, out, cache, cpu, print, keep_checkpoint=True)
            replace(model, card=replace(model.card, sketches=[])).save(out)  # a third of the file, and of no use here
            return
        training_set = gather(sources, recipe, cache, cores(), print)
    words = [word.text for word in sources.words]
    trainer = Contrastive(recipe, training_set, Card(words, ["en"] * len(words), recipe.model_dump(mode="json")), cpu)
    optimise(trainer, None, print)
    trainer.model().save(out)


if __name__ == "__main__":
    main()
