"""Other ways to say the same phonemes. A synthesiser has few voices, and a model misses the accents that they lack."""

import re
from typing import NamedTuple

import numpy as np

from spikewake.synthesis.language import VOWELS, Language, Phonemiser

# What each sound becomes in some accent. An empty choice drops it.
_NEIGHBOURS = {
    "ə": "ɐ ʌ ɑ ɔ ɛ", "ɐ": "ə æ ɑ ɑː ɛ", "ʌ": "ɐ ɑ ə", "ɚ": "ə ɐ ɛɹ əɹ ɑː ɜː ɔːɹ", "ɜ": "ɛ ə",
    "ɪ": "i iː ə ɛ", "ᵻ": "ɪ ə ɛ", "i": "ɪ", "ɛ": "e æ ɪ", "e": "ɛ", "æ": "a ɛ ɑ", "a": "ɑ æ ɐ",
    "ɑ": "a ʌ ɒ", "ɒ": "ɑ ɔ", "ɔ": "ɒ o ɑ", "o": "ɔ", "u": "ʊ", "ʊ": "u", "ː": "",
    "ɹ": "ɾ r", "r": "ɹ ɾ", "ɾ": "t d", "t": "d ɾ", "v": "w b", "w": "v", "θ": "t s", "ð": "d z", "z": "s",
}  # fmt: skip
NEIGHBOURS = {sound: choices.split(" ") for sound, choices in _NEIGHBOURS.items()}
VOWEL_CHANCE, CONSONANT_CHANCE, STRESS_CHANCE = 0.45, 0.2, 0.25


class Line(NamedTuple):
    """What a synthesiser is to say."""

    text: str
    dialect: str  # as espeak-ng names it
    phonemes: str


def accented(phonemes: str, strength: float, rng: np.random.Generator, reader: Phonemiser | None = None) -> str:
    """At a strength of 0 they stay as they are. A language with a `reader` has its own accents, and no stress."""
    neighbours = reader.NEIGHBOURS if reader else NEIGHBOURS

    def sound(found: re.Match[str]) -> str:
        chance = VOWEL_CHANCE if found[0] in VOWELS else CONSONANT_CHANCE
        changes = found[0] in neighbours and rng.random() < strength * chance
        return str(rng.choice(neighbours[found[0]])) if changes else found[0]

    def weak_vowel(found: re.Match[str]) -> str:
        return str(rng.choice(["ˌ", "ˈ"])) + found[0] if rng.random() < strength * STRESS_CHANCE else found[0]

    stressed = phonemes if reader else re.sub(f"(?<![ˈˌː{VOWELS}])[{VOWELS}]", weak_vowel, phonemes)
    return re.sub("ː+", "ː", re.sub(".", sound, stressed))


def pronounced(text: str, language: Language, strength: float, rng: np.random.Generator) -> Line:
    """In one of the language's dialects, with an accent of this strength on average."""
    dialect = str(rng.choice(language.accents))
    phonemes = accented(language.phonemes(text, dialect), strength * rng.uniform(0, 2), rng, language.reader)
    return Line(text, dialect, phonemes)
