"""Makes a trunk: `pretrain_trunk`, on the corpus's training speech and words.

OMP_NUM_THREADS=1 python benchmarks/pretrain.py CORPUS labels/phones.tsv trunk.model

Speech that the index has no text for is used if transcripts.tsv, beside the phones, has it.
"""

import tempfile
from pathlib import Path
from typing import Any

import click
import corpus as lists
from contrastive import pretrain_contrastively
from labels import texts

from spikewake import pretrain_trunk
from spikewake.cli.options.training import show
from spikewake.recipe import Recipe


@click.command(help=__doc__)
@lists.argument
@click.argument("phones", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("out", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--recipe", default="trunk", show_default=True)
@click.option("--parent", help='The trunk to go on from, or "" for none.  [default: the recipe\'s]')
@click.option("--steps", type=click.IntRange(1), help="[default: the recipe's]")
@click.option("--contrastive", is_flag=True, help="Use no labels.")
@click.option("--cache", type=Path)
def main(
    corpus: Path, phones: Path, recipe: str, parent: str | None, steps: int | None, contrastive: bool, **chosen: Any
) -> None:
    resolved = Recipe.load(recipe).changed(
        trunk={} if parent is None else {"model": parent}, training={"steps": steps} if steps else {}
    )
    chosen |= {"recipe": resolved, "keep_checkpoint": True}
    with tempfile.TemporaryDirectory() as folder:
        sources = lists.trunk_sources(corpus, texts(corpus, phones.parent), phones, Path(folder))
        if contrastive:
            show(pretrain_contrastively, sources, **chosen)
        else:
            audio = {"phones": phones, "noise": sources.noise, "rooms": sources.rooms}
            show(pretrain_trunk, sources.negatives, list(sources.words), **audio, **chosen)


if __name__ == "__main__":
    main()
