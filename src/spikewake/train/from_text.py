"""What training from a spelling adds to the user's own audio: synthetic speech, and the default negatives."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import torch

from spikewake.data import default_negatives
from spikewake.data.collections import COLLECTIONS
from spikewake.data.corpus import longest_word_s
from spikewake.data.download import download
from spikewake.data.progress import Say
from spikewake.data.sources import Sources
from spikewake.errors import TrainingError
from spikewake.files.listing import Source
from spikewake.recipe import Recipe
from spikewake.synthesis.synthesiser import Synthesiser

Confirm = Callable[[str], bool]


def _has_default_negatives(say: Say, confirm: Confirm | None) -> bool:
    """Offers to download them, if someone is there to answer."""
    if default_negatives.is_downloaded():
        return True
    say(f"no --negatives were given. {COLLECTIONS['negatives'].about}")
    if not confirm:
        say("going on without them; `spikewake data download negatives` gets them")
    elif confirm("They make a better model, and measure its false accepts. Download them?"):
        download(COLLECTIONS["negatives"], default_negatives.default_folder())
        return True
    return False


def _synthesisers(sources: Sources, recipe: Recipe, cache: Path, say: Say) -> Iterator[Synthesiser]:
    listed = {word.text: word for word in recipe.words}
    for word in sources.words:
        entry = listed.get(word.text)
        if recipe.synthesis.takes and (not entry or entry.synthesised):
            own = recipe.changed(synthesis={"spellings": entry.spellings}) if entry else recipe
            own = own.model_copy(update={"language": word.language or recipe.language})
            yield Synthesiser(word.text, own, cache, torch.get_num_threads(), say)
        elif not word.positives:
            raise TrainingError(f'without synthetic takes, "{word.text}" needs {"" if entry else "--"}positives')


def complete(
    sources: Sources, recipe: Recipe, cache: Path, say: Say, confirm: Confirm | None = None
) -> tuple[Sources, Recipe]:
    """Also lengthens the recipe's windows for a long phrase. The quick checks come before the slow steps."""
    sources = sources.listed()
    synthesisers = list(_synthesisers(sources, recipe, cache, say))

    def holds_word(text: str) -> bool:
        return any(word.text.lower() in text for word in sources.words) or any(x.holds_word(text) for x in synthesisers)

    noise: list[Source] = []
    if not sources.negatives and _has_default_negatives(say, confirm):
        say(f"using the negatives in {default_negatives.default_folder()}")
        negatives, noise = default_negatives.negatives_and_noise(holds_word)
        sources = replace(sources, negatives=negatives, credits=default_negatives.CREDITS)
    for synthesiser in synthesisers:
        while longest_word_s(recipe) < synthesiser.slow_seconds:
            recipe = recipe.changed(batch={"seconds": round(recipe.batch.seconds + 0.3, 3)})
        sources = synthesiser.add_to(sources, synthesisers)
    return replace(sources, noise=[*sources.noise, *noise]), recipe
