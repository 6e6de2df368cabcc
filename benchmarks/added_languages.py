"""Adds a phrase of two languages to `multilingual` from text, and tests its words from text on voices new to them.

OMP_NUM_THREADS=1 python benchmarks/added_languages.py CORPUS runs/

The model is kept as runs/added.model, and is not trained again.
"""

import sys
import tempfile
from pathlib import Path

import click
import corpus as lists
from runs import heading, line
from unheard_voices import unheard_takes, withheld

from spikewake import Model, train_word
from spikewake.recipe import Recipe

ADDED = "hey 小度"
FROM_TEXT = {"oye luciérnaga": "es", "おはよう桜": "ja", ADDED: "zh"}
TAKES = 30


def add(corpus: Path, out: Path) -> None:
    with tempfile.TemporaryDirectory() as folder, withheld(["zh"]):
        sources = lists.without_words(corpus, "小度", Path(folder))
        audio = {role: getattr(sources, role) for role in ("negatives", "dev_negatives", "noise", "rooms")}
        recipe = Recipe(language="zh").changed(synthesis={"takes": 100})
        trained = train_word(
            ADDED, recipe=recipe, add_to="multilingual", out=out, default_negatives=False, screen=False, **audio
        )
    print(*trained.summary, sep="\n", file=sys.stderr)


@click.command(help=__doc__)
@lists.argument
@click.argument("runs", type=click.Path(file_okay=False, path_type=Path))
def main(corpus: Path, runs: Path) -> None:
    runs.mkdir(parents=True, exist_ok=True)
    if not (out := runs / "added.model").exists():
        add(corpus, out)
    print(heading("Word", "Heard from new voices"))
    for word, tag in FROM_TEXT.items():
        heard = unheard_takes(word, tag, TAKES).heard(Model.load(out if word == ADDED else "multilingual"))
        print(line(f"{word} ({tag})", f"{sum(word in scene for scene in heard)} of {TAKES}"), flush=True)


if __name__ == "__main__":
    main()
