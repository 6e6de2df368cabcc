"""`spikewake listen`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from spikewake.cli import options
from spikewake.cli.display.terminal import print_line
from spikewake.cli.interrupts import orderly_termination
from spikewake.cli.options.typed import Typed, phrases
from spikewake.errors import needs_extra

if TYPE_CHECKING:
    from spikewake.model import Size

_CHUNK_S, _SCORES_CHUNK_S = 0.16, 0.05


@click.command(cls=options.StrictCommand)
@options.models
@phrases
@options.size()
@options.thresholds
@options.words
@options.after
@options.within
@options.as_json
@options.keep
@click.option(
    "--on-wake",
    metavar="COMMAND",
    help="Run this at each detection, with the variables SPIKEWAKE_WORD and SPIKEWAKE_MODEL. No shell reads it.",
)
@click.option(
    "--utterance",
    "wants_utterance",
    is_flag=True,
    help="Give what is said after the word, as a WAV file, to the stdin of --on-wake, or else to a line of --json.",
)
@click.option(
    "--before",
    type=click.FloatRange(0, 300),
    metavar="SECONDS",
    help="Start the utterance so long before the word, and not at its end.",
)
@click.option(
    "--pause", is_flag=True, help="Hear no words while --on-wake runs, for up to a minute, so that it can speak."
)
@click.option("--scores", is_flag=True, help="With --json, also print each word's score ten times a second.")
@click.option("--control", is_flag=True, help="Obey lines on stdin: pause, resume, or a value of --word.")
@options.microphone
@click.option("--channels", type=click.IntRange(min=1), default=1, show_default=True, help="How many to record.")
@click.option(
    "--playback",
    metavar="DEVICE",
    help="Cancel the echo of what this machine plays. Name an input that carries it, such as a monitor or a loopback.",
)
@click.option(
    "--chunk",
    type=float,
    metavar="SECONDS",
    help="Hear the microphone in chunks so long. Shorter ones answer sooner, and take more CPU.  "
    f"[default: {_CHUNK_S}, or {_SCORES_CHUNK_S} with --scores]",
)
@click.option("--list-devices", is_flag=True, help="List the microphones and exit.")
def listen(
    model_sources: tuple[str, ...],
    typed: Typed,
    size: "Size | None",
    thresholds: tuple[float | str, ...],
    words: list[options.ParsedSetting],
    after: str | None,
    within: float | None,
    as_json: bool,
    keep: Path | None,
    on_wake: str | None,
    wants_utterance: bool,
    before: float | None,
    pause: bool,
    scores: bool,
    control: bool,
    device: str | None,
    channels: int,
    playback: str | None,
    chunk: float | None,
    list_devices: bool,
) -> None:
    """Listen for wake words on a microphone, until Ctrl-C."""
    from spikewake.audio.samples import Block
    from spikewake.cli.control import obey_stdin
    from spikewake.cli.display.detections import DetectionPrinter, ScorePrinter
    from spikewake.cli.display.meter import Meter
    from spikewake.detector.spotter import set_words, words_that_are_on
    from spikewake.live.endpointer import Endpointer
    from spikewake.live.live_detector import LiveDetector
    from spikewake.live.wake_command import WakeCommand

    if list_devices:
        return _list_devices()
    for is_wrong, reason in (
        (wants_utterance and on_wake is None and not as_json, "--utterance needs --on-wake or --json"),
        (before is not None and not wants_utterance, "--before needs --utterance"),
        (pause and on_wake is None, "--pause needs --on-wake"),
        (scores and not as_json, "--scores needs --json"),
    ):
        if is_wrong:
            raise click.UsageError(reason)
    if wants_utterance:
        Endpointer(0, 0)  # a missing extra is told now, and not at the first word
    opening = options.opening(after, within)
    models, own_thresholds = typed.to_hear(model_sources, thresholds)
    meter = Meter() if sys.stderr.isatty() and not scores else None
    printer = DetectionPrinter(as_json, names_model=len(models) > 1, meter=meter)
    score_printer = ScorePrinter() if scores else None

    def on_block(block: Block) -> None:
        if meter:
            meter.update(block, live.detector.score)
        if score_printer:
            score_printer.update(block, live.detector.words)

    live = LiveDetector(
        models,
        own_thresholds,
        size=size,
        device=device,
        playback=playback,
        channels=channels,
        chunk_s=(_SCORES_CHUNK_S if scores else _CHUNK_S) if chunk is None else chunk,
        before_s=before,
        keep=keep,
        on_block=on_block if meter or scores else None,
        on_status=printer.status,
        on_warning=printer.warning,
    )
    set_words(live.detector, words, opening)
    paused = live.detector.paused if pause else None
    command = None if on_wake is None else WakeCommand(on_wake, printer.warning, paused)
    printer.status(
        f"Listening for {', '.join(words_that_are_on(live.detector)) or 'no word'} on {live.name}. Ctrl-C stops."
    )
    if control:
        obey_stdin(live.detector, printer.warning)
    with orderly_termination():
        try:
            with live:
                for detection, utterance in live:
                    if command:
                        command.start(detection, utterance if wants_utterance else None)
                    printer.detection("microphone", detection)
                    if wants_utterance and not command:
                        printer.utterance(detection, utterance)
        finally:
            printer.clear_meter()


def _list_devices() -> None:
    with needs_extra("listen"):
        from spikewake.live.microphone import input_devices

    for line in input_devices() or ["no microphone was found"]:
        print_line(line)
