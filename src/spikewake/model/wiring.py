"""What feeds what in a model. A stage is an index into `Stream.spikes()`: the encoder, then `Model.all_layers`."""

from typing import NamedTuple

from spikewake.model import Model
from spikewake.model.stages import Readout


class Head(NamedTuple):
    """A readout, with the stages that lead to it, from the encoder on."""

    readout: Readout
    stages: list[int]


def word_heads(model: Model) -> list[Head]:
    """The model's words are theirs in turn."""
    shared = [*range(1 + len(model.layers))]
    if isinstance(model.readout, Readout):
        return [Head(model.readout, shared)]
    heads, first = [], len(shared)
    for branch in model.branches:
        heads.append(Head(branch.readout, [*shared, *range(first, first := first + len(branch.layers))]))
    return heads


def router_heads(model: Model) -> list[Head]:
    if isinstance(model.readout, Readout):
        return []
    return [Head(router.readout, [*range(1 + model.readout.routed_after)]) for router in model.readout.routers]


def stage_names(model: Model) -> list[str]:
    """They hold no text from the card, so plots can show them."""
    names = ["input", *(f"layer {number}" for number in range(1, 1 + len(model.layers)))]
    for number, branch in enumerate(model.branches, 1):
        depths = range(1, 1 + len(branch.layers))
        names += [f"branch {number}.{depth}" if len(depths) > 1 else f"branch {number}" for depth in depths]
    return names
