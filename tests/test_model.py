from dataclasses import replace

import pytest
from beeps import beep_model, beeps

from spikewake import Model, ModelError, _runtime
from spikewake.model import Card, score_from_q8, score_to_q8

MODEL = replace(beep_model(), card=Card(["北京"], ["zh"], {"steps": 3}, {"recall": 0.5}, ["a credit"]))
DATA = MODEL.to_bytes()


def test_a_saved_model_loads_the_same(tmp_path):
    MODEL.save(tmp_path / "a.model")
    loaded = Model.load(tmp_path / "a.model")
    assert loaded.to_bytes() == DATA
    assert loaded.card == MODEL.card
    assert (loaded.threshold, loaded.step_samples) == (0.5, 320)


def test_any_changed_or_missing_byte_is_refused():
    for at in range(len(DATA)):
        for damaged in DATA[:at], DATA[:at] + bytes([DATA[at] ^ 1]) + DATA[at + 1 :]:
            with pytest.raises(ModelError):
                Model.from_bytes(damaged)


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"", "is not a spikewake model"),
        (b"RIFF" + DATA[4:], "is not a spikewake model"),
        (DATA[:-1], "is damaged"),
        (DATA[:4] + b"\x63" + DATA[5:], "has a newer format"),
        (replace(MODEL, card=Card(["one", "two"], ["en", "en"])).to_bytes(), "is invalid: its card"),
        (replace(MODEL, card=Card([3], ["en"])).to_bytes(), "is invalid: its card"),
        (replace(MODEL, trigger=replace(MODEL.trigger, hold=0)).to_bytes(), "is invalid: a size"),
    ],
    ids=["empty", "audio", "short", "newer", "two words", "not a word", "out of range"],
)
def test_the_error_names_the_file_and_the_cause(tmp_path, data, reason):
    (tmp_path / "a.model").write_bytes(data)
    with pytest.raises(ModelError, match=rf"a\.model {reason}"):
        Model.load(tmp_path / "a.model")


def test_a_missing_model_lists_the_shipped_ones():
    with pytest.raises(ModelError, match=r"alexia: No such file.*shipped models: "):
        Model.load("alexia")


def test_scores_convert_both_ways():
    assert all(score_to_q8(score_from_q8(q8)) == q8 for q8 in range(-5000, 5000, 7))
    assert 0 <= score_from_q8(-65535) < score_from_q8(65535) <= 1


def test_a_sibling_starts_fresh_and_outlives_the_stream_it_came_from():
    model, sound = beep_model(), beeps([0.5], 1)
    expected = _runtime.Stream(model.to_bytes()).process(sound)
    used = _runtime.Stream(model.to_bytes())
    used.set_threshold(30000)
    assert used.process(sound) != expected
    sibling = used.sibling()
    del used
    assert sibling.process(sound) == model.stream().process(sound) == model.stream().process(sound) == expected
