"""What training from a spelling adds to the user's own audio: synthetic speech, and the default negatives."""

import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

import torch

from spikewake.data.corpus import longest_word_s
from spikewake.data.downloads import default_negatives
from spikewake.data.downloads.collections import COLLECTIONS
from spikewake.data.downloads.download import download
from spikewake.data.sources import Sources, WordSources
from spikewake.errors import TrainingError
from spikewake.files.listing import Source, list_recordings
from spikewake.progress import Say
from spikewake.recipe import Recipe
from spikewake.synthesis.synthesiser import Synthesiser
from spikewake.word.pronunciation import nearest_reading

Confirm = Callable[[str], bool]


def _has_default_negatives(sources: Sources, say: Say, confirm: Confirm | None) -> bool:
    """Offers to download them, if there are no others and someone is there to answer."""
    if default_negatives.is_downloaded():
        return True
    if sources.negatives:
        say("using only your negatives; `spikewake data download negatives` gets 10 hours more")
        return False
    say(f"no --negatives were given. {COLLECTIONS['negatives'].about}")
    if not confirm:
        say("going on without them; `spikewake data download negatives` gets them")
    elif confirm("They make a better model, and measure its false accepts. Download them?"):
        download(COLLECTIONS["negatives"], default_negatives.default_folder())
        return True
    return False


def _files(folders: Iterable[Source]) -> list[Path]:
    return [file for folder in folders for file in list_recordings(folder)]


def _as_the_takes_say(word: WordSources, recipe: Recipe, cache: Path, say: Say) -> tuple[Synthesiser, str | None]:
    """If the word has several readings, the user's takes choose. It also returns one that is not the word's own."""
    synthesiser = Synthesiser(word.text, recipe, cache, torch.get_num_threads(), say)
    said = synthesiser.takes_of_readings() if word.positives else {}
    reading = nearest_reading(said, _files(word.positives), cache) if said else None
    if reading is None:
        synthesiser.advise()
    if reading in (None, word.text):
        return synthesiser, None
    say(f'your takes sound more like "{reading}"')
    recipe = recipe.changed(synthesis={"spellings": [reading]})
    return Synthesiser(word.text, recipe, cache, torch.get_num_threads(), say), reading


def check_can_ignore(recipe: Recipe, words: int) -> None:
    """Among several words, a phrase could hold another of them."""
    if words > 1 or not recipe.synthesis.takes or not all(word.synthesised for word in recipe.words):
        raise TrainingError("phrases to ignore need a model of one word, which learns from synthetic takes")


def recipe_of_word(recipe: Recipe, word: WordSources) -> Recipe:
    """With the word's own language and spellings."""
    for entry in recipe.words:
        if entry.text == word.text:
            recipe = recipe.changed(synthesis={"spellings": entry.spellings})
    return recipe.model_copy(update={"language": word.language or recipe.language})


def _synthesisers(sources: Sources, recipe: Recipe, cache: Path, say: Say) -> tuple[list[Synthesiser], Recipe]:
    listed, synthesisers = {word.text: word for word in recipe.words}, []
    if recipe.synthesis.ignored:
        check_can_ignore(recipe, len(sources.words))
    for word in sources.words:
        entry = listed.get(word.text)
        if recipe.synthesis.takes and (not entry or entry.synthesised):
            synthesiser, reading = _as_the_takes_say(word, recipe_of_word(recipe, word), cache, say)
            synthesisers.append(synthesiser)
            recipe = recipe.with_spelling(word.text, reading) if reading else recipe
        elif not word.positives:
            raise TrainingError(f'without synthetic takes, "{word.text}" needs {"" if entry else "--"}positives')
    return synthesisers, recipe


def with_synthetic_speech(sources: Sources, recipe: Recipe, synthesisers: list[Synthesiser]) -> tuple[Sources, Recipe]:
    """Also lengthens the recipe's windows for a long phrase."""
    for synthesiser in synthesisers:
        synthesiser.expect_work()
    for synthesiser in synthesisers:
        while longest_word_s(recipe) < synthesiser.slow_seconds:
            recipe = recipe.changed(batch={"seconds": round(recipe.batch.seconds + 0.3, 3)})
        sources = synthesiser.add_to(sources, synthesisers)
    return sources, recipe


def complete(
    sources: Sources, recipe: Recipe, cache: Path, say: Say, confirm: Confirm | None = None, with_default: bool = False
) -> tuple[Sources, Recipe]:
    """The quick checks come before the slow steps."""
    sources = sources.listed()
    synthesisers, recipe = _synthesisers(sources, recipe, cache, say)

    def holds_word(text: str) -> bool:
        return any(word.text.lower() in text for word in sources.words) or any(x.holds_word(text) for x in synthesisers)

    noise: list[Source] = []
    if with_default and _has_default_negatives(sources, say, confirm):
        say(f"using the negatives in {default_negatives.default_folder()}")
        given = set(map(os.path.realpath, _files([*sources.negatives, *sources.dev_negatives, *sources.noise])))
        negatives, noise = default_negatives.negatives_and_noise(holds_word, given)
        credits = [*sources.credits, *default_negatives.CREDITS]
        # English speech would hide the false accepts of a word in another language.
        is_english = all((word.language or recipe.language).partition("-")[0] == "en" for word in sources.words)
        held_out_from = 0 if is_english else len(sources.negatives)
        sources = replace(
            sources, negatives=[*sources.negatives, *negatives], held_out_from=held_out_from, credits=credits
        )
    sources, recipe = with_synthetic_speech(sources, recipe, synthesisers)
    return replace(sources, noise=[*sources.noise, *noise]), recipe
