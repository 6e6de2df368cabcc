"""Large tensors that are recycled: fresh ones cost a page fault for every 4 kB, at every step."""

import math
import weakref
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from spikewake.stages import Array


@lru_cache(maxsize=32)
def _idle(size: int) -> list[Array]:
    return []


def empty(*shape: int) -> Tensor:
    """Like `torch.empty`. The memory returns to the pool when the tensor and all its views are gone."""
    idle = _idle(size := math.prod(shape))
    # Through a memoryview, so that NumPy keeps `view` as the base of whatever is made from it.
    memory = idle.pop() if idle else torch.empty(size, dtype=torch.float32).numpy()
    view = np.frombuffer(memory.data, np.float32)
    weakref.finalize(view, idle.append, memory)
    return torch.from_numpy(view.reshape(shape))
