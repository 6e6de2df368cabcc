"""Training that is really killed, or that cannot write, in a process of its own."""

import itertools
import multiprocessing
import os
import pkgutil
import random
import re
import shutil
import signal
import sys
import traceback
from contextlib import nullcontext

import pytest
import torch
import tunes
from full_disk import room_for

from spikewake.cli.display.terminal import print_error, print_line
from spikewake.errors import SpikewakeError, TrainingError
from spikewake.network import Network
from spikewake.train import loop
from spikewake.train.checkpoint import Checkpoint
from spikewake.train.output import Output
from spikewake.train.run import Run
from spikewake.train.trunk import load_trunk
from spikewake.word import api

RECIPE = tunes.recipe(training={"steps": 3})
EARLIER = b"the earlier model"


@pytest.fixture(scope="module")
def in_a_process():
    """Forks from a server that has imported PyTorch once, and has no threads yet."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["pytest", "torch._dynamo", "spikewake.word.api"])

    def in_a_process(target, *arguments):
        (process := context.Process(target=target, args=arguments)).start()
        process.join(300)
        process.kill()
        return process.exitcode

    return in_a_process


def train(corpus, folder, spoil=None, *how):
    """Into `folder`/out, with a checkpoint after every step. It ends as the command would."""
    torch.set_num_threads(1)
    loop.CHECKPOINT_EVERY_S = 0
    api.summary.has_failed = lambda _: False  # three steps learn nothing, and a failed model would replace no file
    sys.stderr = (folder / "said").open("w", buffering=1)
    sources, out = tunes.sources(corpus), folder / "out" / "a.model"
    if spoil:
        spoil(*how)
    try:
        api.train(sources, RECIPE, Run(folder / "cache", lambda text: print_line(text, err=True), Output(out, True)))
    except (SpikewakeError, OSError) as fault:
        print_error(fault)
        sys.exit(1)


def die_after(call, inside, count=1):
    """Dies when the built-in function `call` has returned `count` times within the method `inside`."""
    calls = itertools.count(1)

    def watch(frame, event, function):
        if event == "c_return" and function.__name__ == call:
            callers = (caller.f_code.co_qualname for caller, _ in traceback.walk_stack(frame))
            if inside in callers and next(calls) == count:
                os.kill(os.getpid(), signal.SIGKILL)

    sys.setprofile(watch)


def die_in(cpu_seconds):
    """The kernel ends the process as SIGKILL would, since nothing handles this signal."""
    signal.setitimer(signal.ITIMER_PROF, cpu_seconds)


def fill_the_disk_in(method, count):
    """During that call of the method, no file can grow past 1,000 bytes."""
    owner, _, name = method.rpartition(".")
    original, calls = pkgutil.resolve_name(method), itertools.count(1)

    def limited(*arguments):
        with room_for(1000) if next(calls) == count else nullcontext():
            return original(*arguments)

    setattr(pkgutil.resolve_name(owner), name, limited)


def prepared(folder):
    (folder / "out").mkdir(parents=True)
    (folder / "out" / "a.model").write_bytes(EARLIER)
    return folder


def outputs(folder):
    return {path.name: path.read_bytes() for path in (folder / "out").iterdir()}


@pytest.fixture(scope="module")
def unbroken(in_a_process, corpus, tmp_path_factory):
    folder = prepared(tmp_path_factory.mktemp("unbroken"))
    assert in_a_process(train, corpus, folder) == 0
    return folder


@pytest.fixture
def assert_recovers(in_a_process, corpus, unbroken):
    """The model is the earlier or the new one, and a second run leaves just what an unbroken one would."""

    def assert_recovers(folder):
        assert outputs(folder)["a.model"] in (EARLIER, outputs(unbroken)["a.model"])
        assert in_a_process(train, corpus, folder) == 0
        assert outputs(folder) == outputs(unbroken)
        cached = sorted(path.name for path in folder.glob("cache/*/*"))
        assert cached == ["index.sqlite", "levels.i16", "voice-1.sqlite"]

    return assert_recovers


def test_a_kill_inside_each_write_in_turn(in_a_process, corpus, tmp_path, assert_recovers):
    prepared(tmp_path)
    for moment in [
        ("write", "FeatureCache._append", 5),
        ("executemany", "FeatureCache._index"),
        ("fsync", "Checkpoint.save", 2),
        ("fsync", "Model.save"),
    ]:
        assert in_a_process(train, corpus, tmp_path, die_after, *moment) == -signal.SIGKILL, moment
        assert outputs(tmp_path)["a.model"] == EARLIER
    assert "resuming at step 1" in (tmp_path / "said").read_text()
    assert_recovers(tmp_path)


def test_a_kill_at_any_time(in_a_process, corpus, tmp_path, assert_recovers):
    """KILLS=200 makes it thorough. A run that ends first narrows the range of times."""
    rng, longest_s, kills = random.Random(1), 1.0, 0
    while kills < int(os.environ.get("KILLS", 1)):
        folder, seconds = prepared(tmp_path / "run"), rng.uniform(0, longest_s)
        if code := in_a_process(train, corpus, folder, die_in, seconds):
            assert code == -signal.SIGPROF
            assert_recovers(folder)
            kills += 1
        else:
            longest_s = min(longest_s, 1.2 * seconds)
        shutil.rmtree(folder)


def test_a_full_disk_at_each_write_in_turn(in_a_process, corpus, tmp_path, assert_recovers):
    prepared(tmp_path)
    for method, count, message in [
        ("data.cache:FeatureCache._append", 2, r"levels\.i16: File too large"),
        ("data.cache:FeatureCache._index", 1, r"the cache in \S+ failed"),
        ("train.checkpoint:Checkpoint.save", 2, r"\.checkpoint: File too large; .* resumes"),
        ("model:Model.save", 1, r"a\.model: File too large"),
    ]:
        assert in_a_process(train, corpus, tmp_path, fill_the_disk_in, f"spikewake.{method}", count) == 1, method
        assert re.match(f"Error: .*{message}", (tmp_path / "said").read_text().splitlines()[-1])
        assert outputs(tmp_path)["a.model"] == EARLIER
        assert not list(tmp_path.rglob("*.partial"))
    assert "resuming at step 1" in (tmp_path / "said").read_text()
    assert_recovers(tmp_path)


def test_a_changed_bit_in_a_checkpoint_is_noticed(training_set_for, tmp_path):
    checkpoint, weights = (
        Checkpoint(tmp_path / "a.model", RECIPE, load_trunk(RECIPE), training_set_for(RECIPE)),
        torch.arange(100.0),
    )
    checkpoint.save({"weights": weights})
    data = bytearray(checkpoint.path.read_bytes())
    data[data.index(weights.numpy().tobytes()) + 50] ^= 1
    checkpoint.path.write_bytes(data)
    with pytest.raises(TrainingError, match="is damaged"):
        checkpoint.load(Network(RECIPE), print)
