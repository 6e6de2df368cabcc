"""Typed words: that the random models exercise the search, and new phones for a word as the stream runs."""

from dataclasses import replace

import numpy as np
import pytest
from beeps import beep_model, beeps
from numpy.testing import assert_array_equal

from spikewake.model import Model
from spikewake.model.search import ENDS_WORD, RIVAL, Chain
from spikewake.model.stages import Sleep

from . import reference, signals
from .random_models import SEARCH_SEEDS, STEPS, case, chain
from .test_detector import EXAMPLE
from .test_sharing import steps, together
from .typed import low_then_high, typed_beeps


def with_search(model, **changes):
    return replace(model, readout=replace(model.readout, **changes))


def test_the_random_searches_are_lively():
    examples = [case(seed) for seed in SEARCH_SEEDS]
    assert np.mean([example.expected["fired"].any() for example in examples]) > 0.8
    assert np.mean([len(set(example.expected["score_q8"])) > STEPS / 8 for example in examples]) > 0.7
    assert any(layer.stride > 1 for example in examples for layer in example.model.layers)


@pytest.mark.parametrize(
    "remove",
    [
        lambda x: with_search(x, chains=tuple(each for each in x.readout.chains if each.word != RIVAL)),
        lambda x: with_search(x, chains=tuple(each._replace(offset_q8=0) for each in x.readout.chains)),
        lambda x: with_search(x, chains=tuple(map(without_pauses, x.readout.chains))),
        lambda x: with_search(x, worth_q8=x.readout.worth_q8.T),
        lambda x: with_search(x, window=1),
        lambda x: replace(x, silence=replace(x.silence, mute_after=0)),
    ],
    ids=["rivals", "offsets", "pauses", "order of a pair", "keeping", "muting"],
)
def test_each_part_of_the_search_matters_in_some_random_models(remove):
    examples = [case(seed) for seed in SEARCH_SEEDS]
    assert sum((steps(remove(x.model).stream(), x.samples) != x.expected).any() for x in examples) >= 3


def without_pauses(given):
    return given._replace(phones=bytes(phone % ENDS_WORD for phone in given.phones))


@pytest.mark.parametrize("extreme", [-32768, 32767])
def test_the_longest_chain_with_every_number_at_its_extreme(extreme):
    top = (model := typed_beeps("LOW")).readout
    tables = replace(top.tables, gain_q24=0 * top.tables.gain_q24, bias_q8=np.full_like(top.tables.bias_q8, extreme))
    longest = (Chain(0, bytes([1] * 64), extreme),)
    model = with_search(model, tables=tables, worth_q8=np.full_like(top.worth_q8, extreme), chains=longest)
    found = steps(model.stream(), sound := beeps([], 1.5))
    assert_array_equal(found, reference.run(model, sound))
    assert found["score_q8"][-1] == max(extreme, -8192)


def words_in(stream, sound):
    return [word for _, word, *_ in stream.detect(sound)]


def test_a_phrase_needs_its_order_and_may_pause_only_between_its_words():
    model = typed_beeps("HIGH LOW", "LOW HIGH")
    assert words_in(model.stream(), low_then_high(0)) == [1]
    assert words_in(model.stream(), low_then_high(0.5)) == []
    assert words_in(typed_beeps("LOW, HIGH").stream(), low_then_high(0.5)) == [0]


def test_a_path_does_not_outlive_a_sleep():
    model, sound = replace(typed_beeps("LOW, HIGH"), sleep=Sleep(30, 2, 512)), low_then_high(20)
    assert words_in(model.stream(), low_then_high(0.3)) == [0]
    assert words_in(model.stream(), sound) == []
    assert_array_equal(steps(model.stream(), sound), reference.run(model, sound))


def as_text(names, chains):
    spoken = (" ".join(names[x % ENDS_WORD - 1] + "," * (x >= ENDS_WORD) for x in each.phones) for each in chains)
    return " | ".join(spoken)


