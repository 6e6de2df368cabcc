import json
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import tunes
from beeps import beep_model, encode
from toy_speech import all_sound_is_speech

from spikewake import Model
from spikewake.model.stages import pack_layers
from spikewake.recipe.trunks import open_trunk
from spikewake.word import api as training

QUICK = "[[layers]]\nwidth = 16\n[training]\nsteps = 3\nmining_rounds = 0\n[augment]\nword_variants = 1\n"
QUICK += "[synthesis]\ntakes = 0\n"
FOLDERS = "--positives", "word", "--negatives", "other"


@pytest.fixture
def train(run, tmp_path):
    tunes.write_corpus(tmp_path)
    Path("quick.toml").write_text(QUICK)

    def train(*arguments):
        return run("train", "--cache", "cache", *["--recipe", "quick.toml"] * ("--recipe" not in arguments), *arguments)

    with all_sound_is_speech():
        yield train


def test_damaged_files_are_listed_and_the_rest_is_used(train, run, any_model_passes):
    Path("word/cut.wav").write_bytes(Path("word/00.wav").read_bytes()[:9000])
    Path("other/empty.flac").touch()
    Path("rooms/page.wav").write_text("<html>")
    Path("word/tiny.wav").write_bytes(encode(np.ones(3, np.int16), rate=48000))
    Path("word/twice.wav").write_bytes(encode(np.tile(tunes.hum(np.random.default_rng(0), tunes.WORD, 0.25), 2)))
    Path("other/notes.txt").write_text("not audio, and not meant to be")
    result = train("hey  北京", *FOLDERS, "--noise", "noise", "--rooms", "rooms")
    assert result.exit_code == 0
    skipped = [line.split(":")[0] for line in result.stderr.splitlines() if line.startswith("skipped")]
    assert sorted(skipped) == [
        f"skipped {name}"
        for name in ("other/empty.flac", "rooms/page.wav", "word/cut.wav", "word/tiny.wav", "word/twice.wav")
    ]
    assert "too little audio to show 0.8 an hour" in result.stderr
    assert json.loads(run("info", "hey-北京.model", "--json").stdout)["words"] == ["hey 北京"]


def test_a_model_is_replaced_only_when_asked(train, any_model_passes):
    before = Path("beep.model").read_bytes()
    result = train("tune", *FOLDERS, "--out", "beep.model")
    assert (result.exit_code, Path("beep.model").read_bytes()) == (1, before)
    assert "--force" in result.stderr
    assert train("tune", *FOLDERS, "--out", "beep.model", "--force").exit_code == 0
    assert Model.load("beep.model").card.words == ["tune"]


def test_a_failed_training_is_an_error_and_replaces_nothing(train):
    before = Path("beep.model").read_bytes()
    for name in ("beep-failed.model", "beep-failed-2.model"):
        result = train("tune", *FOLDERS, "--out", "beep.model", "--force")
        assert (result.exit_code, Path("beep.model").read_bytes()) == (1, before)
        assert result.stdout.startswith(f"wrote {name}, but it failed")
        assert Model.load(name).card.words == ["tune"]
    assert train("tune", *FOLDERS).exit_code == 1


@pytest.mark.parametrize("options", [["--out", "new.model"], ["--out", "beep.model", "--force"]])
def test_two_trainings_with_one_output_keep_both_models(train, any_model_passes, monkeypatch, options):
    optimise, out = training.optimise, Path(options[1])

    def while_another_finishes(*arguments):
        beep_model("theirs").save(out)
        optimise(*arguments)

    monkeypatch.setattr(training, "optimise", while_another_finishes)
    result, beside = train("tune", *FOLDERS, *options), out.with_stem(f"{out.stem}-2")
    assert (result.exit_code, str(beside) in result.stderr.splitlines()[-1]) == (1, True)
    assert [Model.load(path).card.words for path in (out, beside)] == [["theirs"], ["tune"]]


