"""`spikewake listen`."""

import sys
from pathlib import Path

import click

from spikewake.cli import options
from spikewake.cli.extras import needs_extra
from spikewake.cli.terminal import print_line


@click.command(cls=options.StrictCommand)
@options.models
@options.thresholds
@options.as_json
@options.keep
@click.option(
    "--on-wake",
    metavar="COMMAND",
    help="Run this at each detection, with the variables SPIKEWAKE_WORD and SPIKEWAKE_MODEL. No shell reads it.",
)
@options.microphone
@click.option("--channels", type=click.IntRange(min=1), default=1, show_default=True, help="How many to record.")
@click.option("--list-devices", is_flag=True, help="List the microphones and exit.")
def listen(
    model_sources: tuple[str, ...],
    thresholds: tuple[float, ...],
    as_json: bool,
    keep: Path | None,
    on_wake: str | None,
    device: str | None,
    channels: int,
    list_devices: bool,
) -> None:
    """Listen for wake words on a microphone, until Ctrl-C."""
    from spikewake.cli.meter import Meter
    from spikewake.cli.watch import Watch
    from spikewake.live.hook import Hook

    with needs_extra("listen"):
        from spikewake.cli.listening import Listening
        from spikewake.live.microphone import Microphone, input_devices

    if list_devices:
        for line in input_devices() or ["no microphone was found"]:
            print_line(line)
        return
    watch = Watch(
        options.thresholds_by_model(model_sources, thresholds), as_json, Meter() if sys.stderr.isatty() else None
    )
    if on_wake is not None:
        watch.on_wake = Hook(on_wake, watch.warn).start
    microphone = Microphone(device, channels)
    words = ", ".join(dict.fromkeys(word for model in watch.models.values() for word in model.card.words))
    watch.say(f"Listening for {words} on {microphone.name}. Ctrl-C stops.")
    Listening(microphone, watch, keep).run()
