"""The encoder and the layer as plain PyTorch loops: the definition that the fused kernels are tested against."""

import torch
from torch import Tensor
from torch.nn import functional

from spikewake.network.spikes import MEMBRANE_LIMIT, Firing, LayerParameters, Neurons, Spikes
from spikewake.network.surrogates import FastSigmoid

CONTRAST_REACH = 4
SHARPNESS = 4
NORM_EPSILON = 1e-4
MAX_ADAPT_STEP = 2.0


def _with_gradient_of(value: Tensor, proxy: Tensor) -> Tensor:
    return value.detach() + (proxy - proxy.detach())


def _crosses(error: Tensor, step: Tensor) -> Tensor:
    return _with_gradient_of((error >= step).to(error.dtype), torch.sigmoid(SHARPNESS / step.detach() * (error - step)))


def contrast_spikes(features: Tensor, contrast: float) -> Tensor:
    """1 where a band exceeds the mean of the nine around it by `contrast`."""
    span = 2 * CONTRAST_REACH + 1
    bands = torch.eye(features.shape[2], dtype=features.dtype, device=features.device)
    around = functional.pad(bands, (CONTRAST_REACH, CONTRAST_REACH), "replicate").unfold(1, span, 1).sum(2)
    return (span * (features - contrast) >= features @ around).to(features.dtype)


def encode(features: Tensor, steps: Tensor, contrast: float, pool: int) -> Tensor:
    """[clips, frames, bands] to [clips, frames // pool, streams * bands]. `steps` is (coarse, fine)."""
    return encode_from(None, features, steps, contrast, pool)[0]


def encode_from(
    state: Tensor | None, features: Tensor, steps: Tensor, contrast: float, pool: int
) -> tuple[Tensor, Tensor]:
    """It also takes and gives the two traces, [2, clips, bands]. At first, the coarse one is the first frame."""
    traces, frames = [features[:, 0], torch.zeros_like(features[:, 0])] if state is None else [*state], []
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
    return spikes.unfold(1, pool, pool).sum(3), torch.stack(traces)


def _filter(inputs: Tensor, weights: Tensor) -> Tensor:
    padded = functional.pad(inputs.transpose(1, 2), (len(weights) - 1, 0))
    return functional.conv1d(padded, weights.flip(0).T[:, None], groups=inputs.shape[2]).transpose(1, 2)


def fold(parameters: LayerParameters, gain: float, mean: Tensor, variance: Tensor) -> Tensor:
    """The rows of NEURON_PARAMETERS, with the norm, the gain and the threshold folded in."""
    leak = torch.sigmoid(parameters.leak_logit)
    factor = gain * torch.exp(-parameters.log_threshold)
    if parameters.gain is None:
        scale, shift = factor, factor * parameters.bias
    else:
        factor = factor * (1 - leak)
        scale = factor * parameters.gain * torch.rsqrt(variance + NORM_EPSILON)
        shift = factor * parameters.bias - scale * mean
    if parameters.adapt_logits is None:
        adapt_step = adapt_leak = torch.zeros_like(leak)
    else:
        adapt_step, adapt_leak = torch.sigmoid(parameters.adapt_logits)
        adapt_step = MAX_ADAPT_STEP * adapt_step
    return torch.stack([scale, shift, leak, adapt_step, adapt_leak])


def feedback(parameters: LayerParameters) -> Tensor | None:
    return None if parameters.recurrent is None else parameters.recurrent * torch.exp(-parameters.log_threshold)


def _spike(potential: Tensor, firing: Firing) -> Tensor:
    with torch.no_grad():
        distance = potential - potential.clamp(1, firing.levels)
        live = (potential >= firing.live[0]) & (potential <= firing.live[1])
        slope = live * (firing.surrogate or FastSigmoid(firing.slope))(distance)
    return _with_gradient_of(potential.floor().clamp(0, firing.levels), potential * slope)


def advance(inputs: Tensor, before: Neurons, folded: Tensor, recurrent: Tensor | None, firing: Firing) -> Neurons:
    """One step of leaky integrate-and-fire with a threshold of 1. No gradient passes through the reset."""
    scale, shift, leak, adapt_step, adapt_leak = folded
    potential, adaptation = scale * inputs + shift + leak * before.membrane, before.adaptation
    if recurrent is not None:
        potential = potential + before.spikes @ recurrent
    if firing.adaptive:
        adaptation = adapt_leak * adaptation + adapt_step * before.spikes
        potential = potential - adaptation
    potential = potential.clamp(-MEMBRANE_LIMIT, MEMBRANE_LIMIT)
    spikes = _spike(potential, firing)
    membrane = potential * (spikes == 0) if firing.reset_to_zero else potential - spikes.detach()
    return Neurons(spikes, potential, membrane, adaptation)


def fire(inputs: Tensor, folded: Tensor, recurrent: Tensor | None, firing: Firing) -> Spikes:
    """Every step of [clips, steps, width], from rest."""
    neurons = Neurons(*[torch.zeros_like(inputs[:, 0])] * 4)
    steps = [neurons := advance(step, neurons, folded, recurrent, firing) for step in inputs.unbind(1)]
    values = torch.stack([step.spikes for step in steps], 1)
    return Spikes(values, values.sum(1), torch.stack([step.potential.detach() for step in steps], 1), firing)


def statistics_of(currents: Tensor) -> Tensor:
    """The mean and the variance, [2, width]."""
    return torch.stack(torch.var_mean(currents, (0, 1), correction=0)[::-1])


def layer(
    below: Spikes, parameters: LayerParameters, statistics: Tensor | None, gain: float, firing: Firing
) -> tuple[Spikes, Tensor]:
    """A layer's spikes, and the mean and variance [2, width] that it used: the batch's, if `statistics` is None."""
    currents = below.values @ parameters.weights
    if parameters.filter is not None:
        currents = _filter(currents, parameters.filter)
    if statistics is None:
        statistics = statistics_of(currents)
    return fire(currents, fold(parameters, gain, *statistics), feedback(parameters), firing), statistics.detach()
