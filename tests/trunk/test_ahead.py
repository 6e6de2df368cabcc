"""Batches that are made ahead still come in the order of their steps."""

import os
import sys

import pytest
import torch

from spikewake.trunk import ahead


def made_by(step):
    return torch.full((3,), step), os.getpid()


def test_a_thread_makes_each_step_once_and_in_turn():
    assert [int(values[0]) for values, _ in ahead.in_a_thread(made_by, range(5, 9))] == [5, 6, 7, 8]


@pytest.mark.skipif(sys.platform != "linux", reason="only a GPU needs it, and Triton runs on Linux alone")
@pytest.mark.filterwarnings("ignore:.*(fork|worker processes)")
def test_processes_share_the_steps_and_leave_the_dice_alone(monkeypatch):
    monkeypatch.setattr(ahead.processes, "cores", lambda: 2 * (2 + ahead.CORES_FOR_THE_GPU))
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "2")
    dice = torch.get_rng_state()
    values, makers = zip(*ahead.in_processes(made_by, range(5, 12)), strict=True)
    assert torch.stack(values)[:, 0].tolist() == list(range(5, 12))
    assert len(set(makers) - {os.getpid()}) == 2
    assert torch.equal(torch.get_rng_state(), dice)
