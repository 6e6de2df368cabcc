"""Mandarin syllables in pinyin, and in the nearest English phones, so that an English aligner can place them."""

import itertools
import re
from typing import NamedTuple

from pypinyin import Style, lazy_pinyin
from pypinyin.contrib.tone_convert import to_finals, to_initials

_INITIALS = {"h": "HH", "j": "JH", "q": "CH", "x": "SH", "zh": "JH", "z": "D Z", "c": "T S"}  # others are as spelled
_GLIDES = {"i": "Y", "u": "W", "v": "Y"}
_FINALS = {
    "a": "AA", "ai": "AY", "an": "AA N", "ang": "AA NG", "ao": "AW", "e": "AH", "ei": "EY", "en": "AH N",
    "eng": "AH NG", "er": "AA R", "i": "IY", "ian": "Y EH N", "ie": "Y EH", "in": "IY N", "ing": "IY NG", "o": "AO",
    "ong": "UH NG", "ou": "OW", "u": "UW", "v": "Y UW", "van": "Y W EH N", "ve": "Y W EH", "vn": "Y UW N",
}  # fmt: skip
_BUZZED = {"z": "IH", "c": "IH", "s": "IH", "zh": "ER", "ch": "ER", "sh": "ER", "r": "ER"}  # what "i" is after these
_NEUTRAL = "5"


class Syllable(NamedTuple):
    phones: list[str]
    tone: str

    @property
    def labels(self) -> list[str]:
        """The vowel and what follows it carry the tone's number."""
        vowel = next(n for n, phone in enumerate(self.phones) if phone[0] in "AEIOU")
        return [phone + self.tone * (n >= vowel and self.tone != _NEUTRAL) for n, phone in enumerate(self.phones)]


def pinyin_of(characters: str) -> list[str]:
    """Each syllable with its tone's number, and "?" for what has no reading."""
    return lazy_pinyin(characters, Style.TONE3, lambda _: "?", neutral_tone_with_five=True)


def _phones(pinyin: str) -> list[str]:
    """There are none for a hum, such as "m"."""
    initial, final = to_initials(pinyin), to_finals(pinyin)
    if final == "i" and initial in _BUZZED:
        rest = _BUZZED[initial]
    elif final in _FINALS:
        rest = _FINALS[final]
    elif final[:1] in _GLIDES:
        rest = f"{_GLIDES[final[0]]} {_FINALS[final[1:]]}"
    else:
        return []
    return f"{_INITIALS.get(initial, initial.upper())} {rest}".split()


def syllables(phrase: str) -> list[Syllable]:
    """Of Chinese characters with no pause between them. There are none if it holds anything else."""
    read = pinyin_of(phrase)
    if not all(re.fullmatch("[a-z]+[1-5]", pinyin) and _phones(pinyin) for pinyin in read):
        return []
    # A third tone before another is said as a second.
    tones = ("2" if a[-1] == b[-1] == "3" else a[-1] for a, b in itertools.pairwise([*read, _NEUTRAL]))
    return list(map(Syllable, map(_phones, read), tones))
