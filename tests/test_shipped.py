"""The shipped models on real voices. Each may lose one take more than it does, and no more."""

import shutil
import subprocess
import tomllib
from pathlib import Path

import numpy as np
import pytest
from scipy.signal import resample_poly

from spikewake import Detector
from spikewake.audio import read_blocks
from spikewake.evaluate.commands import measure_commands
from spikewake.model import Model
from spikewake.model.names import shipped_files, sized_words
from spikewake.recipe import Recipe
from spikewake.train.trunk import load_trunk

EXAMPLE = Path(__file__).parents[1] / "examples" / "alexa.wav"
ZOO = tomllib.loads((Path(__file__).parents[1] / "zoo" / "models.toml").read_text("utf-8"))
WORD_END = 2.86
MOST_BYTES = {"portable": 60_000, "commands": 70_000, "multilingual": 128_000}
MISSED = {"computer-large": 1, "jarvis-small": 1, "jarvis-large": 1}  # of the sample's takes
NAMES = [name for name in shipped_files() if name not in sized_words()]
WAKE_WORDS = {f"{word}-{size}": word for word in sized_words() for size in ("small", "large") if word != "stop"}
SAID = {"okay-nabu": "okay nah boo", "hey-jarvis": "hey jarvis", "hey-mycroft": "hey my croft"}  # those from text
RECORDED = [name for name in WAKE_WORDS if WAKE_WORDS[name] not in SAID]


def read_mono(path):
    return np.concatenate([block[0] for block in read_blocks(path)])


@pytest.fixture(params=["small", "large"])
def hear(request):
    detector = Detector(size=request.param)
    return lambda samples: detector.process(samples) + detector.flush()


def test_the_example_has_the_word_once(hear):
    [found] = hear(read_mono(EXAMPLE))
    assert (found.word, found.time) == ("alexa", pytest.approx(WORD_END, abs=0.4))


def test_it_hears_real_voices_once_each(hear, sample_corpus):
    counts = [len(hear(read_mono(path))) for path in (sample_corpus / "wake" / "alexa" / "test").iterdir()]
    assert len(counts) >= 30
    assert counts.count(1) >= len(counts) - 1


def test_it_ignores_real_speech(hear, sample_corpus):
    speech = np.concatenate([read_mono(path) for path in sorted((sample_corpus / "speech" / "test").glob("*/*"))])
    assert len(speech) > 3 * 60 * 16000
    assert len(hear(speech)) <= 1


@pytest.mark.parametrize("name", NAMES)
def test_each_is_small_and_made_by_its_recipe(name):
    model, is_large = Model.load(name), name.endswith("-large")
    assert len(model.to_bytes()) <= MOST_BYTES.get(name, 1_200_000 if is_large else 56_000)
    assert model.parameters <= 40_000 or name != "commands"
    assert model.stream().state_size() <= (56_000 if model.branches else 88_000 if is_large else 22_000)
    own = ZOO[name.removesuffix("-small")]["recipe"]
    own = Path(__file__).parents[1] / "zoo" / "recipes" / own if own.endswith(".toml") else own
    recipe = Recipe.resolve(own, spellings=["hey my croft"] * ("croft" in name))
    assert set(model.card.credits) > set(recipe.credits)
    assert Recipe.of_card(model.card).for_card() == recipe.for_card()


@pytest.mark.parametrize("name", sorted(set(WAKE_WORDS) - set(RECORDED)))
def test_each_word_from_text_hears_only_itself_in_an_unheard_voice(name, missing, tmp_path):
    if not shutil.which("flite"):
        missing("flite is not installed")
    detector = Detector(name)
    for word, text in SAID.items():
        subprocess.run(["flite", "-voice", "rms", "-t", text, "-o", tmp_path / "take.wav"], check=True)
        heard = detector.process(read_mono(tmp_path / "take.wav")) + detector.flush()
        assert [found.word for found in heard] == [word.replace("-", " ")] * name.startswith(word)


