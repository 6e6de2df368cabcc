"""A model's words, as users type them and as figures name them."""

import unicodedata
from collections.abc import Mapping
from typing import TypeVar

from spikewake.model import Card

_Value = TypeVar("_Value")


def as_in_card(card: Card, text: str) -> str:
    """The card's spelling, whose accents may be stored with or apart from their letters. An unknown word stays."""
    spellings = {unicodedata.normalize("NFC", word): word for word in card.words}
    return spellings.get(unicodedata.normalize("NFC", text), text)


def keyed_as_in_card(card: Card, by_word: Mapping[str, _Value]) -> dict[str, _Value]:
    return {as_in_card(card, text): value for text, value in by_word.items()}


def with_languages(card: Card) -> str:
    return ", ".join(f"{word} ({language})" for word, language in zip(card.words, card.languages, strict=True))
