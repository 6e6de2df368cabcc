"""What training from a spelling adds to the user's own audio: synthetic speech, and the default negatives."""

import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

import torch

from spikewake.data import default_negatives
from spikewake.data.collections import COLLECTIONS
from spikewake.data.corpus import longest_word_s
from spikewake.data.download import download
from spikewake.data.progress import Say
from spikewake.data.sources import Sources, Word
from spikewake.errors import TrainingError
from spikewake.files.listing import Source, list_recordings
from spikewake.recipe import Recipe
from spikewake.synthesis.synthesiser import Synthesiser
from spikewake.train.pronunciation import nearest_reading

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


def _as_the_takes_say(word: Word, recipe: Recipe, cache: Path, say: Say) -> tuple[Synthesiser, Recipe]:
    """If the word has several readings, the user's takes choose. The recipe then has that as its spelling."""
    synthesiser = Synthesiser(word.text, recipe, cache, torch.get_num_threads(), say)
    said = synthesiser.takes_of_readings() if word.positives else {}
    reading = nearest_reading(said, _files(word.positives), cache) if said else None
    if reading is None:
        synthesiser.advise()
    elif reading != word.text:
        say(f'your takes sound more like "{reading}"')
        recipe = recipe.changed(synthesis={"spellings": [reading]})
        synthesiser = Synthesiser(word.text, recipe, cache, torch.get_num_threads(), say)
    return synthesiser, recipe


def _synthesisers(sources: Sources, recipe: Recipe, cache: Path, say: Say) -> tuple[list[Synthesiser], Recipe]:
    listed, synthesisers = {word.text: word for word in recipe.words}, []
    if recipe.synthesis.ignored and (len(sources.words) > 1 or not recipe.synthesis.takes):
        raise TrainingError("phrases to ignore need synthetic takes, and a training of one word")
    for word in sources.words:
        entry = listed.get(word.text)
        if recipe.synthesis.takes and (not entry or entry.synthesised):
            own = recipe.changed(synthesis={"spellings": entry.spellings}) if entry else recipe
            own = own.model_copy(update={"language": word.language or recipe.language})
            synthesiser, own = _as_the_takes_say(word, own, cache, say)
            synthesisers.append(synthesiser)
            recipe = recipe if entry else recipe.changed(synthesis={"spellings": own.synthesis.spellings})
        elif not word.positives:
            raise TrainingError(f'without synthetic takes, "{word.text}" needs {"" if entry else "--"}positives')
    return synthesisers, recipe


def with_synthetic_speech(sources: Sources, recipe: Recipe, synthesisers: list[Synthesiser]) -> tuple[Sources, Recipe]:
    """Also lengthens the recipe's windows for a long phrase."""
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
        sources = replace(sources, negatives=[*sources.negatives, *negatives], credits=credits)
    sources, recipe = with_synthetic_speech(sources, recipe, synthesisers)
    return replace(sources, noise=[*sources.noise, *noise]), recipe
