"""From typed phrases to a model: the shipped trunk, whose search is given a chain for each way to say them."""

import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from spikewake.errors import ModelError, PhraseWarning, TextError
from spikewake.model import Card, Files, Model, Size, Texts
from spikewake.model.names import TRUNKS
from spikewake.model.search import LONGEST_CHAIN, RIVAL, Chain, Search, without_ends
from spikewake.model.stages import Trigger
from spikewake.model.words import MOST_WORDS, checked_word
from spikewake.text import Pronunciation, guessed, plain_letters, pronounce, read_say
from spikewake.units import SAMPLE_RATE

_FILES = {"large": "large.model", "small": "typed-small.model"}
WEAK, USELESS = 5.0, 3.0  # strengths, in nats, under which a phrase is warned of and refused
FEWEST_PHONES = 3
MOST_IGNORED, MOST_WAYS = 128, 8  # with MOST_WORDS and the chains from takes, under the runtime's 4,096 chains
MOST_SPARE, SPARE_PHONES = 128, 32  # empty words, and the room that each brings
LESS_LIKELY_Q8 = -128
ANOTHER_WORD_S = 0.45  # after one fired
COMPETE_S = 0.36  # a phrase can pass its threshold before its last word has ended, which may be another phrase's

_Ways = dict[str, dict[bytes, int]]  # each phrase's chains, the best first: their phones and their offset_q8


@cache
def typed_trunk(size: Size) -> Model:
    return Model.load(TRUNKS / _FILES[size])


def is_typed_in(model: Model, size: Size) -> bool:
    return isinstance(model.readout, Search) and model.layers[0].pack() == typed_trunk(size).layers[0].pack()


def typed_model(
    text: Texts,
    say: Texts | Mapping[str, Texts],
    ignored: Texts,
    takes: Files | Mapping[str, Files],
    spare: int,
    size: Size,
) -> Model:
    """`Model.from_text`."""
    phrases, ignored = _phrases(text, MOST_WORDS, "phrases"), _phrases(ignored, MOST_IGNORED, "phrases to ignore")
    names = phrases + _spare_names(spare, phrases)
    spellings, recordings = _by_phrase(say, phrases, "say", str), _by_phrase(takes, phrases, "takes", str, os.PathLike)
    trunk = typed_trunk(size)
    search = trunk.readout
    assert isinstance(search, Search)
    ways = {phrase: _ways(search, phrase, spellings.get(phrase, [])) for phrase in phrases}
    for phrase, own in ways.items():
        _refuse_useless(search, phrase, own)
    rivals = _rivals(search, ignored, ways)
    for phrase, files in recordings.items():
        from spikewake.model.takes import suited  # it reads audio

        others = [*rivals.values(), *(own for other, own in ways.items() if other != phrase)]
        ways[phrase] = suited(trunk, phrase, ways[phrase], files, {without_ends(x) for own in others for x in own})
    for message in (*_weaknesses(search, ways), *_confusable_phrases(ways, rivals)):
        warnings.warn(message, PhraseWarning, stacklevel=3)

    numbered = [*enumerate(ways.values()), *((RIVAL, own) for own in rivals.values())]
    chains = tuple(Chain(word, *way) for word, own in numbered for way in own.items())
    figures = _figures(search, ways, rivals, [phrase for phrase in phrases if phrase not in spellings])
    trigger = _trigger(trunk, competes=len(names) + len(rivals) > 1)
    window = search.window + trigger.hold - trunk.trigger.hold
    return replace(
        trunk,
        readout=replace(search, window=window, words=len(names), chains=chains, spare=spare * SPARE_PHONES),
        trigger=trigger,
        card=Card(names, ["en"] * len(names), {}, figures, trunk.card.credits, sensitivities=trunk.card.sensitivities),
    )


def strength(search: Search, ways: Mapping[bytes, int]) -> float:
    """The margin, in nats, that the phrase would have if it were heard perfectly."""
    return max(search.worth_q8_of(phones) + offset_q8 for phones, offset_q8 in ways.items()) / 256


def _trigger(trunk: Model, competes: bool) -> Trigger:
    """The search keeps a score through the hold, so a longer one costs time and no recall."""
    trigger, steps_a_second = trunk.trigger, SAMPLE_RATE / trunk.step_samples
    hold = max(trigger.hold, competes * round(COMPETE_S * steps_a_second))
    return replace(trigger, hold=hold, sooner=max(trigger.refractory - round(ANOTHER_WORD_S * steps_a_second), 0))


def _listed(given: object, what: str, *kinds: type) -> list[Any]:
    items = [given] if isinstance(given, kinds) else given
    if not isinstance(items, Sequence) or not all(isinstance(item, kinds) for item in items):
        kind = "a path" if os.PathLike in kinds else "a string"
        raise TextError(f"{what} must be {kind} or a list of them, not {given!r:.60}")
    return list(items)


def _phrases(texts: Texts, most: int, what: str) -> list[str]:
    if len(listed := _listed(texts, f"the {what}", str)) > most:
        raise TextError(f"there are {len(listed):,} {what}, and the most is {most}")
    try:
        return list(dict.fromkeys(map(checked_word, listed)))
    except ValueError as fault:
        raise TextError(f"cannot take one of the {what}: {fault}") from None


