"""What feeds what in a model. A stage is an index into `Stream.spikes()`: the encoder, then `Model.all_layers`."""

from typing import NamedTuple

from spikewake.model import Model
from spikewake.model.branching import Branching
from spikewake.model.search import Search
from spikewake.model.stages import Readout


class Head(NamedTuple):
    """A readout, with the stages that lead to it, from the encoder on."""

    readout: Readout
    stages: list[int]
    words: int  # a search's readout gives its tables, so these are not always its outputs


def word_heads(model: Model) -> list[Head]:
    """The model's words are theirs in turn."""
    shared = [*range(1 + len(model.layers))]
    if isinstance(model.readout, Readout):
        return [Head(model.readout, shared, model.readout.words)]
    if isinstance(model.readout, Search):
        return [Head(Readout(1, None, model.readout.tables), shared, model.readout.words)]
    heads, first = [], len(shared)
    for branch in model.branches:
        own = range(first, first := first + len(branch.layers))
        heads.append(Head(branch.readout, [*shared, *own], branch.readout.words))
    return heads


def router_heads(model: Model) -> list[Head]:
    if not isinstance(model.readout, Branching):
        return []
    return [Head(router.readout, [*range(1 + model.readout.routed_after)], 0) for router in model.readout.routers]


def stage_names(model: Model) -> list[str]:
    """They hold no text from the card, so plots can show them."""
    names = ["input", *(f"layer {number}" for number in range(1, 1 + len(model.layers)))]
    for number, branch in enumerate(model.branches, 1):
        depths = range(1, 1 + len(branch.layers))
        names += [f"branch {number}.{depth}" if len(depths) > 1 else f"branch {number}" for depth in depths]
    return names
