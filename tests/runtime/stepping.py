"""A stream, step by step."""

import numpy as np

from spikewake.model import STEP


def each_step(model, samples):
    """The records, and every word's score after each."""
    stream, steps, scores = model.stream(), [], []
    for start in range(0, len(samples), model.step_samples):
        if record := stream.process(samples[start : start + model.step_samples]):
            steps.append(record)
            scores.append(stream.scores())
    return np.frombuffer(b"".join(steps), STEP), np.array(scores)
