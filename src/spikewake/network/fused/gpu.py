"""The encoder and the layer on CUDA: Triton runs the time loops, and PyTorch whatever has no state."""

# mypy: allow-untyped-calls

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from spikewake.network import plain
from spikewake.network.fused import gpu_kernels
from spikewake.network.spikes import Firing, LayerParameters, Spikes

BLOCK = 64  # columns that a program works on at once


def _launch(kernel: Any, span: int, *arguments: Any) -> None:
    """One program for each clip and each `span` columns of the first argument."""
    first = arguments[0]
    if any(isinstance(argument, Tensor) and argument.dtype != torch.float32 for argument in arguments):
        raise TypeError("the fused kernels take float32 tensors")
    with torch.cuda.device_of(first):
        # One stage, so that no load is moved ahead of the step that stores it. One warp never waits for another.
        options = {"num_stages": 1, "num_warps": 1 if span == BLOCK else 8}
        kernel[len(first), -(-first.shape[-1] // span)](*arguments, BLOCK=BLOCK, **options)


def _span(width: int, recurrent: Tensor | None) -> int:
    """Neurons that feed one another must share a program, since programs cannot wait for each other."""
    return BLOCK if recurrent is None else width


class _EncodeInTriton(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, features: Tensor, steps: Tensor, contrast: float, pool: int) -> Tensor:
        (clips, frames, bands), streams = features.shape, 5 if contrast else 4
        spikes = features.new_empty(clips, frames // pool, streams * bands)
        errors = features.new_empty(clips, frames, 2, bands)
        _launch(gpu_kernels.encode, BLOCK, features, steps, spikes, errors, frames, bands, contrast, pool, streams)
        ctx.save_for_backward(errors, steps)
        ctx.settings = pool, streams
        return spikes

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        errors, steps = ctx.saved_tensors
        clips, frames, _, bands = errors.shape
        grads = errors.new_zeros(clips, frames, bands), errors.new_empty(clips, 2, bands)
        _launch(gpu_kernels.encode_grad, BLOCK, errors, steps, grad.contiguous(), *grads, frames, bands, *ctx.settings)
        return grads[0], grads[1].sum((0, 2)), None, None


class _Filter(torch.autograd.Function):
    """It also gives the mean and the variance, so that their gradients need no pass of their own."""

    @staticmethod
    def forward(ctx: Any, currents: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
        filtered, taps = torch.empty_like(currents), len(weights)
        ctx.sizes = *currents.shape[1:], taps, 1 << (taps - 1).bit_length()
        _launch(gpu_kernels.filter_currents, BLOCK, currents, weights, filtered, *ctx.sizes)
        ctx.save_for_backward(currents, filtered, weights, statistics := plain.statistics_of(filtered))
        return filtered, statistics

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor, of_statistics: Tensor) -> tuple[Tensor, Tensor]:
        currents, filtered, weights, statistics = ctx.saved_tensors
        by_mean, by_variance = of_statistics / currents[..., 0].numel()
        by_statistics = torch.stack([statistics[0], by_mean, 2 * by_variance])
        of_currents, of_weights = torch.empty_like(currents), weights.new_empty(len(currents), *weights.shape)
        tensors = grad.contiguous(), currents, filtered, of_currents, weights, by_statistics, of_weights
        _launch(gpu_kernels.filter_grad, BLOCK, *tensors, *ctx.sizes)
        return of_currents, of_weights.sum(0)


class _Fire(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, inputs: Tensor, folded: Tensor, recurrent: Tensor | None, firing: Firing
    ) -> tuple[Tensor, Tensor, Tensor]:
        _, steps, width = inputs.shape
        spikes, potentials = torch.empty_like(inputs), torch.empty_like(inputs)
        adaptations, span = torch.empty_like(inputs) if firing.adaptive else None, _span(width, recurrent)
        tensors = inputs, folded, recurrent, spikes, potentials, adaptations
        _launch(gpu_kernels.fire, span, *tensors, steps, width, span, float(firing.levels), firing.reset_to_zero)
        ctx.save_for_backward(*tensors)
        ctx.mark_non_differentiable(potentials)
        ctx.set_materialize_grads(False)  # or it would fill a tensor with zeros for the potentials
        ctx.firing = firing
        return spikes, spikes.sum(1), potentials

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor | None, of_counts: Tensor | None, _: None) -> tuple[Tensor | None, ...]:
        inputs, folded, recurrent, spikes, potentials, adaptations = ctx.saved_tensors
        (clips, steps, width), firing = inputs.shape, ctx.firing
        grad = torch.zeros_like(inputs) if grad is None else grad.contiguous()
        of_counts = inputs.new_zeros(clips, width) if of_counts is None else of_counts.contiguous()
        of_potentials, span = torch.empty_like(inputs), _span(width, recurrent)
        of_adaptations = None if adaptations is None else torch.empty_like(inputs)
        transposed = None if recurrent is None else recurrent.T.contiguous()
        tensors = grad, of_counts, folded, transposed, potentials, of_potentials, of_adaptations
        levels, *surrogate = map(float, (firing.levels, firing.slope, *firing.live))
        _launch(gpu_kernels.fire_grad, span, *tensors, steps, width, span, levels, *surrogate, firing.reset_to_zero)

        of_inputs, of_folded = torch.empty_like(inputs), folded.new_empty(clips, *folded.shape)
        known = of_potentials, inputs, potentials, adaptations, of_adaptations, of_inputs, folded, of_folded
        _launch(gpu_kernels.fold_grad, BLOCK, *known, steps, width, levels, firing.reset_to_zero)
        if recurrent is None:
            return of_inputs, of_folded.sum(0), None, None
        return of_inputs, of_folded.sum(0), spikes[:, :-1].flatten(0, 1).T @ of_potentials[:, 1:].flatten(0, 1), None


def encode(features: Tensor, steps: Tensor, contrast: float, pool: int) -> Tensor:
    spikes: Tensor = _EncodeInTriton.apply(features.contiguous(), steps.contiguous(), float(contrast), pool)
    return spikes


def layer(
    below: Spikes, parameters: LayerParameters, statistics: Tensor | None, gain: float, firing: Firing
) -> tuple[Spikes, Tensor]:
    currents, recurrent = below.values @ parameters.weights, plain.feedback(parameters)
    if parameters.filter is not None:
        currents, measured = _Filter.apply(currents, parameters.filter.contiguous())
        statistics = measured if statistics is None else statistics
    elif statistics is None:
        statistics = plain.statistics_of(currents)
    recurrent = None if recurrent is None else recurrent.contiguous()
    values, counts, potentials = _Fire.apply(currents, plain.fold(parameters, gain, *statistics), recurrent, firing)
    return Spikes(values, counts, potentials, firing), statistics.detach()
