"""Training through the package's own names."""

import pickle
import subprocess
import sys

import pytest
import tunes

from spikewake import Detector, Model, Progress, SpikewakeError, TrainingFailed, fine_tune, train_word
from spikewake.audio import read_blocks
from spikewake.files import listing
from spikewake.recipe import trunks
from spikewake.train import trunk

LEARNS = tunes.recipe(
    training={"steps": 300, "mining_rounds": 2}, trigger={"false_accepts_per_hour": 100}, synthesis={"takes": 0}
)
TOO_SHORT = tunes.recipe(training={"steps": 1}, synthesis={"takes": 0})


@pytest.fixture
def audio(corpus, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return {"positives": str(corpus / "word"), "negatives": [corpus / "other"], "cache": corpus / "cache"}


def test_a_word_comes_back_with_its_figures_and_nothing_is_printed_or_written(audio, corpus, tmp_path, capfd):
    events = []
    trained = train_word("tune", recipe=LEARNS, screen=False, progress=events.append, **audio)
    detector = Detector(trained.model)
    heard = [found for block in read_blocks(corpus / "word" / "00.wav") for found in detector.process(block.T)]
    assert [found.word for found in heard + detector.flush()] == ["tune"]
    assert trained.figures["held_out"]["heard"] == trained.figures["held_out"]["takes"] != [0]
    steps = [event.done for event in events if event.stage == "training"]
    assert (steps == sorted(set(steps)), len(steps), steps[-1]) == (True, 101, 300)
    assert events[-len(trained.summary) :] == [Progress(line) for line in trained.summary]
    assert (trained.path, list(tmp_path.iterdir()), capfd.readouterr()) == (None, [], ("", ""))


def test_a_failed_training_raises_and_keeps_its_model(audio, tmp_path):
    with pytest.raises(TrainingFailed) as failure:
        train_word("tune", recipe=TOO_SHORT, out="a.model", **audio)
    trained = pickle.loads(pickle.dumps(failure.value)).trained
    assert trained.has_failed
    assert Model.load(trained.path).to_bytes() == trained.model.to_bytes()


def test_each_trunk_is_loaded_and_each_folder_is_read_once(audio, monkeypatch):
    """Screening uses `dense`, whose card names `small`."""
    trunks._shipped.cache_clear()
    opened, load, walk = [], trunk.Model.load, listing._walk
    monkeypatch.setattr(trunk.Model, "load", lambda path: opened.append(path.name) or load(path))
    monkeypatch.setattr(listing, "_walk", lambda path: opened.append(path.name) or walk(path))
    monkeypatch.setattr("spikewake.word.screening.screen.FEWEST_STEPS", 0)
    monkeypatch.setattr("spikewake.word.screening.classifier.STEPS_BEFORE_MINING", 1)
    monkeypatch.setitem(sys.modules["spikewake.word.screening.classifier"].SETTINGS["training"], "steps", 2)
    recipe = TOO_SHORT.from_table({"training": {"steps": 1}, "synthesis": {"takes": 0}, "augment": {"spliced": 0}})
    with pytest.raises(TrainingFailed):
        train_word("tune", recipe=recipe, out="a.model", **audio)
    assert sorted(opened) == ["dense.model", "large.model", "other", "small.model", "word"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: train_word(" "), "1 to 100 characters"),
        (lambda: train_word("tune", "nowhere"), "nowhere does not exist"),
        (lambda: train_word("tune", size="huge"), "not 'huge'"),
        (lambda: train_word("tune", device="tpu"), "not 'tpu'"),
        (lambda: train_word("tune", language="English"), "not a language tag"),
        (lambda: train_word("tune", recipe="multilingual"), "lists its words"),
        (lambda: train_word("tune", add_to="alexa-small", size="large"), "keeps its size"),
        (lambda: fine_tune("alexa", dev_negatives="."), "no phones or dev audio"),
        (lambda: fine_tune("alexa"), "no usable audio among the negatives"),
    ],
)
def test_bad_arguments_raise_our_errors(call, message, tmp_path, monkeypatch):
    monkeypatch.setenv("SPIKEWAKE_CACHE", str(tmp_path))
    with pytest.raises(SpikewakeError, match=message):
        call()


def test_a_script_needs_no_main_guard_to_decode_in_several_processes(corpus, tmp_path):
    (script := tmp_path / "plain.py").write_text(
        "import pathlib, sys\n"
        "from spikewake.data import cache\n"
        "from spikewake import Model\n"
        "print('started')\n"
        "cache.BYTES_A_TASK = 0\n"
        "jobs = [cache.Job(pathlib.Path(file), (cache.Variant(),)) for file in sys.argv[1:]]\n"
        "print(len(cache.FeatureCache(pathlib.Path(), Model.load('alexa').front_end).fetch(jobs, 2)))\n"
    )
    files = sorted((corpus / "word").iterdir())[:3]
    done = subprocess.run([sys.executable, script, *files], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("started\n3\n", "")
