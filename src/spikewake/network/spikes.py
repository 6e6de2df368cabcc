"""What passes between the stages, and what a layer hands to its kernels."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from torch import Tensor

from spikewake.network.surrogates import Surrogate

MEMBRANE_LIMIT = 32.0  # thresholds: the range of the runtime's 16-bit membranes
NEURON_PARAMETERS = ("scale", "shift", "leak", "adapt_step", "adapt_leak")  # the rows of folded parameters


class Firing(NamedTuple):
    levels: int
    reset_to_zero: bool
    adaptive: bool
    slope: float
    reach: float
    surrogate: Surrogate | None = None  # in place of the fast sigmoid, which is all that the kernels know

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


class Neurons(NamedTuple):
    """After a step, each [clips, width]."""

    spikes: Tensor
    potential: Tensor  # before the reset
    membrane: Tensor  # after it
    adaptation: Tensor


class LayerState(NamedTuple):
    """All that a layer carries from one step to the next: its neurons, and what its two convolutions still need."""

    spikes: Tensor
    potential: Tensor
    membrane: Tensor
    adaptation: Tensor
    inputs: Tensor  # [clips, taps - stride, inputs], newest first
    currents: Tensor  # [clips, filter_taps - 1, width], newest first

    def detach(self) -> "LayerState":
        """The same state, through which no gradient goes back."""
        return LayerState(*(tensor.detach() for tensor in self))


class Spikes(NamedTuple):
    """Spike counts, and what their layer knows of them. PyTorch's modules and operators take it for its `values`."""

    values: Tensor  # [clips, steps, width]
    counts: Tensor | None = None  # [clips, width]: the sum over time, which is cheaper than taking it again
    potentials: Tensor | None = None  # before the reset, with no gradient
    firing: Firing | None = None

    @classmethod
    def __torch_function__(
        cls,
        function: Callable[..., Any],
        _types: object,
        args: Sequence[Any] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        return function(*map(_as_tensors, args), **{name: _as_tensors(x) for name, x in (kwargs or {}).items()})

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.values, name)


def _on_values(name: str) -> Callable[..., Any]:
    return lambda spikes, *others: getattr(spikes.values, name)(*map(_as_tensors, others))


# A tuple's own operators would repeat, join or compare its fields, and raise no error.
_ARITHMETIC = "add", "sub", "mul", "truediv", "matmul", "pow"
for _name in (*_ARITHMETIC, *(f"r{x}" for x in _ARITHMETIC), "neg", "eq", "ne", "lt", "le", "gt", "ge"):
    setattr(Spikes, f"__{_name}__", _on_values(f"__{_name}__"))


def _as_tensors(argument: Any) -> Any:
    if isinstance(argument, Spikes):
        return argument.values
    return type(argument)(map(_as_tensors, argument)) if type(argument) in (list, tuple) else argument


def check_shape(taker: str, tensor: Tensor, *sizes: str | int) -> None:
    """A name among `sizes` stands for any size but 0."""
    fits = (got == size if isinstance(size, int) else got > 0 for got, size in zip(tensor.shape, sizes, strict=True))
    if tensor.ndim != len(sizes) or not all(fits):
        raise ValueError(f"{taker} takes the shape [{', '.join(map(str, sizes))}], not {list(tensor.shape)}")
