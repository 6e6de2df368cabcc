from dataclasses import replace

import numpy as np
import pytest
from beeps import beep_model, beeps
from runtime.typed import low_then_high, typed_beeps

from runtime import random_models
from spikewake import Model
from spikewake.evaluate.cost import cost_of, spikes_in
from spikewake.evaluate.rates import share_interval
from spikewake.features.log_mel import measure_log_mel
from spikewake.features.word_span import loudest_span

SOUND = (beeps([0.2], 1.5) + np.random.default_rng(0).normal(0, 300, 24000)).astype(np.int16)


@pytest.mark.parametrize("model", [beep_model(), Model.load("alexa-small")], ids=["beep", "alexa"])
def test_the_count_agrees_with_the_runtimes_own(model):
    model = replace(model, settle=0)  # the formula takes the readout's window to start empty
    levels, stream = measure_log_mel(model.front_end, SOUND)[:144], model.stream()
    stream.process_levels(levels)
    input_spikes, hidden_spikes, synaptic, _ = (count / 1.44 for count in stream.work())
    cost = cost_of(model, [levels, levels])
    assert hidden_spikes > 0
    assert cost["synaptic_operations"] == pytest.approx(synaptic)
    assert (cost["spikes"][0], sum(cost["spikes"][1:])) == pytest.approx((input_spikes, hidden_spikes))


@pytest.mark.parametrize("seed", random_models.BRANCH_SEEDS[:8])
def test_the_count_of_routers_and_branches_agrees_with_the_runtimes_own(seed):
    case = random_models.case(seed)
    model = replace(case.model, settle=0)
    stream = model.stream()
    levels = measure_log_mel(model.front_end, case.samples.reshape(-1, model.front_end.microphones))
    levels = levels[: 60 * model.encoder.pool]
    stream.process_levels(levels)
    _, hidden_spikes, synaptic, _ = (count * 16000 / (60 * model.step_samples) for count in stream.work())
    cost, readouts = cost_of(model, [levels]), [x.readout for x in (*model.branches, *model.readout.routers)]
    assert sum(cost["spikes"][1:]) == pytest.approx(hidden_spikes)
    # The formula counts all of a readout's second stage, where the runtime skips the hidden values that are 0.
    skippable = sum(x.output.weights.size for x in readouts if x.hidden) * 16000 / model.step_samples
    assert -1e-3 < cost["synaptic_operations"] - synaptic < skippable + 1e-3


def test_a_search_counts_its_tables_as_a_readout_and_its_phones_apart():
    model, sound = typed_beeps("LOW HIGH", "HIGH"), low_then_high(0)
    levels, stream = measure_log_mel(model.front_end, sound)[:100], model.stream()
    stream.process_levels(levels)
    cost = cost_of(model, [levels])
    assert cost["synaptic_operations"] == pytest.approx(stream.work()[2])
    assert cost["lines"]["search"]["multiply_adds"] == 50 * 3 * 2


def test_high_spikes_and_filter_taps_are_multiply_adds():
    graded = Model.load("alexa-small")
    levels = measure_log_mel(graded.front_end, SOUND)[:120]
    layers = tuple(replace(layer, levels=1) for layer in graded.layers)
    binary = replace(graded, encoder=replace(graded.encoder, pool=1), layers=layers)
    lines, binary_lines = (cost_of(model, [levels])["lines"] for model in (graded, binary))
    high = sum(
        (spikes > 1).sum() * x.width for spikes, x in zip(spikes_in(graded, levels).stages, layers, strict=False)
    )
    assert (
        lines["synapses"]["multiply_adds"]
        == pytest.approx(high / 1.2)
        != binary_lines["synapses"]["multiply_adds"]
        == 0
    )
    assert lines["filter taps"]["multiply_adds"] == pytest.approx(sum(x.filter.size for x in layers) / 0.03)
    additions, multiply_adds, microjoules = lines["synapses"].values()
    assert microjoules == pytest.approx(0.9e-6 * additions + 4.6e-6 * multiply_adds)


@pytest.mark.parametrize("start", [0, 30, 170, 260])
def test_a_long_clip_is_cut_around_its_word(start):
    levels = np.full((300, 1), 4000)
    levels[start : start + 40] = 9000
    first, end = loudest_span(levels, np.ones(1), 100)
    assert (first, end - first) == (pytest.approx(np.clip(start - 30, 0, 200), abs=1), 100)


def test_the_interval_of_a_share():
    assert share_interval(8, 10) == pytest.approx((0.4439, 0.9748), abs=1e-4)
    assert (share_interval(0, 5)[0], share_interval(5, 5)[1]) == (0, 1)
