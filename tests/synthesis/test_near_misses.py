from functools import cache

import numpy as np
import pytest

from spikewake.synthesis.accents import pronounced
from spikewake.synthesis.contrast import phones
from spikewake.synthesis.language import Language, bare
from spikewake.synthesis.near_misses import contrast_with, has_phrase, near_misses, outline, word_finder
from spikewake.synthesis.script import WordScript

language_of = cache(Language)
ENGLISH = language_of("en")


def changes(word, phrase):
    return contrast_with([word], ENGLISH).changes(ENGLISH.phonemes(phrase))


@pytest.mark.parametrize(
    ("word", "phrases"),
    [
        ("computer", "computing, computed, commuter, compute, pewter"),
        ("jarvis", "travis, jars, harvest, jeevis"),
        ("smart mirror", "start nearer, smart, smart missile"),
    ],
)
def test_another_consonant_vowel_or_syllable_is_a_clear_change(word, phrases):
    assert all(changes(word, phrase) for phrase in phrases.split(", "))


@pytest.mark.parametrize(
    ("word", "phrases"),
    [
        ("computer", "two computers, compooter, combuter, conputer"),
        ("jarvis", "charvis, yarvis, jarwis, jarviss please"),
        ("alexa", "lexa, arexa, alexa stop"),
        ("smart mirror", "smar mirror, smart mere, mart mirror"),
    ],
)
def test_what_an_accent_haste_or_a_telephone_does_is_not(word, phrases):
    assert not any(changes(word, phrase) for phrase in phrases.split(", "))


@pytest.mark.parametrize("tag", ["en", "de", "fr", "pt-BR", "ru", "zh"])
def test_no_accent_makes_a_clear_change_in_any_word(tag):
    language, rng = language_of(tag), np.random.default_rng(0)
    for _ in range(60):
        word = " ".join(rng.choice(list(language.shares)[:3000], rng.integers(1, 3)))
        contrast = contrast_with([word], language)
        for line in (pronounced(word, language, 2, rng) for _ in range(5)):
            assert contrast.changes(line.phonemes) == 0, line


def test_the_nearest_real_phrases_are_learned_or_held_out_and_never_both():
    to_learn, held_out = near_misses(["computer"], ENGLISH)
    assert {"commuter", "computing", "computed", "complete", "competitor"} <= {*to_learn, *held_out}
    assert len(held_out) == 24
    assert not any(has_phrase(phrase, held_out) for phrase in to_learn)
    learned, held = ({outline(ENGLISH.phonemes(phrase)) for phrase in some} for some in (to_learn, held_out))
    assert not learned & held
    holds_word = word_finder(["computer"], ENGLISH)
    assert holds_word("two computers")
    assert not any(holds_word(phrase) for phrase in (*to_learn, *held_out))


@pytest.mark.parametrize(("tag", "word"), [("en", "computer"), ("en", "hey marble"), ("de", "hallo Küche")])
def test_no_near_miss_as_it_is_said_holds_a_take_or_is_held_out(tag, word):
    language = language_of(tag)
    script = WordScript([word], language, np.random.default_rng(0))
    takes = {bare(script.take(2).phonemes) for _ in range(1000)}
    held_out = {bare(language.phonemes(phrase)) for phrase in script.held_out}
    for draw in (script.invented, script.near_miss):
        said = {bare(draw(2).phonemes) for _ in range(150)}
        assert len(said) > 100
        assert not said & held_out
        assert not [sounds for sounds in said for take in takes if take in sounds]


def test_invented_words_change_every_part_of_the_word():
    script = WordScript(["banana"], ENGLISH, np.random.default_rng(0))
    invented = ["".join(phone.sound for phone in phones(script.invented(0).phonemes)) for _ in range(300)]
    alike = [sounds for sounds in invented if len(sounds) == len("banana")]
    for place in (0, 2, 3, 4, 5):  # an accent may change the weak first vowel at will
        assert len({sounds[place] for sounds in alike}) > 5
    assert {4, 5, 7} <= set(map(len, invented))
