"""The options that type phrases, and the model that they make."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from spikewake.cli.display.terminal import print_line
from spikewake.cli.options import TYPED, option_order, thresholds_by_model
from spikewake.errors import PhraseWarning

if TYPE_CHECKING:
    from spikewake.model import Model, ModelSource, Size, Threshold

_Value = TypeVar("_Value")
_OPTIONS = (
    click.option(
        "--text",
        "texts",
        metavar="PHRASE",
        multiple=True,
        help="An English phrase to listen for, with no training. Repeat it for several, of which the likeliest fires.",
    ),
    click.option(
        "--say",
        "spellings",
        metavar="TEXT",
        multiple=True,
        help="Spell the --text before it as it sounds, or give its phones. It repeats.",
    ),
    click.option(
        "--not", "ignored", metavar="PHRASE", multiple=True, help="A phrase not to take for a --text. It repeats."
    ),
    click.option(
        "--takes",
        type=click.Path(exists=True, path_type=Path),
        metavar="DIR",
        multiple=True,
        help="Three to five recordings of the --text before it, which suit it to that voice.",
    ),
)


@dataclass(frozen=True)
class Typed:
    texts: Sequence[str]
    say: dict[str, list[str]]
    ignored: Sequence[str]
    takes: dict[str, list[Path]]
    size: "Size | None"

    def model(self, spare: int = 0, shows: bool = True) -> "Model":
        """Prints its warnings on stderr, and if it `shows`, its pronunciations."""
        from spikewake.model import Model
        from spikewake.model.names import DEFAULT_SIZE

        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", PhraseWarning)
            model = Model.from_text(
                self.texts,
                say=self.say,
                ignored=self.ignored,
                takes=self.takes,
                spare=spare,
                size=self.size or DEFAULT_SIZE,
            )
        for line in (*(pronunciations(model) if shows else ()), *(f"Warning: {x.message}" for x in caught)):
            print_line(line, err=True)
        return model

    def after(self, sources: dict[str, str], spare: int = 0) -> "dict[str, ModelSource]":
        """The named models, and then the typed one, if there is any."""
        if not (self.texts or spare):
            return {**sources}
        if TYPED in sources:
            raise click.UsageError(f"the model of --text is named {TYPED}, so rename the file {sources[TYPED]}")
        return {**sources, TYPED: self.model(spare)}

    def to_hear(
        self, sources: Sequence[str], thresholds: Sequence[float | str]
    ) -> "tuple[dict[str, ModelSource], list[Threshold]]":
        """The models of `detect` and `listen` by their names, and each one's threshold."""
        sources = sources or (() if self.texts else ["alexa"])
        by_model = thresholds_by_model(sources, thresholds)
        models = self.after({source: source for source in sources})
        return models, [by_model[name] for name in models]


def phrases(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a StrictCommand that has `--size` the four options, as its one argument `typed`."""

    @wraps(command)
    def with_typed(
        texts: Sequence[str], spellings: Sequence[str], ignored: Sequence[str], takes: Sequence[Path], **others: Any
    ) -> None:
        if not texts and (spellings or ignored or takes):
            raise click.UsageError("--say, --not and --takes need --text")
        say, own_takes = _by_text(texts, "spellings", "--say", spellings), _by_text(texts, "takes", "--takes", takes)
        command(typed=Typed(texts, say, ignored, own_takes, others["size"]), **others)

    decorated: Callable[..., None] = with_typed
    for option in reversed(_OPTIONS):
        decorated = option(decorated)
    return decorated


def _by_text(texts: Sequence[str], name: str, flag: str, values: Sequence[_Value]) -> dict[str, list[_Value]]:
    order = option_order()
    owners = [order[:place].count("texts") - 1 for place, other in enumerate(order) if other == name]
    if len(texts) > 1 and -1 in owners:
        raise click.UsageError(f"put each {flag} after the --text that it is for")
    found: dict[str, list[_Value]] = {}
    for owner, value in zip(owners, values, strict=True):
        found.setdefault(texts[owner], []).append(value)
    return found


def pronunciations(model: "Model") -> Iterator[str]:
    figures = model.card.figures
    with suppress(AttributeError, TypeError):  # a card may have been written by anyone
        for key, verb in ("pronunciations", "is said"), ("ignored", "is ignored, and said"):
            yield from (f'"{text}" {verb} {" or ".join(ways)}' for text, ways in figures.get(key, {}).items())
        if words := figures.get("guessed"):
            yield f"The dictionary lacks {', '.join(words)}. If the guess is wrong, spell it as it sounds with --say."
