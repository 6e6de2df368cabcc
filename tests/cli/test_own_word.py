"""Training from a spelling."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import tunes
from beeps import encode

from spikewake import Model
from spikewake.data.default_negatives import default_folder, negatives_and_noise
from spikewake.synthesis.language import Language
from spikewake.synthesis.voices import find_voices

TINY = "[synthesis]\ntakes = 8\n[training]\nsteps = 2\nmining_rounds = 0\n[augment]\nword_variants = 1\nspliced = 0.0\n"


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(scope="module")
def voice(cache, missing):
    if not (found := find_voices(["en_US-john-medium"], Language("en"), cache / "voices", print)):
        missing("Piper's voice en_US-john-medium cannot be downloaded")
    return found[0].name


@pytest.fixture
def train(run, cache):
    def train(*arguments, recipe=TINY):
        Path("recipe.toml").write_text(recipe)
        return run("train", *arguments, "--recipe", "recipe.toml", "--cache", str(cache))

    return train


@pytest.fixture
def no_piper():
    """The options for a voice that cannot be used."""
    Path("broken.onnx").touch()
    return "--voice", "broken.onnx"


@pytest.fixture
def only_espeak(no_piper, missing):
    if not shutil.which("espeak-ng"):
        missing("espeak-ng is not installed")
    return no_piper


def test_a_spelling_alone_gives_a_model_that_hears_real_voices(train, voice, share_heard):
    recipe = "[synthesis]\ntakes = 60\n[training]\nsteps = 500\nmining_rounds = 2\n[augment]\nspliced = 0.0\n"
    result = train("alexa", "--voice", voice, "--out", "mine.model", recipe=recipe)
    assert result.exit_code == 0
    for words in ("held-out synthetic takes", "false accepts are not measured", "most easily confused", "next:"):
        assert words in result.stderr
    assert "failed" not in result.output
    assert f"Piper's {voice}" in Model.load("mine.model").card.credits[-1]

    assert share_heard("mine.model", "wake/alexa/test") > 0.4
    assert share_heard("mine.model", "speech/test") < 0.1


def test_samples_follow_the_respelling_and_train_nothing(train, voice):
    result = train("R2", "--say", "artoo detoo", "--voice", voice, "--samples", "listen")
    assert 'saying "artoo detoo" as /' in result.stderr
    assert sorted(result.stdout.split()) == sorted(map(str, Path("listen").iterdir()))
    assert sum("piper" in name for name in result.stdout.split()) == 8
    assert not Path("R2.model").exists()


def test_a_failed_model_is_called_failed_and_the_audio_is_made_once(train, only_espeak):
    results = [train("zap", *only_espeak, "--out", name) for name in ("a.model", "b.model")]
    for words in ('warning: "zap" is short', "skipped the voice broken.onnx", "synthesising", "training failed"):
        assert words in results[0].stderr
    assert results[0].stdout.startswith("wrote a.model, but it failed")
    assert "synthesising" not in results[1].stderr
    assert Path("a.model").read_bytes() == Path("b.model").read_bytes()


def test_with_no_voice_it_needs_recordings(train, no_piper, tmp_path, any_model_passes):
    recipe = TINY.replace("takes = 8", "espeak = false")
    result = train("hey marble", *no_piper, recipe=recipe)
    assert result.exit_code == 1
    assert "there is no voice" in result.stderr.splitlines()[-1]
    tunes.write_corpus(tmp_path)
    result = train("hey marble", *no_piper, "--positives", "word", recipe=recipe)
    assert result.exit_code == 0
    assert "from the recordings alone" in result.stderr


def test_a_long_phrase_gets_longer_windows_and_a_sentence_is_refused(train, only_espeak, any_model_passes):
    assert train("okay home assistant", *only_espeak, "--out", "long.model").exit_code == 0
    assert Model.load("long.model").card.recipe["batch"]["seconds"] > 2.5
    result = train("would you be so kind as to wake up and listen to me", *only_espeak)
    assert result.exit_code == 1
    assert "takes too long to say" in result.stderr.splitlines()[-1]
    assert "synthesising" not in result.stderr


def test_the_downloaded_negatives_are_used_without_the_word(train, only_espeak):
    rng, root = np.random.default_rng(0), default_folder()
    names = [f"dev-{part}/{part}-{n}.wav" for part in ("clean", "other") for n in range(4)]
    for name in [*names, "words/yes/a.wav", "words/_unknown_/zap_b.wav", "words/_silence_/c.wav"]:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(encode(tunes.chatter(rng, 4)))
    (root / "dev-clean" / "1.trans.txt").write_text("clean-0 HE ZAPPED IT\nclean-1 HEY MARBLE\n")
    (root / "words" / "LICENSE").write_text("text")
    negatives, noise = negatives_and_noise(lambda text: "zap" in text)
    kept = {file.stem for files in negatives for file in files}
    assert kept == {"clean-1", "clean-2", "clean-3", "other-0", "other-1", "other-2", "other-3", "a"}
    assert [[file.stem for file in files] for files in noise] == [["c"]]
    assert "95% interval" in train("zap", *only_espeak).stderr
