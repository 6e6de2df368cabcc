"""The plug-in, found and made by OpenVoiceOS's own plug-in manager."""

import inspect
import socket
import sys
import wave
from dataclasses import replace
from pathlib import Path

import pytest
from beeps import beep_model, beeps
from serve.models import deaf_when_low
from tone_speech import said

from spikewake import ModelError
from spikewake.model import Card

EXAMPLE = Path(__file__).parents[1] / "examples" / "alexa.wav"
CHUNK_BYTES = 4096


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """OpenVoiceOS finds its configuration and logs as it is imported. Nothing may connect to a bus."""
    assert "ovos_config" not in sys.modules
    home = tmp_path_factory.mktemp("ovos")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(home))
        for name in "CONFIG_HOME", "CONFIG_DIRS", "DATA_HOME", "DATA_DIRS", "CACHE_HOME", "STATE_HOME":
            patch.setenv(f"XDG_{name}", str(home / name))
        for name in "OVOS_DISTRIBUTION_CONFIG", "MYCROFT_SYSTEM_CONFIG", "MYCROFT_WEB_CACHE":
            patch.setenv(name, str(home / name))
        patch.setattr(socket.socket, "connect", lambda _, address: pytest.fail(f"it connects to {address}"))
        beep_model().save(home / "beep.model")
        yield home


@pytest.fixture
def create(home):
    from ovos_plugin_manager.wakewords import OVOSWakeWordFactory

    def create(name, **keys):
        return OVOSWakeWordFactory.create_hotword(name, {"hotwords": {name: {"module": "spikewake", **keys}}})

    return create


def wakes(engine, samples):
    """Listens as the listener does, and counts the chunks after which the word was found."""
    from ovos_plugin_manager.templates.hotwords import HotWordEngine

    wants_audio = "frame_data" in inspect.signature(HotWordEngine.found_wake_word).parameters  # in the stable channel
    pcm, count = bytes(samples), 0
    for start in range(0, len(pcm), CHUNK_BYTES):
        engine.update(chunk := pcm[start : start + CHUNK_BYTES])
        count += engine.found_wake_word(*[chunk] * wants_audio)
    return count


def test_a_hotword_named_as_a_shipped_model_hears_its_word_and_no_other(create):
    with wave.open(str(EXAMPLE)) as file:
        example = file.readframes(file.getnframes())
    assert wakes(create("alexa"), example) == 1
    assert wakes(create("smart_mirror"), example) == 0


def test_each_word_wakes_it_once(create):
    assert wakes(create("hey_beep", model="~/beep.model"), beeps([0.5, 2], 3)) == 2


def test_text_is_a_typed_phrase(create, tones):
    assert wakes(create("hey", text="no team"), said("N OW T IY N")) == 1
    engine = create("hey", text="nought e'em", say="no team", **{"not": ["no teen"]})
    assert (wakes(engine, said("N OW T IY N")), wakes(engine, said("N OW T IY M"))) == (0, 1)
    with pytest.raises(ModelError, match='"text" goes without "model"'):
        create("hey", text="no team", model="alexa")


def test_the_word_stays_found_until_it_is_asked_for(create):
    engine = create("hey_beep", model="~/beep.model")
    for chunk in bytes(beeps([0.5], 1)), b"", bytes(CHUNK_BYTES):
        engine.update(chunk)
    assert [engine.found_wake_word(), engine.found_wake_word()] == [True, False]


@pytest.mark.parametrize("method", ["reset", "stop", "shutdown"])
def test_nothing_fires_again_after_a_reset_and_the_next_word_is_heard(create, method):
    engine, samples = create("hey_beep", model="~/beep.model"), beeps([0.25], 0.6)
    engine.update(bytes(samples))
    getattr(engine, method)()
    assert not engine.found_wake_word()
    assert wakes(engine, samples) == 1  # within the refractory time, had that been kept
    getattr(engine, method)()
    assert wakes(engine, beeps([], 2)) == 0


def test_the_threshold_replaces_the_models(create):
    assert wakes(create("hey_beep", model="~/beep.model", threshold=0.9999999), beeps([0.5], 1)) == 0


@pytest.mark.parametrize(("sensitivity", "count"), [("low", 0), ("high", 1)])
def test_the_threshold_may_name_a_sensitivity(create, home, sensitivity, count):
    deaf_when_low().save(home / "deaf.model")
    assert wakes(create("hey_beep", model="~/deaf.model", threshold=sensitivity), beeps([0.5], 1)) == count


def test_word_chooses_among_a_models_words(create, sample_corpus):
    from spikewake.audio import read_blocks

    clips = sorted((sample_corpus / "speech-commands" / "stop").iterdir())[:6]
    pcm = b"".join(bytes(block[0]) + bytes(32000) for clip in clips for block in read_blocks(clip))
    assert wakes(create("halt", model="commands", word="stop"), pcm) > 0
    assert wakes(create("halt", model="commands", word="happy"), pcm) == 0


def test_it_follows_the_listeners_sample_rate(create, monkeypatch):
    monkeypatch.setattr("spikewake.ovos.Configuration", lambda: {"listener": {"sample_rate": 48000}})
    assert wakes(create("hey_beep", model="~/beep.model"), beeps([0.5], 1, 48000)) == 1


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({}, "cannot open the model hey-marble.*shipped models: alexa"),
        ({"model": "alexa", "size": "huge"}, "not 'huge'"),
        ({"model": "alexa-large", "size": "small"}, "keeps its size"),
        ({"model": "alexa", "threshold": 2}, "between 0 and 1"),
        ({"model": "alexa", "threshold": "0.5"}, "low, medium, high or a score"),
        ({"model": "alexa", "threshold": [0.5]}, "low, medium, high or a score"),
        ({"model": 7}, '"model" must be a string'),
        ({"model": "alexa", "word": "jarvis"}, "does not know the word jarvis"),
        ({"model": "~/clips.model"}, "whole clips"),
    ],
)
def test_a_bad_configuration_is_an_error_and_never_another_word(create, home, keys, cause):
    replace(beep_model(), card=Card(["a"], ["en"], whole_clips=True)).save(home / "clips.model")
    with pytest.raises(ModelError, match=cause):
        create("hey_marble", **keys)
