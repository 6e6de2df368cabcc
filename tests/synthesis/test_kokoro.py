"""Kokoro's network is too large for a test, so a stand-in takes its inputs."""

import json

import numpy as np
import pytest
import soundfile

from spikewake.data.sources import Sources, WordSources
from spikewake.errors import TrainingError
from spikewake.recipe import Recipe
from spikewake.synthesis import hub, kokoro, speakers
from spikewake.synthesis.accents import Line
from spikewake.synthesis.language import Language
from spikewake.synthesis.near_misses import has_phrase
from spikewake.synthesis.synthesiser import Synthesiser

ENGLISH = Language("en")
SIGNS = "$.!?, ˈˌːʤAmɑɹbəlvɪsɕ↓↘"
NAMES = "af_heart", "bm_lewis", "ef_dora"


@pytest.fixture
def heard(site, monkeypatch):
    """The inputs of each call of the network, which the hub serves."""
    heard = []

    class Session:
        def __init__(self, _path, _threads, outputs=()):
            self.is_cut = outputs == kokoro.BEFORE_ITS_VOCODER

        def run(self, _outputs, inputs):
            heard.append(inputs)
            if self.is_cut:
                return [np.ones((1, 512, 8), np.float32), np.full((1, 1, 8), 120, np.float32)]
            return [np.ones((1, 2400), np.float32)]

    for module in (hub, speakers):
        monkeypatch.setattr(module, "load_session", Session)
    (site.root / "onnx").mkdir()
    (site.root / "onnx" / "model.onnx").write_bytes(b"weights")
    (site.root / "tokenizer.json").write_text(json.dumps({"model": {"vocab": {x: n for n, x in enumerate(SIGNS)}}}))
    return heard


def save_voices(folder):
    """A style holds its voice's weight in a column of its own, and the number of its row in the last."""
    folder.mkdir()
    for number, name in enumerate(NAMES):
        style = np.zeros(kokoro.STYLE_SHAPE, "<f4")
        style[:, number], style[:, -1] = 1, np.arange(len(style))
        style.tofile(folder / f"{name}.bin")


@pytest.fixture
def stand_in(heard, tmp_path, monkeypatch):
    save_voices(folder := tmp_path / "mine")
    monkeypatch.setenv(kokoro.FOLDER_VARIABLE, str(folder))
    return folder


def test_refused_voices_are_named_before_the_network_is_fetched(site, heard, tmp_path):
    said = []
    assert kokoro.find_kokoro(ENGLISH, tmp_path / "cache", said.append) is None
    assert "skipped Kokoro's voices: the model hub has no af_alloy.bin" in said[-1]
    assert set(site.asked) == {"af_alloy.bin"}


def test_it_is_downloaded_once(site, heard, tmp_path, monkeypatch):
    monkeypatch.setattr(kokoro, "VOICES", NAMES)
    save_voices(site.root / "voices")
    assert tuple(kokoro.find_kokoro(ENGLISH, tmp_path / "cache", print).styles) == NAMES
    site.asked.clear()
    assert tuple(kokoro.find_kokoro(ENGLISH, tmp_path / "cache", pytest.fail).styles) == NAMES
    assert not site.asked


def test_a_folder_with_a_damaged_voice_or_none_is_named(stand_in, tmp_path):
    (stand_in / "af_heart.bin").write_bytes(b"half")
    said = []
    assert kokoro.find_kokoro(ENGLISH, tmp_path / "cache", said.append) is None
    assert "af_heart.bin is damaged" in said[-1]
    stand_in.rename(tmp_path / "moved")
    with pytest.raises(TrainingError, match="has no voices"):
        kokoro.find_kokoro(ENGLISH, tmp_path / "cache", print)


@pytest.mark.parametrize(("tag", "leaders"), [("en", {0, 1, 2}), ("es-MX", {2})])
@pytest.mark.parametrize("quick", [True, False])
def test_each_take_is_a_new_blend_that_a_voice_of_the_language_leads(stand_in, heard, tmp_path, tag, leaders, quick):
    found = kokoro.find_kokoro(Language(tag), tmp_path / "cache", print)
    speaker = speakers.Kokoro(found, np.random.default_rng(0), 1, quick)
    assert all(1400 < len(speaker(Line("", "en", "heɪ dʒˈɑːɹvɪs"))) < 1800 for _ in range(60))
    for inputs in heard:
        [tokens], [style] = inputs["input_ids"], inputs["style"]
        assert "".join(SIGNS[token] for token in tokens[1:-1]).rstrip(".!?,") == "A ʤˈɑːɹvɪs"
        assert (tokens[0], tokens[-1]) == (0, 0)
        assert (style[:3].sum(), style[-1]) == pytest.approx((1, len(tokens) - 2))
    weights = np.array([inputs["style"][0, :3] for inputs in heard])
    assert len(np.unique(weights, axis=0)) > 40
    assert {*weights[weights.max(1) > 0.7].argmax(1)} == leaders


