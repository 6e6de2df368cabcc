"""Starts a network from the lower layers of a model that already knows speech."""

from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from spikewake.errors import ModelError, RecipeError
from spikewake.features.filter_banks import design
from spikewake.model import Model
from spikewake.network import Network, Spikes
from spikewake.network.dequantise import load_encoder, load_layers
from spikewake.network.integer_layers import IntegerLayers
from spikewake.network.stack import Stack
from spikewake.recipe import Recipe
from spikewake.recipe.trunks import ENCODER_STEPS, LAYER_SHAPE, is_shipped, open_trunk
from spikewake.recipe_tables import ForWordsRecipe
from spikewake.train.narrowing import load_narrowed


def load_trunk(recipe: Recipe) -> Model | None:
    """The recipe's trunk, once it is known to fit."""
    if not (name := recipe.trunk.model):
        return None
    trunk, count = open_trunk(name), recipe.trunk.layers
    theirs = Recipe.from_table(trunk.card.recipe, f"the recipe of the trunk {name}")
    if len(theirs.layers) != len(trunk.layers):
        raise ModelError(f"the weights of the trunk {name} do not match its recipe")

    def shape(of: Recipe) -> dict[str, object]:
        encoder = of.encoder.model_dump(exclude=set(ENCODER_STEPS))
        layers = [layer.model_dump(include=set(LAYER_SHAPE)) for layer in of.layers[:count]]
        return {"front_end": design(of.front_end).pack(), "encoder": encoder, f"first {count} layers": layers}

    if unlike := [part for part, own in shape(recipe).items() if own != shape(theirs)[part]]:
        raise RecipeError(f'the recipe and the trunk {name} differ in their {unlike[0]}; set trunk.model = ""')
    for number, (own, stage) in enumerate(zip(recipe.layers[:count], trunk.layers, strict=False)):
        if own.width > stage.width or (own.width < stage.width and recipe.trunk.frozen_layers):
            raise RecipeError(
                f"the recipe and the trunk {name} differ in their first {count} layers: layer {number + 1} has a width "
                f"of {stage.width} there, and a narrower one needs trunk.frozen = 0"
            )
    return trunk


def usual_thresholds(recipe: Recipe, base: Model | None = None) -> ForWordsRecipe:
    """Those on the card of the frozen trunk under the recipe, or under the `base` model that it adds to."""
    if base:
        trunk = Recipe.of_card(base.card).trunk  # a card names a user's trunk without its folder
        model = open_trunk(trunk.model) if is_shipped(trunk.model) else None
    else:
        trunk, model = recipe.trunk, load_trunk(recipe)
    return Recipe.of_card(model.card).for_words if model and trunk.frozen_layers else ForWordsRecipe()


def _with_dropout(spikes: Spikes, share: float, is_training: bool) -> Spikes:
    """Silences neurons for a whole window, so that the word does not lean on the few that tell synthetic voices."""
    windows, _, width = spikes.values.shape
    return Spikes(spikes.values * functional.dropout(spikes.values.new_ones(windows, 1, width), share, is_training))


@torch.no_grad()
def load_trunk_layers(network: Network, trunk: Model, recipe: Recipe, features: Tensor) -> None:
    """The layers that learn on are given the statistics of `features`, which their integers do not hold."""
    count = recipe.trunk.layers
    if recipe.trunk.encoder:
        load_encoder(network, trunk)
    if any(own.width < stage.width for own, stage in zip(recipe.layers[:count], trunk.layers, strict=False)):
        load_narrowed(network, trunk, count, features)
    else:
        load_layers(network, trunk, count)
    network.freeze_layers(recipe.trunk.frozen_layers)
    spikes = network.encoder.requires_grad_(False)(features)
    for layer in network.main.layers[:count]:
        if layer.training and layer.recipe.batch_norm:
            layer.adopt_statistics(spikes)
        spikes = layer(spikes)
    if isinstance(network.main, Stack):
        frozen, integers = recipe.trunk.frozen_layers, IntegerLayers(trunk)
        for number, layer in enumerate(network.main.layers[:frozen]):
            layer.integers = partial(integers.fire, number, feeds_floats=number == frozen - 1 or not network.is_plain)
    if recipe.trunk.drops:
        last = network.main.layers[recipe.trunk.frozen_layers - 1]
        last.register_forward_hook(lambda _, __, fired: _with_dropout(fired, recipe.trunk.dropout, network.training))
