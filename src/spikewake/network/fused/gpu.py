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
        # One stage, so that no load is moved ahead of the step that stores it.
        kernel[len(first), -(-first.shape[-1] // span)](*arguments, BLOCK=BLOCK, num_stages=1)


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


class _Fire(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, inputs: Tensor, folded: Tensor, recurrent: Tensor | None, firing: Firing
    ) -> tuple[Tensor, Tensor]:
        _, steps, width = inputs.shape
        spikes, potentials = torch.empty_like(inputs), torch.empty_like(inputs)
        adaptations, span = torch.empty_like(inputs) if firing.adaptive else None, _span(width, recurrent)
        tensors = inputs, folded, recurrent, spikes, potentials, adaptations
        _launch(gpu_kernels.fire, span, *tensors, steps, width, span, float(firing.levels), firing.reset_to_zero)
        ctx.save_for_backward(*tensors)
        ctx.mark_non_differentiable(potentials)
        ctx.firing = firing
        return spikes, potentials

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
        inputs, folded, recurrent, spikes, potentials, adaptations = ctx.saved_tensors
        (_clips, steps, width), firing = inputs.shape, ctx.firing
        of_potentials, span = torch.empty_like(inputs), _span(width, recurrent)
        of_adaptations = None if adaptations is None else torch.empty_like(inputs)
        transposed = None if recurrent is None else recurrent.T.contiguous()
        tensors = grad.contiguous(), folded, transposed, potentials, of_potentials, of_adaptations
        surrogate = map(float, (firing.levels, firing.slope, *firing.live))
        _launch(gpu_kernels.fire_grad, span, *tensors, steps, width, span, *surrogate, firing.reset_to_zero)

        later, fired, before = of_potentials[:, 1:], spikes[:, :-1], potentials[:, :-1]
        membranes = before * (fired == 0) if firing.reset_to_zero else before - fired
        terms = [of_potentials * inputs, of_potentials, later * membranes]
        if of_adaptations is not None:
            terms += [of_adaptations[:, 1:] * fired, of_adaptations[:, 1:] * adaptations[:, :-1]]
        of_folded = torch.zeros_like(folded)
        for row, term in zip(of_folded, terms, strict=False):
            torch.sum(term, (0, 1), out=row)
        of_recurrent = None if recurrent is None else fired.flatten(0, 1).T @ later.flatten(0, 1)
        return of_potentials * folded[0], of_folded, of_recurrent, None


def _fire(inputs: Tensor, folded: Tensor, recurrent: Tensor | None, firing: Firing) -> Spikes:
    recurrent = None if recurrent is None else recurrent.contiguous()
    spikes, potentials = _Fire.apply(inputs.contiguous(), folded, recurrent, firing)
    return Spikes(spikes, spikes.sum(1), potentials, firing)


def encode(features: Tensor, steps: Tensor, contrast: float, pool: int) -> Tensor:
    spikes: Tensor = _EncodeInTriton.apply(features.contiguous(), steps.contiguous(), float(contrast), pool)
    return spikes


def layer(
    below: Spikes, parameters: LayerParameters, statistics: Tensor | None, gain: float, firing: Firing
) -> tuple[Spikes, Tensor]:
    return plain.layer(below, parameters, statistics, gain, firing, _fire)
