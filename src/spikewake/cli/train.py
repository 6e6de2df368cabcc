"""`spikewake train`."""

import os
import re
import tempfile
from dataclasses import replace
from pathlib import Path

import click

from spikewake.cli import options
from spikewake.cli.extras import needs_extra
from spikewake.cli.terminal import print_line
from spikewake.errors import TrainingError

Folders = tuple[Path, ...]
_WHAT_TO_TRAIN = "give a WORD, or --data DIR, or a --recipe that lists languages, or --from MODEL with --negatives"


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
@click.argument("word", required=False, callback=options.check_word)
@click.option("--language", metavar="TAG", help="The word's language, as in de or pt-BR.  [default: en]")
@click.option("--say", "spellings", metavar="TEXT", multiple=True, help="Spell the word as it sounds. It repeats.")
@click.option("--voice", "voices", metavar="NAME|PATH", multiple=True, help="A voice of Piper's. It repeats.")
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
@click.option("--from", "start", metavar="NAME|PATH", help="Teach this model to ignore --negatives. It needs no WORD.")
@click.option("--add-to", "base", metavar="NAME|PATH", help="Add the word, or the recipe's words, to this model.")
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
    language: str | None,
    spellings: tuple[str, ...],
    voices: tuple[str, ...],
    samples: Path | None,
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
    base: str | None,
    out: Path | None,
    force: bool,
    keep_checkpoint: bool,
    device: str,
    cache: Path | None,
) -> None:
    """Train a wake word from its spelling and any recordings, or a set of commands, or a recipe's languages.

    Run the same command again to resume. Each DIR option repeats, and also takes one file or a .txt list of files.
    """
    if data and (word or positives or dev_positives or start):
        raise click.UsageError("--data has the words and their takes, so it takes no WORD, --from or positives")
    if not (data or (negatives if start else word or recipe_source)):
        raise click.UsageError(_WHAT_TO_TRAIN)
    if base and (data or start):
        raise click.UsageError("--add-to takes a WORD or a recipe with languages, and no --data or --from")
    if start and (recipe_source or phones or dev_positives or dev_negatives or language):
        raise click.UsageError(
            "--from keeps the model's recipe, so it takes no --recipe, --language, --phones or --dev option"
        )
    if (data or start) and (spellings or voices or samples):
        raise click.UsageError("--say, --voice and --samples are for training a WORD")
    with needs_extra("train"):
        import platformdirs

        from spikewake.cli.own_word import complete, write_samples
        from spikewake.model import Model
        from spikewake.recipe import Recipe, shipped_recipes
        from spikewake.train import ending, processes, refine, run
        from spikewake.train.extend import Extension
        from spikewake.train.material import Sources, Word

    original = Model.load(start) if start else None
    recipe = Recipe.load(recipe_source or ("commands" if data else "default"))
    chosen = {key: list(values) for key, values in (("spellings", spellings), ("voices", voices)) if values}
    recipe = Recipe.from_table(
        recipe.changed(synthesis=chosen).model_dump() | {"language": language or recipe.language}
    )
    if recipe.languages and (word or data or positives or dev_positives or language or spellings or samples):
        raise click.UsageError(
            "the recipe lists its words, so it takes no WORD, --data, --language, --say, --samples or positives"
        )
    if not (word or data or start or recipe.languages):
        raise click.UsageError(_WHAT_TO_TRAIN)
    if recipe.training.whole_clips and not data:
        raise click.UsageError(f"the recipe {recipe_source} tells words apart, so it needs --data")
    text = word or (original.card.words[0] if original else "commands" if data else Path(recipe_source or "").stem)
    cache = cache or platformdirs.user_cache_path("spikewake")
    if samples:
        write_samples(text, recipe, samples, cache, _say)
        return
    extension = Extension(Model.load(base)) if base else None
    out = _output(out, f"{text}-refined" if original else f"{Path(base).stem}+{text}" if base else text, force)
    sources = Sources([Word(text, positives, dev_positives)], negatives, dev_negatives, noise, rooms, phones)
    if recipe.languages:
        root = Path() if recipe_source in shipped_recipes() else Path(recipe_source or "").parent
        sources = sources.with_languages(recipe, root)
    elif extension:
        sources = replace(sources, words=[replace(sources.words[0], language=recipe.language)])
        languages = [{"tag": recipe.language, "words": [{"text": text, "spellings": recipe.synthesis.spellings}]}]
        recipe = Recipe.from_table(recipe.model_dump() | {"languages": languages})
    recipe = extension.fit(recipe) if extension else recipe
    with processes.joined(device) as place:
        if original:
            model = refine.refine(original, sources, out, cache, place, _say)
        else:
            if data:
                sources = sources.with_word_folders(data, _say)
            else:
                with processes.one_first_on_each_machine():
                    sources, recipe = complete(sources, recipe, cache, _say)
            model = run.train(sources, recipe, out, cache, place, _say, keep_checkpoint, extension)
    if model:
        verdict = ", but it failed" if not original and ending.has_failed(model) else ""
        print_line(f"wrote {out}{verdict}: {out.stat().st_size} bytes, threshold {model.threshold:.3f}")
