"""`spikewake evaluate`."""

import json
import math
from pathlib import Path
from typing import TYPE_CHECKING

import click

from spikewake.cli import options
from spikewake.cli.display.terminal import print_line, printable
from spikewake.cli.options.typed import Typed, phrases
from spikewake.errors import needs_extra

if TYPE_CHECKING:
    from spikewake.model import Size


def _check_rate(_context: click.Context, _option: click.Parameter, value: float) -> float:
    if not 1e-9 <= value < math.inf:  # click.FloatRange lets NaN through
        raise click.BadParameter(f"{value} is not a rate above 0")
    return value


@click.command(cls=options.StrictCommand)
@click.argument("folder", metavar="[DIR]", required=False, type=options.WORD_FOLDERS)
@click.option(
    "--model", "source", metavar="NAME|PATH", help="The model to measure.  [default: alexa, or commands with DIR]"
)
@phrases
@options.size()
@options.split
@options.folders("--positives", "Recordings of the word, with one take or many in each file.")
@options.folders("--negatives", "Audio without the word: speech, music and other sounds.")
@options.folders("--noise", "Noise to mix with the positives.  [default: pink noise]")
@options.folders("--talkers", "Speech for the conditions with another talker.  [default: the negatives]")
@options.folders("--reverb", "Impulse responses for the condition `room` alone.  [default: simulated rooms]")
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
    typed: Typed,
    size: "Size | None",
    split: str,
    positives: tuple[Path, ...],
    negatives: tuple[Path, ...],
    noise: tuple[Path, ...],
    talkers: tuple[Path, ...],
    reverb: tuple[Path, ...],
    rooms: tuple[Path, ...],
    word: str | None,
    threshold: float | str | None,
    per_hour: float,
    as_json: bool,
    report: Path | None,
) -> None:
    """Measure a wake word's recall in thirteen conditions, its false accepts, delay and cost.

    Or measure a model of several words on DIR, which has a folder for each word;
    --negatives then adds recall and false triggers in a stream.
    Each DIR option repeats, and also takes one file or a .txt list of files.
    """
    from spikewake.files import write_atomically
    from spikewake.model import load_models
    from spikewake.model.names import full_name

    if source and typed.texts:
        raise click.UsageError("it measures one model, so give --model or --text")
    if folder and (positives or word):
        raise click.UsageError("DIR has the words and their takes, so it takes no --positives or --word")
    if folder and (talkers or reverb):
        raise click.UsageError("--talkers and --reverb have no meaning with DIR")
    if folder and not negatives and (noise or rooms or threshold):
        raise click.UsageError("with DIR, --noise, --rooms and --threshold are for the stream, which needs --negatives")
    misplaced, name = ("per_hour", "--false-accepts-per-hour") if folder else ("split", "--split")
    if click.get_current_context().get_parameter_source(misplaced) is click.core.ParameterSource.COMMANDLINE:
        raise click.UsageError(f"{name} has no meaning {'with' if folder else 'without'} DIR")
    if not folder and not (positives and negatives):
        raise click.UsageError("give --positives and --negatives, or a DIR with a folder for each word")
    with needs_extra("evaluate"):
        from spikewake.evaluate import commands, summary
        from spikewake.evaluate.word import evaluate_word
        from spikewake.model.words import with_languages

        if report:
            from spikewake.evaluate.report import commands as commands_report
            from spikewake.evaluate.report import word as word_report

    source = source or ("commands" if folder else "alexa")
    [(source, model)] = load_models(typed.after({} if typed.texts else {source: source}), size).items()
    if folder:
        found = commands.measure_commands(model, folder, split, negatives, noise, rooms, threshold)
    else:
        if word is None and len(model.card.words) > 1:
            raise click.UsageError(
                printable(f"say with --word which word the positives hold: {with_languages(model.card)}")
            )
        found, result = evaluate_word(
            model,
            word or model.card.words[0],
            positives,
            negatives,
            noise=noise,
            talkers=talkers,
            reverb=reverb,
            rooms=rooms,
            threshold=threshold,
            per_hour=per_hour,
            for_report=bool(report),
            progress=True,
        )
    found = {"model": full_name(source, size), **found}
    for skipped in found["skipped"]:
        print_line(f"Skipped {skipped['message']}", err=True)
    for warning in found["warnings"]:
        print_line(f"Warning: {warning}", err=True)
    for line in [json.dumps(found)] if as_json else (commands if folder else summary).lines(found):
        print_line(line)
    if report:
        write_atomically(report, commands_report.render(found) if folder else word_report.render(model, result, found))
        print_line(f"Wrote {report}" + ("" if folder else ", which holds clips of the audio"), err=True)
