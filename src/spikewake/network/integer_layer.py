"""A frozen layer as the runtime runs it. That is faster than floats, and gives the very spikes that a word will get."""

import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from torch import Tensor

from spikewake._runtime import Stream
from spikewake.model import Model
from spikewake.network.fused import buffers
from spikewake.units import Array


def _as(dtype: torch.dtype, *shape: int) -> Tensor:
    return torch.from_numpy(buffers.empty(math.prod(shape))).view(dtype)[: math.prod(shape)].view(shape)


def _converted(spikes: Tensor, dtype: torch.dtype) -> Tensor:
    return spikes.contiguous() if spikes.dtype == dtype else _as(dtype, *spikes.shape).copy_(spikes.detach())


class IntegerLayer:
    def __init__(self, model: Model, number: int, *, feeds_floats: bool) -> None:
        """Its spikes stay int16, unless it `feeds_floats`."""
        self._number, self._stage = number, model.layers[number]
        self._dtype = torch.float32 if feeds_floats else torch.int16
        first = model.stream()
        self._streams = [first, *(first.sibling() for _ in range(torch.get_num_threads() - 1))]
        self._threads = ThreadPoolExecutor(len(self._streams))

    def __call__(self, spikes: Tensor) -> Tensor:
        """[clips, steps, inputs] to [clips, steps // stride, width]."""
        below, (clips, steps, _) = _converted(spikes, torch.int16).numpy(), spikes.shape
        fired = _as(torch.int16, clips, steps // self._stage.stride, self._stage.width)

        def fire(stream: Stream, some: Array, out: Array) -> None:
            stream.fire_layer(self._number, steps, some, out)

        shares = (np.array_split(x, len(self._streams)) for x in (below, fired.numpy()))
        list(self._threads.map(fire, self._streams, *shares))
        return _converted(fired, self._dtype)
