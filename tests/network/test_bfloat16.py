"""The layer kernels that round their products' operands, against the plain loop in full precision."""

from pathlib import Path

import numpy as np
import pytest
import torch

from network.agreement import is_clear, normal, random_layer, sparse_spikes
from spikewake.network import plain
from spikewake.network.fused import cpu
from spikewake.network.spikes import Spikes

CPU_INFO = Path("/proc/cpuinfo")
HAS_BFLOAT16 = CPU_INFO.exists() and "avx512_bf16" in CPU_INFO.read_text()
TOLERANCE = 2**-7  # of a gradient's norm; each operand is rounded by at most 2^-8 of itself


def on_grid(weights):
    return weights.bfloat16().float()


def example(rng, inputs, width, shape, recurrent=False, round_weights=on_grid):
    while True:
        parameters, run = random_layer(rng, inputs, width)
        below, parameters = (
            sparse_spikes(rng, *shape, inputs),
            parameters._replace(weights=round_weights(parameters[0])),
        )
        if (parameters.recurrent is not None) == recurrent and is_clear(run(plain, Spikes(below), parameters)[0]):
            return run, [below, *parameters], normal(rng, 0, 1, *shape, width)


def results(operations, precision, run, tensors, probe):
    """The spikes and potentials, and the gradients. PyTorch's own products would round too, so `plain` never may."""
    leaves = [None if tensor is None else tensor.clone().requires_grad_() for tensor in tensors]
    torch.set_float32_matmul_precision(precision)
    try:
        spikes = run(operations, Spikes(leaves[0]), leaves[1:])[0]
        (spikes.values * probe).sum().backward()
    finally:
        torch.set_float32_matmul_precision("highest")
    return [spikes.values, spikes.potentials], [x.grad for x in leaves if x is not None and x.grad is not None]


@pytest.fixture(params=[1, 2])
def threads(request):
    before = torch.get_num_threads()
    torch.set_num_threads(request.param)
    yield request.param
    torch.set_num_threads(before)


@pytest.mark.parametrize(
    ("inputs", "width", "shape"),
    [(3, 32, (2, 9)), (17, 64, (7, 5)), (70, 96, (13, 3)), (200, 256, (1, 12)), (48, 288, (3, 4)), (33, 32, (7, 40))],
)
def test_weights_on_the_grid_give_the_same_spikes_and_close_gradients(inputs, width, shape, threads):
    run, tensors, probe = example(np.random.default_rng([width, threads]), inputs, width, shape)
    if width == 64:
        probe[..., :16] = 0  # as a float, a pair whose first is 0 is a denormal, and must not be flushed
    expected, expected_grads = results(plain, "highest", run, tensors, probe)
    (full, full_grads), (got, grads) = (results(cpu, name, run, tensors, probe) for name in ("highest", "medium"))
    assert all(map(torch.equal, got, full))
    torch.testing.assert_close(got, expected, rtol=1e-4, atol=1e-3)
    for grad, wanted in zip(grads, expected_grads, strict=True):
        assert (grad - wanted).norm() <= TOLERANCE * wanted.norm() + 1e-4
    if HAS_BFLOAT16:
        assert not torch.equal(grads[1], full_grads[1]), "nothing was rounded"


def test_other_weights_are_rounded_to_the_nearest():
    if not HAS_BFLOAT16:
        pytest.skip("this processor has no bfloat16")
    run, (below, weights, *rest), probe = example(np.random.default_rng(0), 20, 64, (3, 5), round_weights=torch.clone)
    got = results(cpu, "medium", run, [below, weights, *rest], probe)[0]
    assert all(map(torch.equal, got, results(cpu, "highest", run, [below, on_grid(weights), *rest], probe)[0]))


@pytest.mark.parametrize(("width", "recurrent"), [(16, False), (48, False), (70, False), (32, True)])
def test_other_layers_keep_full_precision(width, recurrent):
    given = example(np.random.default_rng(width), 20, width, (3, 5), recurrent, torch.clone)
    (full, full_grads), (got, grads) = (results(cpu, name, *given) for name in ("highest", "medium"))
    assert all(map(torch.equal, got + grads, full + full_grads))
