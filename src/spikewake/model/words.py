"""A model's words: what they may be, as users type them and as figures name them."""

import unicodedata
from collections.abc import Mapping
from typing import TypeVar

from spikewake.model import Card

_Value = TypeVar("_Value")
MOST_WORDS, MOST_BRANCHES = 256, 32  # the runtime's limits; it has room for as many languages as branches
LONGEST_WORD = 100


def is_text(text: str) -> bool:
    """No control character, and no byte that was not UTF-8."""
    return not any(unicodedata.category(c) in ("Cc", "Cs") for c in text)


def checked_word(text: str) -> str:
    """One spelling, however the spaces and accents were typed. Raises ValueError."""
    word = unicodedata.normalize("NFC", " ".join(text.split()))
    if not (0 < len(word) <= LONGEST_WORD and is_text(word)):
        raise ValueError(f"a word is 1 to {LONGEST_WORD} characters of text")
    return word


def as_in_card(card: Card, text: str) -> str:
    """The card's spelling, whose accents may be stored with or apart from their letters. An unknown word stays."""
    spellings = {unicodedata.normalize("NFC", word): word for word in card.words}
    return spellings.get(unicodedata.normalize("NFC", text), text)


def keyed_as_in_card(card: Card, by_word: Mapping[str, _Value]) -> dict[str, _Value]:
    return {as_in_card(card, text): value for text, value in by_word.items()}


def with_languages(card: Card) -> str:
    return ", ".join(f"{word} ({language})" for word, language in zip(card.words, card.languages, strict=True))
