"""A typed model built without training, whose two phones are beeps."""

from dataclasses import replace

import numpy as np
from beeps import beep_model, beeps

from spikewake.model import Card
from spikewake.model.search import ENDS_WORD, TABLES, Chain, Search
from spikewake.model.stages import Dense, Trigger

NAMES = "LOW", "HIGH"  # 1,000 and 3,000 Hz
WORTH_Q8 = 500  # of each phone, so that the longer of two phrases wins


def _chain(word, text):
    marked = (1 + NAMES.index(name.rstrip(",")) + ENDS_WORD * name.endswith(",") for name in text.split())
    return Chain(word, bytes(marked))


def low_then_high(pause):
    """The two phones from 0.2 s on. They fade in and out, since a click would sound like both."""
    fades = np.minimum(np.hanning(4800) * 8, 1)
    sound = beeps([], 1.1 + pause)
    for start, hertz in (3200, 1000), (7700 + round(16000 * pause), 3000):
        sound[start : start + 4800] += (fades * beeps([0], 0.3, hertz=hertz)).astype(np.int16)
    return sound


def typed_beeps(*phrases):
    """A word for each phrase, such as "LOW, HIGH"."""
    low, high = (beep_model(hertz=hertz).layers[0] for hertz in (1000, 3000))
    arrays = "weights", "filter", "gain_q28", "bias_q10", "leak_q15"
    layer = replace(low, **{name: np.concatenate([getattr(low, name), getattr(high, name)], -1) for name in arrays})
    weights, bias = np.zeros((2, TABLES, 3), "i1"), np.zeros((TABLES, 3), "<i2")
    weights[:, 0, 1:] = [[100, -100], [-100, 100]]  # a phone peaks while its beep sounds alone
    weights[:, 4, 1:] = 100  # and is being left while either does
    bias[[0, 4]] = -9000
    bias[0, 0] = 3000  # a pause is always likely
    tables = Dense(weights.reshape(2, -1), np.full(3 * TABLES, 60 << 24, "<i4"), bias.ravel())
    worth = np.tile(np.array([0, WORTH_Q8, WORTH_Q8], "<i2"), (3, 1))
    search = Search(NAMES, tables, worth, 4, len(phrases), tuple(_chain(*each) for each in enumerate(phrases)))
    card = Card([phrase.lower() for phrase in phrases], ["en"] * len(phrases))
    return replace(beep_model(), layers=(layer,), readout=search, trigger=Trigger(100, 2, 25), card=card)
