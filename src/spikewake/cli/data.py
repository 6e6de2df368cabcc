"""`spikewake data`."""

from pathlib import Path

import click

from spikewake.cli import options
from spikewake.cli.extras import needs_extra
from spikewake.cli.terminal import print_line
from spikewake.data.collections import COLLECTIONS


@click.group()
def data() -> None:
    """Public recordings to train on."""


@data.command("download", cls=options.StrictCommand)
@click.argument("name", type=click.Choice(list(COLLECTIONS)))
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="A new folder.  [default: NAME, or for `negatives`, where `train` looks for them]",
)
@click.option("--url", help="A mirror: the address of a folder with the same archives.")
def download_command(name: str, out: Path | None, url: str | None) -> None:
    """Download a collection, check it and unpack it. Run the same command again to resume."""
    with needs_extra("train"):
        from spikewake.data.default_negatives import default_folder
        from spikewake.data.download import download

    collection, out = COLLECTIONS[name], out or (default_folder() if name == "negatives" else Path(name))
    print_line(collection.about, err=True)
    download(collection, out, url)
    print_line(f"wrote {out}")
