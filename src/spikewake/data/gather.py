"""Brings the sources of a training into the cache, and holds some of them out."""

import itertools
import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from spikewake.data.cache import FeatureCache
from spikewake.data.corpus import NO_CLIPS, ListedFolders, Loader, hold_out, in_language, joined
from spikewake.data.phones import NO_PHONES, Alignments
from spikewake.data.sources import Sources, WordSources
from spikewake.data.speech import Speech
from spikewake.data.training_set import HeldOut, SourceFiles, TrainingSet, as_confusables, splices_of
from spikewake.errors import TrainingError
from spikewake.features.filter_banks import design
from spikewake.files.listing import Source, list_recordings
from spikewake.progress import Say
from spikewake.recipe import Recipe
from spikewake.units import Array

FEWEST_TO_HOLD_OUT = 6  # with fewer takes, all are needed for training
SYNTHETIC_VARIANTS_IN_ALL = 1200  # each synthetic take is another voice already
NEAR_MISS_VARIANTS_IN_ALL = 400  # also of a phrase to ignore


def refuse_overlap(some: ListedFolders, others: ListedFolders, roles: str) -> None:
    """A folder that holds another role's folder would quietly ruin the model, or flatter it."""
    files = set(itertools.chain(*some))
    real, names = set(map(os.path.realpath, files)), {file.name for file in files}
    for file in itertools.chain(*others):
        if file.name in names and os.path.realpath(file) in real:  # the name is far cheaper to test
            raise TrainingError(f"{file} is both {roles}")


def _usable(clips: Array, what: str) -> Array:
    if not len(clips):
        raise TrainingError(f"there is no usable audio among the {what}")
    return clips


def synthetic_takes(loader: Loader, word: WordSources) -> Array:
    folders = [list_recordings(folder) for folder in word.synthetic]
    takes = loader.words(folders, varied=True, synthetic=True, in_all=SYNTHETIC_VARIANTS_IN_ALL)
    if takes["original"].sum() < sum(map(len, folders)) / 2:
        raise TrainingError(f'"{word.text}" takes too long to say: shorten it, or raise batch.seconds in a recipe')
    return takes


def ignored_takes(loader: Loader, word: WordSources) -> Array:
    folders = [list_recordings(folder) for folder in word.ignored]
    return loader.words(folders, varied=True, synthetic=True, in_all=NEAR_MISS_VARIANTS_IN_ALL)


def alike_takes(loader: Loader, word: WordSources) -> dict[str, Array]:
    return {text: loader.sounds([takes], varied=False, synthetic=True) for text, takes in word.sound_alikes.items()}


