"""What is on offer, as the folder changes."""

import os
import shutil
from dataclasses import replace

import numpy as np
import pytest
from beeps import beep_model, beeps
from conftest import CHECKOUT
from wyoming.audio import AudioStop
from wyoming.info import Describe, Info
from wyoming.wake import Detect

from serve.clients import chunks, gist
from spikewake.audio import read_blocks
from spikewake.model import Card, Model, shipped_models
from spikewake.model.stages import Dense, Readout
from spikewake.serve.catalogue import Catalogue

LOW, HIGH = chunks(beeps([0.5], 1.5)), chunks(beeps([0.5], 1.5, hertz=3000))


def two_word_model():
    """Hears 1 kHz as "beep", and 3 kHz as "北京"."""
    low, high = beep_model(), beep_model(hertz=3000)
    [layer], output = low.layers, low.readout.output
    doubled = {name: np.tile(getattr(layer, name), 2) for name in ("filter", "gain_q28", "bias_q10", "leak_q15")}
    weights = np.concatenate([layer.weights, high.layers[0].weights], axis=2)
    layer = replace(layer, weights=weights, **doubled)
    readout = Readout(
        10, None, Dense(np.eye(2, dtype="i1") * 64, np.tile(output.gain_q24, 2), np.tile(output.bias_q8, 2))
    )
    return replace(low, layers=(layer,), readout=readout, card=Card(["beep", "北京"], ["en", "zh"]))


def warnings(server):
    return [line for line in server.lines if line.startswith("Warning")]


def test_describe_lists_the_wake_words_with_all_that_home_assistant_reads(server):
    [program] = Info.from_event(*server.talk(Describe())).wake
    assert (program.name, program.installed) == ("spikewake", True)
    models = {model.name: model for model in program.models}
    left_out = {"commands", "stop", "stop-small"}
    assert {name for name in models if ":" not in name} == {*shipped_models(), "beep", "boop"} - left_out
    mirror = models["smart-mirror"]
    assert (mirror.phrase, mirror.description, mirror.languages) == ("Smart Mirror", "smart mirror", ["en"])
    assert Model.load("smart-mirror").card.credits[0] in mirror.attribution.name
    assert all(model.installed and model.version and model.attribution.name for model in program.models)


def test_a_phrase_is_the_string_that_stock_devices_send(server):
    offered = server.offered()
    stock = {"okay-nabu": "Okay Nabu", "hey-jarvis": "Hey Jarvis", "hey-mycroft": "Hey Mycroft", "alexa": "Alexa"}
    for name, phrase in stock.items():
        assert (offered[name].phrase, offered[f"{name}-small"].phrase) == (phrase, phrase)


@pytest.mark.parametrize(("size", "same", "other"), [(None, "large", "small"), ("small", "small", "large")])
def test_every_name_is_on_offer_and_each_model_is_listed_once(size, same, other):
    catalogue = Catalogue(None, pytest.fail, size=size)
    for name, meant in [("alexa", same), ("alexa-small", "small"), ("alexa-large", "large")]:
        assert catalogue.offers[name].model.to_bytes() == Model.load("alexa", meant).to_bytes()
    assert [name for name in catalogue.listed if name.startswith("alexa")] == ["alexa", f"alexa-{other}"]
    assert catalogue.offers["alexa"] in catalogue.every_word()


@pytest.mark.parametrize("size", ["small", "large"])
def test_stop_is_offered_only_where_it_is_named(size, tmp_path, monkeypatch):
    for name in "stop", "stop-large", "beep", "beep-large":
        beep_model(name[:4]).save(tmp_path / f"{name}.model")
    monkeypatch.setattr("spikewake.model.names.SHIPPED", tmp_path)
    assert set(Catalogue(None, pytest.fail, size=size).offers) == {"beep", "beep-small", "beep-large"}
    named = Catalogue(None, pytest.fail, chosen={"stop": ("stop", None)}, size=size, with_shipped=True)
    assert {"stop", "beep"} <= set(named.listed)


def test_a_name_that_is_not_listed_still_wakes(server):
    assert "alexa-large" not in server.offered()
    [example] = np.hstack([*read_blocks(CHECKOUT / "examples" / "alexa.wav")])
    assert gist(server.hear(["alexa-large"], chunks(example))) == ["alexa-large"]


def test_describe_reads_no_file_twice(server, folder, monkeypatch):
    (folder / "damaged.model").write_bytes(b"SPKW")
    before = server.offered()
    monkeypatch.delattr(Model, "load")
    assert server.offered() == before


def test_a_model_of_several_words_is_offered_whole_and_word_by_word(server, folder):
    two_word_model().save(folder / "both.model")
    offered = server.offered()
    assert (offered["both"].phrase, offered["both"].languages) == ("Beep / 北京", ["en", "zh"])
    assert (offered["both:北京"].description, offered["both:北京"].languages) == ("北京 (both)", ["zh"])
    assert gist(server.hear(["both"], LOW + HIGH)) == ["both", "both"]
    assert gist(server.hear(["both:北京"], LOW + HIGH)) == ["both:北京"]
    assert gist(server.hear(["both:北京"], LOW)) == ["not-detected"]