def _spare_names(spare: int, phrases: Sequence[str]) -> list[str]:
    most = min(MOST_SPARE, MOST_WORDS - len(phrases))
    if not isinstance(spare, int) or not 0 <= spare <= most:
        raise ModelError(f"beside {len(phrases)} phrase(s) there is room for 0 to {most} spare words, not {spare!r}")
    if not (phrases or spare):
        raise TextError("there is no phrase to listen for")
    return [f"spare {number}" for number in range(1, spare + 1)]


def _by_phrase(given: Any, phrases: Sequence[str], what: str, *kinds: type) -> dict[str, list[Any]]:
    if not isinstance(given, Mapping):
        if (items := _listed(given, what, *kinds)) and len(phrases) != 1:
            raise TextError(f"with {len(phrases)} phrases, {what} must be a dict that has phrases as its keys")
        given = {phrases[0]: items} if items else {}
    found: dict[str, list[Any]] = {}
    for key, values in given.items():
        if (phrase := _phrases([key], 1, f"keys of {what}")[0]) not in phrases:
            raise TextError(f'{what} is given for "{phrase}", which is not one of the phrases')
        if items := _listed(values, what, *kinds):
            found.setdefault(phrase, []).extend(items)
    return found


def _ways(search: Search, phrase: str, spellings: Sequence[str]) -> dict[bytes, int]:
    """Each spelling's first reading counts in full."""
    if len(spellings) > MOST_WAYS:
        raise TextError(f'"{phrase}" is given {len(spellings)} ways to say it, and the most is {MOST_WAYS}')
    try:
        readings = [read_say(spelling) for spelling in spellings] or [pronounce(phrase)]
    except TextError as fault:
        raise TextError(f'"{phrase}": {fault}') from None
    ranked: dict[Pronunciation, int] = {first: 0 for first, *_ in readings}
    ranked |= {other: LESS_LIKELY_Q8 for own in readings for other in own if other not in ranked}
    ways = {search.numbered(pronunciation): offset_q8 for pronunciation, offset_q8 in list(ranked.items())[:MOST_WAYS]}
    if (longest := max(map(len, ways))) > LONGEST_CHAIN:
        raise TextError(f'"{phrase}" has {longest} sounds, and the most is {LONGEST_CHAIN}')
    return ways


def _refuse_useless(search: Search, phrase: str, ways: Mapping[bytes, int]) -> None:
    if max(map(len, ways)) < FEWEST_PHONES or strength(search, ways) < USELESS:
        raise TextError(
            f'"{phrase}" is too short or too common to be told from other speech: '
            "add a word to it, or learn it from recordings with `spikewake train`"
        )


def _rivals(search: Search, ignored: Sequence[str], ways: _Ways) -> _Ways:
    """A rival's chain that a phrase has too would silence that phrase."""
    wanted = {without_ends(phones): phrase for phrase, own in ways.items() for phones in own}
    rivals = {}
    for text in ignored:
        own = _ways(search, text, [])
        rivals[text] = {phones: offset_q8 for phones, offset_q8 in own.items() if without_ends(phones) not in wanted}
        if not rivals[text]:
            raise TextError(f'cannot ignore "{text}": it sounds the same as "{wanted[without_ends(next(iter(own)))]}"')
    return rivals


def _weaknesses(search: Search, ways: _Ways) -> Iterator[str]:
    for phrase, own in ways.items():
        if strength(search, own) < WEAK:
            yield (
                f'"{phrase}" is short or common, so it will often be missed. Add a word to it, or use `spikewake train`'
            )


def _confusable_phrases(ways: _Ways, rivals: _Ways) -> list[str]:
    """A phrase fires at its own end, before the rest of a longer one has been said."""
    owners: dict[bytes, list[str]] = {}
    for phrase, own in ways.items():
        for phones in own:
            owners.setdefault(without_ends(phones), []).append(phrase)
    found: dict[frozenset[str], str] = {}
    for other, own in (*ways.items(), *rivals.items()):
        for phones in map(without_ends, own):
            for length in range(len(phones), 0, -1):
                for phrase in (x for x in owners.get(phones[:length], [])[:2] if x != other):
                    same = f'"{other}" and "{phrase}" can sound the same, so either may fire. Change one of them'
                    start = f'"{phrase}" is the start of "{other}", so it will fire for that too. Add a word to it'
                    found.setdefault(frozenset([phrase, other]), same if length == len(phones) else start)
    return list(found.values())


def _figures(search: Search, ways: _Ways, rivals: _Ways, spelled: Sequence[str]) -> dict[str, Any]:
    def shown(each: _Ways) -> dict[str, list[str]]:
        return {text: [plain_letters(search.named(phones)) for phones in own] for text, own in each.items()}

    figures = {
        "pronunciations": shown(ways),
        "phones": {phrase: " | ".join(map(search.spelled, own)) for phrase, own in ways.items()},
        "ignored": shown(rivals),
        "guessed": list(dict.fromkeys(word for text in (*spelled, *rivals) for word in guessed(text))),
        "strengths": {phrase: round(strength(search, own), 1) for phrase, own in ways.items()},
    }
    return {name: value for name, value in figures.items() if value}
