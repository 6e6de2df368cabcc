"""What a page with typing takes from Python as data, so that the scripts in web_typing hold only the steps."""

import gzip
import json
import re
from contextlib import suppress
from dataclasses import replace
from functools import cache
from types import ModuleType

from spikewake.errors import TextError
from spikewake.model import Model, typed
from spikewake.model import search as chains
from spikewake.model.search import Search
from spikewake.text import characters, dictionary, guess, letters_to_sounds, phones, ranking, say, spelling
from spikewake.text.numerals import in_words

_FOR_JSON = int, float, str, tuple, dict, frozenset, re.Pattern
_CODE_POINTS = *range(0x3040), *range(0xFB00, 0x10000)  # between them, nearly all are of East Asian scripts


def blank(model: Model) -> Model:
    """With no chains, and with marks in its card where a phrase and its figures go."""
    card = replace(model.card, words=["{phrase}"], figures={"{figures}": 0})
    return replace(model, readout=replace(_search(model), chains=()), card=card)


def gzipped(model: Model) -> dict[str, bytes]:
    """What tables.js unpacks, for phrases on this typed model's trunk."""
    tables = {
        "characters": _constants(characters) | {"ASCII": _ascii()},
        "guess": _constants(guess),
        "network": _constants(letters_to_sounds),
        "numbers": _numbers(),
        "phones": _constants(phones),
        "ranking": _constants(ranking),
        "say": _constants(say),
        "spelling": _constants(spelling),
        "typed": _constants(typed, (int, float)) | _constants(chains) | _messages(_search(model)),
        "trunk": _trunk(model),
        "licence": dictionary.FILE.with_name("LICENSE").read_text(encoding="utf-8"),
    }
    return {
        "tables": gzip.compress(json.dumps(tables, default=_for_json).encode(), 6, mtime=0),
        "dictionary": dictionary.FILE.read_bytes(),
        "weights": letters_to_sounds.FILE.read_bytes(),
    }


def _search(model: Model) -> Search:
    assert isinstance(model.readout, Search)
    return model.readout


def _constants(module: ModuleType, kinds: tuple[type, ...] = _FOR_JSON) -> dict[str, object]:
    """Its public ones of these kinds."""
    return {name: x for name, x in vars(module).items() if re.fullmatch(r"[A-Z]\w*", name) and isinstance(x, kinds)}


def _for_json(value: frozenset[str] | re.Pattern[str]) -> list[str]:
    """A pattern becomes the arguments of JavaScript's RegExp."""
    if isinstance(value, frozenset):
        return sorted(value)
    source = "".join(value.pattern.split()) if value.flags & re.VERBOSE else value.pattern
    return [source.replace("(?P<", "(?<"), "gi" if value.flags & re.IGNORECASE else "g"]


@cache
def _ascii() -> dict[str, str]:
    found = {}
    for character in map(chr, _CODE_POINTS):
        with suppress(TextError):
            found[character] = characters.to_ascii(character)
    return found


@cache
def _numbers() -> dict[str, list[str]]:
    """The ways to say each number that the page takes."""
    whole = (f"{number:0{digits}}" for digits in (1, 2, 3) for number in range(10_000 if digits == 1 else 100))
    ordinals = (f"{number}{end}" for number in range(1, 101) for end in ("st", "nd", "rd", "th"))
    times = (f"{hour}:{minute:02}" for hour in range(24) for minute in range(60))
    return {written: in_words(written) for written in (*whole, *ordinals, *times)}


def _messages(search: Search) -> dict[str, str]:
    """The warning and the refusal of `Model.from_text`, which a phrase with no strength gets both of."""
    ways = {b"": -search.worth_q8_of(b"")}
    messages = {"WARNING": next(typed._weaknesses(search, {"{phrase}": ways}))}
    try:
        typed._refuse_useless(search, "{phrase}", ways)
    except TextError as refusal:
        messages["REFUSAL"] = str(refusal)
    return messages


def _trunk(model: Model) -> dict[str, object]:
    """The search's tables, and the places in the blank model's file at which a phrase's parts go."""
    empty = blank(model)
    search, file, card = _search(empty), empty.to_bytes(), empty.card.pack()
    start = file.rindex(search.pack())
    return {
        "names": search.names,
        "worthQ8": search.worth_q8.tolist(),
        "card": card.decode(),
        "countAt": start + chains.FIELD_BYTES - 8,  # the last field but one
        "chainsAt": start + len(search.pack()),
        "cardAt": file.rindex(card) - 4,  # its length comes first
    }
