"""Prints the tables of docs/results/languages.md: `multilingual`, and short runs of it without each of its mechanisms.

OMP_NUM_THREADS=1 python benchmarks/languages.py CORPUS runs/

Each finished run is kept in the last folder and not repeated. Several copies of the command share the work.
"""

import sys
import tempfile
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import click
import corpus as lists
import numpy as np
import platformdirs
import torch
from language_scenes import LANGUAGES, OTHERS, TWIN, WORDS, Scenes
from runs import heading, line, shared_run

from spikewake.data.cache import FeatureCache
from spikewake.data.corpus import Loader, log_mel_of
from spikewake.files.listing import list_recordings
from spikewake.model import STEP, Model
from spikewake.recipe import Recipe
from spikewake.recipe_tables import BranchesRecipe
from spikewake.train import run
from spikewake.train.from_text import complete
from spikewake.train.output import Output
from spikewake.train.trunk import load_trunk
from spikewake.units import SAMPLE_RATE, Array

say = partial(print, file=sys.stderr)
SHIPPED = "`multilingual`"
SHORT_RUN = {
    "trunk": {"frozen": 0},
    "branches": BranchesRecipe(router=True, embedding=True, orthogonality=1, balance=1).model_dump(),
    "batch": {"seconds": 1.92, "twins": 2},
    "augment": {"speed": 0.12, "warp_bands": 1.4, "noise": 0.5, "snr_db": (0, 25), "spliced": 0.2},
    "trigger": {"false_accepts_per_hour": 2.2},
    "training": {"steps": 2000, "mining_rounds": 3, "mining_hours": 3.0},
}


