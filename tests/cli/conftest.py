import select
import subprocess
import sys

import pytest
from beeps import beep_model
from click.testing import CliRunner

from spikewake.cli import main


@pytest.fixture(autouse=True)
def _beep_model_in_the_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    beep_model().save(tmp_path / "beep.model")


@pytest.fixture
def run():
    """Runs a command in this process, and leaves the environment as it was."""
    runner = CliRunner(env={"OPENBLAS_NUM_THREADS": None}, catch_exceptions=False)
    return lambda *arguments: runner.invoke(main, arguments)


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
def next_line():
    """Reads a line from a process, and fails instead of hanging."""

    def next_line(pipe):
        assert select.select([pipe], [], [], 60)[0], "no output"
        return pipe.readline().decode()

    return next_line
