"""The obscenities here are in ROT13."""

import codecs
import re

import numpy as np
import pytest

import spikewake
from spikewake.model.names import SHIPPED, TRUNKS, whole_file
from spikewake.synthesis.language import Language, bare
from spikewake.synthesis.near_misses import near_misses
from spikewake.synthesis.script import WordScript

ENGLISH = Language("en")


def plain(text):
    return codecs.decode(text, "rot13")


@pytest.mark.parametrize(
    ("tag", "obscene", "harmless"),
    [
        ("en", "fyhg fyhgf shpxrq juber cvff onfgneqf", "butter class title cocktail"),
        ("es-MX", "chgn chgnf chgb zvreqn shpx", "casa puerta"),
        ("de", "svpxra svpxg uhera", "haus fisch"),
    ],
)
def test_the_common_words_have_no_obscenity(tag, obscene, harmless):
    words = set(Language(tag).shares)
    assert not words & set(plain(obscene).split())
    assert words >= set(harmless.split())


def test_two_harmless_words_do_not_make_one():
    assert not any(plain("oybj wbo") in phrases for phrases in near_misses(["slow job"], ENGLISH))
    assert ENGLISH.is_obscene(plain("n oybj wbo urer"))


def test_no_invented_word_sounds_like_one():
    script, sounds = WordScript(["ship it"], ENGLISH, np.random.default_rng(0)), bare(ENGLISH.phonemes(plain("fuvg")))
    assert not any(re.search(f"(?<!t){sounds}(?!ʃ)", bare(script.invented(0).phonemes)) for _ in range(500))


@pytest.mark.parametrize("path", sorted([*SHIPPED.iterdir(), *TRUNKS.glob("*.model")]), ids=lambda path: path.stem)
def test_no_shipped_card_has_one(path):
    card = spikewake.Model.from_bytes(whole_file(path)).card
    assert not ENGLISH.is_obscene(
        " ".join(re.findall(r"[^\W\d_]+", repr((card.words, card.recipe, card.figures, card.credits))))
    )
