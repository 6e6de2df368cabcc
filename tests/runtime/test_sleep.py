"""Sleep, as a user meets it. test_stream.py holds it to the reference."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from test_shipped import EXAMPLE, read_mono

from spikewake.model import NO_SCORE_Q8, STEP, Model
from spikewake.model.stages import Sleep

from .random_models import SLEEP_SEEDS, case
from .signals import as_samples


def hiss(seconds, dbfs=-65):
    return np.random.default_rng(0).normal(0, 32768 * 10 ** (dbfs / 20), 16000 * seconds)


def steps(stream, samples):
    return np.frombuffer(stream.process(as_samples(samples)), STEP)


@pytest.mark.parametrize(
    "sound",
    [
        hiss(60),
        hiss(60, -30),
        hiss(60) + 3000 + 300 * np.sin(2 * np.pi * 50 / 16000 * np.arange(960_000)),
        0 * hiss(60),
    ],
    ids=["hiss", "loud hiss", "hum and DC", "digital silence"],
)
def test_steady_sound_costs_almost_no_work(sound):
    model = Model.load("alexa-small")
    sleeping, awake = model.stream(), replace(model, sleep=Sleep()).stream()
    assert_array_equal(steps(sleeping, sound)["clock"], steps(awake, sound)["clock"])
    assert sleeping.asleep()
    assert not any(any(spikes) for spikes in sleeping.spikes())
    assert sleeping.work()[3] < 0.06 * awake.work()[3]


@pytest.mark.parametrize("gain", [1, 0.1])
def test_a_word_wakes_it_and_is_heard_on_time(gain):
    model, sound = Model.load("alexa-small"), hiss(10)
    word = gain * read_mono(EXAMPLE)[32_000:52_000]
    sound[96_000:116_000] += word
    slept, never = (steps(x.stream(), sound) for x in (model, replace(model, sleep=Sleep())))
    assert (slept["score_q8"][(slept["clock"] > 64_000) & (slept["clock"] < 96_000)] == NO_SCORE_Q8).all()
    [time], [expected] = (x["clock"][x["fired"] == 1] for x in (slept, never))
    assert abs(time - expected) <= 2 * model.step_samples


def test_a_sound_that_swells_slowly_wakes_it():
    scores = steps(Model.load("alexa-small").stream(), hiss(120) * np.geomspace(1, 10, 120 * 16000))["score_q8"]
    assert 4 <= np.count_nonzero(np.diff((scores == NO_SCORE_Q8).astype(int)) < 0) <= 60


def test_the_hidden_layers_of_alexa_rest_in_hiss_even_while_awake():
    model = replace(Model.load("alexa-small"), sleep=Sleep())
    count = len(steps(stream := model.stream(), hiss(30)))
    assert stream.work()[1] < 0.02 * count * sum(layer.width for layer in model.layers)


def test_the_random_models_sleep_and_wake_and_their_past_matters():
    woken = changed = 0
    for example in map(case, SLEEP_SEEDS):
        stream, size = example.model.stream(), example.model.step_samples
        rows = example.samples.reshape(-1, example.model.front_end.microphones)
        asleep = [stream.asleep() for at in range(0, len(rows), size) if stream.process(rows[at : at + size])]
        woken += (np.diff(np.array(asleep, int)) < 0).any()
        other = replace(example.model, sleep=replace(example.model.sleep, past=5))
        changed += (steps(other.stream(), example.samples) != example.expected).any()
    assert woken >= 12
    assert changed >= 8
