"""The fused CPU kernels against the plain PyTorch loops, on every instruction set that this processor has."""

import numpy as np
import pytest
import torch

from network.agreement import check_encoder, check_layer, check_two_layers
from spikewake import _kernels
from spikewake.network import SpikingLayer
from spikewake.network.fused import buffers, cpu
from spikewake.recipe_tables import LayerRecipe

SEEDS = range(40)
pytestmark = pytest.mark.usefixtures("instruction_set")


@pytest.mark.parametrize("check", [check_encoder, check_layer, check_two_layers])
def test_outputs_and_gradients_match_the_plain_loop(check, monkeypatch):
    for seed in SEEDS:
        torch.set_num_threads(1 + seed % 3)
        monkeypatch.setattr(cpu, "SAMPLED_SHARE", seed % 2 * 2)  # never, then always
        check(cpu, np.random.default_rng(seed))


def test_wide_layers_match_too(monkeypatch):
    for seed in range(12):
        torch.set_num_threads(1 + seed % 2)
        monkeypatch.setattr(cpu, "SAMPLED_SHARE", 2 * (seed % 3 > 0))
        check_two_layers(cpu, np.random.default_rng(seed), widths=[144, 272, 300], clips=[8], steps=[3])
        check_layer(cpu, np.random.default_rng(seed), widths=[272], clips=[70], steps=[2])


def layer_and_input(width=24, **options):
    torch.manual_seed(0)
    return SpikingLayer(20, LayerRecipe(width=width, **options)), (torch.rand(13, 30, 20) < 0.2).float()


def gradients(layer, spikes):
    return torch.autograd.grad(layer(spikes).values.square().sum(), [p for p in layer.parameters() if p.requires_grad])


def test_gradients_repeat_to_the_bit_whatever_the_recycled_memory_holds(monkeypatch):
    torch.set_num_threads(2)
    layer, spikes = layer_and_input(recurrent=True, adaptive=True)
    first = gradients(layer, spikes)
    monkeypatch.setattr(cpu, "empty", lambda *shape: np.full(shape, np.nan, np.float32))
    assert all(map(torch.equal, first, gradients(layer, spikes)))


def test_running_statistics_settle_on_the_batchs():
    torch.set_num_threads(1)
    layer, spikes = layer_and_input(filter_taps=1)
    with torch.no_grad():
        for _ in range(600):
            trained = layer(spikes)
        variance, mean = torch.var_mean(spikes @ layer.weights, (0, 1), correction=0)
        torch.testing.assert_close((layer.mean, layer.variance), (mean, variance), rtol=1e-3, atol=1e-5)
        assert (layer.eval()(spikes).values != trained.values).float().mean() < 1e-3


def test_a_parameter_changed_before_the_backward_pass_is_noticed():
    layer, spikes = layer_and_input(width=32)  # whole vectors, so nothing is copied
    loss = layer(spikes).counts.sum()
    layer.weights.detach().mul_(2)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_other_types_than_float32_are_refused():
    layer, spikes = layer_and_input()
    with pytest.raises(TypeError, match="float32"):
        layer(spikes.int())


def test_a_buffer_of_the_wrong_size_is_refused():
    features, spikes = np.zeros((2, 6, 5), np.float32), np.zeros((2, 6, 19), np.float32)
    with pytest.raises(ValueError, match="buffer 2"):
        _kernels.encode(1, (2, 6, 5, 1), (1, 0.5, 0), features, spikes)


def test_a_buffer_is_recycled_only_when_nothing_sees_it():
    first = torch.from_numpy(buffers.empty(3, 33_100))
    address, view = first.data_ptr(), first[1:].detach()
    del first
    second = buffers.empty(3, 33_100)
    assert second.ctypes.data != address
    del view
    assert buffers.empty(33_100, 3).ctypes.data == address
