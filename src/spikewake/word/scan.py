"""Runs an integer model over cached clips, joined into unbroken streams."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from spikewake.data.batches import PLACE
from spikewake.data.cache import FeatureCache
from spikewake.data.corpus import MAPPED_CLIPS, log_mel_of
from spikewake.evaluate.rates import peaks_of
from spikewake.model import STEP, Model
from spikewake.units import SAMPLE_RATE, Array

STREAM_FRAMES = 60_000
_Digest = TypeVar("_Digest")


def _scan(
    model: Model, cache: FeatureCache, clips: Array, threads: int, digest: Callable[[Array, Array], _Digest]
) -> Iterator[_Digest]:
    """Gives `digest` each stream's steps, and the numbers of its clips."""

    def run(numbers: Array) -> _Digest:
        stream, steps = model.stream(), []
        for first in range(0, len(numbers), MAPPED_CLIPS):
            frames, spans = (
                np.asarray(cache.frames()),
                clips[["start", "frames"]][numbers[first : first + MAPPED_CLIPS]],
            )
            steps.append(stream.process_levels(np.concatenate([frames[at : at + n] for at, n in spans.tolist()])))
        return digest(np.frombuffer(b"".join(steps), STEP), numbers)

    cuts = np.flatnonzero(np.diff(np.cumsum(clips["frames"]) // STREAM_FRAMES)) + 1
    with ThreadPoolExecutor(threads) as pool:
        yield from pool.map(run, np.split(np.arange(len(clips)), cuts))


def highest_peaks(model: Model, cache: FeatureCache, clips: Array, most: int, threads: int) -> tuple[Array, Array]:
    """The highest thresholds at which separate detections would fire, in falling order, and their places."""
    step_frames = model.step_samples // model.front_end.hop

    def peaks(steps: Array, numbers: Array) -> tuple[Array, Array]:
        scores, found = (column[:most] for column in peaks_of(steps["score_q8"], model.trigger))
        starts = np.cumsum(clips["frames"][numbers]) - clips["frames"][numbers]
        frames = (found + 1) * step_frames - 1
        within = np.searchsorted(starts, frames, side="right") - 1
        return scores, np.rec.fromarrays([numbers[within], frames - starts[within]], PLACE)

    scores, places = np.empty(0, np.int32), np.empty(0, PLACE)
    for more_scores, more_places in _scan(model, cache, clips, threads, peaks):
        scores, places = np.concatenate([scores, more_scores]), np.concatenate([places, more_places])
        best = np.argsort(-scores, kind="stable")[:most]
        scores, places = scores[best], places[best]
    return scores, places


def count_detections(model: Model, cache: FeatureCache, clips: Array, threads: int) -> int:
    return sum(_scan(model, cache, clips, threads, lambda steps, _: int(steps["fired"].sum())))


def steps_of_takes(model: Model, cache: FeatureCache, takes: Array) -> Iterator[Array]:
    """Each take is heard from rest, between half seconds of its own background."""
    stream, pause = model.stream(), SAMPLE_RATE // 2 // model.front_end.hop
    for log_mel in log_mel_of(takes, cache):
        background = np.tile(np.percentile(log_mel, 10, axis=0).astype(np.int16), (pause, 1))
        stream.reset()
        yield np.frombuffer(stream.process_levels(np.concatenate([background, log_mel, background])), STEP)


def count_heard(model: Model, cache: FeatureCache, takes: Array, word: int) -> int:
    """How many takes give a detection of `word`."""
    return sum(bool((x["word"][x["fired"] == 1] == word).any()) for x in steps_of_takes(model, cache, takes))
