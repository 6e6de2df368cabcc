import os
import subprocess
import sys
from pathlib import Path

import torch

from spikewake import Model

from . import worker

TESTS = Path(__file__).parents[1]


def torchrun(*arguments, status=0):
    command = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--local-addr=127.0.0.1"]
    command += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0"]
    loopback = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo", "PYTHONPATH": str(TESTS)}
    done = subprocess.run(
        [*command, *arguments], env=os.environ | loopback, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == status, done.stderr
    return done


def test_two_processes_agree_with_one_on_the_same_batch(corpus, tmp_path):
    alone = worker.learn(corpus, torch.device("cpu"))
    torchrun(worker.__file__, corpus, tmp_path)
    first, second = (torch.load(tmp_path / f"{rank}.pt") for rank in (0, 1))
    assert all(gradient.any() for gradient in alone["gradients"])
    torch.testing.assert_close(first, second, rtol=0, atol=0)
    torch.testing.assert_close(first["gradients"], alone["gradients"], rtol=1e-3, atol=1e-6)
    torch.testing.assert_close(first["weights"], alone["weights"], rtol=0, atol=2e-5)
    assert first["mined"][-1]


def test_the_command_runs_under_torchrun_and_speaks_once(corpus, tmp_path):
    (tmp_path / "recipe.toml").write_text("[training]\nsteps = 4\nmining_rounds = 1\n[synthesis]\ntakes = 0\n")
    folders = ["--positives", corpus / "word", "--negatives", corpus / "other", "--cache", tmp_path / "cache"]
    done = torchrun(
        "-m",
        "spikewake",
        "train",
        "tune",
        "--size=small",
        *folders,
        "--recipe",
        tmp_path / "recipe.toml",
        "--out",
        tmp_path / "a.model",
        status=1,  # four steps learn nothing
    )
    assert (done.stdout.count("wrote"), done.stderr.count("step 4 of 4")) == (1, 1)
    assert Model.load(tmp_path / "a.model").card.words == ["tune"]
