"""The fused CPU kernels against the plain PyTorch loops, on every instruction set that this processor has."""

import numpy as np
import pytest
import torch

from network.agreement import check_encoder, check_filter, check_layers, check_neurons, check_projection
from spikewake import _kernels
from spikewake.network import buffers, cpu

SEEDS = range(12)


@pytest.fixture(params=["base", "avx2", "avx512"], autouse=True)
def instruction_set(request):
    before, threads = _kernels.instruction_set_in_use(), torch.get_num_threads()
    if not _kernels.use_instruction_set(request.param):
        pytest.skip(f"this processor has no {request.param}")
    yield
    _kernels.use_instruction_set(before)
    torch.set_num_threads(threads)


@pytest.mark.parametrize("check", [check_encoder, check_projection, check_filter, check_neurons, check_layers])
def test_outputs_and_gradients_match_the_plain_loop(check):
    for seed in SEEDS:
        torch.set_num_threads(1 + seed % 3)
        check(cpu, np.random.default_rng(seed))


def test_wide_layers_match_too():
    for seed in range(4):
        check_layers(cpu, np.random.default_rng(seed), widths=[144, 272, 300], clips=[2, 70])


def test_a_buffer_of_the_wrong_size_is_refused():
    spikes, weights, out = (np.zeros(shape, np.float32) for shape in [(4, 5), (5, 16), (3, 16)])
    with pytest.raises(ValueError, match="buffer 3"):
        _kernels.project(1, (4, 5, 16), spikes, weights, out)


def test_a_buffer_is_recycled_only_when_nothing_sees_it():
    first = buffers.empty(3, 331)
    address, view = first.data_ptr(), first[1:].detach()
    del first
    second = buffers.empty(3, 331)
    assert second.data_ptr() != address
    del view
    assert buffers.empty(331, 3).data_ptr() == address
