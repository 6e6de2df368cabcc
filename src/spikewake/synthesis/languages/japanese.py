"""Japanese in the phonemes that Kokoro learned. Janome reads the kanji, and the particles as they are said."""

import re
from collections.abc import Iterator
from functools import cache
from typing import cast

from janome.tokenizer import Token, Tokenizer

ESPEAK_VOICE = "ja"
NEIGHBOURS = {"ɯ": ["ɨ"], "ɨ": ["ɯ"], "ɡ": ["ŋ"], "ʣ": ["z"], "β": ["w"]}
_ROWS = {
    "": "アイウエオ", "k": "カキクケコ", "ɡ": "ガギグゲゴ", "s": "サシスセソ", "ʣ": "ザジズゼゾ", "t": "タチツテト",
    "d": "ダヂヅデド", "n": "ナニヌネノ", "h": "ハヒフヘホ", "b": "バビブベボ", "p": "パピプペポ", "m": "マミムメモ",
    "ɾ": "ラリルレロ",
}  # fmt: skip
_KANA = {kana: start + vowel for start, row in _ROWS.items() for kana, vowel in zip(row, "aiɯeo", strict=True)}
_KANA |= {row[1]: f"{start}ʲi" for start, row in _ROWS.items() if start}
_KANA |= {
    "シ": "ɕi", "ス": "sɨ", "ジ": "ʥi", "ズ": "zɨ", "チ": "ʨi", "ツ": "ʦɨ", "ヂ": "ʥi", "ヅ": "zɨ", "ニ": "ɲi",
    "ヒ": "çi", "フ": "ɸɯ", "ヤ": "ja", "ユ": "jɯ", "ヨ": "jo", "ワ": "βa", "ヮ": "βa", "ヰ": "i", "ヱ": "e", "ヲ": "o",
    "ヴ": "vɯ", "ヵ": "ka", "ヶ": "ke", "ッ": "ʔ", "ー": "ː", "ン": "ɴ",
}  # fmt: skip
_SMALL = dict(zip("ァィゥェォャュョ", "aiɯeoaɨo", strict=True))  # each replaces the vowel before it
_GLIDES = {"イ": "j", "ウ": "β"}
_NASALS = {"m": "mpb", "ŋ": "kɡ", "ɲ": "ɲʨʥ", "n": "ntdɾz"}  # what ン becomes before these
_KATAKANA = {code: code + 0x60 for code in range(ord("ぁ"), ord("ゖ") + 1)}
_DIGITS = str.maketrans("0123456789", "零一二三四五六七八九")


@cache
def _tokenizer() -> Tokenizer:
    return Tokenizer()


def for_espeak(run: str) -> str:
    """Its words in katakana, as they are said. It is "" if a character has no reading."""
    tokens = cast(Iterator[Token], _tokenizer().tokenize(run.translate(_DIGITS)))
    read = " ".join(x.surface.translate(_KATAKANA) if x.phonetic == "*" else x.phonetic for x in tokens)
    read = re.sub(f" (?=[{''.join(_SMALL)}ーッン])|(?<=ッ) ", "", read)  # a new name is cut anywhere
    return read if set(read) <= {*_KANA, *_SMALL, " "} else ""


def _mora(found: re.Match[str]) -> str:
    kana, small = found.groups()
    sounds = _KANA.get(kana) or _SMALL[kana]
    if not small:
        return sounds
    start = _GLIDES.get(kana, sounds[:-1])
    if small in "ィャュョ" and start in ("t", "d", "ɸ", "v"):
        start += "ʲ"
    return sounds + "ː" if sounds[-1] == _SMALL[small] else start + _SMALL[small] if start else sounds + _SMALL[small]


def phonemes(run: str) -> str:
    sounds = re.sub(rf"(\S)([{''.join(_SMALL)}]?)", _mora, for_espeak(run))
    for nasal, before in _NASALS.items():
        sounds = re.sub(f"ɴ(?=[{before}])", nasal, sounds)
    return sounds
