"""`train --from` on clips that are not all mistakes. The takes and the speech are real."""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from beeps import encode

from spikewake import Model
from spikewake.audio.pieces import read_pieces
from spikewake.word.fine_tuning import tuning as fine_tuning


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def detect(run):
    def detect(model, files, *options):
        lines = run("detect", "--json", "--model", model, *options, *map(str, files)).stdout.splitlines()
        return [json.loads(line) for line in lines]

    return detect


@pytest.fixture
def learn(run, cache, monkeypatch):
    def learn(model, *options, steps=200):
        monkeypatch.setitem(fine_tuning.SETTINGS["training"], "steps", steps)
        return run("train", "--from", model, "--negatives", "kept", "--out", "new.model", "--cache", cache, *options)

    return learn


def at_threshold(name, threshold_q8):
    model = Model.load(name)
    replace(model, trigger=replace(model.trigger, threshold_q8=threshold_q8)).save("old.model")
    return "old.model"


def takes_in(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file())


def test_takes_that_only_just_pass_are_not_learned_as_mistakes(detect, learn, sample_corpus):
    """As with a model from text, which gives real voices low scores."""
    model = at_threshold("alexa-small", 5 * 256)
    found = detect(model, takes_in(sample_corpus / "wake/alexa/test"), "--keep", "kept")
    assert len(found) >= 10
    result = learn(model)
    assert (result.exit_code, Path("new.model").exists()) == (1, False)
    assert result.stderr.count('seems to hold "alexa"') == len(found)
    assert "seems to be the word" in result.stderr


def test_takes_that_are_learned_anyway_give_no_model(detect, learn, sample_corpus):
    detect("computer-small", takes_in(sample_corpus / "wake/computer/test"), "--keep", "kept")
    Path("new.model").write_bytes(b"earlier")
    result = learn("computer", "--size", "small", "--no-screen", "--force")
    assert result.exit_code == 1
    assert float(re.search(r'too much recall: "computer" loses up to about ([\d.]+) points', result.stderr)[1]) > 2
    assert [path.read_bytes() for path in Path().glob("new*")] == [b"earlier"]


def test_mistakes_go_and_the_weak_takes_among_them_stay(detect, learn, sample_corpus):
    model, takes = at_threshold("computer-small", -1000), takes_in(sample_corpus / "wake/computer/test")
    detect(model, takes_in(sample_corpus / "speech"), "--keep", "kept")
    mistakes = takes_in(Path("kept"))
    weak = [x["file"] for x in sorted(detect(model, takes), key=lambda x: x["score"])[:2]]
    detect(model, weak, "--keep", "kept")
    result = learn(model, steps=300)
    assert result.exit_code == 0
    assert sum(f"left out {clip} at" in result.stderr for clip in takes_in(Path("kept")) if clip not in mistakes) == 2
    assert re.search(r"estimated recall: .*the limit is 2 points", result.stderr)
    assert Model.load("new.model").card.figures["refined"]["recall_cost"]["points"] <= 2
    before, after = (len(detect(name, mistakes)) for name in (model, "new.model"))
    assert before >= 4
    assert after <= before / 2
    assert len(detect("new.model", takes)) == len(takes)


@pytest.mark.parametrize("screen", ["--screen", "--no-screen"])
def test_its_counts_are_those_of_detect(detect, learn, sample_corpus, screen):
    found = detect("alexa-small", takes_in(sample_corpus / "wake/alexa/train")[:6])
    a, b, c, d, e, f = (next(read_pieces(Path(x["file"])))[0, : round(16000 * (x["time"] + 0.3))] for x in found)
    hiss = np.random.default_rng(0).normal(0, 2 * d.std(), len(d)).astype(np.int16)
    clips = {
        "a-ends-with-the-word": encode(a[: round(16000 * found[0]["end"])]),
        "b-is-short": encode(b[round(16000 * found[1]["start"]) :]),
        "c-follows-it-at-once": encode(c[round(16000 * found[2]["start"]) :]),
        "d-is-on-the-fainter-channel": encode(np.stack([hiss, d], 1)),
        "e-is-damaged-after-the-word": encode(np.concatenate([e, 0 * e, f]), "flac", "flac")[:-4000],
        "f-is-silent": encode(np.zeros(32000, np.int16)),
    }
    Path("kept").mkdir()
    for name, content in clips.items():
        Path("kept", f"{name}.{'flac' if 'damaged' in name else 'wav'}").write_bytes(content)
    result = learn("alexa-small", screen, steps=1)
    counts = [len(detect(name, takes_in(Path("kept")))) for name in ("alexa-small", "new.model")]
    assert min(counts) >= 5
    assert "false accepts in these negatives: {} before, {} after".format(*counts) in result.stderr
