"""The summary's verdict follows all that was measured."""

from dataclasses import replace

import pytest
import tunes

from spikewake import Model
from spikewake.train.result import TrainingFailed
from spikewake.word import api
from spikewake.word.conditions import CONDITIONS
from spikewake.word.summary import describe


def said(**figures):
    model, everyday = (
        Model.load("jarvis-small"),
        {"takes": 30, "synthetic": False, "recall": dict.fromkeys(CONDITIONS, 0.9)},
    )
    held_out = {"takes": [30], "heard": [30], "everyday": everyday}
    held_out |= {"hours": 6, "false_accepts": 1, "per_hour_95": [0, 1]} | figures
    return list(describe(replace(model, card=replace(model.card, figures={"held_out": held_out})), 0.8))


def test_a_sound_alike_that_fires_is_in_the_verdict_with_its_cure():
    assert said(confused=[("harvest", 0, 4)])[-1] == "verdict: ready to try"
    assert said(confused=[("it's Travis", 4, 4), ("service", 1, 4), ("harvest", 0, 4)])[-2:] == [
        'verdict: confusable. It also wakes on "it\'s Travis"',
        "  to have it ignore what you may say near it, train again with --force "
        """--not 'it'"'"'s Travis' --not service""",
    ]
    assert said(ignored=[("Travis", 20, 30)])[-1] == 'verdict: confusable. It also wakes on "Travis"'


def test_too_little_speech_leaves_the_false_accepts_untested():
    assert said(hours=0.1)[-1] == "verdict: ready to try; false accepts are still untested"


def test_a_voice_that_could_not_be_had_is_named_at_the_end_with_its_cost(corpus, tmp_path):
    (voice := tmp_path / "broken.onnx").touch()
    recipe = tunes.recipe(synthesis={"espeak": False}, training={"steps": 1})
    with pytest.raises(TrainingFailed) as failure:
        api.train_word("hey marble", corpus / "word", voices=str(voice), recipe=recipe, cache=corpus / "cache")
    lines = failure.value.trained.summary
    assert "it learned without the voices broken.onnx, so it may miss more real ones" in lines
