import random
import string
import subprocess
import sys

import pytest

from spikewake import TextError
from spikewake.text import ENGLISH, guessed, plain_letters, pronounce, read_say
from spikewake.text.numerals import cardinal, in_words, ordinal


def shown(text):
    return [plain_letters(x) for x in pronounce(text)]


def sounds(text):
    return [sum(x, ()) for x in pronounce(text)]


@pytest.mark.parametrize(
    "text",
    [
        "hey marble",
        "HEY MARBLE",
        "hEy mArBlE",
        "HeyMarble",
        "hey-marble",
        " 'Hey,\u00a0\tmar\u00adble!'\n",
        "hey\u2014marble",
        "\uff28\uff25\uff39 marble™",
    ],
)
def test_case_spaces_and_punctuation_do_not_matter(text):
    assert pronounce(text) == [(("HH", "EY"), ("M", "AA", "R", "B", "AH", "L"))]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("R2D2", "are two dee two"),
        ("C-3PO", "see three pea oh"),
        ("channel 4", "channel four"),
        ("2049", "twenty forty nine"),
        ("2005", "two thousand five"),
        ("1,200", "one thousand two hundred"),
        ("007", "oh oh seven"),
        ("3rd", "third"),
        ("21ST", "twenty first"),
        ("the 80s", "the eighties"),
        ("-2.5°", "minus two point five degrees"),
        ("7:05 am", "seven oh five a.m."),
        ("7:00", "seven o'clock"),
        ("$5", "five dollars"),
        ("#1 at 50%", "number one at fifty percent"),
        ("AT&T", "a.t. and tea"),
        ("café", "cafe"),
        ("cafe\u0301", "cafe"),
        ("it\u2019s", "its"),
        ("BBC", "bee bee see"),
        ("hdmi", "h dee em eye"),
        ("U.S.A.", "you s ay"),
        ("the LEDs", "the el e dees"),
        ("ChatGPT", "chat gee pea tea"),
        ("amazon.com", "amazon dot com"),
        ("spikewake", "spike wake"),
        ("lighthub", "light hub"),
    ],
)
def test_the_first_reading_is_that_of_the_words(text, words):
    assert sounds(text)[0] in sounds(words)


def test_numbers_have_their_other_readings():
    assert sounds("two thousand and forty nine")[0] in sounds("2049")
    assert {sounds(x)[0] for x in ("one oh one", "one hundred one", "one hundred and one")} <= set(sounds("101"))


def test_every_word_of_a_number_is_in_the_dictionary():
    numbers = [*range(101), *(10**n for n in range(3, 12))]
    words = {word for n in numbers for word in f"{ordinal(cardinal(n))} {in_words(str(n))[0]}".split()}
    assert [word for word in words if guessed(word)] == []
    assert cardinal(2_013_005, "and") == "two million thirteen thousand and five"


def test_a_is_a_letter_only_where_it_cannot_be_an_article():
    assert shown("a light")[0] == "uh l-eye-t"
    assert (shown("plan a"), shown("a4"), shown("a b")) == (["p-l-a-n ay"], ["ay f-aw-r"], ["ay b-ee"])


def test_capitals_that_may_be_a_word_or_letters_are_both():
    assert shown("red LED") == ["r-eh-d eh-l ee d-ee", "r-eh-d l-eh-d"]
    assert shown("HELP US") == ["h-eh-l-p uh-s", "h-eh-l-p y-oo eh-s"]
    assert pronounce("HEY NABU") == pronounce("hey nabu")


@pytest.mark.parametrize(("text", "only"), [("TV", "t-ee-v-ee"), ("us", "uh-s"), ("white", "w-eye-t")])
def test_rare_variants_are_left_out(text, only):
    assert shown(text) == [only]


def test_a_different_variant_comes_before_a_slight_one():
    assert shown("jarvis live") == [
        "j-ah-r-v-uh-s l-eye-v",
        "j-ah-r-v-uh-s l-ih-v",
        "j-ah-r-v-ih-s l-eye-v",
        "j-ah-r-v-ih-s l-ih-v",
    ]


def test_a_phone_that_two_words_share_may_merge_but_no_word_vanishes():
    assert shown("hot tea") == ["h-ah-t t-ee", "h-ah t-ee"]
    assert shown("oh oh") == ["oh oh-"]


@pytest.mark.parametrize(
    ("name", "letters"),
    [
        ("Zorblax", "z-aw-r-b-l-a-k-s"),
        ("Zorblax\u2019s", "z-aw-r-b-l-a-k-s-ih-z"),
        ("Mycroft", "m-eye-k-r-aw-f-t"),
        ("Nabu", "n-ah-b-oo"),
    ],
)
def test_names_are_guessed(name, letters):
    assert letters in shown(name)
    assert len(shown(name)) <= 3


def test_guessed_names_each_unknown_word_once():
    assert guessed("hey Zorblax, Zorblax's spikewake-light 42 TV") == ["Zorblax", "spikewake"]


@pytest.mark.parametrize("text", ["привет", "hey 小度", "straße", "Łódź", "مرحبا", "नमस्ते", "٣"])
def test_other_scripts_point_to_training(text):
    with pytest.raises(TextError, match="spikewake train --language"):
        pronounce(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no words"),
        (" ?!\n", "no words"),
        ("a" * 101, "most is 100"),
        ("hi 👋", "in words"),
        ("\ud800", "in words"),
    ],
)
def test_what_cannot_be_said_is_refused(text, message):
    with pytest.raises(TextError, match=message):
        pronounce(text)


def test_any_text_gives_distinct_readings_that_read_back_or_is_refused():
    rng, said = random.Random(0), 0
    pieces = [*string.printable, *"é\u2019°ß", *"aeiou" * 4, "'s", "th", "00", ",000", "a.m", "LED", " the "]
    for length in [*range(1, 13)] * 20 + [60] * 5:
        try:
            readings = pronounce("".join(rng.choices(pieces, k=length)))
        except TextError:
            continue
        said += 1
        assert 1 <= len({sum(x, ()) for x in readings}) == len(readings) <= 8
        assert all(word and set(word) <= set(ENGLISH) for reading in readings for word in reading)
        assert read_say(plain_letters(readings[-1])) == readings[-1:]
    assert said > 180


def test_it_needs_no_library_but_numpy():
    code = (
        "import sys, numpy.typing; before = set(sys.modules); from spikewake.text import pronounce; "
        "pronounce('hey zorblax'); print(*{x.split('.')[0] for x in set(sys.modules) - before})"
    )
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert loaded - sys.stdlib_module_names - {"numpy"} == {"spikewake"}
