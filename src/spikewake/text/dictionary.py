"""The CMU Pronouncing Dictionary, searched as text, since parsing it would take too long."""

import gzip
from bisect import bisect_left
from functools import cache
from pathlib import Path

from spikewake.text.phones import Phones, decode

FILE = Path(__file__).parent / "data" / "dictionary.txt.gz"


@cache
def _text() -> str:
    return gzip.decompress(FILE.read_bytes()).decode("ascii")


def _line_at(place: int) -> list[str]:
    text = _text()
    return text[text.rfind("\n", 0, place) + 1 : text.index("\n", place)].split()


def look_up(word: str) -> list[Phones]:
    """The usual ways to say a word in lower case, likeliest first. Empty if the dictionary lacks it."""
    place = bisect_left(range(len(_text()) - 1), word, key=lambda place: _line_at(place)[0])
    found, *variants = _line_at(place)
    return [decode(codes) for codes in variants] if found == word else []
