"""Cuts typed text into words, numbers and abbreviations, and says each."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from spikewake.errors import TextError
from spikewake.text.characters import to_ascii
from spikewake.text.dictionary import look_up
from spikewake.text.guess import guess
from spikewake.text.numerals import in_words
from spikewake.text.phones import Pronunciation, with_s
from spikewake.text.ranking import Ranked, either, in_turn, of_word

SIGNS = {"&": "and", "+": "plus", "@": "at", "%": "percent", "=": "equals", "#": "number", "-": "minus", ".": "dot"}
# Words that are also abbreviations when they are in capitals.
ALSO_SPELLED = frozenset(["ad", "am", "eta", "ira", "it", "la", "led", "pa", "sat", "ups", "us", "who"])
LONGEST_ABBREVIATION = 5
NO_WORDS = "the text has no words"
_WHOLE = r"(?:[1-9]\d{0,2}(?:,\d{3})+(?!\d)|\d+)"
TOKEN = re.compile(
    rf"""(?: (?P<dollar>\$)? (?P<number> \d\d?:\d\d(?!\d) | {_WHOLE}(?:st|nd|rd|th)\b
                | (?:{_WHOLE}|(?<![\w.])(?=\.\d))(?:\.\d+)* )
           | (?P<letters> (?:[a-z]\.)+[a-z]\b )
           | (?P<word> [a-z]+(?:['-][a-z]+)* )
         ) (?P<s> (?:'|(?<=0))s\b )?
       | (?P<sign> [&+@%=] | \#(?=\d) | (?<!\S)-(?=\d) | (?<=[a-z])\.(?=(?:com|org|net)\b) )""",
    re.VERBOSE | re.IGNORECASE,
)
CAMEL_CASE = re.compile(r"[A-Z]?[a-z]{2,}|[A-Z]+(?![a-z])")
# Consonants with which a word can start, a vowel, and no long run of consonants at the end.
SAYABLE = re.compile(
    r"(s?[^aeiou]?h?[lrwy]?|[gkp]n|ps|t[sz])[aeiouy](.*[aeiouy])?[hw]?[lmnr]?([^aeiou]?)\3?[hkst]{0,2}"
)


class Part(NamedTuple):
    readings: Ranked
    guessed: str = ""  # its spelling, if the dictionary lacks it


def pronounce(text: str) -> list[Pronunciation]:
    """Each usual way to say English text, likeliest first, and at most 8. Raises `TextError`."""
    return list(readings(text))


def readings(text: str) -> Ranked:
    return in_turn(part.readings for part in _parts(text))


def guessed(text: str) -> list[str]:
    """The words of the text that the dictionary lacks."""
    return list(dict.fromkeys(part.guessed for part in _parts(text) if part.guessed))


def _parts(typed: str) -> list[Part]:
    text = to_ascii(typed)
    parts = [part for token in TOKEN.finditer(text) for part in _token(token)]
    if not parts:
        raise TextError(NO_WORDS)
    return parts


def _token(token: re.Match[str]) -> list[Part]:
    before, after = token.string[: token.start()], token.string[token.end() :]
    if token["sign"]:
        parts = [Part(_known(SIGNS[token["sign"]]))]
    elif number := token["number"]:
        unit = (" dollar" if number == "1" else " dollars") if token["dollar"] else ""
        parts = [Part(either(_known(words + unit) for words in in_words(number.lower())))]
    elif token["letters"] or _is_spelled(token["word"], before, after):
        parts = [Part(_spelled((token["letters"] or token["word"]).replace(".", "")))]
    else:
        parts = list(_word(token["word"], capitals_stand_out=not token.string.isupper()))
    return _plural(parts) if token["s"] else parts


def _is_spelled(word: str, before: str, after: str) -> bool:
    """As in "plan a", "a b c", "7 am", "C-3PO" and "AT&T", whatever the dictionary says."""
    is_joined = any(x.isdigit() or x == "&" for x in before[-1:] + after[:1])
    if word.lower() == "a":
        return is_joined or re.match(r"\W*($|[a-z](?![\w'-]))", after, re.IGNORECASE) is not None
    if word.lower() == "am" and before.rstrip()[-1:].isdigit():
        return True
    return is_joined and word.isupper() and word.isalpha() and len(word) <= 2


def _word(word: str, capitals_stand_out: bool) -> Iterator[Part]:
    lower, humps = word.lower(), CAMEL_CASE.findall(word)
    if variants := look_up(lower):
        ways = [of_word(variants), *([_spelled(word)] if word.isupper() and lower in ALSO_SPELLED else [])]
        yield Part(either(reversed(ways) if capitals_stand_out else ways))
    elif "-" in word:
        for piece in word.split("-"):
            yield from _word(piece, capitals_stand_out)
    elif lower.endswith("'s") or re.fullmatch(r"[A-Z]{2,}s", word):
        yield from _plural(list(_word(word[:-1].removesuffix("'"), capitals_stand_out)))
    elif len(humps) > 1 and "".join(humps) == word and all(x.isupper() or look_up(x.lower()) for x in humps):
        for hump in humps:
            yield from _word(hump, capitals_stand_out)
    else:
        yield Part(_unknown(word, capitals_stand_out), word)


def _unknown(word: str, capitals_stand_out: bool) -> Ranked:
    """A name, or an abbreviation that is spelled."""
    letters = word.replace("'", "").lower()
    if not set(letters) & set("aeiouy"):
        return _spelled(letters)
    guesses = guess(word.lower())
    said = of_word(guesses)
    if said and len(letters) > LONGEST_ABBREVIATION:
        return said
    if not (said and SAYABLE.fullmatch(letters)) or (word.isupper() and len(letters) <= 3):
        return either([_spelled(letters), of_word(guesses[:1])])
    return either([said, _spelled(letters)]) if word.isupper() and capitals_stand_out else said


def _known(words: str) -> Ranked:
    return in_turn(of_word(look_up(word)) for word in words.split())


def _spelled(letters: str) -> Ranked:
    return {tuple(("EY",) if letter == "a" else look_up(letter)[0] for letter in letters.lower()): 0}


def _plural(parts: list[Part]) -> list[Part]:
    """With the sound of -s or -'s at the end."""
    longer = {(*x[:-1], with_s(x[-1])): cost for x, cost in parts[-1].readings.items()}
    return [*parts[:-1], Part(longer, parts[-1].guessed)]
