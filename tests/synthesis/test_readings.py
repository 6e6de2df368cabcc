import numpy as np
import pytest

from spikewake.synthesis.language import Language
from spikewake.synthesis.near_misses import outline
from spikewake.synthesis.readings import readings, respelled, shown, unknown_words

ENGLISH = Language("en")


@pytest.mark.parametrize(
    ("text", "letters"),
    [("computer", "kuhm-PYOO-ter"), ("mycroft", "MIH-krawft"), ("my croft", "my KRAWFT"), ("island", "EYE-luhnd")],
)
def test_sounds_are_shown_in_plain_letters(text, letters):
    assert shown(text, ENGLISH).endswith(f"/, or {letters}")


def test_any_common_word_is_respelled_in_ascii():
    for word in np.random.default_rng(0).choice(list(ENGLISH.shares), 300).tolist():
        assert (letters := respelled(ENGLISH.phonemes(word))).isascii(), word
        assert letters


def test_only_a_rare_english_word_has_other_readings():
    assert unknown_words("Hi, Mycroft 2", ENGLISH) == ["mycroft"]
    assert readings("hey mycroft", ENGLISH) == ["hey mycroft", "hey my croft"]
    assert readings("US Mycroft", ENGLISH)[1] == "US my croft"
    assert readings("smart mirror", ENGLISH) == ["smart mirror"]
    assert readings("hallo dinobot", Language("de")) == ["hallo dinobot"]


@pytest.mark.parametrize("word", ["glados", "dinobot", "okay eidolon"])
def test_readings_differ_in_sound_and_not_in_letters(word):
    found = readings(word, ENGLISH)
    assert len({outline(ENGLISH.phonemes(text)) for text in found}) == len(found) > 1
    assert {text.replace(" ", "") for text in found} == {word.replace(" ", "")}
