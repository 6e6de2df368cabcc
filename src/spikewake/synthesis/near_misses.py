"""Real words and phrases that sound like a wake word."""

import re
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from spikewake.synthesis.language import VOWELS, Language, bare, plain_words

# Sounds that differ by little more than an accent count as the same.
_ALIKE = "aɐɑɒʌæ", "əɚɜɝ", "iɪᵻ", "eɛ", "oɔ", "uʊ", "ɹr", "tɾ", "sz"
ALIKE = str.maketrans({sound: group[0] for group in _ALIKE for sound in group})
CANDIDATES, PARTS = 150, 12
FEWEST_CHANGES, SMALLEST_SHARE = 2, 0.3  # of the sounds, for a phrase to be learned as another word


class NearMisses(NamedTuple):
    """Each list starts with the nearest."""

    to_learn: list[str]
    to_try: list[str]  # also those so near that learning them would cost recall


def _sounds(text: str, language: Language) -> str:
    """One letter a sound. An r after a vowel is left out, as many speakers leave it out."""
    sounds = bare(language.phonemes(text)).replace("dʒ", "ʤ").replace("tʃ", "ʧ").translate(ALIKE)
    return re.sub(f"ɹ(?![{VOWELS}])", "", sounds)


def holds_word(text: str, spellings: Sequence[str], language: Language) -> bool:
    return any(_sounds(spelling, language) in _sounds(text, language) for spelling in spellings)


def near_misses(spellings: Sequence[str], language: Language) -> NearMisses:
    sounds = partial(_sounds, language=language)
    lexicon = {word: sounds(word) for word in language.shares}

    def like(target: str, count: int) -> list[str]:
        found = process.extract(target, lexicon, scorer=Levenshtein.normalized_distance, limit=count)
        return [word for _, _, word in found]

    targets, words = [sounds(spelling) for spelling in spellings], plain_words(spellings[0]).split()
    whole, phrases = targets[0], like(targets[0], CANDIDATES)
    for number, word in enumerate(words if len(words) > 1 else ()):
        others = ["", *like(sounds(word), CANDIDATES // len(words))]
        phrases += [" ".join([*words[:number], other, *words[number + 1 :]]).strip() for other in others]
    # Two words can sound like one, as "a lecture" does.
    for cut in range(2, len(whole) - 1):
        phrases += map(" ".join, zip(like(whole[:cut], PARTS), like(whole[cut:], PARTS)[::-1], strict=True))

    heard = {phrase: sounds(phrase) for phrase in phrases}
    # A phrase that holds the word is the word. A change at either end counts for nothing, since speech may surround it.
    changes = {
        phrase: min(_changes_within(target, its_sounds) for target in targets) for phrase, its_sounds in heard.items()
    }
    to_try = sorted((phrase for phrase in heard if changes[phrase]), key=changes.__getitem__)
    least = max(FEWEST_CHANGES, SMALLEST_SHARE * len(whole))
    return NearMisses([phrase for phrase in to_try if changes[phrase] >= least][:CANDIDATES], to_try)


def _changes_within(target: str, sounds: str) -> int:
    """The fewest edits that turn any stretch of `sounds` into `target`."""
    stretches = (sounds[start:end] for start in range(len(sounds)) for end in range(start + 1, len(sounds) + 1))
    return min((Levenshtein.distance(target, stretch) for stretch in stretches), default=len(target))
