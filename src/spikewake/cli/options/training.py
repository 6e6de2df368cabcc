"""What `train` and `pretrain` share: their options, and how they show a training."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from spikewake.cli import options
from spikewake.cli.display.terminal import print_line

if TYPE_CHECKING:
    from spikewake.train.result import Trained

_Command = TypeVar("_Command", bound=Callable[..., object])
_SHARED = (
    options.folders("--noise", "Noise and music to mix in."),
    options.folders("--rooms", "Room impulse responses."),
    click.option(
        "--phones",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        help="Where each speech sound lies in some of the recordings, as `data align` writes it.",
    ),
    click.option("--force", is_flag=True, help="Replace the model file if it exists."),
    click.option("--keep-checkpoint", is_flag=True, help="Keep the float weights beside the model."),
    click.option("--device", type=click.Choice(["cpu", "cuda"]), default="cpu", show_default=True),
    click.option(
        "--cache",
        type=click.Path(file_okay=False, path_type=Path),
        envvar="SPIKEWAKE_CACHE",
        show_envvar=True,
        help="Where the recordings' features are kept.  [default: the user's cache folder]",
    ),
)


def shared_options(command: _Command) -> _Command:
    for option in reversed(_SHARED):
        command = option(command)
    return command


def show(training: Callable[..., "Trained"], *arguments: Any, **chosen: Any) -> None:
    """Runs a training function with a display of its progress, and says what it wrote."""
    from spikewake.cli.display.progress import Display, is_first_process
    from spikewake.train.result import TrainingFailed

    def report(trained: "Trained") -> None:
        if trained.path and is_first_process():
            verdict, size = ", but it failed" * trained.has_failed, trained.path.stat().st_size
            print_line(f"wrote {trained.path}{verdict}: {size} bytes, threshold {trained.model.threshold:.3f}")

    can_ask = sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()
    confirm = (lambda question: click.confirm(question, err=True)) if can_ask else None
    try:
        with Display() as display:
            report(training(*arguments, progress=display, confirm=confirm, **chosen))
    except TrainingFailed as failure:
        report(failure.trained)
        raise
