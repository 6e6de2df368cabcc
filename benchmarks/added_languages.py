"""Adds Spanish and Japanese to `multilingual` from text, and tests them on synthetic speech alone.

OMP_NUM_THREADS=1 python benchmarks/added_languages.py CORPUS runs/
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import click
import corpus as lists
import numpy as np
import platformdirs
from language_scenes import WORDS, Stream, level
from languages import Bench, percent
from runs import heading, line

from spikewake.model import Model
from spikewake.synthesis.accents import pronounced
from spikewake.synthesis.language import Language
from spikewake.synthesis.speakers import Espeak, Piper
from spikewake.synthesis.voices import find_voices

ADDED = {"es": "hola mariposa", "ja": "おはようさくら"}
TRAINING_VOICES, UNHEARD_VOICE = ["en_US-ljspeech-medium", "en_US-john-medium"], "en_GB-cori-high"
RECIPE = "[synthesis]\ntakes = 150\n[trigger]\nfalse_accepts_per_hour = 0.5\n"
TAKES, OTHER_WORDS = 40, 200


def added(corpus: Path, runs: Path, cache: Path) -> Model:
    base: str | Path = "multilingual"
    with tempfile.TemporaryDirectory() as work:
        (recipe := Path(work, "recipe.toml")).write_text(RECIPE)
        options = lists.train_options(lists.multilingual_sources(corpus, Path(work)))
        options += [f"--recipe={recipe}", f"--cache={cache}", *(f"--voice={name}" for name in TRAINING_VOICES)]
        for tag, word in ADDED.items():
            if not (out := runs / f"with {tag}.model").exists():
                command = "spikewake", "train", word, "--language", tag, "--add-to", base, "--out", out, *options
                subprocess.run([sys.executable, "-m", *map(str, command)], check=True, stdout=sys.stderr)
            base = out
    return Model.load(base)


@click.command()
@lists.argument
@click.argument("runs", type=click.Path(file_okay=False, path_type=Path))
@click.option("--cache", type=click.Path(path_type=Path), envvar="SPIKEWAKE_CACHE")
def main(corpus: Path, runs: Path, cache: Path | None) -> None:
    cache = cache or platformdirs.user_cache_path("spikewake")
    model, rng = added(corpus, runs, cache), np.random.default_rng(12345)
    with tempfile.TemporaryDirectory() as work:
        bench = Bench(corpus, Path(work), cache)
        before, after = (bench.measure([x], "test") for x in (Model.load("multilingual"), model))
    print(heading("Word", "An unheard voice", "espeak-ng", "Other words accepted", "False accepts in real speech"))
    for tag, word in ADDED.items():
        language = Language(tag)
        voices = find_voices([UNHEARD_VOICE], language, cache / "voices", print)
        piper, espeak = Piper(voices, rng, 1), Espeak(rng)
        said = partial(pronounced, language=language, strength=0, rng=rng)
        others = [espeak(said(text)) for text in rng.choice(list(language.shares), OTHER_WORDS, replace=False)]
        groups = *([speaker(said(word)) for _ in range(TAKES)] for speaker in (piper, espeak)), others
        heard = [Stream.of([level(sound) for sound in sounds]).heard([model]) for sounds in groups]
        counts = (f"{sum(word in scene for scene in scenes)} of {len(scenes)}" for scenes in heard)
        print(line(f"{word} ({tag})", *counts, f"{after['accepts'][word]} in {after['hours']:.1f} h"))
    for name, found in {"before": before, "after": after}.items():
        print(name, found["bytes"], "bytes; recall", *(percent(found["alone"][x][x]) for x in WORDS), found["accepts"])


if __name__ == "__main__":
    main()