def variants(shipped: Recipe) -> dict[str, list[Recipe]]:
    recipe = shipped.changed(**SHORT_RUN)
    table, [layer] = recipe.model_dump(), recipe.model_dump()["branches"]["layers"]
    languages = table["languages"]

    def plain(own: list[Any]) -> Recipe:
        """One top layer for these languages' words, with their part of the width, the batch and the false accepts."""
        share = sum(x["false_accept_share"] for x in own) / sum(x["false_accept_share"] for x in languages)
        changes = {
            "languages": [x if x in own else x | {"words": []} for x in languages],
            "layers": [*table["layers"], layer | {"width": len(own) * layer["width"]}],
            "branches": table["branches"] | {"layers": []},
        }
        return Recipe.from_table(table | changes).changed(
            trigger={"false_accepts_per_hour": share * recipe.trigger.false_accepts_per_hour},
            batch={"words": recipe.batch.words * len(own) // len(languages)},
        )

    return {
        "Every mechanism": [recipe],
        "No router": [recipe.changed(branches={"router": False})],
        "No embedding": [recipe.changed(branches={"embedding": False})],
        "No orthogonality": [recipe.changed(branches={"orthogonality": 0.0})],
        "No balance": [recipe.changed(branches={"balance": 0.0})],
        "Fixed time constants": [recipe.changed(branches={"layers": [layer | {"learn_leak": False}]})],
        "No branches": [plain(languages)],
        "Another seed": [recipe.changed(training={"seed": 1})],
        "Three separate models": [plain([language]) for language in languages],
    }


class Bench:
    def __init__(self, corpus: Path, work: Path, cache_root: Path) -> None:
        self._corpus, self._work, self._cache = corpus, work, cache_root
        self._sources = lists.multilingual_sources(corpus, work, twin_is_negative=True)
        self._scenes, self._speech = cache(partial(Scenes, corpus)), cache(self._speech_log_mel)

    def train(self, recipe: Recipe, out: Path) -> Model:
        if not out.exists():
            voiced = recipe.changed(training={"seed": 0})  # every seed hears the same synthetic takes
            sources, voiced = complete(self._sources.with_languages(recipe, self._work), voiced, self._cache, say)
            recipe = voiced.changed(training={"seed": recipe.training.seed})
            run.train(sources, recipe, load_trunk(recipe), Output(out, True), self._cache, torch.device("cpu"), say)
        return Model.load(out)

    def _speech_log_mel(self, split: str) -> Array:
        levels = FeatureCache(self._cache, Model.load("alexa").front_end)
        folders = map(list_recordings, lists.speech_lists(self._corpus, "|".join(WORDS), split, self._work))
        clips = Loader(levels, Recipe(), [], 1, lambda *_: None).sounds(list(folders), varied=False)
        return np.concatenate(list(log_mel_of(clips, levels)))

    def measure(self, models: list[Model], split: str) -> dict[str, Any]:
        levels, accepts, operations = self._speech(split), {x: 0 for model in models for x in model.card.words}, 0
        for model in models:
            steps = np.frombuffer((stream := model.stream()).process_levels(levels), STEP)
            for word in steps["word"][steps["fired"] == 1]:
                accepts[model.card.words[word]] += 1
            operations += sum(stream.work()[2:])
        seconds = len(levels) * models[0].front_end.hop / SAMPLE_RATE
        cost = {"bytes": sum(len(model.to_bytes()) for model in models), "operations": operations / seconds}
        return self._scenes(split).measure(models) | cost | {"accepts": accepts, "hours": seconds / 3600}


def percent(*counts: list[int]) -> str:
    return f"{100 * sum(x[0] for x in counts) / sum(x[1] for x in counts):.1f}"


def summary(name: str, found: dict[str, Any]) -> str:
    alone = found["alone"]
    after = [
        [x for key, x in found["after"].items() if (LANGUAGES[key.split()[1]] == key[:2]) == same] for same in (1, 0)
    ]
    return line(
        name,
        " / ".join(percent(alone[word][word]) for word in WORDS),
        percent(*found["noisy"].values()),
        *(percent(*counts) for counts in after),
        percent(*found["pairs"].values()),
        percent(alone[TWIN]["北京"]),
        sum(count for other in OTHERS for count, _ in alone[other].values()),
        " / ".join(map(str, found["accepts"].values())),
        f"{found['bytes'] / 1000:.0f}",
        f"{found['operations'] / 1e6:.2f}",
    )


def print_tables(results: dict[str, dict[str, Any]]) -> None:
    columns = "Clean", "At 5 dB", "After its language", "After another", "One breath", "Twin", "Other words"
    print(heading("", *columns, "False accepts", "kB", "M operations"))
    print(*(summary(name, found) for name, found in results.items()), sep="\n")
    shipped = results[SHIPPED]
    print(f"\n{shipped['hours']:.1f} hours of speech; {shipped['doubles']} double detections")
    print(heading("Said", "Clips", *WORDS))
    for name, row in shipped["alone"].items():
        print(line(name, row["北京"][1], *(count for count, _ in row.values())))
    for name in (SHIPPED, "Every mechanism"):
        print(heading(f"{name}: routed to", *LANGUAGES.values()))
        print(*(line(said, *counts) for said, counts in results[name]["routed"].items()), sep="\n")
    print(f"\nThe routers rank words/zh above words/en in {shipped['same_speakers']:.1%} of pairs")
    for key in ("after", "pairs"):
        print(heading(key, "Heard", "Of"))
        print(*(line(name, *counts) for name, counts in shipped[key].items()), sep="\n")


@click.command()
@lists.argument
@click.argument("runs", type=click.Path(file_okay=False, path_type=Path))
@click.option("--split", type=click.Choice(["test", "dev"]), default="test", show_default=True)
@click.option("--cache", "cache_root", type=click.Path(path_type=Path), envvar="SPIKEWAKE_CACHE")
def main(corpus: Path, runs: Path, split: str, cache_root: Path | None) -> None:
    runs.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as work:
        bench = Bench(corpus, Path(work), cache_root or platformdirs.user_cache_path("spikewake"))

        def measured(name: str, recipes: list[Recipe], _: Path) -> dict[str, Any]:
            return bench.measure([bench.train(x, runs / f"{name} {n}.model") for n, x in enumerate(recipes)], split)

        rows = variants(Recipe.load("multilingual")).items()
        results = {name: shared_run(runs / f"{name}, {split}.json", partial(measured, name, x)) for name, x in rows}
        shipped = Model.load("multilingual")
        slow = replace(shipped, trigger=replace(shipped.trigger, sooner=0))
        own = {
            SHIPPED: bench.measure([shipped], split),
            "The same, excluding for 1.2 s": bench.measure([slow], split),
        }
    print_tables(own | {name: found for name, found in results.items() if found})


if __name__ == "__main__":
    main()