@pytest.mark.parametrize(("tag", "speaks"), [("en-GB", True), ("pt-BR", True), ("pt-PT", False), ("de", False)])
def test_by_default_it_speaks_the_languages_that_it_learned(stand_in, tmp_path, tag, speaks):
    synthesiser = Synthesiser("marmelada", Recipe().model_copy(update={"language": tag}), tmp_path / "cache", 1, print)
    assert any("Kokoro" in voice for voice in synthesiser.voices) == speaks


def test_a_word_gets_its_near_misses_and_no_negative_is_another_word_or_held_out(stand_in, heard, tmp_path):
    recipe = Recipe().changed(synthesis={"takes": 100, "voices": ["kokoro"], "espeak": False})
    texts, cache = ("computer", "commuter"), tmp_path / "cache"
    synthesisers = [Synthesiser(text, recipe, cache, 1, print) for text in texts]
    sources = Sources([WordSources(text, []) for text in texts], [], noise=[tmp_path], rooms=[tmp_path])
    word = (voiced := synthesisers[0].add_to(sources, synthesisers)).words[0]
    assert [len(takes) for takes in word.synthetic] == [40]
    assert [group[0].name[:-10] for group in word.near_misses] == ["near-kokoro", "near-invented-kokoro"]
    assert not set(word.near_misses) & set(voiced.synthetic_negatives)  # or mining would find only them

    indexes = {index.parent: json.loads(index.read_text()) for index in cache.rglob("texts.json")}
    said = {
        folder / name: text for folder, x in indexes.items() for group in x.values() for name, text in group.items()
    }
    learned = {said[file] for group in (*voiced.synthetic_negatives, *word.near_misses) for file in group}
    assert len(word.sound_alikes) == 24
    assert len(learned) > 20
    assert not any(has_phrase(text, [*word.sound_alikes, *texts]) for text in learned)

    heard.clear()
    again = [Synthesiser(text, recipe, cache, 4, print) for text in texts]
    assert again[0].add_to(sources, again) == voiced
    assert not heard


def test_a_phrase_of_two_languages_gets_takes_in_kokoro_s_phonemes_and_tonal_twins(stand_in, heard, tmp_path):
    recipe = Recipe.resolve("default", language="zh").changed(synthesis={"takes": 5, "accents": 0.0})
    synthesiser = Synthesiser("hey 小度", recipe, tmp_path / "cache", 1, print)
    sources = Sources([WordSources("hey 小度", [])], [], noise=[tmp_path], rooms=[tmp_path])
    [word] = synthesiser.add_to(sources, [synthesiser]).words
    assert "".join(SIGNS[token] for token in heard[0]["input_ids"][0, 1:-1]).rstrip(".!?,") == "ˈA ɕ↓↘"
    assert "near-tones-kokoro" in [group[0].name[:-10] for group in word.near_misses]
    assert not any("Piper" in voice for voice in synthesiser.voices)


def test_without_quick_it_uses_its_own_vocoder_and_another_folder_of_the_cache(stand_in, tmp_path):
    def takes(quick):
        recipe = Recipe().changed(synthesis={"takes": 20, "voices": ["kokoro"], "espeak": False, "quick": quick})
        synthesiser = Synthesiser("marble", recipe, tmp_path / "cache", 1, print)
        sources = Sources([WordSources("marble", [])], [], noise=[tmp_path], rooms=[tmp_path])
        return synthesiser.add_to(sources, [synthesiser]).words[0].synthetic[0]

    quick, slow = takes(True), takes(False)
    assert quick[0].parent != slow[0].parent
    sounds = (np.trim_zeros(soundfile.read(x[0])[0]) for x in (quick, slow))
    assert [x.mean() > 0.4 for x in sounds] == [False, True]  # the stand-in's own sound is a constant