@pytest.mark.parametrize("seed", SEARCH_SEEDS)
def test_phones_that_are_set_score_as_they_do_from_a_file(seed):
    """Words are added, replaced and removed in the middle one of three models that share all their layers."""
    example, rng = case(seed), np.random.default_rng(seed)
    top = (model := with_search(example.model, spare=1000)).readout
    stream, chains = together([example.model, model, example.model]), top.chains
    stream.process(signals.make("rails", rng, 2000))
    for word in rng.integers(top.words, size=5).tolist():
        new = [chain(rng, word, len(top.names))._replace(offset_q8=0) for _ in range(rng.integers(4))]
        assert stream.set_phones(top.words + word, as_text(top.names, new))
        chains = (*new, *(each for each in chains if each.word != word))
    stream.reset()
    in_file = together([example.model, with_search(model, chains=chains), example.model])
    assert_array_equal(steps(stream, example.samples), steps(in_file, example.samples))


def test_setting_a_word_forgets_its_past_and_leaves_the_others_alone():
    model = typed_beeps("HIGH", "LOW, HIGH")
    early, late = np.split(low_then_high(0.5), [12_000])
    for word, phones, heard in (0, "", [1]), (1, "LOW, HIGH", [0]):
        (stream := model.stream()).process(early)
        assert stream.set_phones(word, phones)
        assert words_in(stream, late) == heard
    (stream := typed_beeps("LOW").stream()).process(beeps([0.2], 0.4))
    assert stream.margin(0) > 0
    assert stream.set_phones(0, "")
    stream.process(beeps([], 0.02))
    assert stream.margin(0) == -8192


def test_the_room_is_the_files_phones_and_the_spare_ones():
    stream = with_search(typed_beeps("LOW HIGH", "HIGH"), spare=2).stream()
    assert not stream.set_phones(0, "LOW " * 5)
    assert stream.set_phones(0, "LOW LOW | LOW, LOW")
    assert not stream.set_phones(1, "HIGH HIGH")
    assert stream.set_phones(1, "")
    assert stream.set_phones(0, "LOW " * 5)
    empty = with_search(typed_beeps("LOW"), chains=(), spare=128).stream()
    assert empty.set_phones(0, "LOW " * 64 + "|" + "LOW," * 64)


@pytest.mark.parametrize("text", ["low", "LO", "LOWS", "HIGHER", "LOW HIGH X", "LOW\tHIGH", "LOW|é", "LOW," * 65])
def test_bad_text_changes_nothing(text):
    stream = with_search(typed_beeps("LOW HIGH"), spare=100).stream()
    assert not stream.set_phones(0, text)
    assert words_in(stream, low_then_high(0)) == [0]


@pytest.mark.parametrize("text", ["LOW,HIGH", "  LOW  ,  HIGH , ", "|,LOW,,HIGH||", "HIGH HIGH LOW|LOW, HIGH"])
def test_spare_spaces_and_marks_are_harmless(text):
    stream = with_search(typed_beeps("HIGH LOW"), spare=3).stream()
    assert stream.set_phones(0, text)
    assert words_in(stream, low_then_high(0.5)) == [0]


def test_only_a_typed_word_takes_phones():
    stream = together([beep_model(), typed_beeps("LOW")])
    assert [stream.set_phones(word, "") for word in range(-1, 3)] == [False, False, True, False]


@pytest.mark.parametrize("seed", range(4))
def test_many_chains_score_alike_on_both_paths_also_as_words_change(seed):
    """The vector path takes eight links at a time, and only while the tables are moderate."""
    rng, model = np.random.default_rng(seed), Model.from_text(["alexa", "hey marble", "lights on"], size="small")
    drawn = (rng.integers(1, len(model.readout.names) + 1, rng.integers(1, 12)) for _ in range(40))
    marked = (bytes((x + ENDS_WORD * (rng.random(len(x)) < 0.3)).tolist()) for x in drawn)
    model = with_search(model, chains=model.readout.chains + tuple(Chain(1, x, 0) for x in marked))
    vector, plain = model.stream(), model.stream()
    plain.use_vectors(False)
    for word, phones in (2, ""), (1, "AH | S, T"), (2, "AH L EH K S AH"):
        found = np.frombuffer(vector.logits(EXAMPLE), np.int16)
        assert_array_equal(found, np.frombuffer(plain.logits(EXAMPLE), np.int16))
        assert len(set(found)) > 30
        assert vector.set_phones(word, phones) and plain.set_phones(word, phones)
