"""`spikewake evaluate`."""

import json
import math
from pathlib import Path

import click

from spikewake.cli import options
from spikewake.cli.terminal import print_line, printable
from spikewake.errors import needs_extra

REPORT_CLIPS = 6


def _check_rate(_context: click.Context, _option: click.Parameter, value: float) -> float:
    if not 1e-9 <= value < math.inf:  # click.FloatRange lets NaN through
        raise click.BadParameter(f"{value} is not a rate above 0")
    return value


@click.command(cls=options.StrictCommand)
@click.argument("folder", metavar="[DIR]", required=False, type=options.WORD_FOLDERS)
@click.option(
    "--model", "source", metavar="NAME|PATH", help="The model to measure.  [default: alexa, or commands with DIR]"
)
@options.split
@options.folders("--positives", "Recordings of the word, with one take or many in each file.")
@options.folders("--negatives", "Audio without the word: speech, music and other sounds.")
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
@options.report("Write a page of plots. With --positives it holds clips of your audio, so share it with care.")
def evaluate(
    folder: Path | None,
    source: str | None,
    split: str,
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
    """Measure a wake word's misses, false accepts, delay and cost, or a model of several words on DIR.

    DIR has a folder for each word; --negatives then adds recall and false triggers in a stream.
    Each DIR option repeats, and also takes one file or a .txt list of files.
    """
    from spikewake.files import write_atomically
    from spikewake.model import Model

    if folder and (positives or word):
        raise click.UsageError("DIR has the words and their takes, so it takes no --positives or --word")
    if folder and not negatives and (noise or rooms or threshold):
        raise click.UsageError("with DIR, --noise, --rooms and --threshold are for the stream, which needs --negatives")
    misplaced, name = ("per_hour", "--false-accepts-per-hour") if folder else ("split", "--split")
    if click.get_current_context().get_parameter_source(misplaced) is click.core.ParameterSource.COMMANDLINE:
        raise click.UsageError(f"{name} has no meaning {'with' if folder else 'without'} DIR")
    if not folder and not (positives and negatives):
        raise click.UsageError("give --positives and --negatives, or a DIR with a folder for each word")
    with needs_extra("evaluate"):
        from spikewake.evaluate import commands, summary
        from spikewake.evaluate.measure import measure
        from spikewake.model.words import as_in_card, with_languages

        if report:
            from spikewake.evaluate import commands_report
            from spikewake.evaluate import report as word_report

    source = source or ("commands" if folder else "alexa")
    model = Model.load(source)
    if folder:
        found = commands.measure_commands(model, folder, split, negatives, noise, rooms, threshold)
    else:
        if word is None and len(model.card.words) > 1:
            raise click.UsageError(
                printable(f"say with --word which word the positives hold: {with_languages(model.card)}")
            )
        word, clips = as_in_card(model.card, word or model.card.words[0]), REPORT_CLIPS if report else 0
        result = measure(
            model,
            {word: positives},
            negatives,
            noise,
            rooms,
            threshold=threshold,
            as_recorded=True,
            clips=clips,
            progress=True,
        )
        found = summary.summarise(result, word, per_hour)
    found = {"model": source, **found}
    for skipped in found["skipped"]:
        print_line(f"Skipped {skipped['message']}", err=True)
    for warning in found["warnings"]:
        print_line(f"Warning: {warning}", err=True)
    for line in [json.dumps(found)] if as_json else (commands if folder else summary).lines(found):
        print_line(line)
    if report:
        write_atomically(report, commands_report.render(found) if folder else word_report.render(model, result, found))
        print_line(f"Wrote {report}" + ("" if folder else ", which holds clips of the audio"), err=True)
