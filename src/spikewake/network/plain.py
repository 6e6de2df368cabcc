"""The four operations as plain PyTorch loops: the definition that the fused kernels are tested against."""

import torch
from torch import Tensor
from torch.nn import functional

from spikewake.network.spikes import MEMBRANE_LIMIT, Firing, Spikes

CONTRAST_REACH = 4
SHARPNESS = 4


def _with_gradient_of(value: Tensor, proxy: Tensor) -> Tensor:
    return value.detach() + (proxy - proxy.detach())


def _crosses(error: Tensor, step: Tensor) -> Tensor:
    return _with_gradient_of((error >= step).to(error.dtype), torch.sigmoid(SHARPNESS / step.detach() * (error - step)))


def contrast_spikes(features: Tensor, contrast: float) -> Tensor:
    """1 where a band exceeds the mean of the nine around it by `contrast`."""
    span = 2 * CONTRAST_REACH + 1
    around = functional.pad(features, (CONTRAST_REACH, CONTRAST_REACH), "replicate").unfold(2, span, 1).sum(3)
    return (span * (features - contrast) >= around).to(features.dtype)


def encode(features: Tensor, steps: Tensor, contrast: float, pool: int) -> Tensor:
    """[clips, frames, bands] to [clips, frames // pool, streams * bands]. `steps` is (coarse, fine)."""
    traces, frames = [features[:, 0], torch.zeros_like(features[:, 0])], []
    for residue in features.unbind(1):
        streams = []
        for stage, step in enumerate(steps):
            up, down = _crosses(residue - traces[stage], step), _crosses(traces[stage] - residue, step)
            traces[stage] = traces[stage] + step * (up - down)
            residue = residue - traces[stage]
            streams += [up, down]
        frames.append(torch.cat(streams, 1))
    spikes = torch.stack(frames, 1)
    if contrast:
        spikes = torch.cat([spikes, contrast_spikes(features, contrast)], 2)
    return spikes.unfold(1, pool, pool).sum(3)


def project(spikes: Spikes, weights: Tensor) -> Tensor:
    return spikes.values @ weights


def filter_over_time(inputs: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
    """A causal filter [taps, width], newest first. Also gives the sums [2, width] of the output and its square."""
    padded = functional.pad(inputs.transpose(1, 2), (len(weights) - 1, 0))
    outputs = functional.conv1d(padded, weights.flip(0).T[:, None], groups=inputs.shape[2]).transpose(1, 2)
    return outputs, torch.stack([outputs.sum((0, 1)), outputs.square().sum((0, 1))])


def _spike(potential: Tensor, firing: Firing) -> Tensor:
    with torch.no_grad():
        distance = torch.maximum(1 - potential, potential - firing.levels).clamp(min=0)
        live = (potential >= firing.live[0]) & (potential <= firing.live[1])
        surrogate = live / (1 + firing.slope * distance) ** 2
    return _with_gradient_of(potential.floor().clamp(0, firing.levels), potential * surrogate)


def fire(inputs: Tensor, parameters: Tensor, recurrent: Tensor | None, firing: Firing) -> Spikes:
    """Leaky integrate-and-fire with a threshold of 1. No gradient passes through the reset."""
    scale, shift, leak, adapt_step, adapt_leak = parameters
    membrane = adaptation = spikes = torch.zeros_like(inputs[:, 0])
    all_spikes, potentials = [], []
    for current in (scale * inputs + shift).unbind(1):
        potential = current + leak * membrane
        if recurrent is not None:
            potential = potential + spikes @ recurrent
        if firing.adaptive:
            adaptation = adapt_leak * adaptation + adapt_step * spikes
            potential = potential - adaptation
        potential = potential.clamp(-MEMBRANE_LIMIT, MEMBRANE_LIMIT)
        spikes = _spike(potential, firing)
        membrane = potential * (spikes == 0) if firing.reset_to_zero else potential - spikes.detach()
        all_spikes.append(spikes)
        potentials.append(potential.detach())
    values = torch.stack(all_spikes, 1)
    return Spikes(values, values.sum(1), torch.stack(potentials, 1), firing)
