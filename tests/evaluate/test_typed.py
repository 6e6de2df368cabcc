"""A model of typed words, in the commands that look into a model."""

import json
from pathlib import Path

import pytest
from beeps import beeps
from runtime.typed import low_then_high, typed_beeps

from evaluate.folders import write
from evaluate.test_command import Page, facts, run
from spikewake.evaluate.report.trace import trace


@pytest.fixture(autouse=True)
def _typed_model(_small_corpus_in_the_working_folder):
    typed_beeps("LOW", "HIGH").save(Path("beep.model"))


def test_a_trace_follows_its_word():
    steps = trace(typed_beeps("HIGH LOW", "LOW, HIGH"), low_then_high(0.5)[:, None], 1, 100)
    assert (list(steps.spikes), len(steps.fired)) == (["input", "layer 1"], 1)


def test_one_word_gets_a_report():
    found = facts("--word", "low", "--report", "r.html")
    assert (found["conditions"]["clean"]["hits"], found["false_accepts"]["count"]) == (3, 2)


@pytest.mark.parametrize("command", ["evaluate", "analyze"])
def test_folders_of_words_are_measured_with_the_search(command):
    for speaker in range(4):
        write(f"words/low/{speaker}_a.wav", beeps([0.3], 1))
        write(f"words/high/{speaker}_a.wav", beeps([0.3], 1, hertz=3000))
    found = json.loads(run("--json", "--report=r.html", basics=[command, "words", "--model=beep.model"]).stdout)
    assert found.get("probe", found)["accuracy"] == 1
    assert found["cost"]["lines"]["search"]["additions"] > 0
    assert ("gradient is not analysed" in Page("r.html").text) == (command == "analyze")


def test_it_is_described_and_exported_for_the_web():
    assert "words: low (en), high (en)" in run(basics=["info", "beep.model"]).stdout
    assert run(basics=["export", "web", "beep.model", "--out=page"]).exit_code == 0
    assert Path("page/index.html").exists()


@pytest.mark.parametrize(
    "arguments",
    [
        ["export", "nir", "beep.model", "--out=a.nir"],
        ["train", "low", "--from=beep.model", "--negatives=no"],
        ["train", "middle", "--add-to=beep.model", "--positives=yes", "--negatives=no"],
    ],
    ids=["nir", "from", "add-to"],
)
def test_what_needs_a_trained_word_says_so(arguments):
    result = run(basics=arguments)
    assert result.exit_code == 1
    assert "typed" in result.stderr.splitlines()[-1]
