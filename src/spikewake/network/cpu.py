"""The four operations on the C kernels, which take widths in multiples of 16."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn import functional

from spikewake import _kernels
from spikewake.network.buffers import empty
from spikewake.network.spikes import Firing, Spikes
from spikewake.stages import Array

# With a surrogate this narrow, few neurons have a gradient, and single dot products beat the dense product.
SAMPLED_REACH = 0.5


def _buffers(*tensors: Tensor | None) -> list[Array | None]:
    if any(tensor is not None and tensor.dtype != torch.float32 for tensor in tensors):
        raise TypeError("the fused kernels take float32 tensors")
    return [None if tensor is None else tensor.detach().contiguous().numpy() for tensor in tensors]


def _widen(tensor: Tensor, dimensions: int = 1) -> Tensor:
    extra = [side for size in tensor.shape[: -dimensions - 1 : -1] for side in (0, -size % 16)]
    return functional.pad(tensor, extra) if any(extra) else tensor


def _narrow(tensor: Tensor, width: int) -> Tensor:
    return tensor if tensor.shape[-1] == width else tensor[..., :width]


def _grad_weights(spikes: Tensor, grad: Tensor) -> Tensor:
    threads, shape = torch.get_num_threads(), (*spikes.shape, grad.shape[1])
    parts = empty(threads, *shape[1:])
    _kernels.project_grad_weights(threads, shape, *_buffers(spikes, grad, parts))
    return parts.sum(0) if threads > 1 else parts[0]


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


class _Project(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, spikes: Tensor, weights: Tensor, source: Spikes) -> Tensor:
        ctx.save_for_backward(spikes, weights)
        sampled = source.firing is not None and source.firing.reach <= SAMPLED_REACH
        ctx.potentials, ctx.live = (
            (source.potentials, source.firing.live) if source.firing and sampled else (None, (0, 0))
        )
        out = empty(*spikes.shape[:2], weights.shape[1])
        shape = spikes.shape[0] * spikes.shape[1], *weights.shape
        _kernels.project(torch.get_num_threads(), shape, *_buffers(spikes, weights, out))
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        spikes, weights = ctx.saved_tensors
        rows = grad.flatten(0, 1)
        grad_spikes = None
        if ctx.needs_input_grad[0]:
            weights = _widen(weights, 2)
            grad_spikes = empty(*spikes.shape[:2], len(weights))
            operands = (weights.T, None) if ctx.potentials is None else (weights, _widen(ctx.potentials))
            buffers = _buffers(rows, *operands, grad_spikes)
            _kernels.project_grad_spikes(torch.get_num_threads(), (len(rows), *weights.shape), ctx.live, *buffers)
            grad_spikes = _narrow(grad_spikes, spikes.shape[2])
        return grad_spikes, _grad_weights(spikes.flatten(0, 1), rows) if ctx.needs_input_grad[1] else None, None


class _Filter(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
        ctx.shape = (*inputs.shape, len(weights))
        outputs, moments = empty(*inputs.shape), inputs.new_empty(len(inputs), 2, inputs.shape[2])
        _kernels.filter(torch.get_num_threads(), ctx.shape, *_buffers(inputs, weights, outputs, moments))
        ctx.save_for_backward(inputs, weights, outputs)
        return outputs, moments.sum(0)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor, grad_moments: Tensor) -> tuple[Tensor, Tensor]:
        inputs, weights, outputs = ctx.saved_tensors
        grad_inputs, grad_weights = empty(*inputs.shape), inputs.new_empty(len(inputs), *weights.shape)
        buffers = _buffers(inputs, weights, outputs, grad, grad_moments, grad_inputs, grad_weights)
        _kernels.filter_grad(torch.get_num_threads(), ctx.shape, *buffers)
        return grad_inputs, grad_weights.sum(0)


class _Fire(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, inputs: Tensor, parameters: Tensor, recurrent: Tensor | None, firing: Firing
    ) -> tuple[Tensor, Tensor, Tensor]:
        shape, ctx.sampled = inputs.shape, firing.reach <= SAMPLED_REACH
        ctx.settings = shape, (firing.levels, firing.reset_to_zero, firing.slope, firing.reach, ctx.sampled)
        spikes, potentials, adaptation = empty(*shape), empty(*shape), empty(*shape) if firing.adaptive else None
        counts = inputs.new_empty(shape[0], shape[2])
        buffers = _buffers(inputs, parameters, recurrent, potentials, adaptation, spikes, counts)
        _kernels.fire(torch.get_num_threads(), *ctx.settings, *buffers)
        ctx.save_for_backward(inputs, parameters, recurrent, potentials, adaptation, spikes)
        ctx.mark_non_differentiable(potentials)
        ctx.set_materialize_grads(False)
        return spikes, counts, potentials

    @staticmethod
    @once_differentiable
    def backward(
        ctx: Any, grad_spikes: Tensor | None, grad_counts: Tensor | None, _: None
    ) -> tuple[Tensor | None, ...]:
        inputs, parameters, recurrent, potentials, adaptation, spikes = ctx.saved_tensors
        clips, _steps, width = inputs.shape
        grad_inputs, grad_parameters = empty(*inputs.shape), inputs.new_empty(clips, *parameters.shape)
        grad_feedback = grad_recurrent = None
        if recurrent is not None:
            recurrent, grad_feedback = recurrent if ctx.sampled else recurrent.T, empty(*inputs.shape)
        given = grad_spikes, inputs.new_zeros(clips, width) if grad_counts is None else grad_counts
        results = grad_inputs, grad_feedback, grad_parameters
        buffers = _buffers(inputs, parameters, recurrent, potentials, adaptation, *given, *results)
        _kernels.fire_grad(torch.get_num_threads(), *ctx.settings, *buffers)
        if grad_feedback is not None:
            # Each clip's first step has no feedback gradient, so the clips can be laid end to end.
            grad_recurrent = _grad_weights(spikes.flatten(0, 1)[:-1], grad_feedback.flatten(0, 1)[1:])
        return grad_inputs, grad_parameters.sum(0), grad_recurrent, None


def encode(features: Tensor, steps: Tensor, contrast: float, pool: int) -> Tensor:
    spikes: Tensor = _Encode.apply(features, steps, contrast, pool)
    return spikes


def project(spikes: Spikes, weights: Tensor) -> Tensor:
    return _narrow(_Project.apply(spikes.values, _widen(weights), spikes), weights.shape[1])


def filter_over_time(inputs: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
    outputs, moments = _Filter.apply(_widen(inputs), _widen(weights))
    return _narrow(outputs, inputs.shape[2]), _narrow(moments, inputs.shape[2])


def fire(inputs: Tensor, parameters: Tensor, recurrent: Tensor | None, firing: Firing) -> Spikes:
    results = _Fire.apply(
        _widen(inputs), _widen(parameters), None if recurrent is None else _widen(recurrent, 2), firing
    )
    spikes, counts, potentials = (_narrow(result, inputs.shape[2]) for result in results)
    return Spikes(spikes, counts, potentials, firing)
