"""Names the one word in a clip, with the integer runtime."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from spikewake.data.levels import band_shares, measure_levels
from spikewake.data.waveforms import Variant, read_pieces
from spikewake.data.word_span import loudest_span
from spikewake.errors import AudioError
from spikewake.evaluate.sources import Skip
from spikewake.evaluate.wiring import word_heads
from spikewake.model import STEP, Model
from spikewake.stages import SAMPLE_RATE, Array, FrontEnd

BEFORE_S, AFTER_S = 0.3, 0.5  # a streaming model gets a past, and time to answer


def read_clips(files: Iterable[Path], front_end: FrontEnd, skip: Skip) -> Iterator[tuple[Path, Array]]:
    """The levels of each file that can be used."""
    for path in files:
        try:
            pieces = read_pieces(path)
            levels = measure_levels(front_end, Variant().apply(next(pieces), front_end.microphones))
            if next(pieces, None) is not None:
                raise AudioError(f"{path}: it is over a minute long; a clip holds its word once")
            if not len(levels):
                raise AudioError(f"{path}: it is too short to hold a word")
        except AudioError as fault:
            skip(path, fault)
        else:
            yield path, levels


def fitted(levels: Array, frames: int, front_end: FrontEnd) -> Array:
    """The loudest `frames` of a long clip, or a short one in the middle of silence."""
    start, end = loudest_span(levels, band_shares(front_end), frames)
    spare = frames - (end - start)
    return np.pad(levels[start:end], ((spare // 2, spare - spare // 2), (0, 0)))


def as_heard(model: Model, levels: Array) -> Array:
    """What the model is given of a clip."""
    if model.card.whole_clips:
        window = max(head.readout.window for head in word_heads(model))
        return fitted(levels, window * model.step_samples // model.front_end.hop, model.front_end)
    before, after = (round(seconds * SAMPLE_RATE / model.front_end.hop) for seconds in (BEFORE_S, AFTER_S))
    return np.pad(levels, ((before, after), (0, 0)))


def classify(model: Model, clips: Iterable[Array]) -> Array:
    """Each clip's word: that of the last step for a model of whole clips, and else that of the highest score.

    Levels come after the gate, so the model never sleeps.
    """
    stream, words = model.stream(), []
    for levels in clips:
        stream.reset()
        steps = np.frombuffer(stream.process_levels(as_heard(model, levels)), STEP)
        words.append(steps["word"][-1 if model.card.whole_clips else steps["score_q8"].argmax()])
    return np.array(words, int)
