"""Models of the phrases that are typed on the page, and of any word as a chip takes it."""

import warnings
from dataclasses import replace

from spikewake.errors import PhraseWarning
from spikewake.model import Model, Size
from spikewake.model.names import CHIP_SIZE
from spikewake.model.search import RIVAL, Search
from spikewake.model.typed import is_typed_in
from spikewake.serve.settings import SavedPhrase
from spikewake.text import plain_letters


def phrase_model(phrase: SavedPhrase, size: Size) -> tuple[Model, list[str]]:
    """The model and its warnings. Raises TextError."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", PhraseWarning)
        model = Model.from_text(phrase.text, say=phrase.say.strip() or (), ignored=phrase.ignored, size=size)
    return model, [str(each.message) for each in caught if each.category is PhraseWarning]


def pronunciations(model: Model, word: str) -> list[str]:
    """The likeliest first. A trained word has none."""
    if not isinstance(search := model.readout, Search):
        return []
    number = model.card.words.index(word)
    return [plain_letters(search.named(chain.phones)) for chain in search.chains if chain.word == number]


def on_the_small_trunk(model: Model, word: str) -> Model:
    """One word of a typed model, with its pronunciations and the phrases to ignore. Raises TextError."""
    search, number = model.readout, model.card.words.index(word)
    assert isinstance(search, Search)
    own = [chain for chain in search.chains if chain.word == number]
    if not own or (is_typed_in(model, CHIP_SIZE) and search.words == 1):
        return model
    rivals = [chain for chain in search.chains if chain.word == RIVAL]
    # One of each sets the card and the trigger, and then they all take those chains' place.
    ignored = tuple(model.card.figures.get("ignored", ()))[:1]
    small, _ = phrase_model(SavedPhrase(word, search.spelled(own[0].phones), ignored), CHIP_SIZE)
    top = small.readout
    assert isinstance(top, Search)
    chains = [x._replace(word=min(x.word, 0), phones=top.numbered(search.named(x.phones))) for x in (*own, *rivals)]
    small = replace(small, readout=replace(top, chains=tuple(chains)))
    figures = {"pronunciations": {word: pronunciations(small, word)}, "ignored": model.card.figures.get("ignored", {})}
    return replace(small, card=replace(small.card, figures=figures))
