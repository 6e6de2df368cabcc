"""`spikewake train`."""

from pathlib import Path
from typing import Any

import click

from spikewake.cli import options
from spikewake.cli.extras import needs_extra
from spikewake.cli.train_request import Request


@click.command(cls=options.StrictCommand)
@click.argument("word", required=False, callback=options.check_word)
@click.option("--language", metavar="TAG", help="The word's language, as in de or pt-BR.  [default: en]")
@click.option("--say", "spellings", metavar="TEXT", multiple=True, help="Spell the word as it sounds. It repeats.")
@click.option("--voice", "voices", metavar="NAME|PATH", multiple=True, help="A Piper voice, or kokoro. It repeats.")
@click.option(
    "--samples",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Only save a few synthetic takes here, to listen to.",
)
@click.option("--data", type=options.WORD_FOLDERS, metavar="DIR", help="A folder for each word, in place of WORD.")
@options.folders("--positives", "Recordings of the word. A file may hold several takes.")
@options.folders("--negatives", "Speech and other audio without the word.  [default: the downloaded set, if any]")
@options.folders("--noise", "Noise and music to mix in.")
@options.folders("--rooms", "Room impulse responses.")
@options.folders("--dev-positives", "Takes that measure recall.  [default: a share of --positives]")
@options.folders("--dev-negatives", "Audio that chooses the threshold.  [default: a share of --negatives]")
@click.option(
    "--phones",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Where each speech sound lies in some of the recordings. Learning them helps with unheard voices.",
)
@click.option("--recipe", "recipe_source", metavar="NAME|PATH", help="A shipped recipe or a TOML file.")
@click.option("--size", type=click.Choice(["small", "large"]), help="About 55 or 180 kB.  [default: small]")
@click.option("--from", "start", metavar="NAME|PATH", help="Teach this model to ignore --negatives. It needs no WORD.")
@click.option("--add-to", "base", metavar="NAME|PATH", help="Add the word, or the recipe's words, to this model.")
@click.option(
    "--screen/--no-screen",
    default=True,
    show_default=True,
    help="Leave out takes that are not the word, and the word among the negatives.",
)
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), help="The model file.  [default: WORD.model]")
@click.option("--force", is_flag=True, help="Replace the model file if it exists.")
@click.option("--keep-checkpoint", is_flag=True, help="Keep the float weights beside the model.")
@click.option("--device", type=click.Choice(["cpu", "cuda"]), default="cpu", show_default=True)
@click.option(
    "--cache",
    type=click.Path(file_okay=False, path_type=Path),
    envvar="SPIKEWAKE_CACHE",
    show_envvar=True,
    help="Where the recordings' band levels are kept.  [default: the user's cache folder]",
)
def train(**chosen: Any) -> None:
    """Train a wake word from its spelling and any recordings, or a set of commands, or a recipe's languages.

    Run the same command again to resume. Each DIR option repeats, and also takes one file or a .txt list of files.
    """
    request = Request(**chosen)
    request.check()
    with needs_extra("train"):
        from spikewake.cli.training import carry_out

    carry_out(request)
