"""A model's layers and readout as a NIR graph of Affine and LIF nodes. docs/reference/nir.md says what stays equal."""

import io
import json
from collections.abc import Callable
from itertools import pairwise

import nir
import numpy as np

from spikewake.errors import ModelError
from spikewake.model import Model
from spikewake.model.search import Search
from spikewake.model.stages import Dense, Layer, Readout
from spikewake.model.wiring import word_heads
from spikewake.units import SAMPLE_RATE, Array

SNNTORCH_DT = 1e-4  # NIR has no time step of its own, and snnTorch's importer assumes this one
THRESHOLD_Q10 = 1024
EXACT_LEAKS_Q15 = 0, 1 << 14
_LARGEST_SUM = 1 << 15  # of a neuron's weighted inputs, where the runtime saturates it

_LAYER_FEATURES: dict[str, Callable[[Layer], object]] = {
    "graded spikes (levels)": lambda layer: layer.levels > 1,
    "filters over time (filter_taps)": lambda layer: len(layer.filter) > 1,
    "reset by subtraction (reset)": lambda layer: not layer.reset_to_zero,
    "adaptation (adaptive)": lambda layer: layer.adaptation,
    "taps over time (taps)": lambda layer: len(layer.weights) > 1,
    "a stride (stride)": lambda layer: layer.stride > 1,
}
_MODEL_FEATURES: dict[str, Callable[[Model], object]] = {
    "language branches (branches.layers)": lambda model: model.branches,
    "a listener (listener.layers)": lambda model: model.listener,
    "a soft reset in silence (silence.reset_every_s)": lambda model: model.silence.reset_every,
    "muting in silence (silence.mute_after_s)": lambda model: model.silence.mute_after,
}


def portable_readout(model: Model) -> Readout:
    """Raises ModelError with every feature that Affine and LIF nodes cannot express, and its key in a recipe."""
    if isinstance(model.readout, Search):
        raise ModelError("NIR has no node for the search of typed words. Train the word with --recipe portable")
    features = [name for name, has in _MODEL_FEATURES.items() if has(model)]
    for name, has in _LAYER_FEATURES.items():
        if numbers := [str(number) for number, layer in enumerate(model.all_layers, 1) if has(layer)]:
            features.append(f"{name} in layer{'s' * (len(numbers) > 1)} {', '.join(numbers)}")
    if features:
        raise ModelError(
            f"the model has what NIR's portable subset lacks: {'; '.join(features)}. Train it with --recipe portable"
        )
    return word_heads(model)[0].readout


def _units_q10(layer: Layer) -> list[Array]:
    """What a weight of 1 adds to each membrane: from the layer below, and then from the layer itself."""
    unit = layer.filter[0] * (layer.gain_q28 / 2**28)
    # The runtime rounds each current, so a unit this near to a whole number acts as that number.
    unit = np.where(np.abs(unit - unit.round()) * _LARGEST_SUM < 0.5, unit.round(), unit)
    return [unit, layer.recurrence[1] / 2**24] if layer.recurrence else [unit]


def is_exact(layer: Layer) -> bool:
    """Whether the runtime's rounding can move none of this layer's spikes.

    With whole units no current is rounded. With a leak of one half the runtime's membrane is then the real one rounded
    up, since ceil(ceil(v) / 2) = ceil(v / 2), and so it reaches 1024 just when the real one exceeds 1023.
    """
    whole = all(np.array_equal(unit, unit.round()) for unit in _units_q10(layer))
    return whole and bool(np.isin(layer.leak_q15, EXACT_LEAKS_Q15).all())


def inexact_layers(model: Model) -> list[int]:
    """The layers, counted from 1, whose spikes in the graph may differ from the runtime's."""
    return [number for number, layer in enumerate(model.layers, 1) if not is_exact(layer)]


def _in_thresholds(values_q10: Array) -> Array:
    return np.ascontiguousarray(values_q10.T / THRESHOLD_Q10, np.float32)


def _chain(nodes: dict[str, nir.NIRNode], inputs: int, outputs: int) -> nir.NIRGraph:
    nodes = {"input": nir.Input(np.array([inputs])), **nodes, "output": nir.Output(np.array([outputs]))}
    return nir.NIRGraph(nodes, list(pairwise(nodes)))


def _neurons(layer: Layer, dt: float) -> nir.NIRNode:
    """A forward Euler step of `dt` gives v = leak v + input."""
    steps, zeros = 1 / (1 - layer.leak_q15 / 2**15), np.zeros(layer.width)
    # NIR fires above its threshold, and the runtime at its own, after rounding up or to the nearest.
    threshold = _in_thresholds(zeros + THRESHOLD_Q10 - (1 if is_exact(layer) else 0.5))
    lif = nir.LIF(tau=steps * dt, r=steps, v_leak=zeros, v_threshold=threshold, v_reset=zeros)
    if not layer.recurrence:
        return lif
    # The cycle gets a graph of its own: snnTorch 1.0 rewires a bare one, and sends the input through its weights.
    loop = _chain({"lif": lif}, layer.width, layer.width)
    feedback = nir.Linear(_in_thresholds(layer.recurrence[0] * _units_q10(layer)[1]))
    return nir.NIRGraph(loop.nodes | {"w_rec": feedback}, [*loop.edges, ("lif", "w_rec"), ("w_rec", "lif")])


def first_stage(readout: Readout) -> Dense:
    """The graph ends with it. Being linear, it may come before the mean over the window, and a rectifier may not."""
    return readout.hidden or readout.output


def _readout(readout: Readout) -> nir.Affine:
    stage = first_stage(readout)
    weights = stage.weights * (stage.gain_q24 / 2 ** (24 + 8)) * readout.window
    return nir.Affine(np.ascontiguousarray(weights.T, np.float32), (stage.bias_q8 / 256).astype(np.float32))


def to_nir(model: Model, dt: float = SNNTORCH_DT) -> nir.NIRGraph:
    """`dt` is the seconds that the importing tool takes one step to last."""
    readout = portable_readout(model)
    # A file gives its nodes back sorted by name, and NIRTorch 2.6 fails on a subgraph that precedes its input.
    nodes = {}
    for number, layer in enumerate(model.layers, 1):
        weights = _in_thresholds(layer.weights[0] * _units_q10(layer)[0])
        nodes[f"layer{number}_affine"] = nir.Affine(weights, _in_thresholds(layer.bias_q10))
        nodes[f"layer{number}_neurons"] = _neurons(layer, dt)
    nodes["readout"] = _readout(readout)
    graph = _chain(nodes, model.layers[0].weights.shape[1], len(first_stage(readout).bias_q8))
    facts = {"words": model.card.words, "languages": model.card.languages, "credits": model.card.credits}
    graph.metadata = {name: json.dumps(texts) for name, texts in facts.items()} | {
        "dt": dt,
        "step_seconds": model.step_samples / SAMPLE_RATE,
        "window": readout.window,
    }
    return graph


def nir_bytes(model: Model, dt: float = SNNTORCH_DT) -> bytes:
    nir.write(file := io.BytesIO(), to_nir(model, dt))
    return file.getvalue()
