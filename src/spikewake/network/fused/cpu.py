"""The encoder and the layer on the C kernels, which take widths in multiples of 16."""

# mypy: allow-untyped-calls

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn import functional

from spikewake import _kernels
from spikewake.network.fused.buffers import empty
from spikewake.network.spikes import MEMBRANE_LIMIT, Firing, LayerParameters, Spikes
from spikewake.units import Array

# Where a smaller share of neurons than this has a gradient, single dot products beat the dense product.
SAMPLED_SHARE = 0.15


def _arrays(*tensors: Tensor | None) -> list[Any]:
    """For use inside autograd functions, where tensors need no detaching."""
    arrays = [None if tensor is None else tensor.contiguous().numpy() for tensor in tensors]
    if any(array is not None and array.dtype.char != "f" for array in arrays):
        raise TypeError("the fused kernels take float32 tensors")
    return arrays


def _tensors(*arrays: Array | None) -> tuple[Tensor | None, ...]:
    return tuple([None if array is None else torch.from_numpy(array) for array in arrays])


def _few_live(potentials: Array, firing: Firing) -> bool:
    """Judged by the first clip. Either answer gives the same gradients, up to rounding."""
    if firing.reach >= MEMBRANE_LIMIT:
        return False
    (low, high), sample = firing.live, potentials[0]
    return bool(((sample >= low) & (sample <= high)).sum() < SAMPLED_SHARE * sample.size)


def _pad(tensor: Tensor | None, *sides: int) -> Tensor | None:
    return None if tensor is None else functional.pad(tensor, sides)


class _EncodeInC(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, features: Tensor, steps: Tensor, contrast: float, pool: int) -> Tensor:
        clips, frames, bands = features.shape
        ctx.settings = (clips, frames, bands, pool), (*steps.tolist(), contrast)
        ctx.save_for_backward(features)
        spikes = empty(clips, frames // pool, (5 if contrast else 4) * bands)
        _kernels.encode(torch.get_num_threads(), *ctx.settings, *_arrays(features), spikes)
        return torch.from_numpy(spikes)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (features,) = ctx.saved_tensors
        grad_features = empty(*features.shape) if ctx.needs_input_grad[0] else None
        grad_steps = empty(len(features), 2, features.shape[2])
        _kernels.encode_grad(
            torch.get_num_threads(), *ctx.settings, *_arrays(features, grad), grad_features, grad_steps
        )
        return _tensors(grad_features, grad_steps.sum((0, 2)), None, None)


class _Layer(torch.autograd.Function):
    """One node for the whole layer: its dozens of small operations would cost as much as its kernels."""

    @staticmethod
    def forward(
        ctx: Any, below: Spikes, given: Tensor | None, gain: float, firing: Firing, *tensors: Tensor | None
    ) -> tuple[Tensor | None, ...]:
        running, values, *parameters = _arrays(given, *tensors)
        (clips, steps, inputs), (weights, taps, *_) = values.shape, parameters
        width, measures = weights.shape[1], running is None
        shape = clips, steps, inputs, width, 1 if taps is None else len(taps)
        rounds = torch.get_float32_matmul_precision() == "medium"
        settings = gain, firing.levels, firing.reset_to_zero, firing.slope, firing.reach, measures, rounds
        ctx.job = job = torch.get_num_threads(), shape, settings, parameters
        tape_size, ctx.scratch_size = _kernels.layer_sizes(*job)
        ctx.statistics = statistics = empty(2, width) if measures else running.copy()
        spikes, potentials, counts = empty(clips, steps, width), empty(clips, steps, width), empty(clips, width)
        tape = empty(tape_size)
        _kernels.layer(*job, statistics, potentials, tape, empty(ctx.scratch_size), values, spikes, counts)

        outputs, ctx.firing, ctx.firing_below = _tensors(spikes, counts, potentials, statistics), firing, below.firing
        # Saved as tensors so that the backward pass frees them, and notices parameters changed in place.
        ctx.save_for_backward(outputs[2], torch.from_numpy(tape), below.potentials, *tensors[1:])
        ctx.mark_non_differentiable(*outputs[2:])
        ctx.set_materialize_grads(False)
        return outputs

    @staticmethod
    @once_differentiable
    def backward(
        ctx: Any, grad_spikes: Tensor | None, grad_counts: Tensor | None, *_: None
    ) -> tuple[Tensor | None, ...]:
        threads, shape, settings, parameters = ctx.job
        potentials, tape, below, *given = _arrays(*ctx.saved_tensors[:3], grad_spikes, grad_counts)
        grads = [None if parameter is None else empty(*parameter.shape) for parameter in parameters]
        grad_below = empty(*shape[:3]) if ctx.needs_input_grad[4] else None
        if below is None or ctx.firing_below is None or not _few_live(below, ctx.firing_below):
            below = None
        sampling = _few_live(potentials, ctx.firing), *((0, 0) if below is None else ctx.firing_below.live)
        memory = ctx.statistics, potentials, tape, empty(ctx.scratch_size)
        _kernels.layer_grad(threads, shape, settings, parameters, sampling, grads, *memory, below, *given, grad_below)
        return _tensors(None, None, None, None, grad_below, *grads)


def encode(features: Tensor, steps: Tensor, contrast: float, pool: int) -> Tensor:
    spikes: Tensor = _EncodeInC.apply(features, steps, contrast, pool)
    return spikes


def layer(
    below: Spikes, parameters: LayerParameters, statistics: Tensor | None, gain: float, firing: Firing
) -> tuple[Spikes, Tensor]:
    width = parameters.weights.shape[1]
    if extra := -width % 16:
        recurrent = _pad(parameters.recurrent, 0, 0, 0, extra)
        parameters = LayerParameters._make(_pad(p, 0, extra) for p in parameters._replace(recurrent=recurrent))
        statistics = _pad(statistics, 0, extra)
    results = _Layer.apply(below, statistics, gain, firing, below.values, *parameters)
    spikes, counts, potentials, used = (result[..., :width] for result in results) if extra else results
    return Spikes(spikes, counts, potentials, firing), used
