"""What a second of sound costs the integer runtime, in operations and in estimated energy.

docs/reference/evaluation.md states the formulas.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from spikewake.model import Model
from spikewake.model.branching import EMBEDDING_SPIKES_A_LOGIT, MAX_EMBEDDING_SPIKES
from spikewake.model.search import Search
from spikewake.model.stages import Layer, Readout
from spikewake.model.wiring import router_heads, stage_names, word_heads
from spikewake.units import SAMPLE_RATE, Array

ADDITION_PJ, MULTIPLY_ADD_PJ = 0.9, 4.6  # the usual figures for 32-bit floats at 45 nm
# Four passes of 64 butterflies, three of them with twiddles, and the split of 128 pairs into powers.
FFT_ADDITIONS, FFT_MULTIPLY_ADDS = 4 * 64 * 16 + 128 * 8, 3 * 64 * 12 + 128 * 8
PHONE_ADDITIONS, PHONE_MULTIPLY_ADDS = 16, 2  # of a search, while a path is alive there
SYNAPTIC = "synapses", "readout"
NETWORK = *SYNAPTIC, "filter taps", "neuron updates"


class Operations(NamedTuple):
    additions: float
    multiply_adds: float

    @property
    def microjoules(self) -> float:
        return (ADDITION_PJ * self.additions + MULTIPLY_ADD_PJ * self.multiply_adds) / 1e6


class StageSpikes(NamedTuple):
    stages: list[Array]  # [steps, width] of the encoder and then of `Model.all_layers`
    routers: Array  # [steps, languages], which the embedding gives to the upper shared layers


def spikes_in(model: Model, levels: Array) -> StageSpikes:
    """From rest, and kept awake: with no sleep and no listener."""
    stream, pool = replace(model, listener=None).stream(), model.encoder.pool
    steps = []
    for first in range(0, len(levels) - pool + 1, pool):
        stream.process_levels(levels[first : first + pool])
        steps.append([*stream.spikes(), stream.language_logits()])
    strides = np.cumprod([1, *(layer.stride for layer in model.all_layers)])
    *stages, logits_q8 = (
        np.frombuffer(b"".join(x), np.int16).reshape(len(steps), -1) for x in zip(*steps, strict=True)
    )
    return StageSpikes(
        [stage[stride - 1 :: stride] for stage, stride in zip(stages, strides, strict=True)],
        (logits_q8 // (256 // EMBEDDING_SPIKES_A_LOGIT)).clip(0, MAX_EMBEDDING_SPIKES),
    )


def _through_weights(spikes: Array, fan_out: float) -> Operations:
    """A spike of 1 adds a row of weights. A higher one must also multiply it."""
    heights = np.abs(spikes)
    return Operations(fan_out * int((heights == 1).sum()), fan_out * int((heights > 1).sum()))


def _front_end(model: Model, frames: int) -> Iterator[tuple[str, Operations]]:
    front_end, encoder = model.front_end, model.encoder
    spectra = frames * front_end.microphones
    additions = front_end.window + FFT_ADDITIONS + 14 * front_end.bands
    multiply_adds = 2 * front_end.window + FFT_MULTIPLY_ADDS + len(front_end.weights) + 5 * front_end.bands
    yield "front end", Operations(spectra * additions, spectra * multiply_adds)
    channels = encoder.outputs(front_end.frame_size) // encoder.streams
    each = (8 if encoder.residual else 3) + (10 if encoder.contrast_q8 else 0)
    cepstra = 0 if encoder.cepstra_q9 is None else encoder.cepstra_q9.size
    yield "encoder", Operations(frames * channels * each, frames * cepstra)


def _taps(layer: Layer) -> int:
    """A single tap is only a scale, which the gain could carry."""
    return layer.filter.size if len(layer.filter) > 1 else 0


def _layer(layer: Layer, below: Array, own: Array) -> Iterator[tuple[str, Operations]]:
    yield "synapses", _through_weights(below, len(layer.weights) * layer.width / layer.stride)
    if layer.recurrence:
        yield "synapses", _through_weights(own[:-1], layer.width)
    yield "filter taps", Operations(0, len(own) * _taps(layer))
    multiply_adds = 2 + bool(layer.recurrence) + 2 * bool(layer.adaptation)
    yield "neuron updates", Operations(3 * own.size, multiply_adds * own.size)


def _readout(readout: Readout, spikes: Array) -> Iterator[tuple[str, Operations]]:
    """Its sums follow what enters the window, less what leaves it."""
    first, left = readout.hidden or readout.output, np.pad(spikes, ((readout.window, 0), (0, 0)))[: len(spikes)]
    yield "readout", _through_weights(spikes - left, len(first.bias_q8))
    if readout.hidden:
        yield "readout", Operations(0, len(spikes) * readout.output.weights.size)
    scaled = readout.words + (len(first.bias_q8) if readout.hidden else 0)
    yield "neuron updates", Operations(0, len(spikes) * scaled)


def _embedded(model: Model) -> int:
    """The neurons that each router feeds."""
    return max((sum(x.width for x in model.layers[head.stages[-1] :]) for head in router_heads(model)), default=0)


def operations(model: Model, spikes: StageSpikes) -> Iterator[tuple[str, Operations]]:
    """The operations behind these spikes, each with its line of the table."""
    stages, heads = spikes.stages, word_heads(model)
    yield from _front_end(model, len(stages[0]) * model.encoder.pool)
    below = {own: feeder for head in heads for feeder, own in pairwise(head.stages)}
    for own, layer in enumerate(model.all_layers, 1):
        yield from _layer(layer, stages[below[own]], stages[own])
    yield "synapses", _through_weights(spikes.routers, _embedded(model))
    for head in heads + router_heads(model):
        yield from _readout(head.readout, stages[head.stages[-1]])
    if isinstance(model.readout, Search):
        visits = len(stages[-1]) * sum(len(chain.phones) for chain in model.readout.chains)
        yield "search", Operations(visits * PHONE_ADDITIONS, visits * PHONE_MULTIPLY_ADDS)


def _dense_operations(model: Model, spikes: StageSpikes) -> int:
    """Every weight once in every step, as a network without spikes would use them."""
    readouts = [head.readout for head in word_heads(model) + router_heads(model)]
    read_out = sum(dense.weights.size for readout in readouts for dense in (readout.hidden, readout.output) if dense)
    layers = sum(
        len(own) * (layer.weights.size + _taps(layer) + (layer.recurrence[0].size if layer.recurrence else 0))
        for layer, own in zip(model.all_layers, spikes.stages[1:], strict=True)
    )
    return layers + len(spikes.stages[-1]) * read_out + spikes.routers.size * _embedded(model)


def cost_of(model: Model, clips: Sequence[Array]) -> dict[str, Any]:
    """Means for a second of these clips' levels. docs/reference/evaluation.md lists the keys."""
    lines: dict[str, Array] = defaultdict(lambda: np.zeros(2))
    fired, slots = np.zeros((2, 1 + len(model.all_layers)))
    input_spikes = dense = 0
    for levels in clips:
        spikes = spikes_in(model, levels)
        for name, counts in operations(model, spikes):
            lines[name] += counts
        fired += [np.count_nonzero(stage) for stage in spikes.stages]
        slots += [stage.size for stage in spikes.stages]
        input_spikes += int(spikes.stages[0].sum())  # pooled frames add up their spikes
        dense += _dense_operations(model, spikes)
    seconds = sum(map(len, clips)) * model.front_end.hop / SAMPLE_RATE
    means = {name: Operations(*(counts / seconds).tolist()) for name, counts in lines.items()}
    return {
        "clips": len(clips),
        "kept_awake": bool(model.sleep.after or model.listener),
        "stages": stage_names(model),
        "spikes": [input_spikes / seconds, *(fired[1:] / seconds).tolist()],
        "sparsity": (1 - fired / slots).tolist(),
        "dense_operations": dense / seconds,
        "synaptic_operations": sum(sum(means[name]) for name in SYNAPTIC),
        "network_operations": sum(sum(means[name]) for name in NETWORK),
        "lines": {name: line._asdict() | {"microjoules": line.microjoules} for name, line in means.items()},
        "microjoules": sum(line.microjoules for line in means.values()),
    }
