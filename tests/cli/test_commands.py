"""A folder for each word, from training to `evaluate`, `analyze` and `detect`."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
import tunes
from beeps import encode
from click.testing import CliRunner

from spikewake import Model
from spikewake.analyze.measures import linear_probe, reconstruct
from spikewake.cli import main
from spikewake.network import Network
from spikewake.recipe import Recipe

STREAMING = """
[front_end]
bands = 16
[[layers]]
width = 32
[[layers]]
width = 32
[batch]
seconds = 1.2
words = 12
part_words = 2
speech = 0
mined = 0
[augment]
word_variants = 0
spliced = 0.0
warp_bands = 0.2
snr_db = [10, 30]
speech_before = 0
speech_after = 0
[training]
steps = 300
learning_rate = 0.02
answer_ms = [0, 200]
negative_weight = 1
mining_rounds = 0
"""


def shortened(name, steps):
    return f'extends = "{name}"\n[batch]\nwords = 12\n[training]\nsteps = {steps}\nepochs = 0\n'


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A folder with the words, and a model of whole clips and one for streams."""
    root = tmp_path_factory.mktemp("commands")
    tunes.write_commands(root / "words")
    for name, recipe in (("clips", shortened("paper-tiny", 150)), ("stream", STREAMING)):
        (root / "r.toml").write_text(recipe)
        paths = {"--data": "words", "--recipe": "r.toml", "--cache": "cache", "--out": f"{name}.model"}
        arguments = ["train", *(f"{option}={root / path}" for option, path in paths.items())]
        result = CliRunner(env={"OPENBLAS_NUM_THREADS": None}, catch_exceptions=False).invoke(main, arguments)
        assert result.exit_code == 0, result.stderr
        (root / f"{name}.log").write_text(result.stderr)
    return root


@pytest.fixture(autouse=True)
def _in_the_working_folder(made, tmp_path):
    shutil.copytree(made, tmp_path, dirs_exist_ok=True)


def test_training_ends_honestly():
    assert "named the word in 6 of 6 held-out takes" in Path("clips.log").read_text()
    assert "false accepts are not measured" in Path("stream.log").read_text()


@pytest.mark.parametrize("model", ["clips.model", "stream.model"])
def test_accuracy_is_on_the_test_split(run, model):
    found = json.loads(run("evaluate", "words", "--model", model, "--json").stdout)
    assert (found["accuracy"], found["clips"], found["warnings"]) == (1, 6, [])
    assert (found["words"], found["confusion"]) == (list(tunes.COMMANDS), (2 * np.eye(3)).tolist())


def test_mistakes_strangers_damage_and_training_audio_all_show(run):
    shutil.copy("words/北京/s0_nohash_0.wav", "words/down/wrong.wav")
    shutil.copytree("words/down", "words/new")
    Path("words/down/cut.wav").write_bytes(b"RIFF")
    listed = [*Path("words").glob("*/s0*"), "words/down/wrong.wav", "words/down/cut.wav"]
    Path("words/testing_list.txt").write_text("\n".join(str(path).removeprefix("words/") for path in listed))
    result = run("evaluate", "words", "--model", "clips.model", "--json", "--report", "r.html")
    found, page = json.loads(result.stdout), Path("r.html").read_text()
    assert (found["accuracy"], found["unknown_words"], found["confusion"][1]) == (6 / 9, {"new": 2}, [0, 2, 1])
    assert [skipped["file"] for skipped in found["skipped"]] == ["words/down/cut.wav"]
    assert "was trained on at least" in result.stderr
    assert "<bdi>&lt;b&gt;up</bdi>" in page
    assert "<b>up" not in page
    assert '"down" was taken for "北京" in 1 of 3' in run("evaluate", "words", "--model", "clips.model").stdout


def test_commands_are_heard_in_order_in_a_stream(run):
    rng, said = np.random.default_rng(1), ["down", "北京", "<b>up", "down"]
    Path("a.wav").write_bytes(encode(np.concatenate([tunes.hum(rng, tunes.COMMANDS[word], 0.7) for word in said])))
    lines = run("detect", "--json", "--model", "stream.model", "a.wav").stdout.splitlines()
    assert [json.loads(line)["word"] for line in lines] == said
    stream = json.loads(run("evaluate", "words", "--model", "stream.model", "--negatives", "a.wav", "--json").stdout)[
        "stream"
    ]
    assert stream["conditions"]["clean"] == {"recall": 1, "hits": 6, "takes": 6}
    assert stream["false_triggers"]["by_word"] == {"<b>up": 1, "down": 2, "北京": 1}


