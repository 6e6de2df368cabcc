"""Short runs of pre-training, beside networks with no spikes, which show what the data allows.

OMP_NUM_THREADS=1 python benchmarks/trunk_shapes.py CORPUS labels/
"""

import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import fmean

import click
import corpus as lists
import torch
from labels import PHONES, argument, texts
from runs import heading, line
from torch import nn
from torch.nn import functional

from spikewake.data.gather import gather
from spikewake.model import Card
from spikewake.network import Spikes
from spikewake.recipe import Recipe
from spikewake.train.loop import quick_products
from spikewake.train.options import Options
from spikewake.train.processes import cores
from spikewake.trunk.network import TrunkNetwork
from spikewake.trunk.pretrainer import Pretrainer

RECIPE = Path(__file__).parents[1] / "zoo" / "recipes" / "large-1.toml"


class PlainLayer(nn.Module):
    """The spiking layer's weights, filter and norm, with a ReLU in place of its neurons."""

    def __init__(self, inputs: int, width: int, taps: int, is_residual: bool) -> None:
        super().__init__()
        self.weights = nn.Parameter(torch.empty(inputs, width).uniform_(-1, 1) / inputs**0.5)
        self.filter = nn.Conv2d(width, width, (taps, 1), groups=width, bias=False)
        self.norm, self.is_residual = nn.BatchNorm2d(width), is_residual and inputs == width

    def forward(self, below: Spikes) -> Spikes:
        currents = functional.pad(below.values @ self.weights, (0, 0, self.filter.kernel_size[0] - 1, 0))
        values = self.norm(self.filter(currents[:, :, None].permute(0, 3, 1, 2))).relu().permute(0, 2, 3, 1)[:, :, 0]
        values = values + below.values if self.is_residual else values
        return Spikes(values, values.detach().sum(1))


class Levels(nn.Module):
    """Each step's features side by side, less their mean, in place of the encoder's spikes."""

    def __init__(self, encoder: nn.Module, pool: int) -> None:
        super().__init__()
        self.steps, self.pool = encoder.steps, pool

    def forward(self, features: torch.Tensor) -> Spikes:
        loudness = features.mean(2, keepdim=True)
        return Spikes(
            (features - loudness + (loudness - 25) / 4).reshape(len(features), -1, self.pool * features.shape[2])
        )


def plain(recipe: Recipe, words: int, sounds: int, is_residual: bool) -> TrunkNetwork:
    network, inputs = TrunkNetwork(recipe, words, sounds), recipe.encoder.pool * recipe.front_end.bands
    network.encoder = Levels(network.encoder, recipe.encoder.pool)
    for number, layer in enumerate(recipe.layers):
        network.main.layers[number] = PlainLayer(inputs, layer.width, layer.filter_taps, is_residual)
        inputs = layer.width
    return network


def shaped(recipe: Recipe, *widths: int, **layer: object) -> Recipe:
    *lower, top = recipe.model_dump()["layers"]
    lower = [lower[-1] | {"width": width} for width in widths] or lower
    heads = [number + len(lower) + 1 - len(recipe.layers) for number in recipe.phones.layers]
    table = recipe.changed(phones={"layers": heads}).model_dump()
    return Recipe.from_table(table | {"layers": [*(x | layer for x in lower), top]})


ROWS = {
    "The recipe": lambda recipe: (recipe, TrunkNetwork),
    "No spikes": lambda recipe: (recipe, partial(plain, is_residual=False)),
    "No spikes, with residual connections": lambda recipe: (recipe, partial(plain, is_residual=True)),
}


@click.command(help=__doc__)
@lists.argument
@argument
@click.option("--only", multiple=True, type=click.Choice(list(ROWS)), help="Rows to train.  [default: all]")
@click.option("--steps", type=click.IntRange(1), default=1000, show_default=True)
def main(corpus: Path, labels: Path, only: tuple[str, ...], steps: int) -> None:
    base = Recipe.load(RECIPE).changed(training={"steps": steps})
    with tempfile.TemporaryDirectory() as folder, Options().run() as run, quick_products():
        sources = lists.trunk_sources(corpus, texts(corpus, labels), labels / PHONES, Path(folder))
        training_set = gather(sources, base, run.cache, cores(), run.say)
        print(heading("Run", "Phone loss", "Named", "Firing", "CPU ms a step"))
        for name in only or ROWS:
            recipe, build = ROWS[name](base)
            learner = Pretrainer(recipe, None, training_set, Card([], []), run.device, build)
            start = time.process_time()
            while learner.steps_done < steps:
                learner.step()
            took_ms, figures = 1000 * (time.process_time() - start) / steps, learner.held_out_figures()
            named, firing = figures["phones_named"][recipe.phones.back.index(0)], fmean(figures["firing"][:-1])
            cells = f"{fmean(figures['phone_loss']):.3f}", f"{named:.1%}", f"{firing:.0%}", f"{took_ms:.0f}"
            print(line(name, *cells), flush=True)


if __name__ == "__main__":
    main()
