"""Everything that a model does during a short clip, step by step."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from spikewake.evaluate.scoring import ModelRunner
from spikewake.model import STEP, Model, score_from_q8
from spikewake.model.wiring import stage_names, word_heads
from spikewake.units import SAMPLE_RATE, Array


@dataclass(frozen=True)
class Trace:
    samples: Array  # int16, the first microphone's
    times: Array  # [steps], in seconds
    spikes: dict[str, Array]  # [steps, neurons] of each stage that leads to the word, by its name
    asleep: Array  # [steps]
    scores: Array  # from 0 to 1
    fired: Array  # the times of the word's detections
    threshold: float


def trace(model: Model, samples: Array, word: int, threshold_q8: int) -> Trace:
    """Runs int16 [samples, channels], at least one step long, from rest."""
    runner, records, scores_q8, spikes, asleep = ModelRunner(model, threshold_q8), [], [], [], []
    for record in runner.each_step(samples):
        records.append(record)
        scores_q8.append(runner.stream.scores()[word])
        spikes.append([np.frombuffer(stage, np.int16) for stage in runner.stream.spikes()])
        asleep.append(runner.stream.asleep())
    head = [head for head in word_heads(model) for _ in range(head.words)][word]
    steps = np.frombuffer(b"".join(records), STEP)
    times = steps["clock"] / SAMPLE_RATE
    return Trace(
        samples[:, 0],
        times,
        {stage_names(model)[stage]: np.stack([step[stage] for step in spikes]) for stage in head.stages},
        np.array(asleep),
        expit(np.array(scores_q8) / 256),
        times[(steps["fired"] != 0) & (steps["word"] == word)],
        score_from_q8(threshold_q8),
    )
