"""Models that sleep, and models with a branch for each language."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from beeps import beep_model, beeps

from evaluate.folders import branched_model, write
from evaluate.test_command import Page, facts, run
from spikewake import Detector
from spikewake.evaluate.report.trace import trace
from spikewake.model.stages import Sleep

SLEEPY = replace(beep_model(), sleep=Sleep(10, 2, 512))


def test_scores_and_work_are_those_of_a_detector_that_sleeps():
    write("one/a.wav", samples := beeps([2, 7], 10))
    arguments = ["evaluate", "--model=beep.model", "--positives=yes", "--negatives=one", "--json"]
    awake = json.loads(run(basics=arguments).stdout)
    SLEEPY.save(Path("beep.model"))
    found = json.loads(run(basics=arguments).stdout)
    times = [detection.time for detection in Detector(SLEEPY).process(samples)]
    assert ([each["time"] for each in found["false_accepts"]["first"]], len(times)) == (times, 2)
    assert awake["asleep"] == 0
    assert 0.5 < found["asleep"] < 0.94
    operations, always = (each["per_second"]["neuron_operations"] for each in (found, awake))
    assert operations / always == pytest.approx(1 - found["asleep"], abs=0.02)


def test_a_gate_that_never_wakes_hears_nothing():
    replace(SLEEPY, sleep=Sleep(10, 2, 4096)).save(Path("beep.model"))
    for number in range(3):
        write(f"yes/{number}.wav", beeps([0.3], 1) // 30)
    assert facts()["conditions"]["clean"]["hits"] == 0
    beep_model().save(Path("beep.model"))
    assert facts()["conditions"]["clean"]["hits"] == 3


def test_a_trace_shows_when_it_slept():
    steps = trace(SLEEPY, beeps([1], 1.5)[:, None], 0, 0)
    assert steps.asleep[(steps.times > 0.5) & (steps.times < 1)].all()
    assert not steps.asleep[(steps.times > 1.05) & (steps.times < 1.3)].any()
    assert not any(spikes[steps.asleep].any() for spikes in steps.spikes.values())
    assert len(steps.fired) == 1


@pytest.mark.parametrize(("word", "hertz", "names"), [(0, 1000, ["branch 1"]), (1, 500, ["branch 2.1", "branch 2.2"])])
def test_a_trace_follows_its_words_branch(word, hertz, names):
    steps = trace(branched_model(), beeps([0.3], 1, hertz=hertz)[:, None], word, 0)
    assert list(steps.spikes) == ["input", "layer 1", *names]
    assert np.sum(steps.spikes[names[-1]]) > 20
    assert len(steps.fired) == 1


@pytest.mark.filterwarnings("error:Glyph")
def test_one_word_of_a_branch_gets_a_report_with_no_missing_glyph():
    replace(branched_model(), sleep=SLEEPY.sleep).save(Path("beep.model"))
    found = facts("--word", "北京", "--report", "r.html")
    assert (found["language"], found["conditions"]["clean"]["hits"], found["false_accepts"]["count"]) == ("zh", 3, 2)
    assert '<h1><span lang="zh"><bdi>北京</bdi></span></h1>' in Path("r.html").read_text("utf-8")
    assert all(text in Page("r.html").text for text in ("Language: zh", "own branch", "was asleep"))


@pytest.mark.parametrize("command", ["evaluate", "analyze"])
def test_folders_of_words_are_measured_with_every_branch(command):
    replace(branched_model(), sleep=SLEEPY.sleep).save(Path("beep.model"))
    for speaker in range(4):
        write(f"words/北京/{speaker}_a.wav", beeps([0.3], 1))
        write(f"words/خيارات/{speaker}_a.wav", beeps([0.3], 1, hertz=500))
    basics = [command, "words", "--model=beep.model"]
    found = json.loads(run("--json", "--report=r.html", basics=basics).stdout)
    assert found.get("probe", found)["accuracy"] == 1
    assert found["cost"]["stages"] == ["input", "layer 1", "branch 1", "branch 2.1", "branch 2.2"]
    assert all(found["cost"]["spikes"])
    for text in run(basics=basics).stdout, Page("r.html").text:
        assert "the cost while awake" in text
        assert ("gradient is not analysed" in text) == (command == "analyze")
