"""An integer model back into a float network, so that it can go on learning."""

import os
from collections.abc import Sequence
from typing import cast

import torch
from torch import Tensor, nn

from spikewake.errors import ModelError
from spikewake.model import Model, branching, stages
from spikewake.model.branching import Branch, Branching
from spikewake.model.search import Search
from spikewake.network.branches import EMBEDDING_GAIN, Branches, LanguageRouter
from spikewake.network.layer import SpikingLayer
from spikewake.network.network import Network
from spikewake.network.plain import MAX_ADAPT_STEP
from spikewake.network.readout import CountReadout
from spikewake.network.stack import Stack
from spikewake.recipe import Recipe
from spikewake.recipe_tables import LayerRecipe, ReadoutRecipe
from spikewake.units import Array

LOGIT_EPSILON = 2**-16


def _floats(values: Array, bits: int = 0) -> Tensor:
    return torch.tensor(values / 2**bits, dtype=torch.float32)


def _put(parameter: Tensor | None, values: Tensor) -> None:
    if parameter is None or parameter.shape != values.shape:
        raise ModelError("the model's weights do not match its recipe")
    parameter.copy_(values)


def _load_layer(layer: SpikingLayer, stage: stages.Layer) -> None:
    """The norm and the threshold become 1, since the integers have them folded in."""
    weights, taps = _floats(stage.weights.reshape(-1, stage.width)) / 127, _floats(stage.filter) / 127
    scale = _floats(stage.gain_q28, 10 + 28) * 127**2
    _put(layer.filter, taps)
    _put(layer.leak_logit, _floats(stage.leak_q15, 15).logit(LOGIT_EPSILON))
    layer.log_threshold.zero_()
    layer.bias.fill_(1)
    unit_scale, unit_shift, *_ = layer.neuron_parameters(layer.mean, layer.variance).cpu()
    _put(layer.bias, _floats(stage.bias_q10, 10) / unit_shift)
    if layer.recipe.batch_norm:
        _put(layer.gain, scale / unit_scale)
    _put(layer.weights, weights if layer.recipe.batch_norm else weights * scale / unit_scale)
    if stage.recurrence:
        _put(layer.recurrent, _floats(stage.recurrence[0]) * _floats(stage.recurrence[1], 10 + 24))
    if stage.adaptation:
        shares = _floats(stage.adaptation[0], 10) / MAX_ADAPT_STEP, _floats(stage.adaptation[1], 15)
        _put(layer.adapt_logits, torch.stack(shares).logit(LOGIT_EPSILON))


@torch.no_grad()
def load_dense(linear: nn.Linear | None, stage: stages.Dense, input_unit: float = 1) -> None:
    weights = _floats(stage.weights) * _floats(stage.gain_q24, 8 + 24) / input_unit
    _put(linear.weight if linear else None, weights.T)
    _put(linear.bias if linear else None, _floats(stage.bias_q8, 8))


def _load_readout(readout: CountReadout, stage: stages.Readout) -> None:
    unit = readout.recipe.spike_unit
    if stage.hidden:
        load_dense(readout.hidden, stage.hidden, unit)
    load_dense(readout.output, stage.output, 1 / 256 if stage.hidden else unit)


@torch.no_grad()
def load_branch(stack: Stack, stage: Branch) -> None:
    for layer, its_stage in zip(stack.layers, stage.layers, strict=True):
        _load_layer(layer, its_stage)
    _load_readout(stack.readout, stage.readout)


@torch.no_grad()
def load_router(router: LanguageRouter, stage: branching.Router, above: Sequence[SpikingLayer]) -> None:
    """The layers `above` it must be loaded already, since the embedding is in the units of their weights."""
    _load_readout(router.readout, stage.readout)
    units = torch.cat([torch.empty(0), *(layer.weights.abs().amax(0) / 127 for layer in above)])
    _put(router.embedding, _floats(stage.embedding) * units / EMBEDDING_GAIN)


@torch.no_grad()
def load_encoder(network: Network, model: Model) -> None:
    coarse, fine = torch.tensor([model.encoder.coarse_q8, model.encoder.fine_q8]) / 256
    network.encoder.rho.copy_(coarse.expm1().log())
    network.encoder.kappa.copy_((fine / coarse).logit(LOGIT_EPSILON))


