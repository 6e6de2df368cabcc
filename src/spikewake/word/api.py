"""A word's training from top to bottom, and the other ways into it. It needs the extra `train`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from spikewake.audio.wav import write_new
from spikewake.data.copies import without_copies
from spikewake.data.sources import Sources, WordSources
from spikewake.data.training_set import TrainingSet, splices_of, with_stitches
from spikewake.errors import RecipeError
from spikewake.model import Model, Size
from spikewake.network import Network
from spikewake.progress import count
from spikewake.recipe import Recipe
from spikewake.recipe.reading import shipped_recipes
from spikewake.train import processes
from spikewake.train.cards import first_card
from spikewake.train.loop import expect_training, optimise
from spikewake.train.options import FilePath, Folders, Options, Strings, model_of, paths_of, texts_of, word_of
from spikewake.train.result import Trained, checked_result
from spikewake.train.run import Run
from spikewake.train.teacher import load_teacher
from spikewake.train.trunk import load_trunk
from spikewake.word import summary
from spikewake.word.calibrate import held_out_figures, with_sensitivities, with_thresholds
from spikewake.word.conditions import figures_by_condition
from spikewake.word.extend import Extension
from spikewake.word.from_text import complete, synthesiser_of
from spikewake.word.rehearsal import word_templates
from spikewake.word.screening.screen import screened
from spikewake.word.trainer import Trainer


def train_word(
    word: str,
    positives: Folders = (),
    *,
    dev_positives: Folders = (),
    language: str | None = None,
    spellings: Strings = (),
    ignored: Strings = (),
    voices: Strings = (),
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
    chosen, word, extension = Options(**options), word_of(word), _extension(add_to, size)
    resolved = _for_one_word(
        Recipe.resolve(recipe, None if extension else size, language, *map(texts_of, (spellings, voices, ignored)))
    )
    sources = chosen.sources(
        WordSources(word, paths_of(positives), paths_of(dev_positives), language=resolved.language)
    )
    with chosen.run() as run:
        resolved = extension.fit(resolved.with_word(word)) if extension else resolved
        return checked_result(train(sources, resolved, run, extension, from_text=True), run)


def train(
    sources: Sources, recipe: Recipe, run: Run, extension: Extension | None = None, *, from_text: bool = False
) -> Trained | None:
    """Every stage in turn. Under `torchrun`, only the first process gets the result.

    An `extension` must have fitted the recipe. The figures are then those of the new branches alone.
    """
    words, base = [word.text for word in sources.words], extension.model if extension else None
    trunk, teacher = load_trunk(recipe), load_teacher(recipe, words)  # a misfit is found before any audio is read
    hears_streams = not recipe.training.whole_clips
    screens = run.screens and sources.has_recordings  # the default negatives have transcripts, which sort them
    expect_training(recipe)

    # Synthesise.
    if from_text:
        with processes.one_first_on_each_machine():
            sources, recipe = complete(sources, recipe, run)

    # Cache the features, and hold some out.
    gathered = run.gather(sources, recipe)
    gathered = extension.with_old_words(gathered, recipe) if extension else gathered

    # Screen, and make more takes from those that stay.
    training_set = without_copies(gathered, run.say)
    if screens and hears_streams:
        count("screening", 0)
        training_set = screened(training_set, words, recipe, trunk, run.device, run.say)
    training_set = _with_made_up_takes(training_set, gathered, recipe)
    run.say(summary.describe_audio(training_set, bool(sources.negatives)))

    # Learn, from the checkpoint if there is one.
    templates = [word_templates(takes, training_set.cache) for takes in training_set.words if hears_streams]
    card = replace(first_card(sources, recipe, training_set), sketches=templates)
    build = extension.network if extension else Network
    trainer = Trainer(recipe, trunk, training_set, card, run.device, build, teacher)
    checkpoint = run.checkpoint(recipe, trunk, gathered, training_set, base, teacher)
    optimise(trainer, checkpoint, run.say)
    if processes.rank() > 0:
        return None

    # Quantise, and calibrate the integer model.
    count("measuring", 0, 1)
    model, threads = trainer.model(), torch.get_num_threads()
    model = replace(model, trigger=base.trigger) if base else model
    model = with_thresholds(model, recipe, training_set, threads, base)
    model = with_sensitivities(model, recipe, training_set, threads) if hears_streams else model

    # Measure.
    held_out = held_out_figures(model, training_set, threads)
    held_out |= figures_by_condition(model, recipe, training_set) if hears_streams else {}
    figures = {"held_out": held_out, "encoder_steps_q8": trainer.encoder_steps}
    figures |= {"lacking_voices": list(sources.lacking_voices)} if sources.lacking_voices else {}
    model = replace(model, card=replace(model.card, figures=figures))

    # Save.
    whole, has_failed = extension.joined(model) if extension else model, summary.has_failed(model)
    path = run.save(whole, checkpoint, has_failed)
    lines = list(summary.describe(model, recipe.trigger.false_accepts_per_hour, path))
    return Trained(whole, figures, lines, path, has_failed)


def _with_made_up_takes(kept: TrainingSet, gathered: TrainingSet, recipe: Recipe) -> TrainingSet:
    """Splices are made again if a take was left out."""
    with processes.one_first_on_each_machine():
        if list(map(len, kept.words)) != list(map(len, gathered.words)):
            kept = replace(kept, splices=splices_of(kept.words, recipe, kept.cache))
        return with_stitches(kept, recipe)


def train_languages(
    recipe: Recipe | FilePath,
    *,
    voices: Strings = (),
    size: Size | None = None,
    add_to: Model | FilePath | None = None,
    **options: Any,
) -> Trained:
    """Trains one model for the words of several languages, which the recipe lists with their folders.

    The other arguments and the errors are those of `train_word`.
    """
    chosen, extension = Options(**options), _extension(add_to, size)
    resolved = Recipe.resolve(recipe, None if extension else size, voices=texts_of(voices))
    if not resolved.languages:
        raise RecipeError("give a WORD, or --data DIR, or a --recipe that lists languages")
    root = Path() if isinstance(recipe, Recipe) or recipe in shipped_recipes() else Path(recipe).parent
    with chosen.run() as run:
        resolved = extension.fit(resolved) if extension else resolved
        sources = chosen.sources().with_languages(resolved, root)
        return checked_result(train(sources, resolved, run, extension, from_text=True), run)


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
    with chosen.run() as run:
        return checked_result(train(chosen.sources().with_word_folders(Path(folder), run.say), resolved, run), run)


def write_samples(
    word: str,
    folder: FilePath,
    *,
    language: str | None = None,
    spellings: Strings = (),
    voices: Strings = (),
    recipe: Recipe | FilePath = "default",
    **options: Any,
) -> list[Path]:
    """Saves a few synthetic takes like those that `train_word` would learn from, to listen to."""
    resolved = _for_one_word(Recipe.resolve(recipe, None, language, texts_of(spellings), texts_of(voices)))
    with replace(Options(**options), out=None).run() as run:
        synthesiser = synthesiser_of(WordSources(word_of(word), ()), resolved, run)
        synthesiser.advise()
        Path(folder).mkdir(parents=True, exist_ok=True)
        return [write_new(Path(folder), voice, sound) for voice, sound in synthesiser.samples()]


def _extension(base: Model | FilePath | None, size: Size | None) -> Extension | None:
    return Extension(model_of(base, size)) if base else None


def _without_languages(recipe: Recipe) -> Recipe:
    if recipe.languages:
        raise RecipeError("the recipe lists its words, so it takes no WORD, --data or --samples")
    return recipe


def _for_one_word(recipe: Recipe) -> Recipe:
    if recipe.training.whole_clips:
        raise RecipeError("the recipe tells words apart, so it needs --data")
    return _without_languages(recipe)
