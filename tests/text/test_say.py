import random

import pytest

from spikewake import TextError
from spikewake.text import ENGLISH, plain_letters, read_say

HEY_NABU = ("HH", "EY"), ("N", "AA", "B", "UW")


@pytest.mark.parametrize(
    "said",
    ["h-ay n-ah-b-oo", "H-ay  N-AH-b-oo", "hey n-ah-b-oo", "HH EY / N AA B UW", "hh ey1 | n aa1 b uw0"],
)
def test_phones_and_plain_letters_give_one_reading(said):
    assert read_say(said) == [HEY_NABU]


@pytest.mark.parametrize(
    ("said", "letters"),
    [
        ("shiv awn", "sh-ih-v aw-n"),
        ("shiv-AWN", "sh-ih-v aw-n"),
        ("ah-lex-uh", "ah l-eh-k-s uh"),
        ("ah lex uh", "ah l-eh-k-s uh"),
        ("T V", "t-ee v-ee"),
        ("b-b-c", "b-ee b-ee s-ee"),
    ],
)
def test_anything_else_is_a_spelling(said, letters):
    assert plain_letters(read_say(said)[0]) == letters


def test_plain_letters_read_back_exactly():
    rng = random.Random(0)
    drawn = [[rng.choices(ENGLISH, k=rng.randint(1, 3)) for _ in range(rng.randint(1, 4))] for _ in range(2000)]
    for words in [*([[phone]] for phone in ENGLISH), *drawn]:
        pronunciation = tuple(map(tuple, words))
        assert read_say(plain_letters(pronunciation)) == [pronunciation]


@pytest.mark.parametrize(
    ("said", "message"),
    [
        ("m-ah-r-b-uhh-l", "'uhh' is not one of the plain letters"),
        ("M AA R B AX L", "'AX' is not one of the CMU phones"),
        ("", "no words"),
        ("-", "no words"),
        ("b-" * 1001, "most is 2000"),
    ],
)
def test_slips_are_refused(said, message):
    with pytest.raises(TextError, match=message):
        read_say(said)
