"""`spikewake listen`."""

import sys
import time
from pathlib import Path

import click

from spikewake.cli import options
from spikewake.cli.extras import needs_extra
from spikewake.cli.terminal import print_line


@click.command()
@options.models
@options.threshold
@options.as_json
@options.keep
@options.microphone
@click.option("--channels", type=click.IntRange(min=1), default=1, show_default=True, help="How many to record.")
@click.option("--list-devices", is_flag=True, help="List the microphones and exit.")
def listen(
    model_sources: tuple[str, ...],
    threshold: float | None,
    as_json: bool,
    keep: Path | None,
    device: str | None,
    channels: int,
    list_devices: bool,
) -> None:
    """Listen for wake words on a microphone, until Ctrl-C."""
    from spikewake.cli.meter import Meter
    from spikewake.cli.watch import Watch
    from spikewake.clips import ClipKeeper
    from spikewake.model import Model

    with needs_extra("listen"):
        from spikewake.microphone import Microphone, input_devices

    if list_devices:
        for line in input_devices() or ["no microphone was found"]:
            print_line(line)
        return
    models = [Model.load(source) for source in dict.fromkeys(model_sources)]
    microphone = Microphone(device, channels)
    keeper = ClipKeeper(keep, time.strftime("%Y%m%d-%H%M%S")) if keep else None
    meter = Meter() if sys.stderr.isatty() else None

    def warn_of_overflow() -> None:
        if meter:
            meter.clear()
        print_line("Warning: some audio was lost, because this machine did not read it in time", err=True)

    words = ", ".join(word for model in models for word in model.card.words)
    print_line(f"Listening for {words} on {microphone.name}. Ctrl-C stops.", err=True)
    Watch(models, threshold, as_json, meter).run("microphone", microphone.read_blocks(warn_of_overflow), keeper)
