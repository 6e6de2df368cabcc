"""Test signals: the edges of what 16 bits can hold, and sound that keeps changing."""

import numpy as np


def as_samples(values):
    return np.clip(np.round(values), -32768, 32767).astype(np.int16)


def square(period, low=-32768, high=32767):
    return lambda rng, n: np.where(np.arange(n) % period < period / 2, high, low)


def tone(rng, n):
    return 10 ** rng.uniform(1, 4.6) * np.sin(rng.uniform(0, np.pi) * np.arange(n))


KINDS = {
    "silence": lambda rng, n: np.zeros(n),
    "lowest": lambda rng, n: np.full(n, -32768),
    "highest": lambda rng, n: np.full(n, 32767),
    "nyquist": square(2),
    "square 4": square(4),
    "square 37": square(37),
    "ramp": lambda rng, n: np.arange(n) * 61 % 65536 - 32768,
    "impulses": lambda rng, n: rng.choice([0, -32768, 32767], n, p=[0.996, 0.002, 0.002]),
    "last bit": lambda rng, n: rng.random(n) < 0.02,
    "rails": lambda rng, n: rng.choice([-32768, 32767], n),
    "noise": lambda rng, n: rng.normal(0, 10 ** rng.uniform(0, 4.3), n),
    "tone": tone,
    "chirp": lambda rng, n: 20_000 * np.sin(np.pi / 2 * np.arange(n) ** 2 / n),
}


def make(kind, rng, length):
    return as_samples(KINDS[kind](rng, length))


def medley(rng, length):
    """Every kind twice, in a random order."""
    return np.concatenate([make(kind, rng, length // (2 * len(KINDS)) + 1) for kind in rng.permutation(2 * [*KINDS])])


def with_lulls(rng, samples, block):
    """Puts in two stretches of steady noise on a DC offset, each some dozens of blocks long."""
    first, second, third = np.split(samples, np.sort(rng.integers(len(samples), size=2)))
    early, late = (as_samples(rng.normal(rng.uniform(-3000, 3000), 30, block * rng.integers(25, 50))) for _ in range(2))
    return np.concatenate([first, early, second, late, third])


def chunked(rng, samples):
    """Pieces of every scale, empty and single ones among them."""
    sizes = (2 ** rng.uniform(0, 12, len(samples) // 200)).astype(int) - 1
    return np.split(samples, np.cumsum(sizes))
