import ctypes.util
import json
import select
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from beeps import beep_model
from click.testing import CliRunner

from spikewake.cli import main

FROM_FILE = '{ type file; slave.pcm { type null }; file "/dev/null"; infile "microphone.raw"; format "raw" }'


@pytest.fixture(autouse=True)
def _beep_model_in_the_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # Or training would find the negatives that this user has downloaded.
    monkeypatch.setattr("platformdirs.user_data_path", lambda _: tmp_path / "data")
    beep_model().save(tmp_path / "beep.model")


@pytest.fixture
def run():
    """Runs a command in this process, and leaves the environment as it was."""
    runner = CliRunner(env={"OPENBLAS_NUM_THREADS": None}, catch_exceptions=False)
    return lambda *arguments: runner.invoke(main, arguments)


@pytest.fixture
def any_model_passes(monkeypatch):
    """For tests of what surrounds a training, whose few steps learn nothing."""
    monkeypatch.setattr("spikewake.word.summary.has_failed", lambda _: False)


@pytest.fixture
def share_heard(run, sample_corpus):
    """The share of the files in a folder of the sample on which a model fires."""

    def share_heard(model, folder):
        files = [str(path) for path in (sample_corpus / folder).rglob("*") if path.is_file()]
        lines = run("detect", "--json", "--model", model, *files).stdout.splitlines()
        return len({json.loads(line)["file"] for line in lines}) / len(files)

    return share_heard


@pytest.fixture
def start():
    """Starts a command as a process with pipes, and ends it with the test."""
    started = []

    def start(*arguments, **options):
        options = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE) | options
        started.append(subprocess.Popen([sys.executable, "-m", "spikewake", *arguments], bufsize=0, **options))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.fixture
def alsa(missing, monkeypatch, tmp_path):
    if sys.platform != "linux":
        pytest.skip("the virtual microphone needs ALSA")
    if not (find_spec("sounddevice") and ctypes.util.find_library("portaudio")):
        missing("the extra `listen` and PortAudio are needed")

    def configure(samples, name="default"):
        samples.tofile("microphone.raw")
        # PortAudio aborts if there is no default device.
        Path("alsa.conf").write_text(f"pcm.default {{ type null }}\npcm.!{name} {FROM_FILE}\n")
        monkeypatch.setenv("ALSA_CONFIG_PATH", str(tmp_path / "alsa.conf"))

    return configure


@pytest.fixture
def next_line():
    """Reads a line from a process, and fails instead of hanging."""

    def next_line(pipe):
        assert select.select([pipe], [], [], 60)[0], "no output"
        return pipe.readline().decode()

    return next_line
