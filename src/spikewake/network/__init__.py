"""The stages in PyTorch. Tensors are float32 [clips, time, width]. docs/reference/modules.md shows how to use them."""

from spikewake.network.encoder import Encoder
from spikewake.network.layer import SpikingLayer
from spikewake.network.network import Network
from spikewake.network.spikes import Spikes

__all__ = ["Encoder", "Network", "Spikes", "SpikingLayer"]
