"""The likeliest readings of a phrase, from those of its parts."""

from collections.abc import Iterable

from spikewake.text.phones import Phones, Pronunciation

Ranked = dict[Pronunciation, float]  # each with its cost, cheapest first

MOST = 8
OTHER_WORDS, MERGED, VARIANT, SLIGHT = 0.3, 0.5, 1.0, 1.5  # costs
BLURRED = {"IH": "AH", "AO": "AA"}


def _best(candidates: Iterable[tuple[Pronunciation, float]]) -> Ranked:
    """Of readings that differ only in where the words end, the cheapest stays."""
    unique: dict[Phones, tuple[Pronunciation, float]] = {}
    for reading, cost in sorted(candidates, key=lambda candidate: candidate[1]):
        unique.setdefault(sum(reading, ()), (reading, cost))
    return dict(list(unique.values())[:MOST])


def of_word(variants: list[Phones]) -> Ranked:
    """A variant that sounds much like an earlier one costs more, so that it does not crowd out a different one."""
    blurred = [[BLURRED.get(phone, phone) for phone in phones] for phones in variants]
    return _best(((x,), VARIANT * n + SLIGHT * (blurred[n] in blurred[:n])) for n, x in enumerate(variants))


def either(choices: Iterable[Ranked]) -> Ranked:
    return _best((x, cost + OTHER_WORDS * n) for n, choice in enumerate(choices) for x, cost in choice.items())


def in_turn(parts: Iterable[Ranked]) -> Ranked:
    so_far: Ranked = {(): 0}
    for part in parts:
        pairs = [(head, tail, cost + more) for head, cost in so_far.items() for tail, more in part.items()]
        merged = [
            ((*head[:-1], head[-1][:-1], *tail), cost + MERGED)
            for head, tail, cost in pairs
            if head and len(head[-1]) > 1 and head[-1][-1] == tail[0][0]
        ]
        so_far = _best([(head + tail, cost) for head, tail, cost in pairs] + merged)
    return so_far
