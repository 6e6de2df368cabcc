"""Several models in one stream, and each word's settings."""

from dataclasses import replace

import numpy as np
import pytest
from beeps import beep_model, beeps
from numpy.testing import assert_array_equal

from spikewake import _runtime
from spikewake.model import NO_SCORE_Q8, STEP, Model
from spikewake.model.search import Search
from spikewake.model.stages import Dense, Readout, Sleep

from . import reference, signals
from .random_models import ALL_SEEDS, FIELD_SEEDS, SEEDS, card, case

SMALL = "alexa-small", "computer-small", "jarvis-small", "smart-mirror-small"


def together(models):
    return _runtime.together(*(model.stream() for model in models))


def steps(stream, samples):
    return np.frombuffer(stream.process(samples), STEP)


def assert_each_hears_as_alone(models, samples, error_ppm=0):
    stream, first = together(models), 0
    stream.correct_clock(error_ppm)
    stream.process(samples[:1000])
    stream.reset()
    chunks = signals.chunked(np.random.default_rng(0), samples.reshape(-1, models[0].front_end.microphones))
    found = np.frombuffer(b"".join(map(stream.process, chunks)), STEP)
    for model in models:
        own = found[(first <= found["word"]) & (found["word"] < first + model.readout.words)].copy()
        own["word"] -= first
        (alone := model.stream()).correct_clock(error_ppm)
        assert_array_equal(own, steps(alone, samples))
        first += model.readout.words


def with_layer(model, index, **changes):
    return replace(model, layers=tuple(replace(x, **changes) if i == index else x for i, x in enumerate(model.layers)))


def relatives(model):
    """Each differs from the model in one thing, and so may share only what comes before that."""
    front, silence, last = model.front_end, model.silence, len(model.layers) - 1
    yield replace(model, trigger=replace(model.trigger, hold=1))
    for index in {0, last // 2, last}:
        layer = model.layers[index]
        for name in "weights", "filter", "gain_q28", "bias_q10", "leak_q15":
            yield with_layer(model, index, **{name: getattr(layer, name) // 2})
    yield with_layer(model, last, recurrence=None, adaptation=None)
    yield with_layer(model, 0, levels=2)
    yield replace(model, settle=model.settle + 1)
    yield replace(model, listener=None)
    yield replace(model, silence=replace(silence, keep_q15=silence.keep_q15 // 2))
    yield replace(model, encoder=replace(model.encoder, fine_q8=1, coarse_q8=77))
    yield replace(model, encoder=replace(model.encoder, pool=model.encoder.pool % 3 + 1))
    yield replace(model, front_end=replace(front, rise_q8=7))
    yield replace(model, front_end=replace(front, weights=front.weights // 2))
    yield replace(model, sleep=replace(model.sleep, past=3))
    if isinstance(top := model.readout, Search):
        yield replace(model, readout=replace(top, chains=top.chains[1:], spare=0))
        plain = Dense(top.tables.weights[:, :1], top.tables.gain_q24[:1], top.tables.bias_q8[:1])
        yield replace(model, readout=Readout(3, None, plain), card=card(1))
    if model.branches:
        routers = tuple(replace(x, embedding=x.embedding // 2) for x in model.readout.routers)
        yield replace(model, readout=replace(model.readout, routers=routers))


@pytest.mark.parametrize("seed", ALL_SEEDS[1::3])
def test_relatives_hear_as_they_do_alone(seed):
    model = case(seed).model
    family = [model, *relatives(model)]
    order = np.random.default_rng(seed).permutation(len(family))
    assert_each_hears_as_alone([family[index] for index in order], case(seed).samples)


@pytest.mark.parametrize("error_ppm", [0, -150_000, 73_000])
def test_strangers_hear_as_they_do_alone(error_ppm):
    models = [case(seed).model for seed in ALL_SEEDS[::9] if case(seed).model.front_end.microphones == 1]
    assert_each_hears_as_alone(models, case(SEEDS[0]).samples, error_ppm)


def test_the_shipped_words_share_their_trunk():
    models, sound = [replace(Model.load(name), sleep=Sleep()) for name in SMALL], beeps([0.5], 1)
    assert_each_hears_as_alone([*models, Model.load("alexa-large"), Model.load("commands")], sound)
    one, four = models[0].stream(), together(models)
    count, head = len(steps(one, sound)), models[0].layers[-1]
    four.process(sound)
    assert four.work()[0] == one.work()[0]
    assert four.work()[3] == one.work()[3] + 3 * count * head.width * (len(head.filter) + 2)
    assert four.state_size() < 1.7 * one.state_size()


def test_models_that_cannot_go_together_are_refused():
    stereo = next(case(seed).model for seed in FIELD_SEEDS if case(seed).model.front_end.microphones == 2)
    for models, why in [([beep_model(), stereo], "microphones"), ([], "1 to 64"), ([beep_model()] * 65, "1 to 64")]:
        with pytest.raises(ValueError, match=why):
            together(models)
    with pytest.raises(TypeError):
        _runtime.together(beep_model().stream(), "text")
    with pytest.raises(ValueError, match="only samples"):
        together([beep_model()] * 2).process_levels(b"")


def test_each_word_has_its_own_threshold_and_switch_across_resets():
    stream, sound = together([beep_model()] * 3), beeps([1], 2)
    [(clock, _, score_q8, margin_q8)] = beep_model().stream().detect(sound)
    assert stream.detect(sound) == [(clock, word, score_q8, margin_q8) for word in range(3)]
    assert stream.clock() == len(sound)
    stream.set_threshold(32767, 0)
    stream.enable(2, False)
    stream.reset()
    assert stream.scores() == [NO_SCORE_Q8] * 3
    assert stream.detect(sound[:clock]) == [(clock, 1, score_q8, margin_q8)]
    assert stream.scores() == [score_q8] * 3
    stream.set_threshold(beep_model().trigger.threshold_q8)
    stream.enable(2, True)
    stream.reset()
    assert len(stream.detect(sound)) == 3
    for word in -1, 3:
        with pytest.raises(IndexError):
            stream.enable(word, True)
        with pytest.raises(IndexError):
            stream.set_threshold(0, word)


def with_several_words():
    examples = (case(seed) for seed in SEEDS)
    return next(x for x in examples if len(set(x.expected["word"][x.expected["fired"] > 0])) > 1)


def test_a_word_that_is_off_is_not_taken_for_another():
    example = with_several_words()
    model = replace(example.model, trigger=replace(example.model.trigger, refractory=0))
    everything, stream = model.stream().detect(example.samples), model.stream()
    stream.enable(off := everything[0][1], False)
    assert stream.detect(example.samples) == [found for found in everything if found[1] != off] != []


def test_a_words_margin_is_its_lead_over_the_others():
    example = with_several_words()
    model = example.model
    levels = reference.spectrum(model.front_end, example.samples)
    spikes = reference.encoder(model.encoder, reference.floor(model.front_end, levels))
    for layer in model.layers:
        spikes = reference.layer(layer, spikes)
    model, logits = replace(model, settle=0), reference.readout(model.readout, spikes)[-1]
    (stream := model.stream()).process(example.samples)
    leads = [max(logit - max(0, *np.delete(logits, word)), NO_SCORE_Q8) for word, logit in enumerate(logits)]
    assert [stream.margin(word) for word in range(len(leads))] == leads
