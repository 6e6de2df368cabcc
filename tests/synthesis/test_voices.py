"""Voices come from a server of the test's own, on loopback."""

import json
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
from piper import download_voices

from spikewake.errors import TrainingError
from spikewake.synthesis import speakers, voices
from spikewake.synthesis.language import Language

ENGLISH = Language("en")


def config(speaker_count):
    signs = "_^$ .,!?ˈˌːabdehiklmnrstuɐɑɒəɛɪɹɾ"
    return {
        "num_symbols": len(signs),
        "num_speakers": speaker_count,
        "audio": {"sample_rate": 22050},
        "espeak": {"voice": "en-us"},
        "phoneme_id_map": {sign: [number] for number, sign in enumerate(signs)},
    }


@pytest.fixture
def site(tmp_path, monkeypatch):
    (root := tmp_path / "site").mkdir()
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=root)) as server:
        url = f"http://127.0.0.1:{server.server_port}/"
        monkeypatch.setattr(download_voices, "URL_FORMAT", url + "{lang_code}-{voice_name}-{voice_quality}{extension}")
        monkeypatch.setattr(download_voices, "VOICES_JSON", url + "voices.json")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield root
        server.shutdown()


def publish(site, name, speaker_count=1):
    (site / f"{name}.onnx").write_bytes(b"weights")
    (site / f"{name}.onnx.json").write_text(json.dumps(config(speaker_count)))


def test_a_missing_or_damaged_voice_is_named_and_leaves_nothing_behind(site, tmp_path):
    publish(site, "en_US-cut-low")
    said = []
    assert voices.find_voices(["en_US-gone-low", "en_US-cut-low"], ENGLISH, tmp_path / "voices", said.append) == []
    assert "skipped the voice en_US-gone-low: HTTP Error 404" in said[1]
    assert "skipped the voice en_US-cut-low: en_US-cut-low.onnx is damaged" in said[3]
    assert [path.name for path in (tmp_path / "voices").iterdir()] == [".lock"]


def test_a_name_cannot_lead_out_of_the_folder(tmp_path):
    with pytest.raises(TrainingError, match="neither a file nor a name"):
        voices.find_voices(["../en_US-john-medium"], ENGLISH, tmp_path, print)


def test_a_language_gets_its_largest_voices_once(site, tmp_path, monkeypatch):
    monkeypatch.setattr(voices, "load_session", lambda *_: None)
    catalogue = {"de_DE-a-low": 1, "de_DE-b-medium": 1, "de_DE-c-low": 1, "de_DE-d-low": 200, "fr_FR-e-low": 300}
    (site / "voices.json").write_text(json.dumps({name: {"num_speakers": n} for name, n in catalogue.items()}))
    for name, count in catalogue.items():
        publish(site, name, count)
    for _ in range(2):
        found = voices.find_voices([], Language("de"), tmp_path / "voices", print)
        assert [voice.name for voice in found] == ["de_DE-d-low", "de_DE-b-medium", "de_DE-a-low"]
        for file in site.iterdir():
            file.unlink()


def test_a_voice_of_many_speakers_speaks_as_each_and_more_often(site, tmp_path, monkeypatch):
    asked = []

    class Session:
        def run(self, _outputs, inputs):
            asked.append(int(inputs["sid"][0]) if "sid" in inputs else None)
            return [np.ones((1, 1, 2205), np.float32)]

    monkeypatch.setattr(speakers, "load_session", lambda *_: Session())
    publish(site, "many", 16)
    publish(site, "one")
    found = voices.find_voices([str(site / "many.onnx"), str(site / "one.onnx")], ENGLISH, tmp_path, pytest.fail)
    piper = speakers.Piper(found, ENGLISH, 1, np.random.default_rng(0), 1)
    lengths = [len(piper("hey marble")) for _ in range(300)]
    assert set(asked) == {None, *range(16)}
    assert asked.count(None) == pytest.approx(100, abs=25)
    assert 1300 < min(lengths) < 1450 < 1800 < max(lengths) < 1950  # a tenth of a second, from many vocal tracts
