"""The last layer's spikes to one logit a word."""

from torch import Tensor, nn
from torch.nn import functional

from spikewake.network.spikes import Spikes
from spikewake.recipe import ReadoutRecipe

MAX_HIDDEN = 64.0  # the runtime's range


class Readout(nn.Module):
    """The mean of the last `window` steps' spikes, through a linear layer or a two-layer perceptron."""

    def __init__(self, inputs: int, words: int, recipe: ReadoutRecipe) -> None:
        super().__init__()
        self.recipe = recipe
        self.hidden = nn.Linear(inputs, recipe.hidden) if recipe.hidden else None
        self.output = nn.Linear(recipe.hidden or inputs, words)

    def forward(self, spikes: Spikes) -> Tensor:
        first, window = self.hidden or self.output, self.recipe.window
        if window == 1:
            values = functional.linear(spikes.values, first.weight, first.bias)
        else:
            # The product comes before the mean, since it leaves far fewer columns to average.
            totals = functional.linear(spikes.values, first.weight).cumsum(1)
            values = first.bias.add(totals - functional.pad(totals, (0, 0, window, 0))[:, :-window], alpha=1 / window)
        if self.hidden is None:
            return values
        hidden = functional.dropout(functional.hardtanh(values, 0, MAX_HIDDEN), self.recipe.dropout, self.training)
        return functional.linear(hidden, self.output.weight, self.output.bias)
