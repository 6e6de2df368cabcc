"""The audio of one training run, cached and split into what it learns from and what is held out."""

import hashlib
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from spikewake.data.cache import FeatureCache, Job
from spikewake.data.corpus import NO_CLIPS, in_language, joined
from spikewake.data.phones import NO_PHONES, PhoneLabels, Places
from spikewake.data.sampler import sampler_of_takes
from spikewake.data.speech import Speech
from spikewake.data.splices import spliced_takes
from spikewake.data.stitches import Stitcher
from spikewake.recipe import Recipe
from spikewake.units import Array


@dataclass(frozen=True)
class HeldOut:
    """What only measures the model."""

    words: Sequence[Array]  # the recorded takes of each
    synthetic_words: Sequence[Array]
    negatives: Array
    sound_alikes: Mapping[str, Array]  # synthetic takes of each of some other phrases
    speech: Speech | None = None  # finds it in recorded negatives


@dataclass(frozen=True)
class SourceFiles:
    """Where the recorded clips came from."""

    positives: list[Path]
    others: list[list[Path]]  # of each folder of negatives and noise
    rooms: list[Path]
    places: Places  # of the originals


@dataclass(frozen=True)
class TrainingSet:
    """The tables of clips that batches are drawn from."""

    cache: FeatureCache
    files: SourceFiles
    held_out: HeldOut
    words: list[Array]
    negatives: Array
    noise: Array
    confusables: Array  # takes of tonal minimal pairs, of phrases to ignore, and of the model's other words
    near_misses: Array = field(default_factory=NO_CLIPS.copy)
    splices: Sequence[Array] = ()  # of each word
    phones: PhoneLabels = NO_PHONES

    def fingerprint(self) -> str:
        """Changes when a file that is trained on changes, or the split does."""
        digest = hashlib.sha256()
        for file in itertools.chain(self.files.positives, *self.files.others, self.files.rooms):
            digest.update(Job(file, ()).key().encode())
        for clips in (*self.words, self.negatives, self.noise, self.confusables, self.near_misses):
            digest.update(clips["frames"].tobytes())
        digest.update(self.phones.at(self.negatives["start"] + self.negatives["frames"] // 2).tobytes())
        return f"{digest.hexdigest()} {self.phones.count} {len(self.phones.labels)}"


def as_confusables(takes: Array, tag: str, recipe: Recipe) -> Array:
    """Those of one language are one group, whatever their folders."""
    clips = in_language(takes, recipe.language_number(tag))
    clips["group"] = clips["language"].clip(0)
    return clips


def splices_of(words: Sequence[Array], recipe: Recipe, cache: FeatureCache) -> list[Array]:
    return [spliced_takes(sampler_of_takes(takes, recipe), cache) for takes in words if recipe.augment.spliced]


def with_stitches(training_set: TrainingSet, recipe: Recipe) -> TrainingSet:
    """Where the takes and other speech are aligned, they give more takes, and near misses."""
    if not (recipe.batch.near_misses and training_set.phones.cover(training_set.negatives).any()):
        return training_set
    stitcher = Stitcher(training_set.phones, training_set.negatives, training_set.cache)
    near_misses = [stitcher.stitched(takes, is_word=False) for takes in training_set.words]
    splices = [
        np.concatenate([own, stitcher.stitched(takes, is_word=True)])
        for own, takes in zip(training_set.splices, training_set.words, strict=False)
    ]
    return replace(
        training_set, splices=splices, near_misses=joined(training_set.near_misses, np.concatenate(near_misses))
    )
