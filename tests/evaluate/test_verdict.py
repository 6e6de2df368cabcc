"""The verdict says no more than the audio shows, and its advice does what it promises."""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from beeps import beep_model, beeps

from evaluate.folders import NO, YES, two_word_model, white_noise, write
from evaluate.test_command import facts, run
from spikewake.evaluate.measure import measure
from spikewake.evaluate.results import AS_RECORDED, ConditionResult, Negatives
from spikewake.evaluate.summary import advice, summarise
from spikewake.evaluate.verdict import judge_word
from spikewake.model import SENSITIVITIES, score_to_q8


@pytest.fixture
def judged():
    """The summary and the verdict for made-up peak scores. The sensitivities are at 256, 0 and -256."""
    result = measure(beep_model(), {"beep": YES}, NO, snrs_db=[])

    def judged(takes_q8, false_q8, hours, in_use_q8=0, other_q8=(), other_hours=0):
        """`hours` and `false_q8` are those of the speech."""
        takes_q8, false_q8 = np.array(takes_q8), np.sort([*false_q8, *range(-2000, -1900)])[::-1]
        all_q8 = np.sort([*false_q8, *other_q8])[::-1]
        recorded = ConditionResult(None, takes_q8, np.where(takes_q8 >= in_use_q8, 0.1, np.nan), 0, 0)
        in_all, in_speech = (int((x >= in_use_q8).sum()) for x in (all_q8, false_q8))
        negatives = Negatives(in_all, [], all_q8, [], in_speech, false_q8)
        word = replace(result.words["beep"], conditions={AS_RECORDED: recorded}, negatives=negatives)
        made_up = {"hours": hours + other_hours, "speech_hours": hours, "threshold_q8": in_use_q8}
        summary = summarise(replace(result, words={"beep": word}, **made_up), "beep", 0.5)
        return summary, judge_word(summary)

    return judged


@pytest.mark.parametrize(
    ("takes", "false", "hours", "grade", "headline", "step"),
    [
        ([500] * 20, [100], 10, "good", "seldom wakes", "Keep this threshold"),
        ([500] * 20, [], 1, "unsure", "more audio", "on 6 hours or more"),
        ([500] * 5, [], 10, "unsure", "more recordings", "on 20 takes or more"),
        ([500] * 20, [100] * 9, 10, "poor", "by mistake too often", "`--threshold low`"),
        ([500] * 10 + [-100] * 10, [], 10, "poor", "misses the word", "`--threshold high`"),
        ([500] * 10 + [-100] * 10, [], 1, "poor", "misses the word", "more voices"),
        ([-900] * 3, [900] * 9, 1, "poor", "misses the word too often, and wakes", "Try `--threshold 0.9"),
    ],
)
def test_each_outcome_has_its_words(judged, takes, false, hours, grade, headline, step):
    _, verdict = judged(takes, false, hours)
    assert verdict["grade"] == grade
    assert headline in verdict["headline"]
    assert step in verdict["next"][0]


def test_it_is_good_only_with_evidence_and_never_advises_a_sensitivity_that_misses_the_goal(judged):
    random, grades, advised = np.random.default_rng(0), set(), set()
    for _ in range(300):
        takes = random.normal(random.uniform(0, 600), 200, random.integers(1, 60)).astype(int)
        false, hours = random.normal(-100, 200, random.integers(0, 20)).astype(int), random.uniform(1, 20)
        summary, verdict = judged(takes, false, hours)
        is_shown = len(takes) >= 20 and np.mean(takes >= 0) >= 0.9 and hours > 5.99 and sum(false >= 0) <= hours / 2
        assert (verdict["grade"] == "good") == is_shown
        assert verdict["next"]
        grades.add(verdict["grade"])
        for name in re.findall("--threshold ([a-z]+)", " ".join(verdict["next"])):
            advised.add(name)
            assert summary["sensitivities"][name]["false_accepts"] <= hours / 2
    assert (len(grades), advised) == (3, {"low", "high"})


@pytest.mark.parametrize("hours", [0.5, 10])
def test_a_strict_threshold_is_cured_by_the_models_own_and_not_by_training(judged, hours):
    _, verdict = judged([500] * 10 + [100] * 10, [], hours, in_use_q8=256)
    assert "`--threshold medium`" in verdict["next"][0]
    assert "train" not in " ".join(verdict["next"])


def test_it_never_advises_two_thresholds(judged):
    random = np.random.default_rng(0)
    cases = [([500] * 20, [-500] * 9, 1, score_to_q8(0.04))]
    for _ in range(300):
        takes, false = random.normal(300, 300, 20).astype(int), random.normal(-300, 300, random.integers(30))
        cases.append((takes, false.astype(int), random.uniform(0, 12), int(random.integers(-900, 600))))
    for case in cases:
        summary, verdict = judged(*case)
        text = " ".join([*advice(summary | {"verdict": verdict}), *verdict["next"]])
        assert len(re.findall("Try `|Keep th|[Uu]se (the|at)|Start from", text)) <= 1, text
    assert "`--threshold medium`" in judged(*cases[0])[1]["next"][0]