@torch.no_grad()
def load_layers(network: Network, model: Model, count: int) -> None:
    """Fills the first layers of a new network. They stay the same only in `eval` mode."""
    for layer, stage in zip(network.main.layers[:count], model.layers[:count], strict=True):
        _load_layer(layer, stage)


def load_encoder_and_layers(network: Network, model: Model) -> None:
    load_encoder(network, model)
    load_layers(network, model, len(model.layers))


@torch.no_grad()
def load_integers(network: Network, model: Model) -> None:
    """Fills the encoder and the whole main stack."""
    if not (isinstance(network.main, Stack) and isinstance(model.readout, stages.Readout)):
        raise ModelError("this needs a model without branches or typed words")
    if len(network.main.layers) != len(model.layers):
        raise ModelError("the model's weights do not match its recipe")
    load_encoder_and_layers(network, model)
    _load_readout(network.main.readout, model.readout)


def on_shared_layers(model: Model, recipe: Recipe, words: int, phones: int) -> tuple[Network, Branches]:
    """A network with the model's shared layers and routers, filled and frozen."""
    network = Network(recipe, words, phones)
    main, top = network.main, model.readout
    assert isinstance(main, Branches)
    assert isinstance(top, Branching)
    if len(main.layers) != len(model.layers) or len(main.routers) < len(top.routers):
        raise ModelError("the model's weights do not match its recipe")
    load_encoder_and_layers(network, model)
    network.freeze_layers(len(main.layers))
    network.encoder.requires_grad_(False)
    for router, stage in zip(main.routers, top.routers, strict=False):
        load_router(router.requires_grad_(False), stage, main.layers[top.routed_after :])
    return network, main


def _in_floats(branch: Branch, inputs: int, recipe: Recipe) -> Stack:
    """Its shape comes from its integers, since the card has no recipe for a branch that was added later."""
    layers = [
        LayerRecipe(
            width=x.width,
            taps=len(x.weights),
            filter_taps=len(x.filter),
            levels=x.levels,
            reset="zero" if x.reset_to_zero else "subtract",
            recurrent=x.recurrence is not None,
            adaptive=x.adaptation is not None,
        )
        for x in branch.layers
    ]
    hidden = len(branch.readout.hidden.bias_q8) if branch.readout.hidden else 0
    readout = ReadoutRecipe(window=branch.readout.window, hidden=hidden)
    load_branch(stack := Stack(inputs, layers, readout, branch.readout.words, recipe.training), branch)
    return stack


def network_with_branches(model: Model, recipe: Recipe, learning: Sequence[bool]) -> Network:
    """The whole model in floats. Only the branches that are `learning` are not frozen."""
    network, main = on_shared_layers(model, recipe, len(model.card.words), 0)
    stacks = (_in_floats(branch, model.layers[-1].width, recipe) for branch in model.branches)
    main.branches = cast(Sequence[Stack], nn.ModuleList(map(Stack.requires_grad_, stacks, learning)))
    main.languages = [branch.language for branch in model.branches]
    return network


def network_of(model: Model | str | os.PathLike[str]) -> Network:
    """A trained model as a `torch.nn.Module` in `eval` mode, with the integers' values as float weights.

    It has no listener, sleep gate or trigger, and its gradients are those of backpropagation.

    Args:
        model: A model, a shipped model's name, or a file.

    Raises:
        ModelError: It cannot be opened, or it is a typed model.
    """
    model = model if isinstance(model, Model) else Model.load(model)
    if isinstance(model.readout, Search):
        raise ModelError("this needs a trained model, not a typed one")
    recipe = Recipe.of_card(model.card)
    if model.branches:
        return network_with_branches(model, recipe, [True] * len(model.branches)).eval().requires_grad_()
    training = recipe.training.model_copy(update={"rule": "bptt"})
    network = Network(recipe.model_copy(update={"training": training}), len(model.card.words)).eval()
    load_integers(network, model)
    network.listener = None
    return network
