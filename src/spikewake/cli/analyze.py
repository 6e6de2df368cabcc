"""`spikewake analyze`."""

import json
from pathlib import Path

import click

from spikewake.cli import options
from spikewake.cli.display.terminal import print_line
from spikewake.errors import needs_extra


@click.command(cls=options.StrictCommand)
@click.argument("folder", metavar="DIR", type=options.WORD_FOLDERS)
@click.option("--model", "source", metavar="NAME|PATH", default="commands", show_default=True)
@options.split
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@options.report("Write a page of plots.")
def analyze(folder: Path, source: str, split: str, as_json: bool, report: Path | None) -> None:
    """Analyse the encoder of a model of several words, as the paper does. DIR has a folder for each word."""
    from spikewake.files import write_atomically
    from spikewake.model import Model

    with needs_extra("train"):
        from spikewake.analyze import measures
        from spikewake.analyze.report import lines, render

    summary = {"model": source, **measures.analyze(Model.load(source), folder, split)}
    for skipped in summary["skipped"]:
        print_line(f"Skipped {skipped['message']}", err=True)
    for line in [json.dumps(summary)] if as_json else lines(summary):
        print_line(line)
    if report:
        write_atomically(report, render(summary))
        print_line(f"Wrote {report}", err=True)
