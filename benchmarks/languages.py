"""Prints figures for docs/results/research.md: those of `multilingual`, or of short runs with each mechanism.

OMP_NUM_THREADS=1 python benchmarks/languages.py CORPUS
OMP_NUM_THREADS=1 python benchmarks/languages.py CORPUS runs/ --split dev

Each finished run is kept in that folder and not repeated. Several copies of the command share the work.
"""

import sys
import tempfile
from collections import Counter
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import click
import corpus as lists
import numpy as np
import platformdirs
import torch
from language_scenes import LANGUAGES, WORDS, Scenes
from runs import heading, line, shared_run

from spikewake.data.gather import gather
from spikewake.data.training_set import TrainingSet
from spikewake.model import Card, Model
from spikewake.recipe import Recipe
from spikewake.train.loop import optimise
from spikewake.train.processes import cores
from spikewake.train.trunk import load_trunk
from spikewake.word.calibrate import with_thresholds
from spikewake.word.trainer import Trainer

say = partial(print, file=sys.stderr)
SEEDS = 0, 1, 2
SHORT_RUN = {
    "branches": {"embedding": False, "orthogonality": 0.0, "balance": 0.0, "routed_after": 2},
    "synthesis": {"takes": 0},
    "batch": {"seconds": 1.98},
    "trigger": {"false_accepts_per_hour": 6.0},
    "training": {"steps": 1000, "mining_rounds": 2, "mining_hours": 4.0},
}
MECHANISMS = {
    "None of the three": {},
    "Embedding": {"embedding": True},
    "Orthogonality": {"orthogonality": 1.0},
    "Balance": {"balance": 0.5},
}


class ShortRuns:
    """They all learn from the same recordings, and have their thresholds set on the dev speech."""

    def __init__(self, corpus: Path, work: Path, cache: Path) -> None:
        recipe = Recipe.load("multilingual").changed(**SHORT_RUN)
        self._recipe, self._cache = recipe.model_copy(update={"languages": recipe.languages[: len(WORDS)]}), cache
        self._sources = lists.multilingual_sources(corpus, work).with_languages(self._recipe, work)

    @cached_property
    def _training_set(self) -> TrainingSet:
        return gather(self._sources, self._recipe, self._cache, cores(), say)

    def train(self, branches: dict[str, Any], seed: int) -> Model:
        recipe = self._recipe.changed(branches=branches, training={"seed": seed})
        card = Card(list(WORDS), list(LANGUAGES.values()), recipe.for_card())
        optimise(
            trainer := Trainer(recipe, load_trunk(recipe), self._training_set, card, torch.device("cpu")), None, say
        )
        return with_thresholds(trainer.model(), recipe, self._training_set, torch.get_num_threads())


def percent(*counts: list[int]) -> float:
    return 100 * sum(x[0] for x in counts) / sum(x[1] for x in counts)


def figures(found: dict[str, Any]) -> dict[str, float]:
    own = {key: LANGUAGES[key.split()[1]] == key[:2] for key in found["after"]}
    return {
        "Clean": percent(*found["clean"].values()),
        "At 5 dB": percent(*found["noisy"].values()),
        "After its language": percent(*(x for key, x in found["after"].items() if own[key])),
        "After another": percent(*(x for key, x in found["after"].items() if not own[key])),
        "One breath": percent(*found["pairs"].values()),
        "Minimal pair": percent(found["minimal_pair"]),
        "Routed rightly": float(np.mean([100 * x[n] / sum(x) for n, x in enumerate(found["routed"].values())])),
    }


def print_mechanisms(scenes: Scenes, runs: ShortRuns, folder: Path, split: str) -> None:
    def run(branches: dict[str, Any], seed: int, _: Path) -> dict[str, float]:
        return figures(scenes.measure(runs.train(branches, seed)))

    folder.mkdir(parents=True, exist_ok=True)
    rows = {
        name: [shared_run(folder / f"{name}, {seed}, {split}.json", partial(run, branches, seed)) for seed in SEEDS]
        for name, branches in MECHANISMS.items()
    }
    if all(map(all, rows.values())):
        print(heading("", *next(iter(rows.values()))[0]))
        for name, seeds in rows.items():
            columns = np.array([list(found.values()) for found in seeds]).T
            print(line(name, *(f"{x.mean():.1f} ({x.min():.0f} to {x.max():.0f})" for x in columns)))


def print_shipped(scenes: Scenes, model: Model) -> None:
    found = scenes.measure(model)
    print(heading(*figures(found)), line(*(f"{x:.1f}" for x in figures(found).values())), sep="\n")
    print(heading("Said", "Clips", *model.card.words))
    for name, stream in (scenes.alone | scenes.others).items():
        heard = Counter(word for scene in stream.heard(model) for word in scene)
        print(line(name, len(stream.ends), *(heard[word] for word in model.card.words)))
    print(heading("Routed to", *model.card.languages))
    for tag, counts in found["routed"].items():
        print(line(f"Sentences in {tag}", *counts))
    for name, stream in scenes.others.items():
        print(line(name, *stream.claimed(model)))


@click.command()
@lists.argument
@click.argument("runs", type=click.Path(file_okay=False, path_type=Path), required=False)
@click.option("--split", type=click.Choice(["test", "dev"]), default="test", show_default=True)
@click.option("--cache", type=Path, envvar="SPIKEWAKE_CACHE", default=platformdirs.user_cache_path("spikewake"))
def main(corpus: Path, runs: Path | None, split: str, cache: Path) -> None:
    if not runs:
        print_shipped(Scenes(corpus, split), Model.load("multilingual"))
        return
    with tempfile.TemporaryDirectory() as work:
        print_mechanisms(Scenes(corpus, split), ShortRuns(corpus, Path(work), cache), runs, split)


if __name__ == "__main__":
    main()
