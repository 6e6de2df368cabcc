"""Keeps copies of the held-out audio out of training, whatever their names."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from spikewake.data.cache import FeatureCache
from spikewake.data.corpus import MAPPED_CLIPS, log_mel_of
from spikewake.data.leave_out import without_pieces
from spikewake.data.training_set import TrainingSet
from spikewake.errors import TrainingError
from spikewake.progress import Say
from spikewake.units import Array

SAMPLED_AT = np.array([0.35, 0.5, 0.65])  # a few frames tell nearly all clips apart, so few are read whole


def _signatures(clips: Array, cache: FeatureCache) -> Iterator[tuple[int, bytes]]:
    for first in range(0, len(clips), MAPPED_CLIPS):
        some = clips[first : first + MAPPED_CLIPS]
        frames = cache.frames()[some["start"][:, None] + (SAMPLED_AT * some["frames"][:, None]).astype(int)]
        yield from zip(some["frames"].tolist(), map(np.ndarray.tobytes, frames), strict=True)


def _copies(trained: Array, held_out: Array, cache: FeatureCache) -> Iterator[tuple[int, int]]:
    """Pairs of numbers in the two tables. Digital silence is nobody's copy."""
    alike = defaultdict(list)
    for number, signature in enumerate(_signatures(held_out, cache)):
        alike[signature].append(number)
    numbers = np.flatnonzero(
        trained["original"] & ~trained["synthetic"] & np.isin(trained["frames"], held_out["frames"])
    )
    for number, signature in zip(numbers.tolist(), _signatures(trained[numbers], cache), strict=True):
        if signature in alike and np.ptp(own := next(log_mel_of(trained[[number]], cache)), axis=0).any():
            others = zip(alike[signature], log_mel_of(held_out[alike[signature]], cache), strict=True)
            yield from [(number, other) for other, log_mel in others if np.array_equal(own, log_mel)][:1]


def without_copies(training_set: TrainingSet, say: Say) -> TrainingSet:
    """The splices are left as they were."""

    def cleared(trained: Array, held_out: Array, needed: str = "") -> Array:
        pairs = np.array(list(_copies(trained, held_out, training_set.cache)), int).reshape(-1, 2)
        starts = zip(trained["start"][pairs[:, 0]].tolist(), held_out["start"][pairs[:, 1]].tolist(), strict=True)
        files = {training_set.files.places[own][0]: training_set.files.places[other][0] for own, other in starts}
        kept = without_pieces(trained, trained[pairs[:, 0]])
        if files and needed and kept["synthetic"].all():
            own, other = next(iter(files.items()))
            raise TrainingError(f"all the {needed} are both trained on and held out: {own} is a copy of {other}")
        for own, other in files.items():
            say(f"left out {own}: it repeats {other}, which is held out")
        return kept

    words = [
        cleared(*tables, "positives") for tables in zip(training_set.words, training_set.held_out.words, strict=True)
    ]
    negatives = cleared(training_set.negatives, training_set.held_out.negatives, "negatives")
    return replace(
        training_set,
        words=words,
        negatives=negatives,
        noise=cleared(training_set.noise, training_set.held_out.negatives),
    )
