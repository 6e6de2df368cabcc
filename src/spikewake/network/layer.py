"""The one spiking layer. Its recipe's options give the paper's, the field design's and the default networks."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from spikewake.network import plain
from spikewake.network.operations import operations_for
from spikewake.network.spikes import Firing, LayerParameters, LayerState, Neurons, Spikes, check_shape
from spikewake.network.surrogates import Surrogate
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
    A `surrogate` replaces the recipe's fast sigmoid, and runs as a plain loop.
    """

    mean: Tensor
    variance: Tensor

    def __init__(self, inputs: int, recipe: LayerRecipe, surrogate: Surrogate | None = None) -> None:
        super().__init__()
        self.inputs, self.recipe, width = inputs, recipe, recipe.width
        slope, reach = recipe.surrogate_slope, recipe.surrogate_reach
        self.firing = Firing(recipe.levels, recipe.reset == "zero", recipe.adaptive, slope, reach, surrogate)
        bound, filtered = (recipe.taps * inputs) ** -0.5, recipe.filter_taps > 1
        self.weights = nn.Parameter(_uniform(-bound, bound, recipe.taps * inputs, width))
        taps = (
            _uniform(-1, 1, recipe.filter_taps, width) / recipe.filter_taps**0.5 if filtered else torch.ones(1, width)
        )
        self.filter = nn.Parameter(taps * recipe.filter_decay ** torch.arange(len(taps))[:, None], filtered)
        self.gain = nn.Parameter(torch.ones(width), recipe.batch_norm)
        self.bias = nn.Parameter(torch.zeros(width))
        self.leak_logit = nn.Parameter(_uniform(*recipe.leak, width).logit(), recipe.learn_leak)
        self.log_threshold = nn.Parameter(torch.full((width,), recipe.threshold).log(), recipe.learn_threshold)
        self.recurrent = nn.Parameter(_uniform(-1, 1, width, width) / (2 * width**0.5)) if recipe.recurrent else None
        adaptation = torch.stack([_uniform(0.02, 0.2, width), _uniform(0.6, 0.95, width)]).logit()
        self.adapt_logits = nn.Parameter(adaptation) if recipe.adaptive else None
        self.integers: Callable[[Tensor], Tensor] | None = None  # of a frozen layer: the runtime runs it on a CPU
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("variance", torch.ones(width))

    def extra_repr(self) -> str:
        keys = {"inputs": self.inputs, "width": self.recipe.width} | self.recipe.model_dump(exclude_defaults=True)
        keys |= {"surrogate": self.firing.surrogate} if self.firing.surrogate else {}
        return ", ".join(f"{key}={getattr(value, '__name__', repr(value))}" for key, value in keys.items())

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

    def unfold(self, spikes: Spikes) -> Spikes:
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
        below, own = self.unfold(spikes), self._in_use()
        _, (mean, variance) = operations_for(below.values).layer(below, own, None, self.recipe.gain, self.firing)
        scale = self.gain * torch.rsqrt(self.variance + plain.NORM_EPSILON)
        self.bias.add_(scale * (mean - self.mean))
        self.gain.copy_(scale * torch.sqrt(variance + plain.NORM_EPSILON))
        self.mean.copy_(mean)
        self.variance.copy_(variance)

    def forward(self, spikes: Spikes | Tensor, more: tuple[Tensor, Tensor] | None = None) -> Spikes:
        """`more` holds further inputs [clips, steps, n] and their weights [n, width]."""
        spikes = spikes if isinstance(spikes, Spikes) else Spikes(spikes)
        check_shape("SpikingLayer", spikes.values, "clips", "steps", self.inputs)
        if (steps := spikes.values.shape[1]) < self.recipe.stride:
            raise ValueError(f"SpikingLayer needs at least {self.recipe.stride} steps for its stride, not {steps}")
        if self.integers and spikes.values.is_cpu:
            return Spikes(self.integers(spikes.values))
        below, own = self.unfold(spikes), self._in_use()
        if more:
            below = Spikes(torch.cat([below.values, more[0]], 2))
            own = own._replace(weights=torch.cat([own.weights, more[1]]))
        measures = self.recipe.batch_norm and self.training
        running = None if measures else torch.stack([self.mean, self.variance])
        operations = plain if self.firing.surrogate else operations_for(below.values)
        fired, statistics = operations.layer(below, own, running, self.recipe.gain, self.firing)
        if measures:
            self.mean.lerp_(statistics[0], NORM_MOMENTUM)
            self.variance.lerp_(statistics[1], NORM_MOMENTUM)
        return fired

    def rest(self, clips: int) -> LayerState:
        """The state from which `forward` starts."""
        recipe, zeros = self.recipe, self.weights.new_zeros
        neurons = Neurons._make(zeros(clips, recipe.width) for _ in Neurons._fields)
        inputs = zeros(clips, recipe.taps - recipe.stride, self.inputs)
        return LayerState(*neurons, inputs, zeros(clips, recipe.filter_taps - 1, recipe.width))

    def step(self, inputs: Tensor, state: LayerState | None = None) -> tuple[Tensor, LayerState]:
        """One step of `forward`: [clips, inputs], or [clips, stride, inputs] with a stride, to [clips, width]."""
        recipe = self.recipe
        if recipe.batch_norm and self.training:
            raise ValueError("one step cannot measure batch norm's statistics: call eval(), or set batch_norm=False")
        check_shape("SpikingLayer.step", inputs, "clips", *[recipe.stride] * (recipe.stride > 1), self.inputs)
        state = state or self.rest(len(inputs))
        check_shape("state.membrane", state.membrane, len(inputs), recipe.width)
        seen = torch.cat([inputs.reshape(len(inputs), recipe.stride, -1).flip(1), state.inputs], 1)
        currents = torch.cat([(seen.flatten(1) @ self.weights)[:, None], state.currents], 1)
        filtered = (currents * self.filter).sum(1) if recipe.filter_taps > 1 else currents[:, 0]
        folded = self.neuron_parameters(self.mean, self.variance)
        neurons = plain.advance(filtered, Neurons(*state[:4]), folded, self.feedback(), self.firing)
        return neurons.spikes, LayerState(*neurons, seen[:, : -recipe.stride], currents[:, :-1])
