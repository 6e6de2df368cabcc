"""The ways to train a model. They need the extra `train`."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from spikewake.audio.wav import write_new
from spikewake.data.sources import Sources, WordSources
from spikewake.errors import RecipeError, TrainingError
from spikewake.model import Model, Size, load_models
from spikewake.model.words import as_in_card, checked_word
from spikewake.recipe import Recipe
from spikewake.recipe.reading import shipped_recipes
from spikewake.synthesis.synthesiser import Synthesiser
from spikewake.train import processes
from spikewake.train.options import FilePath, Folders, Options, Run, paths_of
from spikewake.train.result import Trained, checked_result
from spikewake.train.trunk import load_trunk
from spikewake.word import run
from spikewake.word.extend import Extension
from spikewake.word.fine_tuning.summary import describe_fine_tuning
from spikewake.word.fine_tuning.tuning import fine_tuned
from spikewake.word.from_text import complete

Texts = str | Iterable[str]


def train_word(
    word: str,
    positives: Folders = (),
    *,
    dev_positives: Folders = (),
    language: str | None = None,
    spellings: Texts = (),
    ignored: Texts = (),
    voices: Texts = (),
    recipe: Recipe | FilePath = "default",
    size: Size | None = None,
    add_to: Model | FilePath | None = None,
    **options: Any,
) -> Trained:
    """Trains a wake word from its spelling, and from any recordings of it.

    The first call for a language downloads synthetic voices from the model hub.

    Args:
        word: The word or phrase, as it is written.
        positives: Recordings of the word. A file may hold several takes.
        dev_positives: Takes that measure recall. By default, a share of `positives`.
        language: A tag such as "de" or "pt-BR". By default the recipe's, which is English.
        spellings: The word, spelled as it sounds.
        ignored: Phrases that must not wake it, such as a name that sounds like the word.
        voices: Names or paths of Piper voices, or "kokoro".
        recipe: A shipped recipe's name, a TOML file or a `Recipe`.
        size: "small" or "large". By default the recipe's, which is large. With `add_to`, that of a shipped name.
        add_to: A model that gains the word, and keeps all that it had.
        **options: The negatives, the output, the progress callback, and the rest of `Options`.

    Raises:
        TrainingFailed: The model misses most of the held-out takes.
        SpikewakeError: Audio, a recipe or a model cannot be used. The message says why.
    """
    chosen, word, extension = Options(**options), _checked(word), _extension(add_to, size)
    resolved = _for_one_word(
        Recipe.resolve(recipe, None if extension else size, language, *map(_texts, (spellings, voices, ignored)))
    )
    sources = chosen.sources(
        WordSources(word, paths_of(positives), paths_of(dev_positives), language=resolved.language)
    )
    with chosen.session() as session:
        resolved = extension.fit(resolved.with_word(word)) if extension else resolved
        return _train(sources, resolved, chosen, session, extension, from_text=True)


def train_languages(
    recipe: Recipe | FilePath,
    *,
    voices: Texts = (),
    size: Size | None = None,
    add_to: Model | FilePath | None = None,
    **options: Any,
) -> Trained:
    """Trains one model for the words of several languages, which the recipe lists with their folders.

    The other arguments and the errors are those of `train_word`.
    """
    chosen, extension = Options(**options), _extension(add_to, size)
    resolved = Recipe.resolve(recipe, None if extension else size, voices=_texts(voices))
    if not resolved.languages:
        raise RecipeError("give a WORD, or --data DIR, or a --recipe that lists languages")
    root = Path() if isinstance(recipe, Recipe) or recipe in shipped_recipes() else Path(recipe).parent
    with chosen.session() as session:
        resolved = extension.fit(resolved) if extension else resolved
        sources = chosen.sources().with_languages(resolved, root)
        return _train(sources, resolved, chosen, session, extension, from_text=True)


def train_commands(
    folder: FilePath,
    *,
    language: str | None = None,
    recipe: Recipe | FilePath = "commands",
    size: Size | None = None,
    **options: Any,
) -> Trained:
    """Trains one model for many words, from a folder that has a folder of recordings for each.

    The other arguments and the errors are those of `train_word`.
    """
    chosen, resolved = Options(**options), _without_languages(Recipe.resolve(recipe, size, language))
    with chosen.session() as session:
        return _train(chosen.sources().with_word_folders(Path(folder), session.say), resolved, chosen, session)


def fine_tune(
    model: Model | FilePath,
    word: str | None = None,
    positives: Folders = (),
    *,
    ignored: Texts = (),
    voices: Texts = (),
    size: Size | None = None,
    **options: Any,
) -> Trained:
    """Teaches a model to ignore its false accepts, which are given as `negatives`, or phrases. The threshold stays.

    Args:
        model: A model, a shipped model's name, or a file.
        word: Which of the model's words `positives` holds, if it has several.
        positives: Takes of the word, which it rehearses beside the templates in its card. Some are held out, to
            judge its recall.
        ignored: Phrases that must not wake it. They are synthesised, and so is the word, to rehearse it.
        voices: Those that say them, as in `train_word`.
        size: That of a shipped wake word, as in `Model.load`.
        **options: Those of `Options`, but for `phones` and `dev_negatives`.

    Raises:
        TrainingError: It would cost over 2 points of recall, or the negatives hold only the word. Nothing is written.
    """
    chosen, original = Options(**options), _model(model, size)
    words, takes = original.card.words, paths_of(positives)
    if chosen.phones or paths_of(chosen.dev_negatives):
        raise TrainingError("fine-tuning keeps the model's recipe and threshold, so it takes no phones or dev audio")
    if takes and not word and len(words) > 1:
        raise TrainingError(f"name the word that --positives holds; the model knows {', '.join(words)}")
    sources = chosen.sources(WordSources(as_in_card(original.card, _checked(word)) if word else words[0], takes))
    with chosen.session() as (cache, device, say, output):
        trained = None
        if tuned := fine_tuned(original, sources, cache, device, say, chosen.screen, _texts(ignored), _texts(voices)):
            lines = list(describe_fine_tuning(tuned.card.figures["refined"]))
            trained = Trained(tuned, tuned.card.figures, lines, output.save(tuned) if output else None)
        return checked_result(trained, output, say)


def write_samples(
    word: str,
    folder: FilePath,
    *,
    language: str | None = None,
    spellings: Texts = (),
    voices: Texts = (),
    recipe: Recipe | FilePath = "default",
    **options: Any,
) -> list[Path]:
    """Saves a few synthetic takes like those that `train_word` would learn from, to listen to."""
    resolved = _for_one_word(Recipe.resolve(recipe, None, language, _texts(spellings), _texts(voices)))
    with replace(Options(**options), out=None).session() as session:
        synthesiser = Synthesiser(_checked(word), resolved, session.cache, torch.get_num_threads(), session.say)
        synthesiser.advise()
        Path(folder).mkdir(parents=True, exist_ok=True)
        return [write_new(Path(folder), voice, sound) for voice, sound in synthesiser.samples()]


def _checked(word: str) -> str:
    try:
        return checked_word(word)
    except ValueError as fault:
        raise TrainingError(str(fault)) from None


def _texts(texts: Texts) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts)


def _model(source: Model | FilePath, size: Size | None) -> Model:
    [model] = load_models({"": source}, size).values()
    return model


def _extension(base: Model | FilePath | None, size: Size | None) -> Extension | None:
    return Extension(_model(base, size)) if base else None


def _without_languages(recipe: Recipe) -> Recipe:
    if recipe.languages:
        raise RecipeError("the recipe lists its words, so it takes no WORD, --data or --samples")
    return recipe


def _for_one_word(recipe: Recipe) -> Recipe:
    if recipe.training.whole_clips:
        raise RecipeError("the recipe tells words apart, so it needs --data")
    return _without_languages(recipe)


def _train(
    sources: Sources,
    recipe: Recipe,
    chosen: Options,
    session: Run,
    extension: Extension | None = None,
    from_text: bool = False,
) -> Trained:
    cache, device, say, output = session
    trunk = load_trunk(recipe)  # a misfit is found before any audio is made or read
    run.expect_training(recipe)
    if from_text:
        with processes.one_first_on_each_machine():
            confirm = chosen.confirm if processes.count() == 1 else None
            sources, recipe = complete(sources, recipe, cache, say, confirm, chosen.default_negatives)
    trained = run.train(
        sources, recipe, trunk, output, cache, device, say, chosen.keep_checkpoint, extension, chosen.screen
    )
    return checked_result(trained, output, say)
