"""`spikewake train`."""

import os
import re
import tempfile
import unicodedata
from pathlib import Path

import click

from spikewake.cli import options
from spikewake.cli.extras import needs_extra
from spikewake.cli.terminal import print_line
from spikewake.errors import TrainingError

LONGEST_WORD = 100
Folders = tuple[Path, ...]


def _check_word(_context: click.Context, _argument: click.Parameter, word: str | None) -> str | None:
    if word is None:
        return None
    word = " ".join(word.split())
    if not 0 < len(word) <= LONGEST_WORD or any(unicodedata.category(c) in ("Cc", "Cs") for c in word):
        raise click.BadParameter(f"a word is 1 to {LONGEST_WORD} characters of text")
    return word


def _output(out: Path | None, name: str, force: bool) -> Path:
    """Finds a path that cannot be written now, and not after the training."""
    out = out or Path(re.sub(r"[\s/\\]+", "-", name).lstrip(".-") + ".model")
    if out.exists() and not force:
        raise TrainingError(f"{out} exists; choose another --out, or pass --force to replace it")
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=out.parent).close()
    except OSError as fault:
        raise TrainingError(f"cannot write {out}: {fault.strerror}") from None
    return out


def _say(text: str) -> None:
    from tqdm import tqdm

    if os.environ.get("RANK", "0") == "0":
        with tqdm.external_write_mode():
            print_line(text, err=True)


@click.command()
@click.argument("word", required=False, callback=_check_word)
@click.option("--data", type=options.WORD_FOLDERS, metavar="DIR", help="A folder for each word, in place of WORD.")
@options.folders("--positives", "Recordings of the word, one take a file.")
@options.folders("--negatives", "Speech and other audio without the word.")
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
@click.option("--from", "start", metavar="NAME|PATH", help="Teach this model to ignore --negatives. It needs no WORD.")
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
def train(
    word: str | None,
    data: Path | None,
    positives: Folders,
    negatives: Folders,
    noise: Folders,
    rooms: Folders,
    dev_positives: Folders,
    dev_negatives: Folders,
    phones: Path | None,
    recipe_source: str | None,
    start: str | None,
    out: Path | None,
    force: bool,
    keep_checkpoint: bool,
    device: str,
    cache: Path | None,
) -> None:
    """Train a wake word or a set of commands from recordings. Run the same command again to resume.

    Each DIR option repeats, and also takes one file or a .txt list of files.
    """
    if data and (word or positives or dev_positives or start):
        raise click.UsageError("--data has the words and their takes, so it takes no WORD, --from or positives")
    if not (data or (negatives and (start or (word and positives)))):
        raise click.UsageError(
            "give a WORD with --positives and --negatives, or --data DIR, or --from MODEL with --negatives"
        )
    if start and (recipe_source or phones or dev_positives or dev_negatives):
        raise click.UsageError(
            "--from keeps the model's recipe and threshold, so it takes no --recipe, --phones or --dev option"
        )
    with needs_extra("train"):
        import platformdirs

        from spikewake.model import Model
        from spikewake.recipe import Recipe
        from spikewake.train import processes, refine, run
        from spikewake.train.material import Sources, Word

    original = Model.load(start) if start else None
    recipe = Recipe.load(recipe_source or ("commands" if data else "default"))
    if recipe.training.whole_clips and not data:
        raise click.UsageError(f"the recipe {recipe_source} tells words apart, so it needs --data")
    text = word or (original.card.words[0] if original else "commands")
    out = _output(out, f"{text}-refined" if original else text, force)
    sources = Sources([Word(text, positives, dev_positives)], negatives, dev_negatives, noise, rooms, phones)
    sources = sources.with_word_folders(data, _say) if data else sources
    cache = cache or platformdirs.user_cache_path("spikewake")
    with processes.joined(device) as place:
        if original:
            model = refine.refine(original, sources, out, cache, place, _say)
        else:
            model = run.train(sources, recipe, out, cache, place, _say, keep_checkpoint)
    if model:
        print_line(f"wrote {out}: {len(model.to_bytes())} bytes, threshold {model.threshold:.3f}")
