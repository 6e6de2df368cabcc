"""A typed model built without training, whose two phones are beeps."""

from dataclasses import replace

import numpy as np
from beeps import beep_model

from spikewake.model import Card
from spikewake.model.search import ENDS_WORD, TABLES, Chain, Search
from spikewake.model.stages import Dense, Trigger

NAMES = "LOW", "HIGH"  # 1,000 and 3,000 Hz
WORTH_Q8 = 500  # of each phone, so that the longer of two phrases wins


def _chain(word, text):
    marked = (1 + NAMES.index(name.rstrip(",")) + ENDS_WORD * name.endswith(",") for name in text.split())
    return Chain(word, bytes(marked))


def typed_beeps(*phrases):
    """A word for each phrase, such as "LOW, HIGH"."""
    low, high = (beep_model(hertz=hertz).layers[0] for hertz in (1000, 3000))
    arrays = "weights", "filter", "gain_q28", "bias_q10", "leak_q15"
    layer = replace(low, **{name: np.concatenate([getattr(low, name), getattr(high, name)], -1) for name in arrays})
    weights, bias = np.zeros((2, TABLES, 3), "i1"), np.zeros((TABLES, 3), "<i2")
    for table in 0, 4:  # a phone peaks, and is being left, while its beep sounds
        weights[[0, 1], table, [1, 2]], bias[table] = 100, -3000
    bias[0, 0] = 3000  # a pause is always likely
    tables = Dense(weights.reshape(2, -1), np.full(3 * TABLES, 30 << 24, "<i4"), bias.ravel())
    worth = np.tile(np.array([0, WORTH_Q8, WORTH_Q8], "<i2"), (3, 1))
    search = Search(NAMES, tables, worth, 4, len(phrases), tuple(_chain(*each) for each in enumerate(phrases)))
    card = Card([phrase.lower() for phrase in phrases], ["en"] * len(phrases))
    return replace(beep_model(), layers=(layer,), readout=search, trigger=Trigger(100, 2, 25), card=card)