class _Gatherer:
    """Brings each role's folders into the cache, and leaves out the files that it could not use."""

    def __init__(self, sources: Sources, recipe: Recipe, cache_root: Path, workers: int, say: Say) -> None:
        self._sources, self._recipe, self._say = sources, recipe, say
        self._skipped: set[Path] = set()
        self._refuse_overlaps()
        self.cache = FeatureCache(cache_root, design(recipe.front_end))
        self.loader = Loader(self.cache, recipe, self.all_files(sources.rooms), workers, self._skip)
        self.speech = Speech(self.cache, self.loader.places, workers)
        self.recorded: list[Array] = []  # the positives and negatives so far, before any were held out

    def files(self, folders: Sequence[Source]) -> list[list[Path]]:
        return [[file for file in list_recordings(folder) if file not in self._skipped] for folder in folders]

    def all_files(self, folders: Sequence[Source]) -> list[Path]:
        return list(itertools.chain(*self.files(folders)))

    def _skip(self, path: Path, reason: Exception) -> None:
        self._skipped.add(path)
        self._say(f"skipped {reason}")

    def _refuse_overlaps(self) -> None:
        sources, files = self._sources, self.files
        with_word = [folder for word in sources.words for folder in (*word.positives, *word.dev_positives)]
        pairs = [folder for word in sources.words for folder in word.minimal_pairs]
        trained_on = [*sources.negatives, *sources.noise]
        without_word = [*trained_on, *sources.dev_negatives, *pairs]
        refuse_overlap(files(with_word), files(without_word), "a positive and a negative")
        for word in sources.words:
            refuse_overlap(files(word.dev_positives), files(word.positives), "trained on and held out")
        refuse_overlap(files(sources.dev_negatives), files(trained_on), "trained on and held out")

    def _with_languages(self, clips: Array, folders: Sequence[Source]) -> Array:
        numbers = [self._recipe.language_number(self._sources.languages.get(folder, "")) for folder in folders]
        return in_language(clips, np.array(numbers, int)[clips["group"]])

    def takes(self, word: WordSources) -> tuple[Array, Array, Array]:
        """Those to train on, the held-out recorded ones, and the held-out synthetic ones."""
        loader, share = self.loader, self._recipe.training.held_out
        synthetic = synthetic_takes(loader, word)
        is_phrase, frame_s = len(synthetic) and " " in word.text, self._recipe.front_end.hop_ms / 1000
        phrase_s = frame_s * float(np.median(np.diff(synthetic["word"]))) if is_phrase else 0
        takes = loader.words(self.files(word.positives), varied=True, phrase_s=phrase_s)
        for file, count in Counter(loader.files_of(takes[takes["original"]])).items():
            if count > 1:
                self._say(f"found {count} takes in {file}")
        if word.positives or not word.synthetic:
            self.recorded.append(_usable(takes, f'positives of "{word.text}"'))
        dev_takes = loader.words(self.files(word.dev_positives), varied=False, phrase_s=phrase_s)
        if not word.dev_positives and takes["original"].sum() >= FEWEST_TO_HOLD_OUT:
            takes, dev_takes = hold_out(takes, share)
        synthetic, synthetic_dev = hold_out(synthetic, share)
        return joined(takes, synthetic), dev_takes, synthetic_dev

    def confusables(self) -> Array:
        tables = [NO_CLIPS]
        for word in self._sources.words:
            clips = self.loader.words(self.files(word.minimal_pairs), varied=True)
            if word.minimal_pairs:
                _usable(clips, f'minimal pairs of "{word.text}"')
            clips = np.concatenate([clips, ignored_takes(self.loader, word)])
            tables.append(as_confusables(clips, word.language, self._recipe))
        return np.concatenate(tables)

    def near_misses(self) -> Array:
        folders = [list_recordings(folder) for word in self._sources.words for folder in word.near_misses]
        return self.loader.words(folders, varied=True, synthetic=True, in_all=NEAR_MISS_VARIANTS_IN_ALL)

    def negatives(self) -> tuple[Array, Array]:
        """Those to train on, and the held-out ones."""
        sources, loader = self._sources, self.loader
        if sources.negatives:
            negatives = _usable(loader.sounds(self.files(sources.negatives), varied=True), "negatives")
            self.recorded.append(negatives := self._with_languages(negatives, sources.negatives))
        else:
            negatives = loader.hiss()[: not sources.synthetic_negatives]
        if sources.dev_negatives:
            held_out = _usable(loader.sounds(self.files(sources.dev_negatives), varied=False), "dev negatives")
        elif not sources.negatives:
            held_out = negatives[:0]
        else:
            may_be_held = negatives["group"] < (sources.held_out_from or len(sources.negatives))
            kept, held_out = self.speech.hold_out(negatives[may_be_held], self._recipe.training.held_out)
            negatives = np.concatenate([kept, negatives[~may_be_held]])
        if sources.negatives and not len(held_out):
            raise TrainingError("the negatives are too few to hold some out: give several files, or several minutes")
        synthetic = self.loader.sounds(
            [list_recordings(x) for x in sources.synthetic_negatives], varied=True, synthetic=True
        )
        return joined(negatives, self._with_languages(synthetic, sources.synthetic_negatives)), held_out

    def sound_alikes(self) -> dict[str, Array]:
        return {text: clips for word in self._sources.words for text, clips in alike_takes(self.loader, word).items()}


def gather(sources: Sources, recipe: Recipe, cache_root: Path, workers: int, say: Say) -> TrainingSet:
    if sources.phones and (max(recipe.phones.layers) >= len(recipe.layers) or any(x.stride > 1 for x in recipe.layers)):
        raise TrainingError("to learn phones, phones.layers must be among the layers, and every stride must be 1")
    sources = sources.listed()
    alignments = Alignments(sources.phones) if sources.phones else None
    audio = _Gatherer(sources, recipe, cache_root, workers, say)
    cache, places = audio.cache, audio.loader.places
    words, dev_words, synthetic_dev_words = map(list, zip(*map(audio.takes, sources.words), strict=True))
    confusables, (negatives, dev_negatives) = audio.confusables(), audio.negatives()
    audio.speech.voice_in(dev_negatives)  # now, since the files may change or go while it trains
    noise = audio.loader.sounds(audio.files(sources.noise), varied=True)
    positives = audio.all_files([folder for word in sources.words for folder in word.positives])
    others, rooms = audio.files([*sources.negatives, *sources.noise]), audio.all_files(sources.rooms)
    return TrainingSet(
        cache,
        SourceFiles(positives, others, rooms, places),
        HeldOut(dev_words, synthetic_dev_words, dev_negatives, audio.sound_alikes(), audio.speech),
        words,
        negatives,
        noise,
        confusables,
        splices=splices_of(words, recipe, cache),
        phones=alignments.in_cache(audio.recorded, places, cache.front_end) if alignments else NO_PHONES,
        near_misses=audio.near_misses(),
    )
