"""Picks the implementation of the four operations for a tensor's device."""

import importlib
from typing import Protocol, cast

from torch import Tensor

from spikewake.network.spikes import Firing, Spikes

FUSED = {"cpu": "cpu", "cuda": "gpu"}  # device type to module; any other device runs the plain loops


class Operations(Protocol):
    """plain.py defines what each of these computes."""

    def encode(self, features: Tensor, steps: Tensor, contrast: float, pool: int) -> Tensor: ...
    def project(self, spikes: Spikes, weights: Tensor) -> Tensor: ...
    def filter_over_time(self, inputs: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]: ...
    def fire(self, inputs: Tensor, parameters: Tensor, recurrent: Tensor | None, firing: Firing) -> Spikes: ...


def operations_for(tensor: Tensor) -> Operations:
    return cast(Operations, importlib.import_module(f"spikewake.network.{FUSED.get(tensor.device.type, 'plain')}"))
