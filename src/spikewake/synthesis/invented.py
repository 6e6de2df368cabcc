"""Invents words that differ from a wake word in one place, so that a model must hear every sound, in order."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice, pairwise

import numpy as np

from spikewake.synthesis.contrast import EDGE, GLIDES, Phone, phones
from spikewake.synthesis.language import VOWELS, Language

DONORS = 5000  # the commonest words lend their sounds, and show which clusters can be said
WordPhones = list[Phone]


def _vowels(word: Sequence[Phone]) -> list[int]:
    return [n for n, phone in enumerate(word) if phone.sound in VOWELS]


def _syllables(word: WordPhones) -> list[WordPhones]:
    """Each takes the consonant before its vowel, and another before a glide. A space always parts two."""
    vowels, starts = _vowels(word), [0]
    for previous, vowel in pairwise(vowels):
        spaces = [n + 1 for n in range(previous, vowel) if word[n].written.endswith(" ")]
        starts.append(spaces[0] if spaces else max(previous + 1, vowel - 1 - (word[vowel - 1].sound in GLIDES)))
    return [word[start:end] for start, end in zip(starts, [*starts[1:], len(word)], strict=True)]


def _clusters(phonemes: str) -> set[str]:
    """The runs of consonants, each with a mark if it starts or ends a word."""
    words = (EDGE + "".join(phone.sound for phone in phones(word)) + EDGE for word in phonemes.split())
    return {cluster for word in words for cluster in re.split(f"[{VOWELS}]", word)}


def _written(word: Iterable[Phone]) -> str:
    return "".join(phone.written for phone in word)


def _replaced(word: WordPhones, start: int, end: int, new: WordPhones) -> str:
    """A space after the old sounds stays."""
    space = " " * _written(word[start:end]).endswith(" ")
    return _written(word[:start]) + _written(new).strip() + space + _written(word[end:])


class Inventor:
    def __init__(self, language: Language, rng: np.random.Generator) -> None:
        donors = list(islice(language.lexicon.values(), DONORS))
        self._donors, self._rng = [word for word in map(phones, donors) if _vowels(word)], rng
        self._sayable = set().union(*map(_clusters, donors))

    def _pick(self, count: int) -> int:
        return int(self._rng.integers(count))

    def _sound_replaced(self, word: WordPhones, donor: WordPhones, is_vowel: bool) -> str:
        old, new = (
            [n for n, x in enumerate(some) if (x.is_stressed if is_vowel else x.sound not in VOWELS)]
            for some in (word, donor)
        )
        if not (old and new):
            return ""
        at = old[self._pick(len(old))]
        return _replaced(word, at, at + 1, [donor[new[self._pick(len(new))]]])

    def _consonant(self, word: WordPhones, donor: WordPhones) -> str:
        return self._sound_replaced(word, donor, is_vowel=False)

    def _stressed_vowel(self, word: WordPhones, donor: WordPhones) -> str:
        return self._sound_replaced(word, donor, is_vowel=True)

    def _consonant_dropped(self, word: WordPhones, _: WordPhones) -> str:
        at = self._pick(len(word))
        return "" if word[at].sound in VOWELS else _replaced(word, at, at + 1, [])

    def _syllable_replaced(self, word: WordPhones, donor: WordPhones) -> str:
        old, new = _syllables(word), _syllables(donor)
        start = sum(map(len, old[: (at := self._pick(len(old)))]))
        return _replaced(word, start, start + len(old[at]), new[self._pick(len(new))])

    def _syllable_dropped(self, word: WordPhones, _: WordPhones) -> str:
        return self._syllable_replaced(word, [])

    def _syllables_swapped(self, word: WordPhones, _: WordPhones) -> str:
        syllables = [_written(syllable) for syllable in _syllables(word)]
        at = self._pick(len(syllables))
        syllables[at], syllables[at - 1] = syllables[at - 1], syllables[at]
        return "".join(syllables)

    def _ending(self, word: WordPhones, donor: WordPhones) -> str:
        return _replaced(word, max(_vowels(word), default=0), len(word), donor[_vowels(donor)[-1] :])

    def _beginning(self, word: WordPhones, donor: WordPhones) -> str:
        with_vowel = self._pick(2)
        return _replaced(word, 0, min(_vowels(word), default=0) + with_vowel, donor[: _vowels(donor)[0] + with_vowel])

    def __call__(self, phonemes: str) -> str:
        """The phonemes with one change, which may be a slight one; or "" if this try gave nothing that can be said."""
        weights = {
            self._consonant: 8, self._stressed_vowel: 5, self._ending: 4, self._beginning: 3,
            self._syllable_replaced: 3, self._syllable_dropped: 2, self._syllables_swapped: 1,
            self._consonant_dropped: 2,
        }  # fmt: skip
        changes = [change for change, weight in weights.items() for _ in range(weight)]
        change, donor = changes[self._pick(len(changes))], self._donors[self._pick(len(self._donors))]
        changed = " ".join(change(phones(phonemes), donor).split())
        return changed if _clusters(changed) <= self._sayable | _clusters(phonemes) else ""
