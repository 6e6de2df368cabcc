"""`spikewake data`."""

from pathlib import Path

import click

from spikewake.cli.extras import needs_extra
from spikewake.cli.terminal import print_line
from spikewake.data.collections import COLLECTIONS


@click.group()
def data() -> None:
    """Public recordings to train on."""


@data.command()
@click.argument("name", type=click.Choice(list(COLLECTIONS)))
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), help="A new folder.  [default: NAME]")
@click.option("--url", help="A mirror of the archive. The checksum stays the same.")
def download(name: str, out: Path | None, url: str | None) -> None:
    """Download a collection, check it and unpack it. Run the same command again to resume."""
    with needs_extra("train"):
        from spikewake.data.download import fetch

    collection, out = COLLECTIONS[name], out or Path(name)
    print_line(collection.about, err=True)
    fetch(url or collection.url, collection.sha256, out)
    print_line(f"wrote {out}")
