"""The audio of one training run, cached and split into what it learns from and what judges it."""

import hashlib
import itertools
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from spikewake.data.batches import longest_word_s
from spikewake.data.cache import Job, LevelCache
from spikewake.data.corpus import Folders, Loader, hold_out
from spikewake.data.front_end import design
from spikewake.data.recordings import list_recordings
from spikewake.errors import TrainingError
from spikewake.recipe import Recipe
from spikewake.stages import Array

FEWEST_TO_HOLD_OUT = 6  # with fewer takes, all are needed for training


@dataclass(frozen=True)
class Word:
    text: str
    positives: Sequence[Path]
    dev_positives: Sequence[Path] = ()


@dataclass(frozen=True)
class Sources:
    """Folders of recordings. Without dev folders, a share of the others is held out."""

    words: Sequence[Word]
    negatives: Sequence[Path]
    dev_negatives: Sequence[Path] = ()
    noise: Sequence[Path] = ()
    rooms: Sequence[Path] = ()


@dataclass(frozen=True)
class Material:
    cache: LevelCache
    words: list[Array]
    dev_words: list[Array]
    negatives: Array
    dev_negatives: Array
    noise: Array
    positive_files: list[Path]
    other_files: list[list[Path]]  # of each folder of negatives and noise
    rooms: list[Path]

    def fingerprint(self) -> str:
        """Changes when a file that is trained on changes, or the split does."""
        digest = hashlib.sha256()
        for file in itertools.chain(self.positive_files, *self.other_files, self.rooms):
            digest.update(Job(file, ()).key().encode())
        for clips in (*self.words, self.negatives, self.noise):
            digest.update(clips["frames"].tobytes())
        return digest.hexdigest()


def refuse_overlap(some: Folders, others: Folders, roles: str) -> None:
    """A folder that holds another role's folder would quietly ruin the model, or flatter it."""
    files = set(itertools.chain(*some))
    real, names = set(map(os.path.realpath, files)), {file.name for file in files}
    for file in itertools.chain(*others):
        if file.name in names and os.path.realpath(file) in real:  # the name is far cheaper to test
            raise TrainingError(f"{file} is both {roles}")


def gather(sources: Sources, recipe: Recipe, cache_root: Path, workers: int, say: Callable[[str], None]) -> Material:
    groups = [folders for word in sources.words for folders in (word.positives, word.dev_positives)]
    groups += [sources.negatives, sources.dev_negatives, sources.noise, sources.rooms]
    listing = {folder: list_recordings(folder) for folders in groups for folder in folders}
    skipped: set[Path] = set()

    def skip(path: Path, reason: Exception) -> None:
        skipped.add(path)
        say(f"skipped {reason}")

    def files(folders: Sequence[Path]) -> list[list[Path]]:
        return [[file for file in listing[folder] if file not in skipped] for folder in folders]

    def usable(clips: Array, what: str) -> Array:
        if not len(clips):
            raise TrainingError(f"there is no usable audio among the {what}")
        return clips

    for word in sources.words:
        without_word = files([*sources.negatives, *sources.dev_negatives, *sources.noise])
        refuse_overlap(files([*word.positives, *word.dev_positives]), without_word, "a positive and a negative")
        refuse_overlap(files(word.dev_positives), files(word.positives), "trained on and held out")
    refuse_overlap(files(sources.dev_negatives), files([*sources.negatives, *sources.noise]), "trained on and held out")

    cache = LevelCache(cache_root, design(recipe.front_end))
    loader = Loader(cache, recipe.augment, itertools.chain(*files(sources.rooms)), workers, skip)
    share, longest_s = recipe.training.held_out, longest_word_s(recipe)
    words, dev_words = [], []
    for word in sources.words:
        takes = usable(loader.words(files(word.positives), varied=True, longest_s=longest_s), "positives")
        dev_takes = loader.words(files(word.dev_positives), varied=False, longest_s=np.inf)
        if not word.dev_positives and takes["original"].sum() >= FEWEST_TO_HOLD_OUT:
            takes, dev_takes = hold_out(takes, share)
        words.append(takes)
        dev_words.append(dev_takes)
    negatives = usable(loader.sounds(files(sources.negatives), varied=True), "negatives")
    if sources.dev_negatives:
        dev_negatives = usable(loader.sounds(files(sources.dev_negatives), varied=False), "dev negatives")
    else:
        negatives, dev_negatives = hold_out(negatives, share)
        if not len(dev_negatives):
            raise TrainingError("the negatives are too few to hold some out: give several files, or several minutes")
    noise = loader.sounds(files(sources.noise), varied=True)
    positives = [file for word in sources.words for folder in files(word.positives) for file in folder]
    others, rooms = files([*sources.negatives, *sources.noise]), list(itertools.chain(*files(sources.rooms)))
    return Material(cache, words, dev_words, negatives, dev_negatives, noise, positives, others, rooms)