def test_takes_for_a_model_of_many_words_need_their_word(train, run):
    result = run("train", "--from", "commands", *FOLDERS, "--cache", "cache")
    assert (result.exit_code, "name the word that --positives holds" in result.stderr) == (1, True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--positives", "word"], "without a WORD"),
        (["tune"], '"tune" needs --positives'),
        (["--data", "word", "--say", "tune"], "takes no --say"),
        (["tune", "--positives", "nowhere", "--negatives", "other"], "'nowhere' does not exist"),
        (["tune", "--positives", "empty", "--negatives", "other"], "empty holds no recordings"),
        (["tune", "--positives", "noise", "--negatives", "other"], "no usable audio among the positives"),
        (["tune", "--positives", "word", "--negatives", "noise"], "too few to hold some out"),
        (["tune", "--positives", "word", "--negatives", "."], "word/00.wav is both a positive and a negative"),
        (["tune", *FOLDERS, "--dev-negatives", "other/03.wav"], "other/03.wav is both trained on and held out"),
        (["tune", *FOLDERS, "--dev-positives", "word"], "is both trained on and held out"),
        ([" ", *FOLDERS], "a word is 1 to 100 characters"),
        (["tune", *FOLDERS, "--out", "quick.toml/a.model"], "cannot write quick.toml/a.model"),
        (["tune", *FOLDERS, "--recipe", "nameless"], "shipped recipes: "),
        (["--from", "beep.model", "--negatives", "other"], "takes no --recipe"),
    ],
)
def test_bad_input_is_one_clear_error(train, arguments, message):
    Path("empty").mkdir()
    result = train(*arguments)
    assert result.exit_code > 0
    assert message in result.stderr.splitlines()[-1]
    assert not Path("tune.model").exists()


@pytest.mark.skipif(torch.cuda.is_available(), reason="this machine has a GPU")
def test_a_missing_gpu_is_named(train):
    assert "needs a GPU" in train("tune", *FOLDERS, "--device", "cuda").stderr


def test_a_gpu_without_triton_is_one_clear_error(train, monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "set_device", lambda _: None)
    monkeypatch.setitem(sys.modules, "triton", None)
    result = train("tune", *FOLDERS, "--device", "cuda")
    assert (result.exit_code, "needs Triton" in result.stderr.splitlines()[-1]) == (1, True)


def test_a_missing_extra_is_named(train, monkeypatch):
    monkeypatch.setitem(sys.modules, "platformdirs", None)
    monkeypatch.delitem(sys.modules, "spikewake.train.options", raising=False)
    monkeypatch.delitem(sys.modules, "spikewake.word.api", raising=False)
    monkeypatch.delattr("spikewake.word.api", raising=False)
    result = train("tune", *FOLDERS)
    assert result.exit_code == 1
    assert 'pip install ".[train]"' in result.stderr


def test_real_voices_are_learned(run, sample_corpus, share_heard):
    Path("short.toml").write_text(
        "[training]\nsteps = 500\nmining_rounds = 2\n[trigger]\nfalse_accepts_per_hour = 100\n[synthesis]\ntakes = 0\n"
    )
    others = "speech/train", "speech-commands", "wake/computer", "wake/jarvis", "wake/smart-mirror"
    folders = [("--positives", "wake/alexa/train"), ("--noise", "noise/train"), *(("--negatives", x) for x in others)]
    options = [part for option, folder in folders for part in (option, str(sample_corpus / folder))]
    assert (
        run("train", "alexa", "--size", "small", *options, "--recipe", "short.toml", "--cache", "cache").exit_code == 0
    )

    assert share_heard("./alexa.model", "wake/alexa/test") > 0.6
    assert share_heard("./alexa.model", "words") < 0.15


def test_a_size_chooses_the_trunk_and_the_name(train, run, any_model_passes):
    assert "size cannot be chosen" in train("tune", *FOLDERS, "--size", "large").stderr
    assert "keeps its size" in run("train", "--from", "beep.model", "--negatives", "other", "--size", "large").stderr
    Path("quick.toml").write_text(QUICK.removeprefix("[[layers]]\nwidth = 16\n"))
    for options, name, size in [
        ([], "tune.model", "large"),
        (["--size", "large"], "tune-large.model", "large"),
        (["--size", "small", "--force"], "tune.model", "small"),
    ]:
        assert train("tune", *FOLDERS, *options).exit_code == 0
        assert pack_layers(Model.load(name).layers[:-1]) == pack_layers(open_trunk(size).layers[:-1])
