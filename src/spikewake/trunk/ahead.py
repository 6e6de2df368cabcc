"""Makes batches while the network learns from earlier ones."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch
from torch.utils.data import DataLoader, Dataset

from spikewake.train import processes

Made = TypeVar("Made")
CORES_FOR_THE_GPU = 2  # one launches its kernels, and one copies the batches


class _ByStep(Dataset[Made]):
    def __init__(self, make: Callable[[int], Made]) -> None:
        self._make = make

    def __getitem__(self, step: int) -> Made:
        return self._make(step)


def in_a_thread(make: Callable[[int], Made], steps: range) -> Iterator[Made]:
    with ThreadPoolExecutor(1) as thread:
        made = thread.submit(make, steps.start)
        for step in steps:
            ready, made = made, thread.submit(make, step + 1)
            yield ready.result()


def in_processes(make: Callable[[int], Made], steps: range) -> Iterator[Made]:
    """For a GPU, which one core cannot keep busy. Triton needs Linux, so the workers can fork."""
    loader = DataLoader(
        _ByStep(make),
        batch_size=None,
        sampler=steps,
        num_workers=max(1, processes.cores() // processes.on_this_machine() - CORES_FOR_THE_GPU),
        collate_fn=lambda made: made,
        pin_memory=torch.cuda.is_available(),
        multiprocessing_context="fork",
        generator=torch.Generator(),  # or it would draw from dropout's
    )
    return iter(loader)
