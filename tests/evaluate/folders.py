"""Small recordings, rooms and models whose right answers are known."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from beeps import BANDS, beep_model, encode

from spikewake.model import Card
from spikewake.model.branching import Branch, Branching
from spikewake.model.stages import Dense, Readout

YES, NO = [Path("yes")], [Path("no")]


def write(name, samples):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encode(samples))
    return path


def white_noise(seconds, level=3000):
    return np.random.default_rng(1).normal(0, level, round(16000 * seconds)).astype(np.int16)


def room(name, lag):
    """A response whose second microphone hears everything `lag` samples after the first."""
    response = np.zeros((400, 2), np.int16)
    response[0, 0] = response[lag, 1] = 20000
    return write(name, response)


def two_word_model():
    """Hears "beep" at 1000 Hz and "boop" at 500 Hz."""
    high, low = beep_model(), beep_model(hertz=500)
    layer, output = high.layers[0], high.readout.output
    doubled = {name: np.repeat(getattr(layer, name), 2, -1) for name in ("filter", "gain_q28", "bias_q10", "leak_q15")}
    layer = replace(layer, weights=np.concatenate([layer.weights, low.layers[0].weights], -1), **doubled)
    output = Dense(64 * np.eye(2, dtype="i1"), output.gain_q24.repeat(2), output.bias_q8.repeat(2))
    return replace(high, layers=(layer,), readout=Readout(10, None, output), card=Card(["beep", "boop"], ["en", "en"]))


def second_microphone_model():
    """Has two microphones, and hears the beep with the second alone."""
    model = beep_model()
    weights = np.zeros((1, 5, 2, BANDS, 1), "i1")
    weights[:, :, 1] = model.layers[0].weights.reshape(1, 5, BANDS, 1)
    layer = replace(model.layers[0], weights=weights.reshape(1, -1, 1))
    return replace(model, front_end=replace(model.front_end, microphones=2), layers=(layer,))


def branched_model():
    """Hears "北京" at 1000 Hz with a branch of one layer, and "خيارات" at 500 Hz with a branch of two."""
    model, alone = two_word_model(), beep_model()
    relay = replace(alone.layers[0], weights=np.full((1, 1, 1), 32, "i1"))
    first, second = (replace(relay, weights=32 * np.eye(2, dtype="i1")[None, :, [n]]) for n in range(2))
    branches = Branch(0, (first,), alone.readout), Branch(0, (second, relay), alone.readout)
    return replace(model, readout=Branching((), branches, 1, 0), card=Card(["北京", "خيارات"], ["zh", "ar"]))
