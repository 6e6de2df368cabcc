"""Training from a spelling."""

import re
import shutil
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import tunes
from beeps import encode
from toy_speech import all_sound_is_speech

from spikewake import Model
from spikewake.data.downloads.default_negatives import default_folder, negatives_and_noise
from spikewake.synthesis.language import Language
from spikewake.synthesis.voices import find_voices
from spikewake.word.fine_tuning import tuning as fine_tuning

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
        return run("train", *arguments, "--size", "small", "--recipe", "recipe.toml", "--cache", str(cache))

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
    for words in ("held-out synthetic takes", "false accepts are not measured", "verdict: "):
        assert words in result.stderr
    assert "failed" not in result.output
    assert result.stderr.splitlines()[-1] == "next: spikewake listen --model mine.model"
    quiet, *_, loud = Model.load("mine.model").card.figures["held_out"]["everyday"]["recall"].values()
    assert quiet > max(loud, 0.6)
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


@all_sound_is_speech()
def test_the_downloaded_negatives_are_used_without_the_word(train, only_espeak, any_model_passes):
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
    with mock.patch("spikewake.word.api.screened", side_effect=lambda kept, *_: kept) as screened:
        assert "95% interval" in train("zap", *only_espeak).stderr
        assert not screened.called  # the transcripts have sorted them
        train("zap", *only_espeak, "--force", "--negatives", str(root / "dev-other"))
        assert screened.called

    def hours(*options):
        return float(re.search(r"([\d.]+) hours of", train("zap", *only_espeak, "--force", *options).stderr)[1])

    tunes.write_corpus(Path())
    default, own = hours(), hours("--negatives", "other", "--no-default-negatives")
    assert hours("--negatives", "other") == pytest.approx(default + own, rel=0.02)
    assert hours("--negatives", str(root / "dev-other")) == pytest.approx(default)

    def held_out_hours(*options):
        train("zap", *only_espeak, "--force", "--negatives", "other", "--language", "de", *options)
        return Model.load("zap.model").card.figures["held_out"]["hours"]

    assert held_out_hours() == held_out_hours("--no-default-negatives")


def test_a_guessed_pronunciation_is_spelled_out_and_the_takes_correct_it(train, voice, any_model_passes):
    result = train("hey mycroft", "--voice", voice, "--samples", "guessed")
    for words in ("HAY MIH-krawft", '"mycroft" is a rare word', 'HAY my KRAWFT, spell it "hey my croft"'):
        assert words in result.stderr
    train("hey mycroft", "--say", "hey my croft", "--voice", voice, "--samples", "corrected")
    recipe = TINY.replace("takes = 8", "takes = 8\nespeak = false") + "[batch]\nseconds = 2.52\n"
    for takes, spellings in ("guessed", []), ("corrected", ["hey my croft"]):
        train("hey mycroft", "--voice", voice, "--positives", takes, "--out", f"{takes}.model", recipe=recipe)
        assert Model.load(f"{takes}.model").card.recipe["synthesis"]["spellings"] == spellings


def test_a_trained_model_learns_to_ignore_a_phrase(run, voice, cache, share_heard, monkeypatch):
    """The phrase is one that the model is sure to take for its word, at a lower threshold."""
    monkeypatch.setitem(fine_tuning.WITH_PHRASES["training"], "steps", 300)
    model = Model.load(Path(__file__).with_name("jarvis.model"))  # jarvis-small as it is without its teacher
    recipe = model.card.recipe | {"synthesis": {"takes": 40}}
    eager = replace(model, card=replace(model.card, recipe=recipe), trigger=replace(model.trigger, threshold_q8=-300))
    eager.save(Path("eager.model"))
    common = "--voice", voice, "--cache", str(cache)
    run("train", "harvest", "--samples", "phrase", *common)
    result = run("train", "--from", "eager.model", "--not", "harvest", "--out", "taught.model", *common)
    assert 'told to ignore, in synthetic voices: "harvest"' in result.stderr
    before, after = (
        run("detect", "--model", name, *map(str, Path("phrase").iterdir())).stdout.count("\n")
        for name in ("eager.model", "taught.model")
    )
    assert after <= 1 < before
    assert share_heard("taught.model", "wake/jarvis/test") >= share_heard("eager.model", "wake/jarvis/test") - 0.1
    assert Model.load("taught.model").card.recipe["synthesis"]["ignored"] == ["harvest"]


def test_a_phrase_to_ignore_is_learned_and_judged_apart(train, only_espeak, any_model_passes):
    for name, options in ("a.model", ()), ("b.model", ("--not", "hey marvel", "--not", "Hey, Mabel!")):
        result = train("hey marble", *only_espeak, *options, "--out", name, recipe=TINY.replace("= 8", "= 20"))
    plain, taught = Model.load("a.model"), Model.load("b.model")
    assert {row[0] for row in taught.card.figures["held_out"]["ignored"]} == {"hey marvel", "Hey, Mabel!"}
    assert 'warning: some people say "hey marble" like "hey marvel"' in result.stderr
    assert plain.layers[-1].pack() != taught.layers[-1].pack()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["jarvis", "--not", "hey Jarvis"], "has all the sounds of"),
        (["jarvis", "--not", "?!"], "nothing to pronounce"),
        (["jarvis", "--not", "北京"], "cannot be read"),
        (["jarvis", "--not", "Travis said that he would come round tomorrow"], "too long to ignore"),
        (["yes", "--from", "commands", "--not", "no way"], "a model of one word"),
    ],
)
def test_a_phrase_that_cannot_be_ignored_is_refused_before_any_synthesis(run, no_piper, arguments, message):
    result = run("train", *arguments, *no_piper, "--cache", "cache")
    assert (result.exit_code, message in result.stderr.splitlines()[-1]) == (1, True)
    assert not Path("cache/synthetic").exists()
