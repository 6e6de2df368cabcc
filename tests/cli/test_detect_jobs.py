"""`detect` on several cores."""

import multiprocessing
import os
import signal
from pathlib import Path

import pytest
from beeps import beeps, encode

from spikewake.detector import many_files
from spikewake.files import workers

DETECT = "detect", "--model", "beep.model"


@pytest.fixture
def shared(monkeypatch):
    """The batches that went to other processes, which here take even small files."""
    batches, map_in_processes = [], workers.map_in_processes

    def noted(work, items, *rest):
        batches.extend(items)
        return map_in_processes(work, batches, *rest)

    monkeypatch.setattr(many_files, "BYTES_A_WORKER", 1)
    monkeypatch.setattr(many_files, "_BYTES_A_BATCH", 300_000)
    monkeypatch.setattr(workers, "map_in_processes", noted)
    return batches


def test_the_output_is_that_of_one_process(run, shared):
    for number in range(9):
        Path(f"{number}.wav").write_bytes(encode(beeps([0.5, 2][: number % 3], 3 if number else 60)))
    Path("2.wav").write_bytes(Path("2.wav").read_bytes()[:50_000])
    Path("4.wav").write_bytes(encode(beeps([1], 2), "flac", "flac"))
    files = [*(f"{number}.wav" for number in range(9)), "absent.wav", "1.wav"]
    alone = run(*DETECT, "--jobs=1", *files)
    assert (shared, alone.exit_code, len(alone.output.splitlines())) == ([], 1, 12)
    together = run(*DETECT, "--jobs=2", *files)
    assert (together.exit_code, together.output) == (1, alone.output)
    assert len(shared) > 3
    assert not multiprocessing.active_children()


def test_streams_and_kept_clips_stay_in_one_process(run, shared):
    Path("a.wav").write_bytes(encode(beeps([1], 2)))
    assert len(run(*DETECT, "--jobs=2", "--keep=kept", "a.wav", "a.wav").stdout.splitlines()) == 2
    assert len(run(*DETECT, "--jobs=2", "a.wav", "a.wav", os.devnull).stdout.splitlines()) == 2
    assert shared == []


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, -signal.SIGTERM)])
def test_no_worker_outlives_it(start, next_line, number, status):
    Path("a.wav").write_bytes(encode(beeps([1], 2)))
    with Path("long.raw").open("wb") as file:
        file.truncate(1 << 38)  # months of silence, which takes no room
    process = start(*DETECT, "--jobs=2", "--raw", "a.wav", "long.raw", "long.raw")
    assert "beep" in next_line(process.stdout)
    process.send_signal(number)
    _, errors = process.communicate(timeout=60)  # the workers hold these pipes too
    Path("long.raw").unlink()
    assert (process.returncode, b"Traceback" in errors) == (status, False)


@pytest.fixture
def as_a_worker_starts(monkeypatch, tmp_path):
    """Has each worker run a line before it reads what it is to do. Gives the arguments of a job for two workers."""

    def arrange(line):
        (site := tmp_path / "site").mkdir()
        is_worker = "{'--multiprocessing-fork', '--process-name'} & set(sys.orig_argv)"
        (site / "sitecustomize.py").write_text(f"import os, signal, sys, time\nif {is_worker}:\n    {line}\n")
        monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)
        monkeypatch.setenv("PATH", "")  # as in a container, which has no pgrep
        with Path("long.raw").open("wb") as file:
            file.truncate(1 << 36)
        return "detect", "--model=alexa-large", "--jobs=2", "--raw", "long.raw", "long.raw"  # a pipe cannot hold it

    yield arrange
    Path("long.raw").unlink()


def test_a_worker_that_dies_as_it_starts_is_an_error(start, as_a_worker_starts):
    process = start(*as_a_worker_starts("os.kill(os.getpid(), signal.SIGKILL)"))
    [line] = process.communicate(timeout=30)[1].splitlines()
    assert (process.returncode, line.endswith(b"try --jobs 1")) == (1, True)


def test_ctrl_c_while_the_workers_start_prints_nothing(start, as_a_worker_starts):
    process = start(*as_a_worker_starts("os.killpg(0, signal.SIGINT); time.sleep(1)"), start_new_session=True)
    assert (process.communicate(timeout=30), process.returncode) == ((b"", b""), 130)
