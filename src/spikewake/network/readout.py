"""The last layer's spikes to one logit a word."""

from torch import Tensor, nn
from torch.nn import functional

from spikewake.network.spikes import Spikes, check_shape
from spikewake.recipe_tables import ReadoutRecipe

MAX_HIDDEN = 64.0  # the runtime's range


class Rate(nn.Module):
    """The mean over time, [clips, steps, width] to [clips, width], for a classifier in `nn.Sequential`."""

    def forward(self, spikes: Spikes | Tensor) -> Tensor:
        values, counts = spikes[:2] if isinstance(spikes, Spikes) else (spikes, None)
        check_shape("Rate", values, "clips", "steps", "width")
        return values.mean(1) if counts is None else counts / values.shape[1]


class CountReadout(nn.Module):
    """The mean of the last `window` steps' spikes, through a linear layer or a two-layer perceptron.

    With `whole_clips`, the window is the clip, and the logits [clips, 1, words] are those of its last step.
    """

    def __init__(self, inputs: int, words: int, recipe: ReadoutRecipe, whole_clips: bool = False) -> None:
        super().__init__()
        self.recipe, self.whole_clips = recipe, whole_clips
        self.hidden = nn.Linear(inputs, recipe.hidden) if recipe.hidden else None
        self.output = nn.Linear(recipe.hidden or inputs, words)

    def _first_stage(self, spikes: Spikes) -> Tensor:
        first, window = self.hidden or self.output, self.recipe.window
        weights = first.weight * self.recipe.spike_unit
        if self.whole_clips:
            counts = spikes.values.sum(1) if spikes.counts is None else spikes.counts
            return functional.linear(counts[:, None], weights, first.bias)
        if window == 1:
            return functional.linear(spikes.values, weights, first.bias)
        # The product comes before the mean, since it leaves far fewer columns to average.
        totals = functional.linear(spikes.values, weights).cumsum(1)
        return first.bias + totals - functional.pad(totals, (0, 0, window, 0))[:, :-window]

    def hidden_values(self, spikes: Spikes) -> Tensor:
        values = functional.hardtanh(self._first_stage(spikes), 0, MAX_HIDDEN)
        return functional.dropout(values, self.recipe.dropout, self.training)

    def forward(self, spikes: Spikes) -> Tensor:
        if self.hidden is None:
            return self._first_stage(spikes)
        return functional.linear(self.hidden_values(spikes), self.output.weight, self.output.bias)
