"""Remakes a shipped trunk: `pretrain_trunk`, on the corpus's training speech and words.

OMP_NUM_THREADS=1 python benchmarks/pretrain.py CORPUS phones.tsv trunk.model
"""

import tempfile
from pathlib import Path
from typing import Any

import click
import corpus as lists

from spikewake import pretrain_trunk
from spikewake.cli.training import show


@click.command()
@lists.argument
@click.argument("phones", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("out", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--recipe", default="trunk", show_default=True)
@click.option("--steps", type=click.IntRange(1), help="[default: the recipe's]")
@click.option("--contrastive", is_flag=True, help="Use no labels.")
@click.option("--cache", type=Path)
def main(corpus: Path, **chosen: Any) -> None:
    with tempfile.TemporaryDirectory() as folder:
        sources = lists.trunk_sources(corpus, Path(folder))
        audio = {"dev_negatives": sources.dev_negatives, "noise": sources.noise, "rooms": sources.rooms}
        show(pretrain_trunk, sources.negatives, list(sources.words), keep_checkpoint=True, **audio, **chosen)


if __name__ == "__main__":
    main()
