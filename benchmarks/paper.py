"""Trains every network of the tables in docs/results/research.md, and prints the tables.

OMP_NUM_THREADS=1 python benchmarks/paper.py speech-commands/ runs/

Each finished run is kept in the second folder and not repeated. Several copies of the command share the work.
"""

import itertools
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np
import platformdirs
import torch
from baselines import RealInput, Separable
from runs import heading, line, shared_run

from spikewake.analyze.measures import analyze
from spikewake.data.corpus import name_hash
from spikewake.data.gather import gather
from spikewake.data.sources import Sources
from spikewake.data.word_folders import read_word_folders, speaker_of
from spikewake.evaluate.clips import fitted, read_clips
from spikewake.evaluate.commands import measure_commands
from spikewake.features.log_mel import features_of
from spikewake.model import Card
from spikewake.network import Network
from spikewake.recipe import Recipe
from spikewake.train.loop import optimise
from spikewake.train.processes import cores
from spikewake.train.trunk import load_trunk
from spikewake.word.trainer import Trainer

SEEDS = 3
NAIVE = {"coarse_db": 3.0, "fine_db": 1.5}  # rho = 0 and kappa = 0, on natural logarithms


class Row(NamedTuple):
    changes: dict[str, dict[str, Any]]  # to the recipe's tables
    recipe: str = "paper-tiny"
    build: Callable[..., Network] = Network
    quarter: bool = False
    analysed: bool = False


ROWS = {
    "Tiny": Row({}, analysed=True),
    "Small": Row({}, "paper-small"),
    "Large": Row({}, "paper-large", analysed=True),
    "Tiny, tuned fixed steps": Row({"encoder": {"learning_rate": 0.0}}, analysed=True),
    "Tiny, naive fixed steps": Row({"encoder": NAIVE | {"learning_rate": 0.0}}, analysed=True),
    "Tiny, learned from naive steps": Row({"encoder": NAIVE | {"learning_rate": 0.01}}, analysed=True),
    "Tiny, real-valued input": Row({}, build=RealInput),
    "Tiny, DFA": Row({"training": {"rule": "dfa", "learning_rate": 0.005, "activity_penalty": 0.5}}),
    "Tiny, a readout for each layer": Row({"training": {"rule": "local"}}),
    "Not spiking": Row({}, build=Separable),
    "Tiny, a quarter of the data": Row({}, quarter=True),
    "Not spiking, a quarter of the data": Row({}, build=Separable, quarter=True),
}


def say(text: str) -> None:
    print(text, file=sys.stderr)


def recipe_of(row: Row, seed: int) -> Recipe:
    return Recipe.load(row.recipe).changed(training={"seed": seed}).changed(**row.changes)


def a_quarter_of_the_speakers(sources: Sources) -> Sources:
    def thinned(files: tuple[Path, ...]) -> tuple[Path, ...]:
        return tuple(file for file in files if name_hash(Path(speaker_of(file, file.parent))) % 4 == 0)

    return replace(sources, words=[replace(word, positives=[thinned(*word.positives)]) for word in sources.words])


@torch.no_grad()
def float_accuracy(trainer: Trainer, data: Path, split: str) -> float:
    """Over the same clips as `spikewake evaluate`, so that the words which training lacks count as wrong."""
    front_end, words, network = trainer.training_set.cache.front_end, trainer.card.words, trainer.network.eval()
    frames, answers = trainer.recipe.window_steps * trainer.recipe.step_frames, []
    for word, files in getattr(read_word_folders(data), split).items():
        if clips := [
            fitted(x, frames, front_end) for _, x in read_clips(files, front_end, lambda _, why: say(str(why)))
        ]:
            for batch in torch.from_numpy(features_of(front_end, np.stack(clips))).split(64):
                answers += [words[n] == word for n in network(batch)[0].logits[:, -1].argmax(1)]
    return statistics.fmean(answers)


