"""Models that run together in the C runtime, on each channel of a stream."""

from collections.abc import Mapping, Sequence
from threading import RLock

from spikewake._runtime import Channels
from spikewake.detector.detection import Detection
from spikewake.detector.word import Word
from spikewake.model import Model, score_from_q8
from spikewake.units import SAMPLE_RATE

MOST_TOGETHER = 64  # SW_MAX_MODELS in the runtime


def channel_inputs(model: Model, channels: int) -> Sequence[int | list[int]]:
    """The channels of each stream. With two microphones they go in pairs, and a lone channel is heard with both."""
    pairs = [[first, min(first + 1, channels - 1)] for first in range(0, channels, 2)]
    return pairs if model.front_end.microphones == 2 else range(channels)


class Group:
    """Its models have as many microphones."""

    def __init__(self, models: Mapping[str, Model], channels: int, lock: RLock) -> None:
        self.runtime = Channels(tuple(model.stream() for model in models.values()), channels)
        places = [(name, index) for name, model in models.items() for index in range(len(model.card.words))]
        self.words = [
            Word(name, models[name], index, self.runtime, number, lock) for number, (name, index) in enumerate(places)
        ]

    def detection(self, number: int, score_q8: int, *clocks: int) -> Detection:
        """From an item of `Channels.detect`."""
        word, (time, start, end) = self.words[number], (clock / SAMPLE_RATE for clock in clocks)
        return Detection(time, word.text, score_from_q8(score_q8), word.language, word.model, start, end)
