"""A word's score is the number that decides: the word fires when that reaches the threshold."""

from dataclasses import replace

import numpy as np
import pytest
from beeps import beep_model, beeps

from spikewake import Detector, _runtime
from spikewake.evaluate.report.trace import trace
from spikewake.model import NO_SCORE_Q8, score_from_q8

from . import reference
from .random_models import ALL_SEEDS, case
from .stepping import each_step

SLOW = replace(beep_model(), trigger=replace(beep_model().trigger, hold=8))


@pytest.mark.parametrize("hold", [1, 2, 5])
def test_a_word_fires_exactly_where_its_score_reaches_the_threshold(hold):
    fired = 0
    for example in map(case, ALL_SEEDS[::3]):
        trigger = replace(example.model.trigger, hold=hold, refractory=0, sooner=0)
        steps, scores = each_step(replace(example.model, trigger=trigger), example.samples)
        above = scores >= trigger.threshold_q8
        rises = np.argwhere(np.diff(above, axis=0, prepend=False) & above)
        assert rises.tolist() == [[step, steps["word"][step]] for step in np.flatnonzero(steps["fired"])]
        fired += len(rises)
    assert fired > 30


def test_the_scores_are_the_specifications():
    for example in map(case, ALL_SEEDS[::3]):
        steps, scores = each_step(example.model, example.samples)
        expected = np.full_like(scores, NO_SCORE_Q8)
        expected[np.arange(len(steps)), steps["word"]] = reference.scores(example.model, example.samples)
        assert scores.tolist() == expected.tolist()


@pytest.mark.parametrize("hold", [1, 2, 8, 100])
def test_recorded_margins_give_the_streams_scores(hold):
    steps, scores = each_step(replace(SLOW, trigger=replace(SLOW.trigger, hold=hold)), beeps([0.5, 2], 3))
    assert np.frombuffer(_runtime.held(steps["score_q8"].copy(), hold), np.int32).tolist() == scores[:, 0].tolist()


@pytest.mark.parametrize(("margins", "hold"), [(b"", 0), (b"", 101), (b"12345", 1)])
def test_margins_or_a_hold_that_no_stream_has_are_refused(margins, hold):
    with pytest.raises(ValueError, match="int32"):
        _runtime.held(margins, hold)


def test_the_highest_score_of_a_short_sound_is_the_highest_threshold_that_fires():
    sound = np.concatenate([beeps([0.5], 0.62), beeps([], 1)])
    detector, chunks = Detector(SLOW, 0.01), np.array_split(sound, len(sound) // 160)
    peak = max((detector.process(chunk), detector.score)[1] for chunk in chunks)
    assert 0.1 < peak < 0.99
    assert [found.score for found in Detector(SLOW, peak).process(sound)] == [peak]
    assert Detector(SLOW, peak + 0.002).process(sound) == []
    assert trace(SLOW, sound[:, None], 0, 0).scores.max() == pytest.approx(peak)


def test_a_detection_has_the_score_of_its_step():
    steps, scores = each_step(SLOW, sound := beeps([0.5, 2], 3))
    expected = [score_from_q8(score_q8) for score_q8 in scores[steps["fired"] > 0, 0]]
    assert [found.score for found in Detector(SLOW).process(sound)] == expected != []
