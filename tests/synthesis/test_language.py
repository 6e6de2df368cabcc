import numpy as np
import pytest

from spikewake.errors import TrainingError
from spikewake.synthesis.accents import accented
from spikewake.synthesis.language import Language, bare

ENGLISH = Language("en")


@pytest.mark.parametrize(
    ("word", "doubts"), [("hey marble", []), ("zap", ["short"]), ("computer", ["common"]), ("good morning", ["common"])]
)
def test_short_and_common_words_are_doubted(word, doubts):
    found = ENGLISH.doubts(word)
    assert len(found) == len(doubts)
    assert all(doubt in text for doubt, text in zip(doubts, found, strict=True))


@pytest.mark.parametrize(("tag", "word"), [("de", "hallo Küche"), ("pt_BR", "olá"), ("zh", "北京"), ("ja", "さくら")])
def test_other_languages_read_their_own_letters(tag, word):
    language = Language(tag)
    language.check(word)
    assert 3 <= len(bare(language.phonemes(word))) <= 12


@pytest.mark.parametrize(("tag", "word"), [("en", "北京"), ("ja", "東京"), ("de", "привет"), ("en", "?!")])
def test_what_would_be_spelled_out_or_silent_is_refused(tag, word):
    with pytest.raises(TrainingError, match="--say"):
        Language(tag).check(word)


@pytest.mark.parametrize("tag", ["xx", "", "../en", "en+f3"])
def test_an_unknown_language_is_named(tag):
    with pytest.raises(TrainingError, match="no pronunciation"):
        Language(tag)


def test_markup_and_punctuation_are_neither_read_nor_obeyed():
    assert ENGLISH.phonemes("--hey, [[marble]]!") == ENGLISH.phonemes("hey marble")


def test_an_accent_changes_a_few_sounds_and_never_the_outline():
    rng, plain = np.random.default_rng(0), ENGLISH.phonemes("computer")
    assert accented(plain, 0, rng) == plain
    variants = {bare(accented(plain, 1, rng)) for _ in range(200)}
    assert len(variants) > 20
    assert all(variant[0] == "k" and "mpj" in variant and 8 <= len(variant) <= 9 for variant in variants)


@pytest.mark.parametrize(
    ("tag", "word", "sounds"),
    [
        ("es-MX", "cielo", "sjelo"),
        ("es-419", "cielo", "sjelo"),
        ("es-ES", "cielo", "θjelo"),
        ("pt-PT", "noite", "noɪtɨ"),
        ("pt-BR", "noite", "noɪtʃɪ"),
        ("zh-HK", "你好", "neihou"),
        ("zh-Hant-HK", "你好", "neihou"),
        ("sr", "здраво", "zdravo"),
        ("sr", "zdravo", "zdravo"),
    ],
)
def test_a_region_or_script_is_spoken_as_itself(tag, word, sounds):
    (language := Language(tag)).check(word)
    assert bare(language.phonemes(word)) == sounds
