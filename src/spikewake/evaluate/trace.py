"""Everything that a model does during a short clip, step by step."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from spikewake.evaluate.scoring import Ear, scores_of
from spikewake.model import Model, score_from_q8
from spikewake.stages import SAMPLE_RATE, Array


@dataclass(frozen=True)
class Trace:
    samples: Array  # int16, the first microphone's
    times: Array  # [steps], in seconds
    spikes: list[Array]  # [steps, neurons], of the encoder and then of each layer
    scores: Array  # from 0 to 1
    fired: Array  # the times of the word's detections
    threshold: float


def trace(model: Model, samples: Array, word: int, threshold_q8: int) -> Trace:
    """Runs int16 [samples, channels], at least one step long, from rest."""
    ear, hop = Ear(model, threshold_q8), model.front_end.hop
    records, spikes = [], []
    for start in range(0, len(samples), hop):
        if len(step := ear.hear(samples[start : start + hop])):
            records.append(step)
            spikes.append([np.frombuffer(stage, np.int16) for stage in ear.stream.spikes()])
    steps = np.concatenate(records)
    times = steps["clock"] / SAMPLE_RATE
    return Trace(
        samples[:, 0],
        times,
        [np.stack(stage) for stage in zip(*spikes, strict=True)],
        expit(scores_of(steps, word) / 256),
        times[(steps["fired"] != 0) & (steps["word"] == word)],
        score_from_q8(threshold_q8),
    )
