"""Checks of a fused implementation against network/plain.py, each over one random shape.

Values lie on a coarse binary grid, so that sums are exact in any order and no spike flips by rounding.
"""

import torch

from spikewake.network import plain
from spikewake.network.spikes import Firing, Spikes

WIDTHS = [1, 3, 16, 17, 31, 48, 70]
CLIPS = [1, 2, 7, 13]
STEPS = [1, 2, 9, 23]


def grid(rng, low, high, *shape, unit=1 / 16):
    return torch.tensor(rng.integers(round(low / unit), round(high / unit) + 1, shape) * unit, dtype=torch.float32)


def sparse_spikes(rng, *shape):
    return grid(rng, 1, 3, *shape, unit=1) * torch.tensor(rng.random(shape) < rng.choice([0.05, 0.3, 1]))


def random_firing(rng):
    levels, reach = int(rng.choice([1, 3, 15])), float(rng.choice([0.26, 0.49, 1.51, 64]))
    return Firing(levels, bool(rng.integers(2)), bool(rng.integers(2)), float(rng.choice([3, 5])), reach)


def random_neurons(rng, width):
    """Leaks of 0 or 1/2 keep the membranes exact."""
    leaks = grid(rng, 0, 0.5, 2, width, unit=0.5)
    scale, shift, step = grid(rng, -1, 2, width, unit=0.5), grid(rng, 0, 1, width), grid(rng, 0, 0.5, width)
    recurrent = grid(rng, -0.25, 0.25, width, width) * torch.tensor(rng.random((width, width)) < 8 / width)
    return torch.stack([scale, shift + 1 / 512, leaks[0], step, leaks[1]]), recurrent if rng.random() < 0.6 else None


def assert_agree(fused, compute, tensors, rng, device="cpu"):
    """`compute(operations, *tensors)` gives the same outputs, and the same gradients of a random loss."""
    results, probes = [], None
    for operations, where in ((plain, "cpu"), (fused, device)):
        leaves = [None if tensor is None else tensor.clone().to(where).requires_grad_() for tensor in tensors]
        outputs = compute(operations, *leaves)
        probes = probes or [grid(rng, -1, 1, *output.shape) for output in outputs]
        sum((output * probe.to(where)).sum() for output, probe in zip(outputs, probes, strict=True)).backward()
        results.append([*outputs, *(leaf.grad for leaf in leaves if leaf is not None)])
    for expected, got in zip(*results, strict=True):
        scale = float(expected.detach().abs().max()) if expected.numel() else 0
        torch.testing.assert_close(got.cpu(), expected, rtol=1e-4, atol=1e-4 * scale + 1e-6)


def check_encoder(fused, rng, device="cpu"):
    pool, contrast = int(rng.choice([1, 2, 3])), float(rng.choice([0, 0.75]))
    features = grid(rng, -2, 2, rng.choice(CLIPS), pool + rng.choice(STEPS), rng.choice(WIDTHS)).cumsum(1)
    steps = torch.cat([grid(rng, 1, 3, 1), grid(rng, 0.25, 0.9, 1)])
    assert_agree(fused, lambda ops, x, d: [ops.encode(x, d, contrast, pool)], [features, steps], rng, device)


def check_projection(fused, rng, device="cpu"):
    inputs, width = rng.choice([*WIDTHS, 200], 2)
    tensors = [sparse_spikes(rng, rng.choice(CLIPS), rng.choice(STEPS), inputs), grid(rng, -1, 1, inputs, width)]
    tensors[0] *= rng.choice([1, -0.5])  # real-valued inputs work too
    assert_agree(fused, lambda ops, spikes, weights: [ops.project(Spikes(spikes), weights)], tensors, rng, device)


def check_filter(fused, rng, device="cpu"):
    width = rng.choice(WIDTHS)
    tensors = [
        grid(rng, -1, 1, rng.choice(CLIPS), rng.choice(STEPS), width),
        grid(rng, -1, 1, rng.integers(1, 25), width),
    ]
    assert_agree(fused, lambda ops, inputs, taps: ops.filter_over_time(inputs, taps), tensors, rng, device)


def check_neurons(fused, rng, device="cpu"):
    width, firing = rng.choice(WIDTHS), random_firing(rng)
    inputs = grid(rng, -2, 3, rng.choice(CLIPS), rng.choice(STEPS), width) * rng.choice([1, 1, 16])
    used = [slice(0, 2), slice(0, 1), slice(1, 2)][rng.integers(3)]  # the spikes, their counts, or both

    def compute(operations, inputs, parameters, recurrent):
        return operations.fire(inputs, parameters, recurrent, firing)[used]

    tensors = [inputs, *random_neurons(rng, width)]
    assert_agree(fused, compute, tensors if inputs.shape[1] > 1 else [*tensors[:2], None], rng, device)


def check_layers(fused, rng, device="cpu", widths=WIDTHS, clips=CLIPS):
    """Two layers in a row: the second may skip gradients that the first one's surrogate would drop."""
    inputs, first, second = rng.choice(widths, 3)
    firings = random_firing(rng), random_firing(rng)
    spikes = sparse_spikes(rng, rng.choice(clips), 8, inputs)
    tensors = [grid(rng, -0.25, 0.25, inputs, first), *random_neurons(rng, first)]
    tensors += [grid(rng, -0.25, 0.25, first, second), *random_neurons(rng, second)]

    def compute(operations, *leaves):
        current = Spikes(spikes.to(leaves[0].device))
        for (weights, parameters, recurrent), firing in zip((leaves[:3], leaves[3:]), firings, strict=True):
            current = operations.fire(operations.project(current, weights), parameters, recurrent, firing)
        return [current.values]

    assert_agree(fused, compute, tensors, rng, device)
