"""A trunk for typed words that is built without training, and speech for it, in which each phone is a tone."""

from dataclasses import replace

import numpy as np
from beeps import beep_model

from spikewake.model import Card
from spikewake.model.search import TABLES, Search
from spikewake.model.stages import Dense, Trigger
from spikewake.text import ENGLISH

HERTZ = {"N": 500, "OW": 1000, "T": 1500, "IY": 2000, "S": 2500, "AA": 3000, "M": 3500}
PHONE_S = 0.1
SENSITIVITIES = {"low": {"offset_q8": 5000, "per_hour": 0.1}}  # at which it is deaf


def tone_trunk():
    """A phone with a tone is worth 1.25 nats, and any other a quarter of one."""
    layers = [beep_model(hertz=hertz).layers[0] for hertz in HERTZ.values()]
    arrays = "weights", "filter", "gain_q28", "bias_q10", "leak_q15"
    layer = replace(layers[0], **{name: np.concatenate([getattr(x, name) for x in layers], -1) for name in arrays})
    entries, numbers = len(ENGLISH) + 1, [ENGLISH.index(name) + 1 for name in HERTZ]
    weights, bias = np.zeros((len(HERTZ), TABLES, entries), "i1"), np.zeros((TABLES, entries), "<i2")
    weights[range(len(HERTZ)), 0, numbers], bias[0] = 100, -2200  # a phone peaks while its tone sounds
    bias[0, [numbers[0], numbers[-1]]] = -1000  # N and M are easily taken for each other
    weights[range(len(HERTZ)), 4, numbers], bias[4] = 100, -500  # and lasts about as long
    bias[0, 0] = 700  # a pause is likely
    tables = Dense(weights.reshape(len(HERTZ), -1), np.full(entries * TABLES, 30 << 24, "<i4"), bias.ravel())
    worth = np.full((entries, entries), 64, "<i2")
    worth[:, 0], worth[:, numbers] = 0, 320
    card = Card(["trunk"], ["en"], {"steps": 1}, {"loss": 1}, ["Tones, CC0"], sensitivities=SENSITIVITIES)
    search = Search(ENGLISH, tables, worth, 8)
    return replace(beep_model(), layers=(layer,), readout=search, trigger=Trigger(0, 2, 60), card=card)


def said(phones):
    """As in "N OW T . S IY T". A full stop is as long a silence as a phone, and half a second lies at each end."""
    hertz = np.repeat([HERTZ.get(phone, 0) for phone in f"{'. ' * 5}{phones}{' .' * 5}".split()], int(16000 * PHONE_S))
    dither = np.random.default_rng(0).uniform(-0.5, 0.5, len(hertz))  # or rounding would add other tones
    return np.round(300 * np.sin(2 * np.pi * hertz * np.arange(len(hertz)) / 16000) + dither).astype(np.int16)


def pause(seconds):
    return " ." * round(seconds / PHONE_S) + " "
