import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from spikewake import Model
from spikewake.data.cache import FeatureCache
from spikewake.data.corpus import NO_CLIPS
from spikewake.word.fine_tuning.recall_guard import POINTS_A_LOG_ODDS, recall_costs
from spikewake.word.rehearsal import template_clips


def with_lower_scores(readout, log_odds):
    bias_q8 = (readout.output.bias_q8 - 256 * np.array(log_odds)).astype(np.int16)
    return replace(readout, output=replace(readout.output, bias_q8=bias_q8))


@pytest.fixture(scope="module")
def costs(tmp_path_factory):
    root = tmp_path_factory.mktemp("cache")

    def costs(before, after, words):
        cache = FeatureCache(root, before.front_end)
        takes = [template_clips(x, cache) if n in words else NO_CLIPS for n, x in enumerate(before.card.sketches)]
        return recall_costs(before, after, cache, {"templates": takes})

    return costs


@pytest.mark.parametrize("fall", [-0.5, 0, 0.25, 1])
def test_the_cost_follows_the_fall_of_the_scores(costs, fall):
    model = Model.load("computer-small")
    found = costs(model, replace(model, readout=with_lower_scores(model.readout, fall)), [0])
    assert [cost.points for cost in found] == pytest.approx([fall * POINTS_A_LOG_ODDS] * 2, rel=0.3)
    assert found[0].is_too_high == (fall > 0)


def test_a_model_that_no_longer_hears_its_word_loses_all(costs):
    model = Model.load("alexa-small")
    assert costs(model, replace(model, readout=with_lower_scores(model.readout, 40)), [0])[0].points > 80


def test_the_word_that_loses_is_named_among_several(costs):
    model = Model.load("multilingual")
    first, second, *rest = model.branches
    branches = first, replace(second, readout=with_lower_scores(second.readout, 1)), *rest
    found = costs(model, replace(model, readout=replace(model.readout, branches=branches)), [0, 1])
    assert {cost.word for cost in found if cost.is_too_high} == {"北京"} == {found[0].word}


def test_the_guard_and_the_screening_need_no_pytorch():
    modules = "spikewake.word.fine_tuning.recall_guard, spikewake.word.fine_tuning.true_words"
    subprocess.run([sys.executable, "-c", f"import sys, {modules}; assert 'torch' not in sys.modules"], check=True)
