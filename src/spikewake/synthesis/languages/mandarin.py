"""Mandarin in the phonemes that Kokoro learned, with an arrow for each tone. pypinyin reads the characters."""

import re
from functools import cache

import numpy as np
from pinyin_to_ipa import pinyin_to_ipa
from pypinyin.contrib.tone_convert import to_tone3

from spikewake.synthesis.languages.pinyin import pinyin_of

ESPEAK_VOICE = "cmn-latn-pinyin"  # before version 1.52, "cmn" reads characters as English: "bay three jing one"
# As many say them in the south.
NEIGHBOURS = {"ꭧ": ["ʦ"], "ʂ": ["s"], "ŋ": ["n"], "ɻ": ["l"], "x": ["h"]}
_SIGNS = {
    "˧˩˧": "↓", "˧˥": "↗", "˥˩": "↘", "˥": "→", "ɻ\u0329": "ɨ", "ɹ\u0329": "ɨ", "ts": "ʦ", "tɕ": "ʨ", "ʈʂ": "ꭧ",
    "\u032f": "",
}  # fmt: skip
_DIGITS = str.maketrans("0123456789", "零一二三四五六七八九")
# The second and third tones are not told apart: a third before a third becomes a second.
_OTHER_TONES = {"1": "234", "2": "14", "3": "14", "4": "123"}


@cache
def _sounds(syllable: str) -> str:
    """Of pinyin with the tone's number, or "" if it is none."""
    try:
        sounds = "".join(pinyin_to_ipa(syllable)[0])
    except ValueError:
        return ""
    return re.sub("|".join(_SIGNS), lambda found: _SIGNS[found[0]], sounds)


def _as_pinyin(word: str) -> list[str]:
    """Its syllables, if it is pinyin with tones, such as "bei3jing1" or "běi"."""
    syllables = re.findall(r"[^\W\d]+\d?|.", to_tone3(word.lower()) if word.isalpha() else word.lower())
    return syllables if all(re.fullmatch("[a-zü]+[1-5]", x) and _sounds(x) for x in syllables) else []


def _syllables(run: str) -> list[str]:
    """There are none if a character has no reading."""
    if pinyin := _as_pinyin(run):
        return pinyin
    read = pinyin_of(run.translate(_DIGITS))
    return read if all(map(_sounds, read)) else []


def phonemes(run: str) -> str:
    return "".join(map(_sounds, _syllables(run)))


def for_espeak(run: str) -> str:
    return " ".join(_syllables(run))


def with_other_tones(run: str, rng: np.random.Generator) -> str:
    """Its pinyin, with a clear change of every tone but the neutral one."""
    return "".join(x[:-1] + rng.choice(list(_OTHER_TONES.get(x[-1], x[-1]))) for x in _syllables(run))
