"""The integer stages that follow the shared layers in a model of several languages, and their bytes."""

from dataclasses import dataclass
from typing import Self

from spikewake.model.stages import Layer, Reader, Readout, pack_array, pack_fields, pack_layers, read_layers
from spikewake.units import Array

EMBEDDING_SPIKES_A_LOGIT, MAX_EMBEDDING_SPIKES = 4, 15


@dataclass(frozen=True, eq=False)
class Router:
    """Tells how likely its language is, and passes that to the shared layers above it."""

    readout: Readout
    embedding: Array  # a weight for each neuron of those layers in turn


@dataclass(frozen=True)
class Branch:
    language: int  # the number of its router
    layers: tuple[Layer, ...]
    readout: Readout


@dataclass(frozen=True)
class Branching:
    routers: tuple[Router, ...]  # one for each language, or none
    branches: tuple[Branch, ...]  # the model's words are theirs in turn
    routed_after: int  # the routers read the last of so many shared layers
    gate_q8: int  # how much of its router's doubt a word's logit loses

    @property
    def words(self) -> int:
        return sum(branch.readout.words for branch in self.branches)

    @property
    def parameters(self) -> int:
        """Those outside the branches' layers."""
        routed = sum(router.readout.parameters + router.embedding.size for router in self.routers)
        return routed + sum(branch.readout.parameters for branch in self.branches)

    def pack(self) -> bytes:
        parts = [pack_fields(len(self.branches), len(self.routers), self.routed_after, self.gate_q8)]
        parts += [router.readout.pack() + pack_array(router.embedding, "i1") for router in self.routers]
        parts += [pack_fields(x.language) + pack_layers(x.layers) + x.readout.pack() for x in self.branches]
        return b"".join(parts)

    @classmethod
    def read(cls, reader: Reader, shared: tuple[Layer, ...], count: int) -> Self:
        languages, after, gate_q8 = reader.fields(3)
        inputs, neurons = shared[after - 1].width, sum(layer.width for layer in shared[after:])
        routers = tuple(Router(Readout.read(reader, inputs), reader.array("i1", neurons)) for _ in range(languages))
        branches = []
        for _ in range(count):
            [language], layers = reader.fields(1), read_layers(reader, shared[-1].width)
            branches.append(Branch(language, layers, Readout.read(reader, layers[-1].width)))
        return cls(routers, tuple(branches), after, gate_q8)
