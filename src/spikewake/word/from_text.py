"""What training from a spelling adds to the user's own audio: synthetic speech, and the default negatives."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Self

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
from spikewake.train.run import Confirm, Run
from spikewake.word.pronunciation import nearest_reading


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


def synthesiser_of(word: WordSources, recipe: Recipe, run: Run, reading: str | None = None) -> Synthesiser:
    """In the word's own language, and as the `reading` or else its spellings have it."""
    listed = [entry.spellings for entry in recipe.words if entry.text == word.text]
    spellings = [reading] if reading else next(iter(listed), recipe.synthesis.spellings)
    own = recipe.changed(synthesis={"spellings": spellings}).model_copy(
        update={"language": word.language or recipe.language}
    )
    return Synthesiser(word.text, own, run.cache, torch.get_num_threads(), run.say)


def _as_the_takes_say(word: WordSources, recipe: Recipe, run: Run) -> tuple[Synthesiser, str | None]:
    """If the word has several readings, the user's takes choose. It also returns one that is not the word's own."""
    synthesiser = synthesiser_of(word, recipe, run)
    said = synthesiser.takes_of_readings() if word.positives else {}
    reading = nearest_reading(said, _files(word.positives), run.cache) if said else None
    if reading is None:
        synthesiser.advise()
    if reading in (None, word.text):
        return synthesiser, None
    run.say(f'your takes sound more like "{reading}"')
    return synthesiser_of(word, recipe, run, reading), reading


def check_can_ignore(recipe: Recipe, words: int) -> None:
    """Among several words, a phrase could hold another of them."""
    if words > 1 or not recipe.synthesis.takes or not all(word.synthesised for word in recipe.words):
        raise TrainingError("phrases to ignore need a model of one word, which learns from synthetic takes")


def _synthesised(sources: Sources, recipe: Recipe) -> Iterator[WordSources]:
    if recipe.synthesis.ignored:
        check_can_ignore(recipe, len(sources.words))
    listed = {word.text: word for word in recipe.words}
    for word in sources.words:
        entry = listed.get(word.text)
        if recipe.synthesis.takes and (not entry or entry.synthesised):
            yield word
        elif not word.positives:
            raise TrainingError(f'without synthetic takes, "{word.text}" needs {"" if entry else "--"}positives')


class SyntheticSpeech:
    """Of the words that are not only recorded. It makes its quick checks at once, and its audio in `added_to`."""

    def __init__(self, synthesisers: list[Synthesiser], readings: Mapping[str, str]) -> None:
        self._synthesisers, self._readings = synthesisers, readings

    @classmethod
    def of(cls, sources: Sources, recipe: Recipe, run: Run) -> Self:
        chosen = {word.text: _as_the_takes_say(word, recipe, run) for word in _synthesised(sources, recipe)}
        return cls([x for x, _ in chosen.values()], {text: reading for text, (_, reading) in chosen.items() if reading})

    def holds_word(self, text: str) -> bool:
        return any(synthesiser.holds_word(text) for synthesiser in self._synthesisers)

    def added_to(self, sources: Sources) -> Sources:
        for synthesiser in self._synthesisers:
            synthesiser.expect_work()
        for synthesiser in self._synthesisers:
            sources = synthesiser.add_to(sources, self._synthesisers)
        return sources

    def fitted(self, recipe: Recipe) -> Recipe:
        """All that speech changes in a recipe: the readings that the takes chose, and room for the longest phrase."""
        for text, reading in self._readings.items():
            recipe = recipe.with_spelling(text, reading)
        while any(longest_word_s(recipe) < synthesiser.slow_seconds for synthesiser in self._synthesisers):
            recipe = recipe.changed(batch={"seconds": round(recipe.batch.seconds + 0.3, 3)})
        return recipe


def _with_default_negatives(sources: Sources, language: str, speech: SyntheticSpeech) -> tuple[Sources, list[Source]]:
    """It also returns their noise."""

    def holds_word(text: str) -> bool:
        return any(word.text.lower() in text for word in sources.words) or speech.holds_word(text)

    given = set(map(os.path.realpath, _files([*sources.negatives, *sources.dev_negatives, *sources.noise])))
    negatives, noise = default_negatives.negatives_and_noise(holds_word, given)
    # English speech would hide the false accepts of a word in another language.
    is_english = all((word.language or language).partition("-")[0] == "en" for word in sources.words)
    return replace(
        sources,
        negatives=[*sources.negatives, *negatives],
        held_out_from=0 if is_english else len(sources.negatives),
        credits=[*sources.credits, *default_negatives.CREDITS],
    ), noise


def complete(sources: Sources, recipe: Recipe, run: Run) -> tuple[Sources, Recipe]:
    """The quick checks come before the slow steps."""
    sources, noise = sources.listed(), list[Source]()
    speech = SyntheticSpeech.of(sources, recipe, run)
    if run.takes_default_negatives and _has_default_negatives(sources, run.say, run.confirm):
        run.say(f"using the negatives in {default_negatives.default_folder()}")
        sources, noise = _with_default_negatives(sources, recipe.language, speech)
    sources = speech.added_to(sources)  # it makes noise for a user who gave none, so the default noise comes after
    return replace(sources, noise=[*sources.noise, *noise]), speech.fitted(recipe)
