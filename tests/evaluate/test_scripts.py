"""Words in any script and language: in the terminal, the JSON and the reports."""

import io
import json
import os
import sys
import unicodedata
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import tostring

import pytest
from beeps import beeps

from evaluate.folders import two_word_model, write
from evaluate.test_command import facts, run
from spikewake.cli.display.terminal import print_line
from spikewake.evaluate.report.page import in_order
from spikewake.model import Card

APART = unicodedata.normalize("NFD", "café")


def save(words, languages):
    """The first word is the beep, and the second the lower tone."""
    replace(two_word_model(), card=Card(words, languages)).save(Path("beep.model"))


@pytest.mark.parametrize(
    ("stored", "typed"), [("خيارات", "خيارات"), ("नमस्ते", "नमस्ते"), (APART, "café"), ("café", APART)]
)
def test_one_word_of_several_is_measured_with_its_language(stored, typed):
    save(["北京", stored], ["zh", "xx"])
    found = facts("--word", typed)
    assert (found["word"], found["language"], found["conditions"]["clean"]["hits"]) == (stored, "xx", 1)
    assert run("--word", typed).stdout.startswith(f"{stored} (xx): ")


@pytest.mark.parametrize("choice", [[], ["--word", "other"]])
def test_the_words_to_choose_from_are_listed_as_text(choice):
    save(["北京", "a\x1b[2J\N{RIGHT-TO-LEFT OVERRIDE}"], ["zh", "en"])
    assert "北京 (zh), a\\x1b[2J\\u202e (en)" in run(*choice).stderr


def test_folders_meet_their_words_however_their_accents_are_stored():
    save([APART, "خيارات"], ["fr", "ar"])
    for speaker in range(3):
        write(f"words/café/{speaker}_a.wav", beeps([0.3], 1))
        write(f"words/خيارات/{speaker}_a.wav", beeps([0.3], 1, hertz=500))
    result = run(
        "words", "--json", "--negatives", "no", "--report", "r.html", basics=["evaluate", "--model=beep.model"]
    )
    found, page = json.loads(result.stdout), Path("r.html").read_text("utf-8")
    assert (found["accuracy"], found["languages"], found["unknown_words"]) == (1, ["fr", "ar"], {})
    assert found["stream"]["false_triggers"]["by_word"] == {APART: 2, "خيارات": 0}
    assert page.count('<span lang="ar"><bdi>خيارات</bdi></span> <small>ar</small>') == 2


@pytest.mark.parametrize(
    ("text", "marked"),
    [
        ("words/خيارات/001.wav", "words/[خيارات]/001.wav"),
        ("no clip of: שָׁלוֹם, افتح الباب, 北京.", "no clip of: [שָׁלוֹם], [افتح الباب], 北京."),
        ("می\u200cخورم 3", "[می\u200cخورم] 3"),
        (f"{APART} नमस्ते", f"{APART} नमस्ते"),
    ],
)
def test_right_to_left_phrases_are_isolated_whole(text, marked):
    html = marked.replace("[", "<bdi>").replace("]", "</bdi>")
    assert tostring(in_order(text), "unicode") == f'<bdi dir="ltr">{html}</bdi>'


@pytest.mark.parametrize(
    ("encoding", "shown"),
    [("utf-8", "é 北京 می\u200cخ \\udce9"), ("cp1252", r"é \u5317\u4eac \u0645\u06cc\u200c\u062e \udce9")],
)
def test_a_terminal_gets_escapes_for_what_it_cannot_encode(monkeypatch, encoding, shown):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written := io.BytesIO(), encoding))
    print_line("é 北京 می\u200cخ \udce9")
    assert written.getvalue().decode(encoding) == shown + os.linesep
