"""`spikewake train`."""

import re
from pathlib import Path
from typing import Any

import click

from spikewake.cli import options
from spikewake.cli.display.terminal import print_line
from spikewake.cli.options.training import shared_options, show
from spikewake.errors import needs_extra

# The first of these options that is given chooses what to do. Each has a reason to refuse some others.
_WAYS = {
    "start": (
        "--from keeps the model's recipe",
        "recipe language spellings samples data add_to phones dev_positives dev_negatives",
    ),
    "data": (
        "--data has the words and their takes",
        "word positives dev_positives spellings ignored voices samples add_to",
    ),
    "samples": ("--samples trains nothing", "ignored"),
    "word": ("", ""),
    "recipe": ("without a WORD, the recipe lists the words", "positives dev_positives language spellings ignored"),
}


@click.command(cls=options.StrictCommand)
@click.argument("word", required=False, callback=options.check_word)
@click.option("--language", metavar="TAG", help="The word's language, as in de or pt-BR.  [default: en]")
@click.option("--say", "spellings", metavar="TEXT", multiple=True, help="Spell the word as it sounds. It repeats.")
@click.option("--not", "ignored", metavar="TEXT", multiple=True, help="A phrase that must not wake it. It repeats.")
@click.option("--voice", "voices", metavar="NAME|PATH", multiple=True, help="A Piper voice, or kokoro. It repeats.")
@click.option(
    "--samples",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Only save a few synthetic takes here, to listen to.",
)
@click.option("--data", type=options.WORD_FOLDERS, metavar="DIR", help="A folder for each word, in place of WORD.")
@options.folders("--positives", "Recordings of the word. A file may hold several takes.")
@options.folders("--negatives", "Speech and other audio without the word.")
@click.option(
    "--default-negatives/--no-default-negatives",
    default=True,
    show_default=True,
    help="A word also learns from the set that `data download negatives` gets.",
)
@options.folders("--dev-positives", "Takes that measure recall.  [default: a share of --positives]")
@options.folders("--dev-negatives", "Audio that chooses the threshold.  [default: a share of --negatives]")
@click.option("--recipe", metavar="NAME|PATH", help="A shipped recipe or a TOML file.")
@options.size(text="The size of the new model, or of the shipped one that --from or --add-to names.")
@click.option(
    "--from", "start", metavar="NAME|PATH", help="Fine-tune this model on --negatives or --not. It needs no WORD."
)
@click.option("--add-to", metavar="NAME|PATH", help="Add the word, or the recipe's words, to this model.")
@click.option(
    "--screen/--no-screen",
    default=True,
    show_default=True,
    help="Leave out takes that are not the word, and the word among the negatives.",
)
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), help="The model file.  [default: WORD.model]")
@shared_options
def train(**chosen: Any) -> None:
    """Train a wake word from its spelling and any recordings, or a set of commands, or a recipe's languages.

    Run the same command again to resume. Each DIR option repeats, and also takes one file or a .txt list of files.
    """
    given = {name: value for name, value in chosen.items() if value not in (None, ())}
    way = next((name for name in _WAYS if name in given), "")
    _check(way, given)
    with needs_extra("train"):
        from spikewake.cli.display.progress import Display
        from spikewake.word import api
        from spikewake.word.fine_tuning.api import fine_tune

    if way == "samples":
        with Display() as display:
            wanted = {
                name: given[name] for name in given.keys() & {"language", "spellings", "voices", "recipe", "cache"}
            }
            files = api.write_samples(given["word"], given["samples"], progress=display, **wanted)
        for file in files:
            print_line(str(file))
        print_line("if these do not sound like your word, spell it as it sounds with --say", err=True)
        return
    given.setdefault("out", _default_out(given))
    functions: dict[str, Any] = {"start": fine_tune, "data": api.train_commands, "word": api.train_word}
    show(functions.get(way, api.train_languages), given.pop(way), **given)


def _check(way: str, given: dict[str, Any]) -> None:
    """Before the slow imports."""
    lacks = (way == "start" and not given.keys() & {"negatives", "ignored"}) or (
        way == "samples" and "word" not in given
    )
    if not way or lacks:
        raise click.UsageError(
            "give a WORD, or --data DIR, or a --recipe that lists languages, or --from MODEL with --negatives or --not"
        )
    if way == "start" and "voices" in given and "ignored" not in given:
        raise click.UsageError("--from synthesises nothing without --not, so it takes no --voice")
    flags = {x.name: x.opts[0].replace("word", "WORD") for x in click.get_current_context().command.params}
    reason, unwanted = _WAYS[way]
    if found := [flags[name] for name in unwanted.split() if name in given]:
        raise click.UsageError(f"{reason}, so it takes no {' or '.join(found)}")


def _default_out(given: dict[str, Any]) -> Path:
    text = given.get("word") or ("commands" if "data" in given else Path(given.get("start") or given["recipe"]).stem)
    if "start" in given:
        from spikewake.model import Model

        words = Model.load(given["start"]).card.words
        name = f"{words[0] if len(words) == 1 else text}-refined"
    elif "add_to" in given:
        name = f"{Path(given['add_to']).stem}+{text}"
    else:
        name = text + "-large" * (given.get("size") == "large")
    return Path(re.sub(r"[\s/\\]+", "-", name).lstrip(".-") + ".model")
