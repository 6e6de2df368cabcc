"""The stages in PyTorch. Tensors are float32 [clips, time, width]. docs/reference/modules.md shows how to use them."""

from spikewake.network.dequantise import network_of
from spikewake.network.encoder import Encoder
from spikewake.network.inputs import encoder_input
from spikewake.network.layer import SpikingLayer
from spikewake.network.network import Network
from spikewake.network.readout import Rate
from spikewake.network.spikes import LayerState, Spikes

__all__ = ["Encoder", "LayerState", "Network", "Rate", "Spikes", "SpikingLayer", "encoder_input", "network_of"]
