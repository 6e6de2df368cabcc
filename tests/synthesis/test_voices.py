import json

import numpy as np
import pytest

from spikewake.errors import TrainingError
from spikewake.synthesis import hub, speakers, voices
from spikewake.synthesis.accents import Line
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


def save(folder, name, speaker_count=1, **settings):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.onnx").write_bytes(b"weights")
    (folder / f"{name}.onnx.json").write_text(json.dumps(config(speaker_count) | settings))


def publish(site, name, speaker_count=1, **settings):
    save(site.root.joinpath(name.split("_")[0], *name.split("-")), name, speaker_count, **settings)


def publish_all(site, catalogue):
    (site.root / "voices.json").write_text(json.dumps({name: {"num_speakers": n} for name, n in catalogue.items()}))
    for name, count in catalogue.items():
        publish(site, name, count)


@pytest.fixture
def chosen(tmp_path, monkeypatch):
    monkeypatch.setattr(hub, "load_session", lambda *_: None)
    return lambda tag: [voice.name for voice in voices.find_voices([], Language(tag), tmp_path / "voices", print)]


def test_a_missing_or_damaged_voice_is_named_and_not_kept(site, tmp_path):
    publish(site, "en_US-cut-low")
    said = []
    assert voices.find_voices(["en_US-gone-low", "en_US-cut-low"], ENGLISH, tmp_path / "voices", said.append) == []
    assert said[0].startswith("skipped the voice en_US-gone-low: ")
    assert said[0].endswith("the model hub has no en_US-gone-low.onnx.json in rhasspy/piper-voices (404)")
    assert "skipped the voice en_US-cut-low: en_US-cut-low.onnx is damaged" in said[2]
    assert not list((tmp_path / "voices").rglob("*.onnx"))


def test_a_name_cannot_lead_out_of_the_folder(tmp_path):
    with pytest.raises(TrainingError, match="is not a file"):
        voices.find_voices(["../en_US-john-medium"], ENGLISH, tmp_path, print)


def test_a_language_gets_its_largest_voices_that_can_say_a_word_and_then_needs_no_connection(site, chosen):
    catalogue = {"de_DE-a-low": 1, "de_DE-b-low": 1, "de_DE-b-medium": 1, "de_DE-c-low": 1, "de_DE-d-low": 8}
    garbling, english = {"de_DE-mls-medium": 236, "de_DE-mls_12-medium": 1}, voices.ENGLISH[:2]
    publish_all(site, garbling | catalogue | {"fr_FR-e-low": 300} | dict.fromkeys(english, 1))
    assert chosen("de") == ["de_DE-d-low", "de_DE-b-medium", "de_DE-a-low", *english]
    site.asked.clear()
    assert chosen("de") == ["de_DE-d-low", "de_DE-b-medium", "de_DE-a-low", *english]
    assert not site.asked


def test_voices_at_the_top_of_the_folder_are_used_with_no_connection(site, chosen, tmp_path):
    for name in voices.ENGLISH:
        save(tmp_path / "voices", name)
    assert chosen("en") == list(voices.ENGLISH)
    assert not site.asked


@pytest.mark.parametrize(
    ("tag", "locales"),
    [
        ("es-MX", ["es_MX", "es_AR"]),
        ("es-CO", ["es_AR", "es_MX"]),
        ("es-ES", ["es_ES"]),
        ("pt-PT", ["pt_PT"]),
        ("pt-BR", ["pt_BR"]),
        ("fr-BE", ["fr_FR"]),
        ("zh-HK", []),
    ],
)
def test_a_region_gets_the_voices_that_speak_as_it_does(site, chosen, tag, locales):
    known = "es_ES", "es_AR", "es_MX", "pt_BR", "pt_PT", "fr_FR", "zh_CN"
    publish_all(site, {f"{locale}-joão{n}-medium": 1 for n, locale in enumerate(known)})
    assert [name[:5] for name in chosen(tag)] == locales


def test_a_voice_that_takes_other_phonemes_is_not_downloaded(site, chosen):
    publish_all(site, {"zh_CN-a-medium": 1, "zh_CN-b-medium": 1})
    publish(site, "zh_CN-a-medium", phoneme_type="pinyin")
    assert chosen("zh") == ["zh_CN-b-medium"]
    assert {name for name in site.asked if name.endswith(".onnx")} == {"zh_CN-b-medium.onnx"}


def test_a_voice_of_many_speakers_speaks_as_each_and_more_often(tmp_path, monkeypatch):
    asked = []

    class Session:
        def run(self, _outputs, inputs):
            asked.append(int(inputs["sid"][0]) if "sid" in inputs else None)
            return [np.ones((1, 1, 2205), np.float32)]

    monkeypatch.setattr(speakers, "load_session", lambda *_: Session())
    save(tmp_path, "many", 16)
    save(tmp_path, "one")
    found = voices.find_voices(
        [str(tmp_path / "many.onnx"), str(tmp_path / "one.onnx")], ENGLISH, tmp_path, pytest.fail
    )
    piper = speakers.Piper(found, np.random.default_rng(0), 1)
    lengths = [len(piper(Line("", "en", "mˈɑːbəl"))) for _ in range(300)]
    assert set(asked) == {None, *range(16)}
    assert asked.count(None) == pytest.approx(100, abs=25)
    assert 1300 < min(lengths) < 1450 < 1800 < max(lengths) < 1950  # a tenth of a second, from many vocal tracts
