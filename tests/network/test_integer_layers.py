"""A frozen layer gives, for each clip, the spikes of a new stream."""

from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import torch

from spikewake import Model
from spikewake.network.integer_layers import IntegerLayers

FROZEN = Path(__file__).parents[1] / "frozen"


def streamed(model, rng, steps):
    """The encoder's and each layer's spikes, [steps, width], for random levels."""
    stream, rows = model.stream(), []
    for _ in range(steps):
        stream.process_levels(rng.integers(3000, 7000, (model.encoder.pool, model.front_end.frame_size), np.int16))
        rows.append([np.frombuffer(stage, np.int16) for stage in stream.spikes()])
    return [torch.from_numpy(np.stack(stage)) for stage in zip(*rows, strict=True)]


@pytest.mark.parametrize("threads", [1, 2, 5])
@pytest.mark.parametrize("name", ["alexa-small", "alexa-large"])
def test_each_clip_gets_the_spikes_of_a_new_stream(name, threads):
    model, rng = replace(Model.load(name), settle=0), np.random.default_rng(threads)
    stages = [torch.stack(clips) for clips in zip(*(streamed(model, rng, 40) for _ in range(3)), strict=True)]
    with mock.patch("torch.get_num_threads", return_value=threads):
        layers = IntegerLayers(model)
    for number, (below, wanted) in enumerate(pairwise(stages)):
        fired = layers.fire(number, below.float(), feeds_floats=True)
        assert wanted.any()
        assert fired.dtype == torch.float32
        assert torch.equal(fired, wanted.float())


def test_a_stride_starts_anew_with_each_clip():
    strided = Model.load(FROZEN / "strided.model")
    number, stage = next((n, x) for n, x in enumerate(strided.layers) if x.stride > 1)
    below = torch.randint(2, (2, 4 * stage.stride + 1, stage.weights.shape[1]), generator=torch.manual_seed(0))
    layer = partial(IntegerLayers(strided).fire, number, feeds_floats=False)
    assert layer(below).shape == (2, 4, stage.width)
    assert torch.equal(layer(below)[1:], layer(below[1:]))


@pytest.mark.parametrize(
    ("layer", "steps", "inputs", "outputs"),
    [(4, 1, 200, 80), (-1, 1, 200, 80), (0, 0, 0, 0), (0, 2, 200, 80), (0, 1, 200, 79)],
)
def test_the_runtime_refuses_arrays_that_do_not_fit(layer, steps, inputs, outputs):
    with pytest.raises(ValueError, match="whole clips"):
        Model.load("alexa-small").stream().fire_layer(
            layer, steps, np.zeros(inputs, np.int16), np.zeros(outputs, np.int16)
        )
