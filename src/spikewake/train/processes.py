"""The device of this process, and its peers under `torchrun`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from importlib.util import find_spec
from typing import TypeVar

import torch
from torch import distributed

from spikewake.errors import TrainingError

PATIENCE = timedelta(hours=6)  # the others wait while one process fills a machine's cache
Value = TypeVar("Value")


def _local_rank() -> int:
    return int(os.environ.get("LOCAL_RANK", 0))


@contextmanager
def joined(device_type: str) -> Iterator[torch.device]:
    if device_type not in ("cpu", "cuda"):
        raise TrainingError(f'the device must be "cpu" or "cuda", not {device_type!r}')
    device = torch.device(device_type)
    if device_type == "cuda":
        if _local_rank() >= torch.cuda.device_count():
            raise TrainingError(f"--device cuda needs a GPU for each process; PyTorch sees {torch.cuda.device_count()}")
        if not find_spec("triton"):
            raise TrainingError("--device cuda needs Triton, which is missing: run pip install triton, or use the CPU")
        torch.cuda.set_device(device := torch.device("cuda", _local_rank()))
    if launched := distributed.is_torchelastic_launched() and not distributed.is_initialized():
        distributed.init_process_group(distributed.get_default_backend_for_device(device), timeout=PATIENCE)
    try:
        yield device
    finally:
        if launched:
            distributed.destroy_process_group()


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def rank() -> int:
    return distributed.get_rank() if distributed.is_initialized() else 0


def count() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


def on_this_machine() -> int:
    return int(os.environ.get("LOCAL_WORLD_SIZE", 1))


def from_first(value: Value) -> Value:
    """The first process's value, in every process."""
    values = [value]
    if count() > 1:
        distributed.broadcast_object_list(values)
    return values[0]


@contextmanager
def one_first_on_each_machine() -> Iterator[None]:
    if count() > 1 and _local_rank() > 0:
        distributed.barrier()
    yield
    if count() > 1 and _local_rank() == 0:
        distributed.barrier()
