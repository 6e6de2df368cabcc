"""Names the one word in a clip, with the integer runtime."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from spikewake.audio.pieces import read_pieces
from spikewake.augment.waveforms import Variant
from spikewake.errors import AudioError
from spikewake.evaluate.sources import Skip
from spikewake.features.log_mel import band_shares, measure_log_mel
from spikewake.features.word_span import loudest_span
from spikewake.model import STEP, Model
from spikewake.model.stages import FrontEnd
from spikewake.model.wiring import word_heads
from spikewake.units import SAMPLE_RATE, Array

BEFORE_S, AFTER_S = 0.3, 0.5  # a streaming model gets a past, and time to answer


def read_clips(files: Iterable[Path], front_end: FrontEnd, skip: Skip) -> Iterator[tuple[Path, Array]]:
    """The levels of each file that can be used."""
    for path in files:
        try:
            pieces = read_pieces(path)
            log_mel = measure_log_mel(front_end, Variant().apply(next(pieces), front_end.microphones))
            if next(pieces, None) is not None:
                raise AudioError(f"{path}: it is over a minute long; a clip holds its word once")
            if not len(log_mel):
                raise AudioError(f"{path}: it is too short to hold a word")
        except AudioError as fault:
            skip(path, fault)
        else:
            yield path, log_mel


def fitted(log_mel: Array, frames: int, front_end: FrontEnd) -> Array:
    """The loudest `frames` of a long clip, or a short one in the middle of silence."""
    start, end = loudest_span(log_mel, band_shares(front_end), frames)
    spare = frames - (end - start)
    return np.pad(log_mel[start:end], ((spare // 2, spare - spare // 2), (0, 0)))


def as_heard(model: Model, log_mel: Array) -> Array:
    """What the model is given of a clip."""
    if model.card.whole_clips:
        window = max(head.readout.window for head in word_heads(model))
        return fitted(log_mel, window * model.step_samples // model.front_end.hop, model.front_end)
    before, after = (round(seconds * SAMPLE_RATE / model.front_end.hop) for seconds in (BEFORE_S, AFTER_S))
    return np.pad(log_mel, ((before, after), (0, 0)))


def classify(model: Model, clips: Iterable[Array]) -> Array:
    """Each clip's word: that of the last step for a model of whole clips, and else that of the highest score.

    Levels come after the gate, so the model never sleeps.
    """
    stream, words = model.stream(), []
    for log_mel in clips:
        stream.reset()
        steps = np.frombuffer(stream.process_levels(as_heard(model, log_mel)), STEP)
        words.append(steps["word"][-1 if model.card.whole_clips else steps["score_q8"].argmax()])
    return np.array(words, int)
