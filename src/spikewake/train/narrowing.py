"""Starts narrow layers from a trunk's wider ones."""

import torch
from scipy.linalg import qr
from torch import Tensor

from spikewake.model import Model
from spikewake.network import Network, Spikes, SpikingLayer
from spikewake.network.dequantise import load_encoder_and_layers
from spikewake.recipe import Recipe

RIDGE = 1e-3  # of the inputs' mean variance; a neuron may be silent in the batch


def _rows(spikes: Spikes) -> tuple[Tensor, Tensor]:
    """A row for each step, less their mean, and that mean."""
    rows = spikes.values.flatten(0, 1).double()
    return rows - rows.mean(0), rows.mean(0)


def _most_telling(spikes: Spikes, above: SpikingLayer | None, count: int) -> Tensor:
    """Each neuron in turn is the one that the layer above would miss most, given those before it."""
    rows, _ = _rows(spikes)
    if above:
        weights = above.weights * above.gain * above.filter.norm(dim=0)
        rows = rows * weights.unflatten(0, (above.recipe.taps, -1)).norm(dim=(0, 2))
    *_, order = qr(rows.numpy(), mode="r", pivoting=True)
    return torch.from_numpy(order[:count]).long().sort().values


def _take(layer: SpikingLayer, inputs: Spikes, wide: SpikingLayer, wide_inputs: Spikes, kept: Tensor) -> None:
    """The kept neurons get the weights that best give them their old currents from fewer inputs."""
    (own, own_mean), (theirs, their_mean) = _rows(layer.unfold(inputs)), _rows(wide.unfold(wide_inputs))
    state = {name: values[..., kept] for name, values in wide.state_dict().items()}
    weights, products = state["weights"].double(), own.T @ own
    products.diagonal().add_(RIDGE * products.diagonal().mean().clamp(min=1))
    state["weights"] = torch.linalg.solve(products, own.T @ theirs @ weights)
    lost = (their_mean @ weights - own_mean @ state["weights"]) * state["filter"].sum(0)
    state["bias"] = state["bias"] + lost * state["gain"]
    if layer.recurrent is not None:
        state["recurrent"] = state["recurrent"][kept]
    layer.load_state_dict(state)


@torch.no_grad()
def load_narrowed(network: Network, trunk: Model, count: int, features: Tensor) -> None:
    """As `load_layers`, for layers with fewer neurons. `features` show which of them matter."""
    load_encoder_and_layers(wide := Network(Recipe.of_card(trunk.card)).eval(), trunk)
    inputs = wide_inputs = wide.encoder(features)
    theirs = [*wide.main.layers]
    for layer, wide_layer, above in zip(network.main.layers[:count], theirs, [*theirs[1:], None], strict=False):
        spikes = wide_layer(wide_inputs)
        _take(layer, inputs, wide_layer, wide_inputs, _most_telling(spikes, above, layer.recipe.width))
        inputs, wide_inputs = layer.eval()(inputs), spikes
        layer.train()
