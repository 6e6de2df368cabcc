"""The options that several commands share."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import click

from spikewake.word_rules import checked_word

_Command = TypeVar("_Command", bound=Callable[..., object])
WORD_FOLDERS = click.Path(exists=True, file_okay=False, path_type=Path)


def folders(name: str, text: str) -> Callable[[_Command], _Command]:
    kind = click.Path(exists=True, path_type=Path)
    return click.option(name, type=kind, metavar="DIR", multiple=True, help=text)


def check_word(_context: click.Context, _argument: click.Parameter, word: str | None) -> str | None:
    try:
        return None if word is None else checked_word(word)
    except ValueError as fault:
        raise click.BadParameter(str(fault)) from None


def _check_threshold(_context: click.Context, _option: click.Parameter, value: float | None) -> float | None:
    if value is not None and not 0 < value < 1:  # click.FloatRange lets NaN through
        raise click.BadParameter(f"{value} is not a score strictly between 0 and 1")
    return value


def output(name: str, suffixes: Sequence[str], text: str, required: bool = False) -> Callable[[_Command], _Command]:
    """A file to write, which is checked before the work. It replaces only a file with one of these suffixes."""

    def check(_context: click.Context, _option: click.Parameter, path: Path | None) -> Path | None:
        if path and not (path.name and path.parent.is_dir() and os.access(path.parent, os.W_OK | os.X_OK)):
            raise click.BadParameter(f"cannot write {path}: its folder is missing or read-only")
        if path and path.exists() and path.suffix.lower() not in suffixes:
            raise click.BadParameter(f"{path} exists, and only a {suffixes[0]} file is replaced")
        return path

    kind = click.Path(dir_okay=False, path_type=Path)
    return click.option(name, type=kind, metavar=f"FILE{suffixes[0]}", required=required, callback=check, help=text)


def report(text: str) -> Callable[[_Command], _Command]:
    return output("--report", [".html", ".htm"], text)


split = click.option(
    "--split", type=click.Choice(["test", "dev"]), default="test", show_default=True, help="The part of DIR to use."
)
models = click.option(
    "--model",
    "model_sources",
    metavar="NAME|PATH",
    multiple=True,
    default=["alexa"],
    show_default=True,
    help="A shipped model or a model file. Repeat it to listen for several.",
)
threshold = click.option(
    "--threshold",
    type=float,
    callback=_check_threshold,
    help="The score that fires, between 0 and 1. Lower hears more and errs more.  [default: the model's]",
)
microphone = click.option(
    "--device", metavar="NUMBER|NAME", help="The microphone, or a part of its name.  [default: the system's]"
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each detection.")
keep = click.option(
    "--keep",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Save the audio around each detection in this folder.",
)
