"""Picks the implementation of the encoder and the layer for a tensor's device."""

import importlib
from functools import cache
from typing import Protocol, cast

import torch
from torch import Tensor

from spikewake.network.spikes import Firing, LayerParameters, Spikes
from spikewake.units import Array

FUSED = {"cpu": "fused.cpu", "cuda": "fused.gpu"}  # device type to module; any other device runs the plain loops


class Kernels(Protocol):
    """plain.py defines what each of these computes."""

    def encode(self, features: Tensor, steps: Tensor, contrast: float, pool: int) -> Tensor: ...
    def layer(
        self, below: Spikes, parameters: LayerParameters, statistics: Tensor | None, gain: float, firing: Firing
    ) -> tuple[Spikes, Tensor]: ...


@cache
def _load(device: torch.device) -> Kernels:
    return cast(Kernels, importlib.import_module(f"spikewake.network.{FUSED.get(device.type, 'plain')}"))


def operations_for(tensor: Tensor) -> Kernels:
    return _load(tensor.device)


def on_device(values: Tensor | Array, device: torch.device) -> Tensor:
    """From pinned memory, a copy need not wait until the GPU has done all before it."""
    tensor = torch.as_tensor(values)
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor
