"""A float network to the runtime's integers. Each neuron's weights get their own scale, kept in its gain."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from spikewake.errors import TrainingError
from spikewake.features.log_mel import db_to_q8
from spikewake.model import Card, Model, branching, stages
from spikewake.model.search import Search
from spikewake.network import Encoder, Network, SpikingLayer
from spikewake.network.branches import Branches, LanguageRouter
from spikewake.network.readout import CountReadout
from spikewake.network.search import SearchReadout
from spikewake.network.stack import Stack
from spikewake.recipe import Recipe
from spikewake.text import ENGLISH
from spikewake.units import Array

SEARCH_KEEPS_S = 0.3  # a phrase still competes so long after its hold


def _numbers(tensor: Tensor) -> Array:
    if not tensor.isfinite().all():
        raise TrainingError("training diverged: lower training.learning_rate, or raise a layer's surrogate_slope")
    return tensor.detach().cpu().double().numpy()


def _fixed(values: Array, bits: int, dtype: type[np.signedinteger]) -> Array:
    return np.asarray(np.round(values * 2**bits).clip(np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype))


def _eight_bits(weights: Tensor, grain: Array | float | None = None) -> tuple[Array, Array]:
    """int8 [inputs, outputs], and what one unit is worth in each column: a multiple of `grain`, if there is one."""
    values = _numbers(weights)
    unit = np.maximum(np.abs(values).max(axis=0), 1e-12) / 127
    if grain is not None:
        unit = np.maximum(np.ceil(unit / grain - 1e-3), 1) * grain
    return _fixed(values / unit, 0, np.int8), unit


def _grain(layer: SpikingLayer) -> float | None:
    """If each weight is a whole number of the membrane's units, no current is rounded, and NIR gives equal spikes."""
    return 2**-10 if layer.recipe.filter_taps == layer.firing.levels == 1 and layer.firing.reset_to_zero else None


def _input_weights(layer: SpikingLayer) -> tuple[Array, Array]:
    scale, grain = _numbers(layer.neuron_parameters(layer.mean, layer.variance))[0], _grain(layer)
    return _eight_bits(layer.weights, grain and grain / np.maximum(np.abs(scale), 1e-12))


def _layer(layer: SpikingLayer) -> stages.Layer:
    scale, shift, leak, adapt_step, adapt_leak = _numbers(layer.neuron_parameters(layer.mean, layer.variance))
    (weights, weight_unit), (taps, tap_unit) = _input_weights(layer), _eight_bits(layer.filter)
    recurrence = None
    if (feedback := layer.feedback()) is not None:
        recurrent, unit = _eight_bits(feedback, _grain(layer))
        recurrence = recurrent, _fixed(unit, 10 + 24, np.int32)
    return stages.Layer(
        stride=layer.recipe.stride,
        levels=layer.firing.levels,
        reset_to_zero=layer.firing.reset_to_zero,
        weights=weights.reshape(layer.recipe.taps, -1, layer.recipe.width),
        filter=taps,
        gain_q28=_fixed(scale * weight_unit * tap_unit, 10 + 28, np.int32),
        bias_q10=_fixed(shift, 10, np.int16),
        leak_q15=_fixed(leak, 15, np.int16),
        recurrence=recurrence,
        adaptation=(_fixed(adapt_step, 10, np.int16), _fixed(adapt_leak, 15, np.int16))
        if layer.firing.adaptive
        else None,
    )


def _dense(linear: nn.Linear, input_unit: float) -> stages.Dense:
    weights, unit = _eight_bits(linear.weight.T)
    return stages.Dense(
        weights, _fixed(unit * input_unit, 8 + 24, np.int32), _fixed(_numbers(linear.bias), 8, np.int16)
    )


def _readout(readout: CountReadout) -> stages.Readout:
    unit = readout.recipe.spike_unit
    hidden = _dense(readout.hidden, unit) if readout.hidden else None
    output = _dense(readout.output, 1 / 256 if hidden else unit)
    return stages.Readout(readout.recipe.window, hidden, output)


@torch.no_grad()
def quantise_search(search: SearchReadout, recipe: Recipe) -> Search:
    """It has one word, with no phones yet."""
    worth = np.tile(np.append(0, _numbers(search.worth)), (len(ENGLISH) + 1, 1))
    window = recipe.trigger.hold + round(SEARCH_KEEPS_S / recipe.step_s)
    return Search(ENGLISH, _dense(search.tables, 1), _fixed(worth, 8, np.int16), window)


def _stack(stack: Stack) -> tuple[tuple[stages.Layer, ...], stages.Readout]:
    return tuple(map(_layer, stack.layers)), _readout(stack.readout)


def _router(router: LanguageRouter, above: Sequence[SpikingLayer]) -> branching.Router:
    """The embedding is in the units of each layer's other weights."""
    rows = [_numbers(router.weights_into(n)) / _input_weights(layer)[1] for n, layer in enumerate(above)]
    return branching.Router(_readout(router.readout), _fixed(np.concatenate([[], *rows]), 0, np.int8))


def _branches(main: Branches) -> tuple[tuple[stages.Layer, ...], branching.Branching]:
    after, gate_q8 = main.settings.routed_after, round(256 * main.settings.gate)
    routers = tuple(_router(router, main.layers[after:]) for router in main.routers)
    numbered = zip(main.languages, main.branches, strict=True)
    branches = tuple(branching.Branch(number if routers else 0, *_stack(stack)) for number, stack in numbered)
    return tuple(map(_layer, main.layers)), branching.Branching(routers, branches, after, gate_q8)


def _encoder(encoder: Encoder) -> stages.EncoderStage:
    coarse, fine, contrast = (round(256 * x) for x in (*_numbers(encoder.steps()), encoder.contrast))
    cepstra = None if encoder.cepstra_q9 is None else _numbers(encoder.cepstra_q9).astype(np.int8)
    return stages.EncoderStage(coarse, fine, contrast, encoder.recipe.pool, encoder.residual, cepstra)


def silence_stage(recipe: Recipe) -> stages.Silence:
    silence = recipe.silence
    quiet_spikes = round(silence.quiet_spikes_per_s * recipe.encoder.pool * recipe.front_end.hop_ms / 1000)
    times = map(recipe.encoder_steps, (silence.mute_after_s, silence.reset_every_s, silence.reset_after_s))
    return stages.Silence(quiet_spikes, next(times), next(times), next(times), round(32768 * silence.reset_keeps))


def sleep_stage(recipe: Recipe) -> stages.Sleep:
    """A network with strides, or one that names whole clips, never sleeps."""
    sleep = recipe.sleep
    if not sleep.after_s or recipe.training.whole_clips or any(layer.stride > 1 for layer in recipe.layers):
        return stages.Sleep()
    return stages.Sleep(recipe.encoder_steps(sleep.after_s), sleep.past_steps, db_to_q8(sleep.margin_db))


def trigger_stage(recipe: Recipe) -> stages.Trigger:
    """The threshold is a score of 0.5, until one is chosen."""
    trigger, keep, take = recipe.trigger, 0.0, 0.0
    if trigger.smoothing_ms:
        keep = min(max(1000 * recipe.step_s / trigger.smoothing_ms, 1 / 256), 16)
        take = -math.log1p(-math.exp(-keep))
    refractory = round(trigger.refractory_s / recipe.step_s)
    sooner = max(0, refractory - round(recipe.branches.exclusion_s / recipe.step_s)) if recipe.languages else 0
    return stages.Trigger(0, trigger.hold, refractory, round(256 * keep), round(256 * take), sooner)


@torch.no_grad()
def quantise(network: Network, recipe: Recipe, front_end: stages.FrontEnd, card: Card) -> Model:
    listener = None
    if network.listener:
        past, awake = map(recipe.encoder_steps, (recipe.listener.past_s, recipe.listener.awake_s))
        listener = stages.Listener(*_stack(network.listener), 0, max(past, 1), max(awake, 1))
    encoder, main = _encoder(network.encoder), network.main
    layers, readout = _branches(main) if isinstance(main, Branches) else _stack(main)
    trigger, silence, sleep = trigger_stage(recipe), silence_stage(recipe), sleep_stage(recipe)
    return Model(front_end, encoder, layers, readout, trigger, card, silence, listener, sleep).settled()