def run(row: Row, seed: int, data: Path, split: str, cache: Path, model_path: Path) -> dict[str, Any]:
    recipe, sources = recipe_of(row, seed), Sources([], []).with_word_folders(data, say)
    training_set = gather(a_quarter_of_the_speakers(sources) if row.quarter else sources, recipe, cache, cores(), say)
    words, start = [word.text for word in sources.words], time.process_time()
    card = Card(words, [recipe.language] * len(words), recipe.model_dump(mode="json"), whole_clips=True)
    trainer = Trainer(recipe, load_trunk(recipe), training_set, card, torch.device("cpu"), row.build)
    optimise(trainer, None, say)
    result = {
        "minutes": (time.process_time() - start) / 60,
        "takes": sum(map(len, training_set.words)),
        "parameters": sum(parameter.numel() for parameter in trainer.network.parameters() if parameter.requires_grad),
        "float": float_accuracy(trainer, data, split),
    }
    if isinstance(trainer.network, Separable):
        return result | {"dense_operations": trainer.network.multiply_adds(recipe.window_steps)}
    if row.build is Network:
        model = replace(trainer.model(), card=replace(card, figures={"encoder_steps_q8": trainer.encoder_steps}))
        model.save(model_path)
        measured = measure_commands(model, data, split)
        result |= {"integer": measured["accuracy"], "parameters": model.parameters} | measured["cost"]
        if row.analysed and seed == 0:
            result["analysis"] = analyze(model, data, split)
    return result


def tables(results: dict[str, list[dict[str, Any]]]) -> Iterator[str]:
    def mean(runs: list[dict[str, Any]], key: str, scale: float, form: str) -> str:
        return format(scale * statistics.fmean(run[key] for run in runs), form) if key in runs[0] else ""

    yield heading(
        "Network",
        "Parameters",
        "Float, %",
        "Each seed",
        "Integer, %",
        "Dense, M",
        "Synaptic, M",
        "Network, M",
        "µJ",
        "Minutes",
    )
    for name, runs in results.items():
        seeds = ", ".join(f"{100 * run['float']:.1f}" for run in runs)
        accuracy = mean(runs, "float", 100, ".1f"), seeds, mean(runs, "integer", 100, ".1f")
        operations = (mean(runs, f"{kind}_operations", 1e-6, ".2f") for kind in ("dense", "synaptic", "network"))
        rest = mean(runs, "microjoules", 1, ".1f"), mean(runs, "minutes", 1, ".1f")
        yield line(name, mean(runs, "parameters", 1, ",.0f"), *accuracy, *operations, *rest)

    yield heading(
        "Network", "Steps, dB", "Input spikes", "Input sparsity, %", "Linear probe, %", "Error, dB",
        "Gradient against error", "Gradient against activity",
    )  # fmt: skip
    for name, runs in results.items():
        if found := runs[0].get("analysis"):
            last, cost = found["encoder_steps"][-1], found["cost"]
            yield line(
                name,
                f"{last['coarse_db']:.1f}, {last['fine_db']:.1f}",
                f"{cost['spikes'][0]:,.0f}",
                f"{100 * cost['sparsity'][0]:.1f}",
                f"{100 * found['probe']['accuracy']:.1f}",
                f"{found['reconstruction_error_db']:.1f}",
                *(
                    ", ".join("none" if r is None else f"{r:.2f}" for r in pair.values())
                    for pair in found["gradient_correlation"].values()
                ),
            )


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("runs", type=click.Path(file_okay=False, path_type=Path))
@click.option("--only", multiple=True, type=click.Choice(list(ROWS)), help="Rows to train.  [default: all]")
@click.option("--split", type=click.Choice(["test", "dev"]), default="test", show_default=True)
@click.option("--cache", type=Path, envvar="SPIKEWAKE_CACHE", default=platformdirs.user_cache_path("spikewake"))
def main(data: Path, runs: Path, only: tuple[str, ...], split: str, cache: Path) -> None:
    folders = read_word_folders(data)
    sizes = ", ".join(f"{sum(map(len, getattr(folders, name).values()))} {name}" for name in ("train", "dev", "test"))
    runs /= (label := f"{len(folders.train)} words, {sizes} clips")  # so that another data set never meets these runs
    runs.mkdir(parents=True, exist_ok=True)
    results: dict[str, list[dict[str, Any]]] = {}
    for seed, name in itertools.product(range(SEEDS), only or ROWS):
        if seed == 0 or ROWS[name].recipe == "paper-tiny":
            train = partial(run, ROWS[name], seed, data, split, cache)
            if result := shared_run(runs / f"{name}, {split}, seed {seed}.json", train):
                results.setdefault(name, []).append(result)
    print(f"On the {split} split of {label}:", *tables(results), sep="\n")


if __name__ == "__main__":
    main()
