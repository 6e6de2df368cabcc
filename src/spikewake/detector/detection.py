"""What a detector reports."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Detection:
    """One word that was heard. Times are in seconds from the stream's start.

    Attributes:
        time: The audio consumed when it fired, which is usually a little after the word's end.
        word: The word, as the model's card spells it.
        score: The score that reached the threshold, from 0 to 1. It may go on rising afterwards.
        language: The word's language, as a tag such as `en` or `pt-BR`.
        model: The name, path or key that the detector was given. A `Model` has none: alone it gives `""`, and in a
            list its place, such as `#2`.
        start: Where the word began.
        end: Where it ended, which is never after `time`.
    """

    time: float
    word: str
    score: float
    language: str
    model: str = ""
    start: float = math.nan
    end: float = math.nan


def retimed(detection: Detection, change: Callable[[float], float]) -> Detection:
    return replace(detection, time=change(detection.time), start=change(detection.start), end=change(detection.end))
