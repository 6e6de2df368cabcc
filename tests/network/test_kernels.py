"""The fused CPU kernels against the plain PyTorch loops, on every instruction set that this processor has."""

import numpy as np
import pytest
import torch

from network.agreement import check_encoder, check_layer, check_two_layers
from spikewake import _kernels
from spikewake.network import buffers, cpu

SEEDS = range(40)


@pytest.fixture(params=["base", "avx2", "avx512"], autouse=True)
def instruction_set(request):
    before, threads = _kernels.instruction_set_in_use(), torch.get_num_threads()
    if not _kernels.use_instruction_set(request.param):
        pytest.skip(f"this processor has no {request.param}")
    yield
    _kernels.use_instruction_set(before)
    torch.set_num_threads(threads)


@pytest.mark.parametrize("check", [check_encoder, check_layer, check_two_layers])
def test_outputs_and_gradients_match_the_plain_loop(check):
    for seed in SEEDS:
        torch.set_num_threads(1 + seed % 3)
        check(cpu, np.random.default_rng(seed))


def test_wide_layers_match_too():
    for seed in range(12):
        torch.set_num_threads(1 + seed % 2)
        check_two_layers(cpu, np.random.default_rng(seed), widths=[144, 272, 300], clips=[8], steps=[3])
        check_layer(cpu, np.random.default_rng(seed), widths=[272], clips=[70], steps=[2])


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
