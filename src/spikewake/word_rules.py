"""What a model's words may be. The command line needs this before it imports anything slow."""

import unicodedata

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