@pytest.mark.parametrize("model", ["clips.model", "stream.model"])
def test_the_analyses(run, model):
    found = json.loads(run("analyze", "words", "--model", model, "--json", "--report", "a.html").stdout)
    assert found["probe"] == {"accuracy": 1, "correct": 6, "clips": 6, "trained_on": 48}
    assert 0 < found["reconstruction_error_db"] < 10
    bands = found["bands"]
    expected = np.corrcoef(bands["gradient"], bands["error_db"])[0, 1]
    assert found["gradient_correlation"]["error"]["across_bands"] == pytest.approx(expected)
    first, *_, last = found["encoder_steps"]
    assert any(record["coarse_db"] != first["coarse_db"] for record in found["encoder_steps"])
    assert last["coarse_db"] == pytest.approx(Model.load(model).encoder.coarse_q8 / 85, rel=0.01)
    assert Path("a.html").read_text().count("<picture>") == 4


@pytest.mark.parametrize("rule", ["dfa", "local"])
def test_the_local_rules_learn_the_words_and_their_phones(run, rule):
    lines = [f"{file}\t0.2\t0.6\t{file.parent.name}\n" for file in Path("words").glob("*/*")]
    Path("phones.tsv").write_text("".join(lines), encoding="utf-8")
    Path("r.toml").write_text(f'{shortened("paper-tiny", 150)}\nrule = "{rule}"\n[phones]\nlayers = [0, 1]')
    result = run("train", "--data", "words", "--recipe", "r.toml", "--phones", "phones.tsv", "--cache", "cache")
    assert re.search("named the word in [56] of 6", result.stderr)


def test_the_traces_end_within_a_fine_step_of_a_steady_sound():
    features = torch.cat([torch.zeros(1, 1, 3), torch.tensor([5.0, -3.3, 0.1]).expand(1, 20, 3)], 1)
    traces, spikes = reconstruct(features, torch.tensor([1.0, 0.25]))
    assert (features - traces)[0, -1].abs().max() < 0.25
    assert traces[0, 1].tolist() == [1.25, -1.25, 0]
    assert spikes[0, 1].tolist() == [2, 2, 0]


def test_the_probe_finds_nothing_in_noise():
    rows, words = torch.randn(600, 50, generator=torch.Generator().manual_seed(0)), torch.arange(600) % 3
    assert (linear_probe(rows[:300], words[:300], rows[300:]) == words[300:]).float().mean() < 0.45


@pytest.mark.parametrize(("name", "thousands"), [("paper-tiny", 35), ("paper-small", 699), ("paper-large", 1820)])
def test_the_papers_networks_have_its_size_on_35_words(name, thousands):
    learned = [parameter for parameter in Network(Recipe.load(name), 35).parameters() if parameter.requires_grad]
    assert sum(map(torch.numel, learned)) == pytest.approx(1000 * thousands, rel=0.03)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["train", "up", "--data", "words"], "takes no WORD"),
        (["train", "--data", "words/down"], "must hold a folder for each"),
        (["train", "--data", "words", "--negatives", "words/down", "--cache", "cache"], "a positive and a negative"),
        (["train", "up", "--positives", "words", "--negatives", "words", "--recipe", "paper-tiny"], "needs --data"),
        (["train", "--from", "clips.model", "--negatives", "words", "--cache", "cache"], "no false accepts"),
        (["evaluate", "words", "--model", "beep.model"], "cannot tell words apart"),
        (["evaluate", "words", "--false-accepts-per-hour", "1"], "no meaning with DIR"),
        (["evaluate", "words", "--positives", "words"], "takes no --positives"),
        (["evaluate", "words", "--threshold", "0.5"], "needs --negatives"),
        (["analyze", "words", "--model", "alexa"], "cannot tell words apart"),
    ],
)
def test_bad_input_is_one_clear_error(run, arguments, message):
    result = run(*arguments)
    assert result.exit_code > 0
    assert message in result.stderr.splitlines()[-1]
