"""The ways to read a word that the dictionary lacks, and how to show one to a person."""

import itertools
import re

import wordfreq

from spikewake.synthesis.contrast import phones
from spikewake.synthesis.language import VOWELS, Language, bare, plain_words
from spikewake.synthesis.near_misses import outline

MOST_READINGS = 4
KNOWN_FROM_ZIPF = 3  # once in a million words
FEWEST_LETTERS = 2  # of a part; one letter would be read by its name
# English sounds as newspapers respell them. Longer signs come first, and other letters stand for themselves.
_LETTERS = {
    "aɪ": "y", "eɪ": "ay", "oʊ": "oh", "əʊ": "oh", "aʊ": "ow", "ɔɪ": "oy", "dʒ": "j", "tʃ": "ch", "ɑɹ": "ar",
    "ɔɹ": "or", "i": "ee", "ɪ": "ih", "ᵻ": "ih", "ɛ": "eh", "æ": "a", "ɑ": "ah", "ɒ": "o", "ɔ": "aw", "ʊ": "uu",
    "u": "oo", "ʌ": "uh", "ə": "uh", "ɐ": "uh", "ɚ": "er", "ɜ": "ur", "ɝ": "ur", "ɹ": "r", "ɾ": "t", "ʔ": "t",
    "j": "y", "ɡ": "g", "ŋ": "ng", "ʃ": "sh", "ʒ": "zh", "θ": "th", "ð": "th", "x": "kh", "ɬ": "l",
}  # fmt: skip
_ONSET = re.compile("(?:[pbkɡf][lɹj]|[tdθ]ɹ|[^ŋ])$")


def _syllables(word: str) -> list[tuple[str, bool]]:
    """Each one's sounds, and whether it has the main stress."""
    sounds = phones(word)
    vowels = [n for n, phone in enumerate(sounds) if phone.sound in VOWELS]
    starts = [0]
    for before, vowel in itertools.pairwise(vowels):
        onset = _ONSET.search("".join(phone.sound for phone in sounds[before + 1 : vowel]))
        starts.append(vowel - len(onset[0] if onset else ""))
    parts = (sounds[start:end] for start, end in zip(starts, [*starts[1:], None], strict=True))
    return [(bare("".join(x.written for x in part)), any(x.is_stressed for x in part)) for part in parts]


def respelled(phonemes: str) -> str:
    """English phonemes in plain letters, with the stress in capitals: "MY-krawft"."""

    def in_letters(sounds: str, is_stressed: bool) -> str:
        letters = re.sub("|".join(_LETTERS), lambda found: _LETTERS[found[0]], sounds)
        letters = "eye" + letters[1:] if sounds.startswith("aɪ") else letters
        return letters.upper() if is_stressed else letters

    return " ".join("-".join(in_letters(*syllable) for syllable in _syllables(word)) for word in phonemes.split())


def shown(spelling: str, language: Language) -> str:
    phonemes = language.phonemes(spelling)
    return f"/{phonemes}/" + f", or {respelled(phonemes)}" * (language.family == "en")


def unknown_words(spelling: str, language: Language) -> list[str]:
    """Those whose sound is a guess. Only English is so irregular that a spelling leaves it open."""
    words = plain_words(spelling).casefold().split() if language.family == "en" else []
    return [word for word in words if word.isalpha() and wordfreq.zipf_frequency(word, "en") < KNOWN_FROM_ZIPF]


def readings(spelling: str, language: Language) -> list[str]:
    """The spelling, and then others that differ only in their vowels. The likeliest come first.

    A word that is cut in two is read as two, so "my croft" has the long vowel that "mycroft" lacks.
    """

    def skeleton(text: str) -> str:
        sounds = "".join(phone.sound for phone in phones(language.phonemes(text)))
        return re.sub(f"[{VOWELS}]", "a", sounds).replace("z", "s")

    words, cuts = plain_words(spelling).split(), {}
    for word in unknown_words(spelling, language):
        for cut in range(FEWEST_LETTERS, len(word) - FEWEST_LETTERS + 1):
            parts = word[:cut], word[cut:]
            if all(re.search("[aeiouy]", part) for part in parts) and skeleton(" ".join(parts)) == skeleton(word):
                text = " ".join(" ".join(parts) if x.casefold() == word else x for x in words)
                cuts[text] = sum(wordfreq.zipf_frequency(part, "en") for part in parts)
    by_sound: dict[str, str] = {}
    for text in (spelling, *sorted(cuts, key=lambda text: -cuts[text])):
        by_sound.setdefault(outline(language.phonemes(text)), text)
    return list(by_sound.values())[:MOST_READINGS]