@pytest.mark.parametrize("name", WAKE_WORDS)
def test_each_wake_word_states_the_rates_of_its_sensitivities(name):
    low, medium, high = Model.load(name).sensitivities.values()
    assert low.threshold > medium.threshold > high.threshold
    assert low.false_accepts_per_hour < medium.false_accepts_per_hour <= 1 < high.false_accepts_per_hour


@pytest.mark.parametrize("name", RECORDED)
def test_among_all_the_models_each_hears_its_own_word(name, sample_corpus):
    detector, missed = (
        Detector([x for x in RECORDED if x.endswith("-large") == name.endswith("-large")]),
        MISSED.get(name, 0),
    )
    files = list((sample_corpus / "wake" / (name := WAKE_WORDS[name]) / "test").iterdir())
    heard = [[found.word for found in detector.process(read_mono(path)) + detector.flush()] for path in files]
    assert heard.count([name.replace("-", " ")]) >= len(files) - missed - 1 > 0


@pytest.mark.parametrize("name", WAKE_WORDS)
def test_each_wake_word_is_a_head_on_the_frozen_trunk_of_its_size(name):
    *lower, _ = Model.load(name).layers
    trunk = load_trunk(Recipe().sized("large" if name.endswith("-large") else "small"))
    assert [layer.pack() for layer in lower] == [layer.pack() for layer in trunk.layers[:-1]]


@pytest.mark.parametrize("name", ["alexa-small", "alexa-large"])
def test_the_example_is_heard_over_a_telephone_and_clipped(name):
    sound = read_mono(EXAMPLE) / 32768
    for rate, samples in (8000, resample_poly(sound, 1, 2)), (16000, np.clip(5 * sound / abs(sound).max(), -1, 1)):
        assert [found.word for found in Detector(name, sample_rate=rate).process(samples)] == ["alexa"]


@pytest.mark.parametrize(("name", "alone", "over_speech"), [("stop-small", 13, 11), ("stop-large", 15, 14)])
def test_stop_is_heard_alone_and_over_other_speech(name, alone, over_speech, sample_corpus):
    folder, detector = sample_corpus / "speech-commands", Detector(name)
    tested = [folder / x for x in (folder / "testing_list.txt").read_text().split()]
    talk = np.concatenate([read_mono(path) for path in sorted((sample_corpus / "speech" / "test").glob("*/*"))])

    def heard(is_stop, talker):
        takes = [read_mono(path) / 32768 for path in tested if (path.parent.name == "stop") == is_stop]
        for number, take in enumerate(takes):
            word, other = np.pad(take, 16000), talk[48000 * (number % 50) :][: len(take) + 32000]
            yield len(detector.process(word + talker * take.std() * other / other.std()) + detector.flush())

    assert list(heard(True, 0)).count(1) >= alone - 1
    assert list(heard(True, 0.3)).count(1) >= over_speech - 1
    assert sum(heard(False, 0)) <= 2


def test_multilingual_names_each_language_and_tells_the_twins_apart(sample_corpus):
    detector = Detector("multilingual")

    def heard(folder):
        sounds = [read_mono(path) for path in (sample_corpus / folder).iterdir()]
        return [[(x.word, x.language) for x in detector.process(sound) + detector.flush()] for sound in sounds]

    for folder, right, wrong in [
        ("wake/computer/test", [("computer", "en")], 1),
        ("words/zh/test/北京", [("北京", "zh")], 3),
        ("words/zh/test/背景", [], 2),
        ("words/ar/test/stop", [], 0),
    ]:
        assert (found := heard(folder)).count(right) >= len(found) - wrong - 1 > 0, folder


def test_commands_names_real_words_and_hears_them_in_a_stream(sample_corpus):
    negatives = [sample_corpus / "speech" / "test"]
    found = measure_commands(Model.load("commands"), sample_corpus / "speech-commands", negatives=negatives)
    known = found["clips"] - sum(found["unknown_words"].values())
    assert found["correct"] >= known - 2 >= 20
    assert found["stream"]["conditions"]["clean"]["hits"] >= known - 8
    assert found["stream"]["false_triggers"]["count"] <= 1
