"""The encoder and the layer on the C kernels, which take widths in multiples of 16."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn import functional

from spikewake import _kernels
from spikewake.network.buffers import empty
from spikewake.network.spikes import Firing, LayerParameters, Spikes
from spikewake.stages import Array

# With a surrogate this narrow, few neurons have a gradient, and single dot products beat the dense product.
SAMPLED_REACH = 0.5


def _buffers(*tensors: Tensor | None) -> list[Array | None]:
    if any(tensor is not None and tensor.dtype != torch.float32 for tensor in tensors):
        raise TypeError("the fused kernels take float32 tensors")
    return [None if tensor is None else tensor.detach().contiguous().numpy() for tensor in tensors]


class _Encode(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, features: Tensor, steps: Tensor, contrast: float, pool: int) -> Tensor:
        clips, frames, bands = features.shape
        ctx.settings = (clips, frames, bands, pool), (*steps.tolist(), contrast)
        ctx.save_for_backward(features)
        spikes = empty(clips, frames // pool, (5 if contrast else 4) * bands)
        _kernels.encode(torch.get_num_threads(), *ctx.settings, *_buffers(features, spikes))
        return spikes

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (features,) = ctx.saved_tensors
        grad_features = empty(*features.shape) if ctx.needs_input_grad[0] else None
        grad_steps = features.new_empty(len(features), 2, features.shape[2])
        buffers = _buffers(features, grad, grad_features, grad_steps)
        _kernels.encode_grad(torch.get_num_threads(), *ctx.settings, *buffers)
        return grad_features, grad_steps.sum((0, 2)), None, None


class _Layer(torch.autograd.Function):
    """One node for the whole layer: its dozens of small operations would cost as much as its kernels."""

    @staticmethod
    def forward(ctx: Any, values: Tensor, *arguments: Any) -> tuple[Tensor, ...]:
        *tensors, below, statistics, gain, firing = arguments
        (clips, steps, inputs), parameters = values.shape, LayerParameters(*tensors)
        width, taps = len(parameters.bias), 1 if parameters.filter is None else len(parameters.filter)
        sampled, measures = firing.reach <= SAMPLED_REACH, statistics is None
        settings = gain, firing.levels, firing.reset_to_zero, firing.slope, firing.reach, sampled, measures
        ctx.job = torch.get_num_threads(), (clips, steps, inputs, width, taps), settings, _buffers(*parameters)
        tape_size, ctx.scratch_size = _kernels.layer_sizes(*ctx.job)
        statistics = values.new_empty(2, width) if measures else statistics.clone()
        spikes, potentials, counts = empty(clips, steps, width), empty(clips, steps, width), empty(clips, width)
        kept = statistics, potentials, empty(tape_size)
        _kernels.layer(*ctx.job, *_buffers(*kept, empty(ctx.scratch_size), values, spikes, counts))

        sparse = below.firing is not None and below.firing.reach <= SAMPLED_REACH
        ctx.live_below = below.firing.live if sparse else (0, 0)
        ctx.save_for_backward(*kept, below.potentials if sparse else None, *parameters)
        ctx.mark_non_differentiable(potentials, statistics)
        ctx.set_materialize_grads(False)
        return spikes, counts, potentials, statistics

    @staticmethod
    @once_differentiable
    def backward(
        ctx: Any, grad_spikes: Tensor | None, grad_counts: Tensor | None, *_: None
    ) -> tuple[Tensor | None, ...]:
        statistics, potentials, tape, potentials_below, *parameters = ctx.saved_tensors
        grads = [None if parameter is None else empty(*parameter.shape) for parameter in parameters]
        grad_below = empty(*ctx.job[1][:3]) if ctx.needs_input_grad[0] else None
        memory = statistics, potentials, tape, empty(ctx.scratch_size)
        buffers = _buffers(*memory, grad_spikes, grad_counts, potentials_below, grad_below)
        _kernels.layer_grad(*ctx.job, ctx.live_below, _buffers(*grads), *buffers)
        return grad_below, *grads, None, None, None, None


def encode(features: Tensor, steps: Tensor, contrast: float, pool: int) -> Tensor:
    spikes: Tensor = _Encode.apply(features, steps, contrast, pool)
    return spikes


def layer(
    below: Spikes, parameters: LayerParameters, statistics: Tensor | None, gain: float, firing: Firing
) -> tuple[Spikes, Tensor]:
    width, tensors = len(parameters.bias), [*parameters, statistics]
    if extra := -width % 16:
        if parameters.recurrent is not None:
            parameters = parameters._replace(recurrent=functional.pad(parameters.recurrent, (0, 0, 0, extra)))
        tensors = [
            None if tensor is None else functional.pad(tensor, (0, extra)) for tensor in (*parameters, statistics)
        ]
    results = _Layer.apply(below.values, *tensors[:-1], below, tensors[-1], gain, firing)
    spikes, counts, potentials, used = (result[..., :width] for result in results) if extra else results
    return Spikes(spikes, counts, potentials, firing), used
