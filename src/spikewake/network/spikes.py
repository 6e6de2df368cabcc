"""What passes between the stages, and what a layer hands to its kernels."""

from typing import NamedTuple

from torch import Tensor

MEMBRANE_LIMIT = 32.0  # thresholds: the range of the runtime's 16-bit membranes
NEURON_PARAMETERS = ("scale", "shift", "leak", "adapt_step", "adapt_leak")  # the rows of folded parameters


class Firing(NamedTuple):
    levels: int
    reset_to_zero: bool
    adaptive: bool
    slope: float
    reach: float

    @property
    def live(self) -> tuple[float, float]:
        """The potentials at which the surrogate is not 0."""
        return 1 - self.reach, self.levels + self.reach


class LayerParameters(NamedTuple):
    """None stands for an option that is off."""

    weights: Tensor  # [inputs, width]
    filter: Tensor | None  # [taps, width], newest first
    recurrent: Tensor | None  # [width, width]
    gain: Tensor | None  # batch norm's
    bias: Tensor
    leak_logit: Tensor
    log_threshold: Tensor
    adapt_logits: Tensor | None  # [2, width]


class Spikes(NamedTuple):
    """Spike counts, and what their layer knows of them."""

    values: Tensor  # [clips, steps, width]
    counts: Tensor | None = None  # [clips, width]: the sum over time, which is cheaper than taking it again
    potentials: Tensor | None = None  # before the reset, with no gradient
    firing: Firing | None = None
