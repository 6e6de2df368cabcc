"""Spiking layers with their readout, and the way by which errors reach them."""

from collections.abc import Sequence
from typing import NamedTuple, cast

from torch import Tensor, nn
from torch.nn import functional

from spikewake.network.layer import SpikingLayer
from spikewake.network.readout import CountReadout
from spikewake.network.spikes import Spikes
from spikewake.recipe_tables import LayerRecipe, ReadoutRecipe, TrainingRecipe


class Response(NamedTuple):
    logits: Tensor  # [clips, steps, words]
    activity: list[Spikes]  # of each layer
    local_logits: Sequence[Tensor] = ()  # of the lower layers' own readouts, under the rule "local"
    phone_logits: Tensor | None = None  # [clips, heads, steps, phones]
    language_logits: Tensor | None = None  # [clips, steps, languages]
    branch_spikes: Sequence[Tensor] = ()  # of each branch's last layer


def _cut(spikes: Spikes) -> Spikes:
    """The same spikes, through which no gradient goes down."""
    return Spikes(spikes.values.detach(), None if spikes.counts is None else spikes.counts.detach())


class Stack(nn.Module):
    """Spiking layers and their readout. Under every rule, a layer's own gradient goes back through time."""

    def __init__(
        self, inputs: int, layers: Sequence[LayerRecipe], readout: ReadoutRecipe, words: int, training: TrainingRecipe
    ) -> None:
        super().__init__()
        self.rule, widths, whole_clips = training.rule, [inputs, *(x.width for x in layers)], training.whole_clips
        self.layers = cast(Sequence[SpikingLayer], nn.ModuleList(map(SpikingLayer, widths, layers)))
        self.readout = CountReadout(widths[-1], words, readout, whole_clips)
        if self.rule == "local":
            self.local = nn.ModuleList(CountReadout(width, words, readout, whole_clips) for width in widths[1:-1])
        elif self.rule == "dfa":
            linear = ReadoutRecipe(window=readout.window, gain=readout.gain)
            feedback: list[nn.Module] = [CountReadout(width, words, linear, whole_clips) for width in widths]
            feedback += [nn.Linear(readout.hidden, words)] if readout.hidden else []
            self.feedback = nn.ModuleList(feedback).requires_grad_(False)

    def forward(self, spikes: Spikes) -> Response:
        stages = [spikes]
        for number, layer in enumerate(self.layers):
            # Under "local", the encoder learns with the first layer.
            is_joined = self.rule == "bptt" or (self.rule == "local" and number == 0)
            stages.append(layer(stages[-1] if is_joined else _cut(stages[-1])))
        if self.rule == "bptt":
            return Response(self.readout(stages[-1]), stages[1:])
        if self.rule == "local":
            local_logits = [readout(own) for readout, own in zip(self.local, stages[1:-1], strict=True)]
            return Response(self.readout(stages[-1]), stages[1:], local_logits)
        return Response(self._with_direct_feedback(stages), stages[1:])

    def _with_direct_feedback(self, stages: list[Spikes]) -> Tensor:
        """The logits, whose error reaches each stage through that stage's feedback matrix and by no other way."""
        learners: list[Spikes | Tensor] = [*stages]
        if self.readout.hidden:
            learners.append(hidden := self.readout.hidden_values(_cut(stages[-1])))
            logits = functional.linear(hidden.detach(), self.readout.output.weight, self.readout.output.bias)
        else:
            logits = self.readout(_cut(stages[-1]))
        for matrix, learner in zip(self.feedback, learners, strict=True):
            # The batch's mean error would push a neuron the same way for every clip, until it dies or saturates.
            projected = (projected := matrix(learner)) - projected.mean(0)
            logits = logits + (projected - projected.detach())  # 0, but with a gradient
        return logits
