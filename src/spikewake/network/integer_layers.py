"""Frozen layers as the runtime runs them. That is faster than floats, and gives the very spikes that a word gets."""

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


class IntegerLayers:
    def __init__(self, model: Model) -> None:
        self._stages, first = model.layers, model.stream()
        self._streams = [first, *(first.sibling() for _ in range(torch.get_num_threads() - 1))]
        self._threads = ThreadPoolExecutor(len(self._streams))

    def fire(self, number: int, spikes: Tensor, *, feeds_floats: bool) -> Tensor:
        """[clips, steps, inputs] to [clips, steps // stride, width]. They stay int16, unless it `feeds_floats`."""
        below, (clips, steps, _), stage = _converted(spikes, torch.int16).numpy(), spikes.shape, self._stages[number]
        fired = _as(torch.int16, clips, steps // stage.stride, stage.width)

        def fire_share(stream: Stream, some: Array, out: Array) -> None:
            stream.fire_layer(number, steps, some, out)

        shares = (np.array_split(x, len(self._streams)) for x in (below, fired.numpy()))
        list(self._threads.map(fire_share, self._streams, *shares))
        return _converted(fired, torch.float32) if feeds_floats else fired
