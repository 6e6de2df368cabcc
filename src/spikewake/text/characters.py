"""Typed text as ASCII, or the reason why it cannot be said."""

import unicodedata

from spikewake.errors import TextError

LONGEST_TEXT = 100
TOO_LONG = "the {what} has {length} characters, and the most is {most}"
NOT_ENGLISH = (
    "English has no {typed!r}, and only English can be typed. "
    "For a word in another language, use spikewake train --language"
)
CANNOT_SAY = "cannot tell how {typed!r} is said: write it in words, or leave it out"
_APOSTROPHES, _HYPHENS, _MINUS = "\u2018\u2019\u02bc\u02bb\u00b4`", "\u2010\u2011", "\u2212"
_PLAINER = str.maketrans(
    dict.fromkeys(_APOSTROPHES, "'")
    | dict.fromkeys(_HYPHENS + _MINUS, "-")
    | dict.fromkeys("™®©\u200b", " ")
    | {"æ": "ae", "Æ": "AE", "œ": "oe", "Œ": "OE", "°": " degrees "}
)


def to_ascii(text: str) -> str:
    """Without accents, and with a space for any other kind of white space or punctuation."""
    if len(text) > LONGEST_TEXT:
        raise TextError(TOO_LONG.format(what="text", length=len(text), most=LONGEST_TEXT))
    return "".join(_to_ascii(part, typed) for typed in text for part in _decomposed(typed))


def _decomposed(typed: str) -> str:
    return unicodedata.normalize("NFKD", typed.translate(_PLAINER)).translate(_PLAINER)


def _to_ascii(part: str, typed: str) -> str:
    kind = unicodedata.category(part)
    if kind[0] == "Z" or kind == "Cc":
        return " "
    if part.isascii():
        return part
    if kind[0] == "P":
        return " "
    if kind in ("Mn", "Cf"):  # accents, and marks that do not show
        return ""
    if kind[0] in "LMN":
        raise TextError(NOT_ENGLISH.format(typed=typed))
    raise TextError(CANNOT_SAY.format(typed=typed))
