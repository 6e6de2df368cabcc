"""Draws the lines that the synthesisers say: the word, what is nearly the word, and other speech."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from spikewake.synthesis.accents import Line, accented, pronounced
from spikewake.synthesis.invented import Inventor
from spikewake.synthesis.language import Language
from spikewake.synthesis.near_misses import contrast_with, near_misses, outline

MOST_TRIES = 200
SHORTEST_WORD, SENTENCE_WORDS = 5, 10
SHORTEST_OBSCENITY = 3  # sounds; nearly every word holds a shorter one
Draw = Callable[[float], Line | None]  # from the strength of the accent; None if there is nothing to say


def _first(draw: Callable[[], Line], will_do: Callable[[Line], object]) -> Line | None:
    return next(filter(will_do, (draw() for _ in range(MOST_TRIES))), None)


class WordScript:
    """An accent can turn a near miss into the word, so each is checked as it will be said."""

    def __init__(self, spellings: Sequence[str], language: Language, rng: np.random.Generator) -> None:
        self._spellings, self._language, self._rng = spellings, language, rng
        self._contrast = contrast_with(spellings, language)
        self._to_learn, self.held_out = near_misses(spellings, language)
        self._held_out_sounds = {
            outline(language.phonemes(phrase, dialect)) for dialect in set(language.accents) for phrase in self.held_out
        }

    def _is_clear(self, line: Line) -> bool:
        return self._contrast.changes(line.phonemes) > 0

    def _may_be_learned(self, line: Line) -> bool:
        return self._is_clear(line) and outline(line.phonemes) not in self._held_out_sounds

    def take(self, accent: float) -> Line:
        return pronounced(str(self._rng.choice(self._spellings)), self._language, accent, self._rng)

    def tried(self, phrase: str, accent: float) -> Line | None:
        return _first(lambda: pronounced(phrase, self._language, accent, self._rng), self._is_clear)

    def near_miss(self, accent: float) -> Line | None:
        """A real phrase. The nearest come most often."""

        def draw() -> Line:
            phrase = self._to_learn[int(self._rng.random() ** 2 * len(self._to_learn))]
            return pronounced(phrase, self._language, accent, self._rng)

        return _first(draw, self._may_be_learned) if self._to_learn else None

    def tonal_pair(self, _accent: float) -> Line | None:
        """The word's own sounds with other tones."""
        language, rng = self._language, self._rng
        return _first(
            lambda: pronounced(language.with_other_tones(self._spellings[0], rng), language, 0, rng), self._is_clear
        )

    @cached_property
    def _inventor(self) -> Inventor:
        return Inventor(self._language, self._rng)

    @cached_property
    def _obscene_sounds(self) -> list[str]:
        """But for those that the word itself has, which most changes would keep."""
        own = " ".join(outline(self._language.phonemes(spelling)) for spelling in self._spellings)
        sounds = {outline(self._language.phonemes(word)) for word in self._language.obscenities if word.isalpha()}
        return [some for some in sounds if len(some) >= SHORTEST_OBSCENITY and some not in own]

    def invented(self, accent: float) -> Line | None:
        """The word with one clear change. It has no spelling, so its text is its phonemes between slashes."""

        def draw() -> Line:
            word = self.take(0)
            changed = self._inventor(word.phonemes)
            phonemes = accented(changed, accent * self._rng.uniform(0, 2), self._rng, self._language.reader)
            return Line(f"/{changed}/", word.dialect, phonemes)

        def will_do(line: Line) -> bool:
            sounds = f"{outline(line.text)} {outline(line.phonemes)}"
            is_clear = line.phonemes and self._contrast.changes(line.text.strip("/")) and self._may_be_learned(line)
            is_held_out = outline(line.text) in self._held_out_sounds
            return bool(is_clear) and not is_held_out and not any(some in sounds for some in self._obscene_sounds)

        return _first(draw, will_do)


class OtherScript:
    def __init__(self, language: Language, rng: np.random.Generator) -> None:
        self._language, self._rng, self._words = language, rng, np.array(list(language.shares))
        self._long_words = np.array([word for word in self._words if len(word.encode()) >= SHORTEST_WORD])
        # Flatter than in real speech, so that a few sentences hold many sounds.
        chances = np.array(list(language.shares.values())) ** 0.7
        self._chances = chances / chances.sum()

    def _decent(self, words: Callable[[], Sequence[str]], accent: float) -> Line | None:
        language = self._language
        return _first(
            lambda: pronounced(" ".join(words()), language, accent, self._rng),
            lambda line: not language.is_obscene(line.text),
        )

    def words(self, accent: float) -> Line | None:
        return self._decent(lambda: list(self._rng.choice(self._long_words, self._rng.choice([1, 1, 2]))), accent)

    def sentence(self, accent: float) -> Line | None:
        return self._decent(lambda: list(self._rng.choice(self._words, SENTENCE_WORDS, p=self._chances)), accent)
