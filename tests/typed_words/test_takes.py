"""A few takes of a voice, on a trunk that hears tones."""

import numpy as np
import pytest
from beeps import beep_model, beeps, encode, on_channel
from tone_speech import said

from spikewake import AudioError, Model, _runtime
from spikewake.model import NO_SCORE_Q8, STEP

pytestmark = pytest.mark.usefixtures("tones")


def ways(model, word=0):
    return {model.readout.spelled(x.phones): x.offset_q8 for x in model.readout.chains if x.word == word}


def test_the_takes_choose_among_the_readings(takes):
    model = Model.from_text("x", say=["N OW T IY M", "N AA T IY M"], takes=takes(*["N AA T IY M"] * 3))
    assert list(ways(model).items()) == [("N AA T IY M", 0), ("N OW T IY M", -128)]


@pytest.mark.parametrize(
    ("accent", "variant"),
    [("N AA S IY T", "N AA, S IY T"), ("N T OW S IY T", "N T OW, S IY T"), ("N AA S AA T", "N AA, S AA T")],
)
def test_a_voice_that_says_it_otherwise_gets_a_variant_and_others_keep_theirs(takes, heard, accent, variant):
    model = Model.from_text("no seat", takes=list(takes(*[accent] * 3).iterdir()))
    assert variant in list(ways(model))[1:3]
    assert next(iter(ways(model).items())) == ("N OW, S IY T", 0)
    assert ways(model)[variant] < 0
    assert heard(model, accent) == heard(model, "N OW S IY T") == ["no seat"]


def test_a_variant_gains_nothing_from_its_worth(takes):
    model = Model.from_text("no seat", takes=takes(*["N T OW S IY T"] * 3))
    assert ways(model)["N T OW, S IY T"] < 0
    assert model.card.figures["strengths"] == Model.from_text("no seat").card.figures["strengths"]


def test_one_odd_take_gives_no_variant(takes):
    model = Model.from_text("no seat", takes=takes("N OW S IY T", "N OW S IY T", "N AA S IY T"))
    assert ways(model) == {"N OW, S IY T": 0}


def test_a_variant_does_not_become_another_phrase(takes):
    model = Model.from_text(["no team", "no teen"], takes={"no team": takes(*["N OW T IY N"] * 3)})
    assert not {"N OW, T IY N", "N OW, T IY"} & ways(model).keys()


def test_a_take_is_heard_on_its_loudest_channel_and_to_its_very_end(takes):
    folder = takes(*["N OW S IY T"] * 2)
    (folder / "stereo.wav").write_bytes(encode(on_channel(said("N OW S IY T")[:-8000], 1, 2)))
    assert ways(Model.from_text("no seat", takes=folder)) == {"N OW, S IY T": 0}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (encode(said("M AA M")), r'cannot hear "no seat" in \S*odd.wav:'),
        (encode(np.zeros(8, np.int16)), r'cannot hear "no seat" in \S*odd.wav:'),
        (encode(np.zeros(11 * 16000, np.int16)), "odd.wav is over 10 s long"),
        (b"no audio", "odd.wav"),
    ],
    ids=["another phrase", "short", "long", "damaged"],
)
def test_a_bad_take_is_named(takes, content, message):
    folder = takes(*["N OW S IY T"] * 3)
    (folder / "odd.wav").write_bytes(content)
    with pytest.raises(AudioError, match=message):
        Model.from_text("no seat", takes=folder)


@pytest.mark.parametrize(("lifted", "value"), [("ABSENT_Q8", -99_999), ("MOST_DECOYS_AHEAD", 999)])
def test_the_margin_and_the_decoys_each_refuse_a_silent_take(takes, monkeypatch, lifted, value):
    monkeypatch.setattr(f"spikewake.model.takes.{lifted}", value)
    with pytest.raises(AudioError, match=r'"no seat" in \S*2.wav:'):
        Model.from_text("no seat", takes=takes("N OW S IY T", "N AA S IY T", "."))


@pytest.mark.parametrize("count", [2, 21])
def test_too_few_or_too_many_takes_are_refused(takes, count):
    with pytest.raises(AudioError, match=f"needs 3 to 20 takes, a file each, and has {count}"):
        Model.from_text("no seat", takes=takes(*["N"] * count))


def test_the_logits_of_a_stream_are_what_its_trigger_gets():
    model, samples = Model.from_text(["note", "seat", "team"]), said("N OW T . . . . . S IY T")
    steps = np.frombuffer(model.stream().process(samples), STEP)
    logits = model.stream().logits(samples)
    again = np.frombuffer(model.stream().process_logits(logits), STEP)
    assert again[["score_q8", "word", "fired"]].tolist() == steps[["score_q8", "word", "fired"]].tolist()
    assert steps["fired"].sum() == 2
    assert np.frombuffer(Model.load("alexa-small").stream().logits(beeps([], 3)), np.int16)[-1] == NO_SCORE_Q8
    with pytest.raises(ValueError, match="several models"):
        _runtime.together(model.stream(), beep_model().stream()).logits(samples)
