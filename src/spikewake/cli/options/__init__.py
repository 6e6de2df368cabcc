"""The options that several commands share."""

import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import click

_Command = TypeVar("_Command", bound=Callable[..., object])
ParsedSetting = tuple[str, bool | float | str | None]
WORD_FOLDERS = click.Path(exists=True, file_okay=False, path_type=Path)
TYPED = "typed"  # the name of the model that --text makes

_ORDER = "spikewake.option_order"
_THRESHOLD_METAVAR = "low|medium|high|SCORE"
_THRESHOLD_HELP = (
    "A sensitivity, or the score from 0 to 1 that fires. High sensitivity, or a low score, hears more and errs more."
)


class StrictCommand(click.Command):
    """Refuses a second value for an option that takes one, where click would drop the first in silence."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        *_, order = self.make_parser(ctx).parse_args(list(args))
        ctx.meta[_ORDER] = [parameter.name for parameter in order]
        for option in order:
            if isinstance(option, click.Option) and not (option.multiple or option.is_flag) and order.count(option) > 1:
                ctx.fail(f"{option.opts[0]} takes one value, but it was given {order.count(option)} times")
        return super().parse_args(ctx, args)


def option_order() -> list[str]:
    """The names of a StrictCommand's options, as they were given."""
    return list(click.get_current_context().meta[_ORDER])


def thresholds_by_model(sources: Sequence[str], scores: Sequence[float | str]) -> dict[str, float | str | None]:
    """Pairs the options `models` and `thresholds` of a StrictCommand. None is the model's own.

    All the `--text` options are one model, TYPED, which stands where the first does.
    """
    letters = {"model_sources": "m", "thresholds": "t", "texts": "x"}
    order = "".join(letters.get(name, "") for name in option_order())
    if re.search("x.*t.*x", order):
        raise click.UsageError("all the --text phrases share a --threshold; give one its own with --word PHRASE=low")
    if "x" in order:
        place = order.partition("x")[0].count("m")
        sources, order = [*sources[:place], TYPED, *sources[place:]], order.replace("x", "m", 1).replace("x", "")
    paired: list[float | str | None] = [*scores, *[None] * (len(sources) - len(scores))]
    if re.fullmatch("tm*|m*t", order):
        paired = [scores[0]] * len(sources)
    elif len(scores) != len(sources) and not re.fullmatch("(mt)*m*", order):
        raise click.UsageError(
            "it is unclear which model each --threshold is for: put each after its --model, "
            "and the models that keep their own last"
        )
    by_model: dict[str, float | str | None] = {}
    for source, score in zip(sources, paired, strict=True):
        if by_model.setdefault(source, score) != score:
            raise click.UsageError("the same --model is given twice, with different thresholds")
    return by_model


def opening(after: str | None, within: float | None) -> tuple[str, float] | None:
    from spikewake.detector.word import USUAL_OPEN_S

    if after is None and within is not None:
        raise click.UsageError("--within needs --after")
    return None if after is None else (after, USUAL_OPEN_S if within is None else within)


def folders(name: str, text: str) -> Callable[[_Command], _Command]:
    kind = click.Path(exists=True, path_type=Path)
    return click.option(name, type=kind, metavar="DIR", multiple=True, help=text)


def check_word(_context: click.Context, _argument: click.Parameter, word: str | None) -> str | None:
    from spikewake.model.words import checked_word

    try:
        return None if word is None else checked_word(word)
    except ValueError as fault:
        raise click.BadParameter(str(fault)) from None


def _threshold(value: Any, other_names: str = "") -> float | str | None:
    from spikewake.model import checked_threshold

    with suppress(ValueError):
        value = float(value)
    try:
        return checked_threshold(value)
    except ValueError:
        raise click.BadParameter(
            f"{value} is not {other_names}low, medium, high or a score strictly between 0 and 1"
        ) from None


def word_setting(text: str) -> ParsedSetting:
    word, _, setting = (part.strip() for part in text.rpartition("="))
    if not word:
        raise click.BadParameter(f"{text} is not WORD=SETTING, such as alexa=high or alexa=off")
    return word, setting == "on" if setting in ("on", "off") else _threshold(setting, "on, off, ")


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


def size(
    default: str = "large", text: str = "Which model a shipped wake word's name, or a typed phrase, gets."
) -> Callable[[_Command], _Command]:
    help_text = f"{text} A chip runs the small one.  [default: {default}]"
    return click.option("--size", type=click.Choice(["small", "large"]), help=help_text)


split = click.option(
    "--split", type=click.Choice(["test", "dev"]), default="test", show_default=True, help="The part of DIR to use."
)
models = click.option(
    "--model",
    "model_sources",
    metavar="NAME|PATH",
    multiple=True,
    help="A shipped model or a model file. Repeat it to listen for several.  [default: alexa, unless --text is given]",
)
threshold = click.option(
    "--threshold", type=_threshold, metavar=_THRESHOLD_METAVAR, help=f"{_THRESHOLD_HELP}  [default: medium]"
)
thresholds = click.option(
    "--threshold",
    "thresholds",
    type=_threshold,
    metavar=_THRESHOLD_METAVAR,
    multiple=True,
    help=f"{_THRESHOLD_HELP} Give one for all the models, or one after each --model.  [default: medium]",
)
words = click.option(
    "--word",
    "words",
    metavar="WORD=SETTING",
    multiple=True,
    callback=lambda _context, _option, texts: [word_setting(text) for text in texts],
    help="Give one word a threshold of its own, or turn it off: --word stop=high --word go=off.",
)
after = click.option("--after", metavar="WORD", help="Hear all the other words only for a short time after this one.")
within = click.option("--within", type=float, metavar="SECONDS", help="That time, of up to 60.  [default: 5]")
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
