"""Large tensors that are recycled: fresh ones cost a page fault for every 4 kB, at every step."""

import math
import weakref
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from spikewake.stages import Array

SMALL = 16_384  # floats; the C library recycles smaller blocks by itself
LINE = 16  # floats in a cache line


@lru_cache(maxsize=64)
def _idle(size: int) -> list[Array]:
    return []


def _allocate(size: int) -> Array:
    """From NumPy, which asks Linux for huge pages."""
    memory = np.empty(size + LINE, np.float32)
    return memory[-memory.ctypes.data // 4 % LINE :][:size]


def empty(*shape: int) -> Tensor:
    """Like `torch.empty`. The memory returns to the pool when the tensor and all its views are gone."""
    if (size := math.prod(shape)) < SMALL:
        return torch.empty(shape, dtype=torch.float32)
    idle = _idle(size)
    memory = idle.pop() if idle else _allocate(size)
    # Through a memoryview, so that NumPy keeps `view` as the base of whatever is made from it.
    view = np.frombuffer(memory.data, np.float32)
    weakref.finalize(view, idle.append, memory)
    return torch.from_numpy(view.reshape(shape))