def test_no_amount_of_other_sound_lowers_the_advice_or_earns_a_good_grade(judged):
    def advised_q8(summary, verdict):
        option = verdict["threshold"] or summary["requested"]["threshold"]
        return SENSITIVITIES[option] if isinstance(option, str) else score_to_q8(option)

    random = np.random.default_rng(0)
    for _ in range(300):
        hours = random.choice([0, random.uniform(0, 20)])
        takes, false = random.normal(500, 250, 30), random.exponential(150, int(50 * hours)) - random.uniform(500, 1200)
        other = random.normal(random.uniform(-3000, 0), 300, random.integers(50)).astype(int)
        speech = takes.astype(int), false.astype(int), hours
        alone, mixed = judged(*speech, 0, [], 0.01), judged(*speech, 0, other, 10 ** random.uniform(-2, 4))
        assert mixed[0]["requested"]["threshold"] >= alone[0]["requested"]["threshold"]
        assert mixed[1]["grade"] != "good" or alone[1]["grade"] == "good"
        if alone[1]["threshold"] or mixed[1]["threshold"]:
            assert advised_q8(*mixed) >= advised_q8(*alone)


def test_takes_that_are_lost_in_noise_count_as_missed():
    for number in range(20):
        write(f"yes/clear {number}.wav", beeps([0.3], 1))
        write(f"yes/noisy {number}.wav", beeps([0.3], 1) // 10 + white_noise(1, 5000))
    found = facts("--false-accepts-per-hour", "1000")
    assert [found["conditions"]["as recorded"][key] for key in ("hits", "takes")] == [23, 44]
    assert ("misses the word" in found["verdict"]["headline"], found["skipped"]) == (True, [])


def test_a_take_whose_word_does_not_stand_out_can_be_heard_but_has_no_delay():
    write("unclear/a.wav", beeps([0.3], 3) + beeps([0.95], 3, hertz=3000))
    found = measure(beep_model(), {"beep": [Path("unclear")]}, NO, snrs_db=[None], as_recorded=True)
    rows = summarise(found, "beep", 0.5)["conditions"].values()
    assert [(row["hits"], row["takes"], row["median_delay_ms"]) for row in rows] == [(1, 1, None)] * 2


def test_a_long_file_whose_takes_cannot_be_counted_rules_out_a_good_grade():
    write("yes/low.wav", beeps(np.arange(1, 40, 2), 41))
    assert facts("--false-accepts-per-hour", "1000")["verdict"]["grade"] == "good"
    write("yes/noisy.wav", beeps(np.arange(1, 20, 2), 21) // 10 + white_noise(21, 5000))
    verdict = facts("--false-accepts-per-hour", "1000")["verdict"]
    assert (verdict["grade"], "could not be counted" in verdict["next"][0]) == ("unsure", True)


def test_commands_that_trigger_often_are_not_good():
    two_word_model().save(Path("two.model"))
    names = [f"{word}/{number}.wav" for word in ("beep", "boop") for number in range(10)]
    for name in names:
        write(f"words/{name}", beeps([0.3], 1, hertz=1000 if "beep" in name else 500))
    Path("words/testing_list.txt").write_text("\n".join(names))
    write("calm/a.wav", beeps([], 20))

    def verdict(*options):
        return json.loads(run("--json", *options, basics=["evaluate", "words", "--model=two.model"]).stdout)["verdict"]

    assert [verdict(*x)["grade"] for x in ([], ["--negatives=calm"], ["--negatives=no"])] == ["good", "unsure", "poor"]
    assert "wakes by mistake too often" in verdict("--negatives=no")["headline"]


def test_each_sensitivity_has_the_figures_of_a_run_at_it():
    model = beep_model()
    stated = {"low": {"offset_q8": 2000, "per_hour": 0.1}}
    replace(model, card=replace(model.card, sensitivities=stated)).save(Path("beep.model"))
    write("no/a.wav", beeps([2], 4))
    rows, low = facts()["sensitivities"], facts("--threshold", "low")
    assert [row["set_for_per_hour"] for row in rows.values()] == [0.1, None, None]
    assert [row["false_accepts"] for row in rows.values()] == [low["false_accepts"]["count"], 2, 2] == [0, 2, 2]
    assert rows["low"]["threshold"] == low["threshold"]
    text = run("--threshold", "high").stdout
    assert "high, 0.269 (in use)" in text
    assert "\nIt wakes by mistake too often.\n- Try `--threshold low`." in text
