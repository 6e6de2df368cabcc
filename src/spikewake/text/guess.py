"""How a word that the dictionary lacks may be said."""

from spikewake.text import letters_to_sounds
from spikewake.text.dictionary import look_up
from spikewake.text.phones import Phones

MOST, CLOSE = 3, 0.2  # a reading stays if it has this share of the best one's probability
SHORTEST_PART = 3  # letters
# Added to a compound's probability. Names split by chance, so a compound must not always win.
COMPOUND_BONUS = 0.3


def guess(word: str) -> list[Phones]:
    """For a word in lower case, likeliest first."""
    chances = letters_to_sounds.shipped().readings(word)
    for phones in dict.fromkeys(_compounds(word)):
        chances[phones] = chances.get(phones, 0) + COMPOUND_BONUS
    best = sorted(chances, key=lambda phones: -chances[phones])[:MOST]
    return [phones for phones in best if chances[phones] >= CLOSE * chances[best[0]]]


def _compounds(word: str) -> list[Phones]:
    """The word as two of the dictionary's, where a phone that they share is said once."""
    cuts = range(SHORTEST_PART, len(word) - SHORTEST_PART + 1)
    pairs = [(head, tail) for cut in cuts for head in look_up(word[:cut])[:1] for tail in look_up(word[cut:])[:1]]
    return [head + tail[head[-1] == tail[0] :] for head, tail in pairs]
