"""`spikewake pretrain`."""

from pathlib import Path
from typing import Any

import click

from spikewake.cli import options
from spikewake.cli.options.training import shared_options, show
from spikewake.errors import needs_extra


@click.command(cls=options.StrictCommand)
@options.folders("--speech", "Continuous speech, of which --phones has some or all.")
@click.option(
    "--data", type=options.WORD_FOLDERS, metavar="DIR", required=True, help="A folder for each of some words."
)
@click.option("--recipe", metavar="NAME|PATH", default="trunk", show_default=True, help="Or another, or a file.")
@click.option("--steps", type=click.IntRange(1), help="[default: the recipe's]")
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), default="trunk.model", show_default=True)
@shared_options
def pretrain(speech: tuple[Path, ...], data: Path, **chosen: Any) -> None:
    """Pre-train a trunk, the lower layers that words share, on speech of your own.

    Run the same command again to resume. --speech, --noise and --rooms repeat, and also take a file or a .txt list.
    """
    with needs_extra("train"):
        from spikewake.trunk.pretraining import pretrain_trunk

    show(pretrain_trunk, speech, data, **chosen)
