"""`spikewake record`."""

from functools import partial
from pathlib import Path

import click

from spikewake.cli import options
from spikewake.cli.display.terminal import print_line
from spikewake.errors import needs_extra


@click.command(cls=options.StrictCommand)
@click.argument("word", callback=options.check_word)
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option("--takes", type=click.IntRange(1, 1000), default=10, show_default=True, help="How many to record.")
@options.microphone
def record(word: str, folder: Path, takes: int, device: str | None) -> None:
    """Record takes of a word into DIR, for `spikewake train --positives`. Ctrl-C stops, and keeps those so far."""
    with needs_extra("listen"):
        from spikewake.live.microphone import Microphone
        from spikewake.live.record import record_takes

    for path in record_takes(Microphone(device), word, folder, takes, partial(print_line, err=True)):
        print_line(str(path))
