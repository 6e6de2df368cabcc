"""`spikewake detect`."""

from functools import partial
from pathlib import Path

import click

from spikewake.cli import options
from spikewake.cli.terminal import print_error
from spikewake.errors import AudioError


@click.command(cls=options.StrictCommand)
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@options.models
@options.thresholds
@options.as_json
@options.keep
@click.option("--raw", is_flag=True, help="The input is signed 16-bit little-endian PCM with no header.")
@click.option("--rate", type=click.IntRange(min=1), help="The sample rate of --raw input.  [default: 16000]")
@click.option("--channels", type=click.IntRange(min=1), help="The channel count of --raw input.  [default: 1]")
def detect(
    files: tuple[str, ...],
    model_sources: tuple[str, ...],
    thresholds: tuple[float, ...],
    as_json: bool,
    keep: Path | None,
    raw: bool,
    rate: int | None,
    channels: int | None,
) -> None:
    """Find wake words in audio files. "-" reads a stream from stdin."""
    from spikewake.audio import RawFormat
    from spikewake.cli.detections import DetectionPrinter
    from spikewake.live.spotter import KeywordSpotter
    from spikewake.units import SAMPLE_RATE

    if (rate or channels) and not raw:
        raise click.UsageError("--rate and --channels describe --raw input; other files describe themselves")
    raw_format = RawFormat(rate or SAMPLE_RATE, channels or 1) if raw else None
    by_model = options.thresholds_by_model(model_sources, thresholds)
    spotter, printer = KeywordSpotter(by_model, keep), DetectionPrinter(as_json, names_model=len(by_model) > 1)
    failed = False
    for file in files:
        try:
            spotter.run_file(file, partial(printer.detection, file), raw_format)
        except AudioError as fault:
            print_error(fault)
            failed = True
    if failed:
        raise click.exceptions.Exit(1)
