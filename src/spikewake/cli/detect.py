"""`spikewake detect`."""

import atexit
import gc
import os
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import click

from spikewake.cli import options
from spikewake.cli.display.terminal import print_error, print_line
from spikewake.cli.interrupts import orderly_termination
from spikewake.cli.options.typed import Typed, phrases
from spikewake.errors import AudioError

if TYPE_CHECKING:
    from spikewake.model import Size

MOST_JOBS = 8  # by default: each takes about 60 MB


@click.command(cls=options.StrictCommand)
@click.argument("sources", metavar="FILE|DIR...", nargs=-1, required=True)
@options.models
@phrases
@options.size()
@options.thresholds
@options.words
@options.after
@options.within
@options.as_json
@options.keep
@click.option("--raw", is_flag=True, help="The input is signed 16-bit little-endian PCM with no header.")
@click.option("--rate", type=click.IntRange(min=1), help="The sample rate of --raw input.  [default: 16000]")
@click.option("--channels", type=click.IntRange(min=1), help="The channel count of --raw input.  [default: 1]")
@click.option(
    "--jobs",
    type=click.IntRange(1, 60),
    help=f"The most processes that share many or long files.  [default: one a core, up to {MOST_JOBS}]",
)
def detect(
    sources: tuple[str, ...],
    model_sources: tuple[str, ...],
    typed: Typed,
    size: "Size | None",
    thresholds: tuple[float | str, ...],
    words: list[options.ParsedSetting],
    after: str | None,
    within: float | None,
    as_json: bool,
    keep: Path | None,
    raw: bool,
    rate: int | None,
    channels: int | None,
    jobs: int | None,
) -> None:
    """Find wake words in audio files, or in all those under a folder. "-" reads a stream from stdin."""
    from spikewake.audio import RawFormat
    from spikewake.cli.display.detections import DetectionPrinter
    from spikewake.detector.many_files import Finding, files_in, hear_files
    from spikewake.detector.spotter import KeywordSpotter
    from spikewake.units import SAMPLE_RATE

    if (rate or channels) and not raw:
        raise click.UsageError("--rate and --channels describe --raw input; other files describe themselves")
    atexit.register(gc.freeze)  # a last search for garbage takes longer than hearing a short file
    raw_format = RawFormat(rate or SAMPLE_RATE, channels or 1) if raw else None
    opening = options.opening(after, within)
    models, own_thresholds = typed.to_hear(model_sources, thresholds)
    spotter = KeywordSpotter(models, own_thresholds, keep, words, size, opening)
    printer = DetectionPrinter(as_json, names_model=len(models) > 1)
    heard, failed = set[str](), set[str]()

    def report(file: str, finding: Finding) -> None:
        if isinstance(finding, AudioError):
            failed.add(file)
            print_error(finding)
        else:
            heard.add(file)
            printer.detection(file, finding)

    files = files_in(sources, report)
    # Clips of files that share a name are numbered in their order, so they are kept by one process.
    with orderly_termination() if keep else nullcontext():
        hear_files(spotter, files, raw_format, 1 if keep else jobs or min(os.cpu_count() or 1, MOST_JOBS), report)
    if not as_json and (silent := set(files) - heard - failed):
        print_line(_nothing_heard(spotter.words, silent, len(set(files))), err=True)
    if failed:
        raise click.exceptions.Exit(1)


def _nothing_heard(words: list[str], silent: set[str], files: int) -> str:
    wanted = " or ".join(f'"{word}"' for word in words) if len(words) <= 4 else f"any of the {len(words)} words"
    where = next(iter(silent)) if len(silent) == 1 else f"{len(silent):,} of the {files:,} files"
    return f"Did not hear {wanted} in {'standard input' if where == '-' else where}."
