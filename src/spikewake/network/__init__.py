"""The stages in PyTorch. Tensors are float32 [clips, time, width]."""

from spikewake.network.encoder import Encoder
from spikewake.network.layer import SpikingLayer
from spikewake.network.network import Network
from spikewake.network.spikes import Spikes

__all__ = ["Encoder", "Network", "Spikes", "SpikingLayer"]