def test_with_no_names_a_word_that_two_models_know_fires_once(server, folder):
    (folder / "boop.model").unlink()
    two_word_model().save(folder / "a.model")
    assert gist(server.hear(None, LOW + HIGH)) == ["beep", "a:北京"]


def test_two_sizes_of_a_word_have_two_names_and_only_the_smaller_listens_unasked(server, folder):
    small = beep_model()
    relay = replace(small.layers[0], weights=np.full((1, 1, 1), 32, "i1"))
    replace(small, layers=(*small.layers, relay)).save(folder / "a-large.model")
    offered = server.offered()
    assert [offered[name].description for name in ("beep", "a-large")] == ["beep", "beep (a-large)"]
    assert gist(server.hear(None, LOW)) == ["beep"]
    assert sorted(gist(server.hear(["a-large", "beep"], LOW))) == ["a-large", "beep"]


def test_no_shipped_word_is_listened_for_twice_or_with_its_large_model():
    offers = Catalogue(None, print).every_word()
    assert len({offer.words for offer in offers}) == len(offers) >= 4
    assert not [offer.listing.name for offer in offers if offer.listing.name.endswith("-large")]


def test_a_new_file_is_offered_once_it_is_whole(server, folder):
    data = beep_model("hey marble").to_bytes()
    for size in 0, 20, len(data) // 2, len(data) - 1:
        (folder / "marble.model").write_bytes(data[:size])
        assert "marble" not in server.offered()
    assert 1 <= len(warnings(server)) <= 2
    (folder / "marble.model").write_bytes(data)
    assert gist(server.hear(["marble"], LOW)) == ["marble"]
    assert server.offered()["marble"].description == "hey marble (marble)"


def test_a_replaced_file_serves_the_next_stream_and_not_the_running_one(server, folder):
    version = server.offered()["beep"].version

    def swap():
        shutil.copy(folder / "boop.model", folder / "beep.model")
        assert server.offered()["beep"].version != version

    answers = server.talk(Detect(["beep"]), *LOW[:55], swap, *LOW[55:], *[AudioStop(), *LOW, AudioStop(), *HIGH])
    assert gist(answers) == ["beep", "not-detected", "beep"]


def test_a_file_that_becomes_damaged_keeps_its_last_good_version(server, folder):
    (folder / "beep.model").write_bytes(beep_model().to_bytes()[:-1] + b"?")
    assert gist(server.hear(["beep"], LOW)) == ["beep"]
    [warning] = warnings(server)
    assert "beep.model is damaged" in warning


def test_a_deleted_file_lasts_to_the_end_of_the_stream(server, folder):
    def delete():
        (folder / "beep.model").unlink()
        assert "beep" not in server.offered()

    answers = server.talk(Detect(["beep"]), *LOW[:55], delete, *LOW[55:], AudioStop(), *LOW, AudioStop())
    assert gist(answers) == ["beep", "unknown-model", "not-detected"]


def test_a_file_stands_in_for_the_shipped_model_of_its_name(server, folder):
    shipped = server.offered()["alexa"]
    (folder / "alexa.model").write_bytes(b"not a model")
    assert server.offered()["alexa"] == shipped
    beep_model().save(folder / "alexa.model")
    assert gist(server.hear(["alexa"], LOW)) == ["alexa"]
    assert any("in place of the shipped alexa" in line for line in server.lines)
    (folder / "alexa.model").unlink()
    assert server.offered()["alexa"] == shipped


@pytest.mark.parametrize(
    ("make", "warning"),
    [
        (lambda path: replace(beep_model(), card=Card(["a"], ["en"], whole_clips=True)).save(path), "whole clips"),
        (lambda path: beep_model().save(path.with_name(os.fsdecode(b"\xff.model"))), "not UTF-8"),
        (lambda path: path.symlink_to(path), "cannot read"),
        (lambda path: path.symlink_to("nowhere"), None),
        (lambda path: beep_model().save(path.with_name("._odd.model")), None),
        (os.mkfifo, None),
        (os.mkdir, None),
    ],
)
def test_what_cannot_be_served_is_left_out_with_at_most_one_warning(server, folder, make, warning):
    before = server.offered()
    make(folder / "odd.model")
    assert server.offered() == server.offered() == before
    assert [warning in line for line in warnings(server)] == ([True] if warning else [])


def test_the_folder_may_go_and_come_back(server, folder):
    before = server.offered()
    away = folder.rename(folder.with_name("away"))
    assert server.offered().keys() == server.offered().keys() == before.keys() - {"beep", "boop"}
    assert len(warnings(server)) == 1
    away.rename(folder)
    assert server.offered() == before
