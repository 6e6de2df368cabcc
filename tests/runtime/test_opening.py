"""Words that fire only for a while after a wake word."""

from dataclasses import replace

import numpy as np
import pytest
from beeps import beep_model, beeps
from numpy.testing import assert_array_equal

from spikewake.model.stages import Sleep

from . import reference
from .random_models import ALL_SEEDS, case
from .test_sharing import steps, together

WAKE, COMMAND = beep_model(refractory=5), beep_model(hertz=3000, refractory=5)


def scene(wakes, commands, seconds):
    return beeps(wakes, seconds) + beeps(commands, seconds, hertz=3000)


def heard(stream, sound, word):
    """The whole seconds in which it fired."""
    return [clock // 16000 for clock, fired, *_ in stream.detect(sound) if fired == word]


def test_within_one_model_it_is_as_specified():
    changed = 0
    for example in (x for x in map(case, ALL_SEEDS[::2]) if x.model.readout.words > 1):
        model = replace(example.model, trigger=replace(example.model.trigger, refractory=0, hold=1))
        free, stream = steps(model.stream(), example.samples), model.stream()
        wake, waits = int(free["word"][free["fired"].argmax()]), {}
        for word in set(range(model.readout.words)) - {wake}:
            milliseconds = (3 + 5 * word) * model.step_samples // 16 + word
            assert stream.open_after(word, wake, milliseconds)
            waits[word] = wake, 16 * milliseconds // model.step_samples
        assert_array_equal(found := steps(stream, example.samples), reference.run(model, example.samples, waits))
        changed += (found != free).any() and (found["word"][found["fired"] > 0] != wake).any()
    assert changed >= 5


@pytest.mark.parametrize("command", [0, 1])
def test_the_time_is_exact_in_either_order_of_the_models(command):
    models, sound = [COMMAND, WAKE][:: 1 - 2 * command], scene([0.5], [1.5], 2)
    (woken, *_), (fired, *_) = together(models).detect(sound)
    for short, expected in (0, [1]), (1, []):
        assert (stream := together(models)).open_after(command, 1 - command, (fired - woken) // 16 - short)
        assert heard(stream, sound, command) == expected


@pytest.mark.parametrize("sleep", [Sleep(), Sleep(3, 2, 512)], ids=["awake", "asleep"])
def test_it_closes_in_time_and_each_wake_word_opens_it_anew(sleep):
    stream = together([replace(model, sleep=sleep) for model in (WAKE, COMMAND)])
    stream.open_after(1, 0, 2500)
    assert heard(stream, scene([1, 5, 7], [0.3, 2, 3, 4, 9, 10], 11), 1) == [2, 3, 9]


def test_it_stays_closed_after_the_longest_time():
    stream = together([replace(model, sleep=Sleep(3, 2, 512)) for model in (WAKE, COMMAND)])
    stream.open_after(1, 0, 60_000)
    stream.process(scene([0.2], [], 1))
    for seconds, expected in (58, [59]), (2, []), (1400, []):
        for _ in range(seconds):
            stream.process(np.zeros(16000, np.int16))
        assert heard(stream, scene([], [0.2], 1), 1) == expected


def test_a_reset_closes_it_and_keeps_the_setting_until_that_is_lifted():
    stream, command = together([WAKE, COMMAND]), scene([], [0.2], 1)
    stream.open_after(1, 0, 5000)
    stream.process(scene([0.2], [], 1))
    stream.reset()
    assert heard(stream, command, 1) == []
    assert heard(stream, scene([0.2], [1], 2), 1) == [2]
    stream.open_after(1, 0, 5000)
    assert heard(stream, command, 1) == []
    assert stream.open_after(1, -1, 0)
    assert heard(stream, command, 1) == [4]


@pytest.mark.parametrize("given", [(-1, 0, 1), (2, 0, 1), (1, 2, 1), (1, -2, 1), (1, 1, 1), (1, 0, -1), (1, 0, 60_001)])
def test_a_bad_call_changes_nothing(given):
    assert not (stream := together([WAKE, COMMAND])).open_after(*given)
    assert heard(stream, scene([], [0.2], 1), 1) == [0]
