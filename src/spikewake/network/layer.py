"""The one spiking layer. Its recipe's options give the paper's, the field design's and the default networks."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from spikewake.network import plain
from spikewake.network.operations import operations_for
from spikewake.network.spikes import Firing, LayerParameters, Spikes
from spikewake.recipe_tables import LayerRecipe

NORM_MOMENTUM = 0.02


def _uniform(low: float, high: float, *shape: int) -> Tensor:
    return torch.empty(shape).uniform_(low, high)


class SpikingLayer(nn.Module):
    """Spikes [clips, steps, inputs] to spikes [clips, steps // stride, width].

        x[t] = norm(filter(weights * spikes below))[t]
        a[t] = adapt_leak a[t-1] + adapt_step s[t-1]
        u[t] = leak v[t-1] + (gain (x[t] + bias) + recurrent s[t-1]) / threshold - a[t]
        s[t] = clip(floor(u[t]), 0, levels)
        v[t] = u[t] - s[t], or 0 after a spike

    With batch norm, the gain is also multiplied by 1 - leak, so that slow and fast neurons start alike.
    """

    mean: Tensor
    variance: Tensor

    def __init__(self, inputs: int, recipe: LayerRecipe) -> None:
        super().__init__()
        self.recipe, width = recipe, recipe.width
        self.firing = Firing(
            recipe.levels, recipe.reset == "zero", recipe.adaptive, recipe.surrogate_slope, recipe.surrogate_reach
        )
        bound, filtered = (recipe.taps * inputs) ** -0.5, recipe.filter_taps > 1
        self.weights = nn.Parameter(_uniform(-bound, bound, recipe.taps * inputs, width))
        taps = (
            _uniform(-1, 1, recipe.filter_taps, width) / recipe.filter_taps**0.5 if filtered else torch.ones(1, width)
        )
        self.filter = nn.Parameter(taps, filtered)
        self.gain = nn.Parameter(torch.ones(width), recipe.batch_norm)
        self.bias = nn.Parameter(torch.zeros(width))
        self.leak_logit = nn.Parameter(_uniform(*recipe.leak, width).logit(), recipe.learn_leak)
        self.log_threshold = nn.Parameter(torch.full((width,), recipe.threshold).log(), recipe.learn_threshold)
        self.recurrent = nn.Parameter(_uniform(-1, 1, width, width) / (2 * width**0.5)) if recipe.recurrent else None
        adaptation = torch.stack([_uniform(0.02, 0.2, width), _uniform(0.6, 0.95, width)]).logit()
        self.adapt_logits = nn.Parameter(adaptation) if recipe.adaptive else None
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("variance", torch.ones(width))

    def _in_use(self) -> LayerParameters:
        return LayerParameters(
            self.weights,
            self.filter if self.recipe.filter_taps > 1 else None,
            self.recurrent,
            self.gain if self.recipe.batch_norm else None,
            self.bias,
            self.leak_logit,
            self.log_threshold,
            self.adapt_logits,
        )

    def neuron_parameters(self, mean: Tensor, variance: Tensor) -> Tensor:
        """The rows of NEURON_PARAMETERS, with the norm, the gain and the threshold folded in."""
        return plain.fold(self._in_use(), self.recipe.gain, mean, variance)

    def feedback(self) -> Tensor | None:
        return plain.feedback(self._in_use())

    def _unfold(self, spikes: Spikes) -> Spikes:
        """Lays the `taps` newest inputs of each output step side by side."""
        taps, stride, steps = self.recipe.taps, self.recipe.stride, spikes.values.shape[1]
        if taps == 1:
            return spikes
        padded = functional.pad(spikes.values, (0, 0, taps - 1, 0))
        views = [padded[:, taps - 1 - tap :][:, stride - 1 : steps : stride] for tap in range(taps)]
        return Spikes(torch.cat(views, 2))

    @torch.no_grad()
    def adopt_statistics(self, spikes: Spikes) -> None:
        """Takes this batch's mean and variance as its own, and moves its gain and bias so that it fires as before."""
        below, own = self._unfold(spikes), self._in_use()
        _, (mean, variance) = operations_for(below.values).layer(below, own, None, self.recipe.gain, self.firing)
        scale = self.gain * torch.rsqrt(self.variance + plain.NORM_EPSILON)
        self.bias.add_(scale * (mean - self.mean))
        self.gain.copy_(scale * torch.sqrt(variance + plain.NORM_EPSILON))
        self.mean.copy_(mean)
        self.variance.copy_(variance)

    def forward(self, spikes: Spikes | Tensor, more: tuple[Tensor, Tensor] | None = None) -> Spikes:
        """`more` holds further inputs [clips, steps, n] and their weights [n, width]."""
        below, own = self._unfold(spikes if isinstance(spikes, Spikes) else Spikes(spikes)), self._in_use()
        if more:
            below = Spikes(torch.cat([below.values, more[0]], 2))
            own = own._replace(weights=torch.cat([own.weights, more[1]]))
        measures = self.recipe.batch_norm and self.training
        running = None if measures else torch.stack([self.mean, self.variance])
        fired, statistics = operations_for(below.values).layer(below, own, running, self.recipe.gain, self.firing)
        if measures:
            self.mean.lerp_(statistics[0], NORM_MOMENTUM)
            self.variance.lerp_(statistics[1], NORM_MOMENTUM)
        return fired
