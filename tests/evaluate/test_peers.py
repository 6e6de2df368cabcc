"""benchmarks/peers.py, with beeps for the word and one of our own models for a peer."""

import importlib
import subprocess
from pathlib import Path

import platformdirs
import pytest
from beeps import beep_model, beeps
from click.testing import CliRunner
from conftest import CHECKOUT

from evaluate.folders import white_noise, write
from spikewake import Detector
from spikewake.data.downloads.default_negatives import default_folder

MODEL = beep_model("alexa", refractory=100)  # as long a pause as a peer is given


@pytest.fixture
def peers(monkeypatch, tmp_path):
    """Nothing can be fetched but a repository in the working folder."""
    monkeypatch.syspath_prepend(CHECKOUT / "benchmarks")
    module = importlib.import_module("peers")

    def start(_word):
        detector = Detector(MODEL)
        return lambda frame: bool(detector.process(frame))

    twin = module.Peer("Twin", "pytest", pytest.__version__, ["alexa"], 1280, start)
    stand_ins = {"porcupine": twin, "microwakeword": twin._replace(name="Absent", version="0")}
    monkeypatch.setattr(module, "PEERS", stand_ins | {"openwakeword": twin._replace(name="Other", words=["jarvis"])})
    monkeypatch.setattr(module.peers_audio, "REPOSITORY", str(tmp_path / "upstream"))
    monkeypatch.setattr(module.peers_audio, "TEST_TAKES", {"alexa": ["200", "0a1b", "202"]})
    monkeypatch.setattr(platformdirs, "user_data_path", lambda name: tmp_path / "data" / name)
    monkeypatch.setattr(
        "spikewake.data.downloads.download._fetch", lambda url, *_: pytest.fail(f"it would fetch {url}")
    )
    MODEL.save(Path("alexa.model"))
    for name, hertz in ("200", 1000), ("0a1b-77", 1000), ("202", 500), ("20", 1000):
        write(f"upstream/audio/alexa/{name}.wav", beeps([0.3], 1, hertz=hertz))
    return module


def run(peers, *arguments):
    return CliRunner(catch_exceptions=False).invoke(peers.main, ["--model=alexa.model", *arguments])


def rows_of(text):
    rows = [line.strip("| ").split(" | ") for line in text.splitlines() if line.startswith("| ")]
    return {row[1]: dict(zip(rows[0][2:], row[2:], strict=True)) for row in rows[1:]}


def test_a_peer_that_is_our_model_gets_our_figures_on_the_test_takes(peers):
    result = run(peers, "--recordings=upstream", "--negatives=no")
    rows = rows_of(result.stdout)
    assert list(rows) == ["`alexa.model`", "Twin"]
    assert rows["Twin"] == rows["`alexa.model`"]
    assert [rows["Twin"][key] for key in ("Takes", "clean")] == ["3", "67"]
    assert int(rows["Twin"]["child"]) < 67
    assert "(2 in " in rows["Twin"]["False accepts an hour"]
    assert "Absent is left out" in result.stderr


def test_it_clones_once_and_leaves_out_what_our_models_learned_from_and_the_word(peers, missing):
    git = ["git", "-C", "upstream", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    try:
        for command in ["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message=takes"]:
            subprocess.run([*git, *command], check=True, capture_output=True)
    except FileNotFoundError:
        missing("git is not installed")
    for name in "dev-clean/84-1-0", "dev-other/116-1-0", "dev-other/8288-1-0", "dev-other/8288-1-1":
        write(default_folder() / f"{name}.flac", beeps([1], 4))
    (default_folder() / "dev-other" / "8288-1.trans.txt").write_text("8288-1-0 GOOD DAY\n8288-1-1 SAID ALEXANDER\n")
    write(default_folder() / "words" / "_silence_" / "a.wav", white_noise(1))
    for _ in range(2):
        text = run(peers, "--takes=1", "--peer=openwakeword").stdout
        assert "(1 in " in rows_of(text)["`alexa.model`"]["False accepts an hour"]
        assert "leave out the LibriSpeech speakers" in text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--recordings=yes"], "does not exist"),
        (["--recordings=upstream"], "lacks 1 of the test takes, such as 202"),
        (["--model=beep.model"], "knows none of the benchmark's words"),
        ([], "git could not clone"),
    ],
)
def test_what_is_missing_is_named(peers, arguments, message):
    Path("upstream/audio/alexa/202.wav").unlink()
    result = run(peers, "--negatives=no", *arguments)
    assert (result.exit_code, message in result.stderr) == (1, True)
