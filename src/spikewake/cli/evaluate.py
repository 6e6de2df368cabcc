"""`spikewake evaluate`."""

import json
import math
import os
from pathlib import Path

import click

from spikewake.cli import options
from spikewake.cli.extras import needs_extra
from spikewake.cli.terminal import print_line

REPORT_CLIPS = 6


def _check_rate(_context: click.Context, _option: click.Parameter, value: float) -> float:
    if not 1e-9 <= value < math.inf:  # click.FloatRange lets NaN through
        raise click.BadParameter(f"{value} is not a rate above 0")
    return value


def _check_report(_context: click.Context, _option: click.Parameter, path: Path | None) -> Path | None:
    if path and not (path.name and path.parent.is_dir() and os.access(path.parent, os.W_OK | os.X_OK)):
        raise click.BadParameter(f"cannot write {path}: its folder is missing or read-only")
    if path and path.exists() and path.suffix.lower() not in (".html", ".htm"):
        raise click.BadParameter(f"{path} exists, and is not a page that a report could replace")
    return path


@click.command()
@click.option(
    "--model", "source", metavar="NAME|PATH", default="alexa", show_default=True, help="The model to measure."
)
@options.folders("--positives", "Recordings of the word, one in each file.", required=True)
@options.folders("--negatives", "Audio without the word: speech, music and other sounds.", required=True)
@options.folders("--noise", "Noise to mix with the positives.  [default: pink noise]")
@options.folders("--rooms", "Impulse responses. All the audio is then heard through them.")
@click.option("--word", help="Which of the model's words the positives hold, if it has several.")
@options.threshold
@click.option(
    "--false-accepts-per-hour",
    "per_hour",
    metavar="RATE",
    type=float,
    default=0.5,
    show_default=True,
    callback=_check_rate,
    help="The rate to find a threshold for.",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@click.option(
    "--report",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE.html",
    callback=_check_report,
    help="Write a page of plots. It holds clips of your audio, so take care when you share it.",
)
def evaluate(
    source: str,
    positives: tuple[Path, ...],
    negatives: tuple[Path, ...],
    noise: tuple[Path, ...],
    rooms: tuple[Path, ...],
    word: str | None,
    threshold: float | None,
    per_hour: float,
    as_json: bool,
    report: Path | None,
) -> None:
    """Measure a model's misses, false accepts, delay and cost.

    Each DIR option repeats, and also takes one file or a .txt list of files.
    """
    from spikewake.files import write_atomically
    from spikewake.model import Model

    with needs_extra("evaluate"):
        from spikewake.evaluate.measure import measure
        from spikewake.evaluate.summary import lines, summarise

        if report:
            from spikewake.evaluate.report import render

    model = Model.load(source)
    if word is None:
        if len(model.card.words) > 1:
            raise click.UsageError(f"say with --word which word the positives hold: {', '.join(model.card.words)}")
        word = model.card.words[0]
    clips = REPORT_CLIPS if report else 0
    result = measure(model, {word: positives}, negatives, noise, rooms, threshold=threshold, clips=clips, progress=True)
    summary = {"model": source} | summarise(result, word, per_hour)
    for message in result.skipped.values():
        print_line(f"Skipped {message}", err=True)
    for warning in result.warnings:
        print_line(f"Warning: {warning}", err=True)
    for line in [json.dumps(summary)] if as_json else lines(summary):
        print_line(line)
    if report:
        write_atomically(report, render(model, result, summary))
        print_line(f"Wrote {report}, which holds clips of the audio", err=True)
