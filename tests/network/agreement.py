"""Checks of a fused implementation against network/plain.py, each over one random shape.

No spike may flip by rounding: the encoder's values lie on a coarse binary grid, and a layer is drawn again if a
potential comes near a threshold.
"""

import torch

from spikewake.network import plain
from spikewake.network.spikes import Firing, LayerParameters, Spikes

WIDTHS = [1, 3, 16, 17, 31, 48, 70]
CLIPS = [1, 2, 7, 13]
STEPS = [1, 2, 9, 23]
MARGIN = 2e-5
FEW_ROWS = 8  # their variance may be too near 0 for batch norm to be compared


def grid(rng, low, high, *shape, unit=1 / 16):
    return torch.tensor(rng.integers(round(low / unit), round(high / unit) + 1, shape) * unit, dtype=torch.float32)


def sparse_spikes(rng, *shape):
    return grid(rng, 1, 3, *shape, unit=1) * torch.tensor(rng.random(shape) < rng.choice([0.05, 0.3, 1]))


def normal(rng, mean, deviation, *shape):
    return torch.tensor(rng.normal(mean, deviation, shape), dtype=torch.float32)


def random_layer(rng, inputs, width):
    """The tensors of a layer with each option on or off at random, and a function that runs it on them."""
    filtered, recurrent, normalised, measures, adaptive, reset_to_zero = (bool(bit) for bit in rng.integers(2, size=6))
    levels, reach = int(rng.choice([1, 3, 15])), float(rng.choice([0.26, 0.49, 1.51, 64]))
    firing = Firing(levels, reset_to_zero, adaptive, float(rng.choice([3, 5])), reach)
    gain = float(rng.choice([0.5, 1.5, 1.5, 12]))  # the last reaches the membrane's limit
    statistics = None if normalised and measures else torch.stack([normal(rng, 0, 0.3, width), grid(rng, 1, 3, width)])
    parameters = LayerParameters(
        normal(rng, 0, inputs**-0.5, inputs, width),
        normal(rng, 0, 0.3, rng.integers(2, 25), width) if filtered else None,
        normal(rng, 0, 0.2 * width**-0.5, width, width) if recurrent else None,
        normal(rng, 1, 0.5, width) if normalised else None,
        normal(rng, 0.5, 0.5, width),
        normal(rng, -0.5, 1, width),
        normal(rng, 0, 0.2, width),
        normal(rng, -1, 1, 2, width) if adaptive else None,
    )

    def run(operations, below, tensors):
        given = None if statistics is None else statistics.to(below.values.device)
        return operations.layer(below, LayerParameters(*tensors), given, gain, firing)

    return parameters, run


def is_clear(spikes):
    """Whether no potential is so near a jump, in the spikes or in their gradient, that rounding could cross it."""
    jumps = torch.tensor([*range(1, spikes.firing.levels + 1), *spikes.firing.live])
    return bool((spikes.potentials[..., None] - jumps).abs().min() > MARGIN)


def _grad(leaf):
    return torch.zeros_like(leaf) if leaf.grad is None else leaf.grad


def assert_agree(fused, compute, tensors, rng, device="cpu"):
    """`compute(operations, *tensors)` gives the same outputs, and the same gradients of a random loss."""
    results, probes = [], None
    for operations, where in ((plain, "cpu"), (fused, device)):
        leaves = [None if tensor is None else tensor.clone().to(where).requires_grad_() for tensor in tensors]
        outputs = compute(operations, *leaves)
        probes = probes or [grid(rng, -1, 1, *output.shape) for output in outputs]
        sum((output * probe.to(where)).sum() for output, probe in zip(outputs, probes, strict=True)).backward()
        results.append([*outputs, *(_grad(leaf) for leaf in leaves if leaf is not None)])
    for expected, got in zip(*results, strict=True):
        scale = float(expected.detach().abs().max()) if expected.numel() else 0
        torch.testing.assert_close(got.cpu(), expected, rtol=1e-4, atol=2e-4 * scale + 2e-5)


def check_encoder(fused, rng, device="cpu", widths=WIDTHS, clips=CLIPS, steps=STEPS):
    pool, contrast = int(rng.choice([1, 2, 3])), float(rng.choice([0, 0.75]))
    features = grid(rng, -2, 2, rng.choice(clips), pool + rng.choice(steps), rng.choice(widths)).cumsum(1)
    sizes = torch.cat([grid(rng, 1, 3, 1), grid(rng, 0.25, 0.9, 1)])
    assert_agree(fused, lambda ops, x, d: [ops.encode(x, d, contrast, pool)], [features, sizes], rng, device)


def check_layer(fused, rng, device="cpu", widths=WIDTHS, clips=CLIPS, steps=STEPS):
    while True:
        inputs, width = rng.choice([*widths, 200]), rng.choice(widths)
        shape = rng.choice(clips), rng.choice(steps), inputs
        below = sparse_spikes(rng, *shape) * rng.choice([1, -0.5])  # real-valued inputs work too
        parameters, run = random_layer(rng, inputs, width)
        enough_rows = parameters.gain is None or shape[0] * shape[1] > FEW_ROWS
        if enough_rows and is_clear(run(plain, Spikes(below), parameters)[0]):
            break
    used = [slice(0, 2), slice(0, 1), slice(1, 2)][rng.integers(3)]  # the spikes, their counts, or both

    def compute(operations, below, *tensors):
        spikes, statistics = run(operations, Spikes(below), tensors)
        return [*spikes[used], spikes.potentials, statistics]

    assert_agree(fused, compute, [below, *parameters], rng, device)


def check_two_layers(fused, rng, device="cpu", widths=WIDTHS, clips=CLIPS, steps=(9,)):
    """The second may skip gradients that the first one's surrogate would drop."""
    while True:
        inputs, *widths_drawn = rng.choice(widths, 3)
        below = sparse_spikes(rng, rng.choice(clips), rng.choice(steps), inputs)
        (lower, run_lower), (upper, run_upper) = map(random_layer, [rng] * 2, [inputs, widths_drawn[0]], widths_drawn)
        between = run_lower(plain, Spikes(below), lower)[0]
        enough_rows = below.shape[0] * below.shape[1] > FEW_ROWS
        if enough_rows and is_clear(between) and is_clear(run_upper(plain, between, upper)[0]):
            break

    def compute(operations, *tensors):
        between = run_lower(operations, Spikes(below.to(tensors[0].device)), tensors[: len(lower)])[0]
        return [run_upper(operations, between, tensors[len(lower) :])[0].values]

    assert_agree(fused, compute, [*lower, *upper], rng, device)
