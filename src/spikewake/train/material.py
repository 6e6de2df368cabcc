"""The audio of one training run, cached and split into what it learns from and what judges it."""

import hashlib
import itertools
import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np

from spikewake.data.cache import Job, LevelCache
from spikewake.data.corpus import FIRST_SYNTHETIC_FOLDER, NO_CLIPS, Folders, Loader, as_synthetic, hold_out
from spikewake.data.front_end import design
from spikewake.data.phones import NO_PHONES, Alignments, Phones
from spikewake.data.recordings import Source, list_recordings
from spikewake.data.splices import spliced_takes
from spikewake.data.urn import urn_of_takes
from spikewake.data.word_folders import read_word_folders
from spikewake.errors import TrainingError
from spikewake.recipe import Recipe
from spikewake.stages import Array

FEWEST_TO_HOLD_OUT = 6  # with fewer takes, all are needed for training
SYNTHETIC_VARIANTS_IN_ALL = 1200  # each synthetic take is another voice already


@dataclass(frozen=True)
class Word:
    text: str
    positives: Sequence[Source]
    dev_positives: Sequence[Source] = ()
    synthetic: Sequence[Source] = ()  # more positives
    sound_alikes: Mapping[str, Sequence[Path]] = field(default_factory=dict)  # takes of other phrases, to try it on
    language: str = ""  # or else the recipe's
    twins: Sequence[Source] = ()  # takes of words that sound almost the same


@dataclass(frozen=True)
class Sources:
    """Folders of recordings. Without dev folders, a share of the others is held out."""

    words: Sequence[Word]
    negatives: Sequence[Source]
    dev_negatives: Sequence[Source] = ()
    noise: Sequence[Source] = ()
    rooms: Sequence[Source] = ()
    phones: Path | None = None  # alignments of some of the recordings
    synthetic_negatives: Sequence[Source] = ()  # never held out, since they cannot show a rate of false accepts
    credits: Sequence[str] = ()
    languages: Mapping[Source, str] = field(default_factory=dict)  # of those negatives whose language is known

    def with_languages(self, recipe: Recipe, root: Path) -> Self:
        """Takes the words, and more negatives, from a recipe whose folders are relative to `root`."""

        def found(names: list[str]) -> list[Source]:
            return [(root / Path(name).expanduser()).resolve() for name in names]

        words = [
            Word(x.text, found(x.positives), found(x.dev_positives), language=language.tag, twins=found(x.twins))
            for language in recipe.languages
            for x in language.words
        ]
        speech = {folder: language.tag for language in recipe.languages for folder in found(language.speech)}
        others = [x for x in self.negatives if isinstance(x, tuple) or x.resolve() not in speech]
        return replace(self, words=words, negatives=[*speech, *others], languages=speech)

    def with_word_folders(self, root: Path, say: Callable[[str], None]) -> Self:
        """Takes the words and more noise from a folder for each word. Its test split is never opened."""
        folders = read_word_folders(root)
        for warning in folders.warnings:
            say(f"warning: {warning}")
        words = [Word(word, [tuple(x)], [tuple(folders.dev[word])]) for word, x in folders.train.items() if x]
        if unheard := ", ".join(word for word, files in folders.train.items() if not files):
            if len(words) < 2:
                raise TrainingError(f"these words need more speakers, since all their takes are held out: {unheard}")
            say(f"warning: the model will not know these words, since all their takes are held out: {unheard}")
        return replace(self, words=words, noise=[*self.noise, *folders.noise])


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
    splices: Sequence[Array] = ()  # of each word
    phones: Phones = NO_PHONES
    synthetic_dev_words: Sequence[Array] = ()
    sound_alikes: Mapping[str, Array] = field(default_factory=dict)
    twins: Array = field(default_factory=NO_CLIPS.copy)  # each one's folder is the number of its language
    folder_languages: Mapping[int, int] = field(default_factory=dict)  # of the negatives

    def fingerprint(self) -> str:
        """Changes when a file that is trained on changes, or the split does."""
        digest = hashlib.sha256()
        for file in itertools.chain(self.positive_files, *self.other_files, self.rooms):
            digest.update(Job(file, ()).key().encode())
        for clips in (*self.words, self.negatives, self.noise, self.twins):
            digest.update(clips["frames"].tobytes())
        digest.update(self.phones.at(self.negatives["start"] + self.negatives["frames"] // 2).tobytes())
        return f"{digest.hexdigest()} {self.phones.count} {len(self.phones.labels)}"


def refuse_overlap(some: Folders, others: Folders, roles: str) -> None:
    """A folder that holds another role's folder would quietly ruin the model, or flatter it."""
    files = set(itertools.chain(*some))
    real, names = set(map(os.path.realpath, files)), {file.name for file in files}
    for file in itertools.chain(*others):
        if file.name in names and os.path.realpath(file) in real:  # the name is far cheaper to test
            raise TrainingError(f"{file} is both {roles}")


def _synthetic_takes(word: Word, loader: Loader) -> Array:
    folders = [list_recordings(folder) for folder in word.synthetic]
    takes = loader.words(folders, varied=True, in_all=SYNTHETIC_VARIANTS_IN_ALL)
    if takes["original"].sum() < sum(map(len, folders)) / 2:
        raise TrainingError(f'"{word.text}" takes too long to say: shorten it, or raise batch.seconds in a recipe')
    return as_synthetic(takes)


def _folder_languages(sources: Sources, tags: list[str]) -> dict[int, int]:
    folders = [*enumerate(sources.negatives), *enumerate(sources.synthetic_negatives, FIRST_SYNTHETIC_FOLDER)]
    return {n: tags.index(sources.languages[x]) for n, x in folders if sources.languages.get(x) in tags}


def gather(sources: Sources, recipe: Recipe, cache_root: Path, workers: int, say: Callable[[str], None]) -> Material:
    if sources.phones and (max(recipe.phones.layers) >= len(recipe.layers) or any(x.stride > 1 for x in recipe.layers)):
        raise TrainingError("to learn phones, phones.layers must be among the layers, and every stride must be 1")
    alignments = Alignments(sources.phones) if sources.phones else None
    groups = [folders for word in sources.words for folders in (word.positives, word.dev_positives, word.twins)]
    groups += [sources.negatives, sources.dev_negatives, sources.noise, sources.rooms]
    listing = {folder: list_recordings(folder) for folders in groups for folder in folders}
    skipped: set[Path] = set()

    def skip(path: Path, reason: Exception) -> None:
        skipped.add(path)
        say(f"skipped {reason}")

    def files(folders: Sequence[Source]) -> list[list[Path]]:
        return [[file for file in listing[folder] if file not in skipped] for folder in folders]

    def usable(clips: Array, what: str) -> Array:
        if not len(clips):
            raise TrainingError(f"there is no usable audio among the {what}")
        return clips

    with_word = files([folder for word in sources.words for folder in (*word.positives, *word.dev_positives)])
    without_word = files([*sources.negatives, *sources.dev_negatives, *sources.noise])
    without_word += files([folder for word in sources.words for folder in word.twins])
    refuse_overlap(with_word, without_word, "a positive and a negative")
    for word in sources.words:
        refuse_overlap(files(word.dev_positives), files(word.positives), "trained on and held out")
    refuse_overlap(files(sources.dev_negatives), files([*sources.negatives, *sources.noise]), "trained on and held out")

    cache = LevelCache(cache_root, design(recipe.front_end))
    loader = Loader(cache, recipe, itertools.chain(*files(sources.rooms)), workers, skip)
    share = recipe.training.held_out
    # Nobody can mend a synthetic file, so those that are skipped are not named.
    quiet_loader = Loader(cache, recipe, itertools.chain(*files(sources.rooms)), workers, lambda *_: None)
    words, dev_words, synthetic_dev_words, whole_tables = [], [], [], []
    tags, twins = [language.tag for language in recipe.languages], [NO_CLIPS]
    for word in sources.words:
        synthetic = _synthetic_takes(word, quiet_loader)
        is_phrase, frame_s = len(synthetic) and " " in word.text, recipe.front_end.hop_ms / 1000
        phrase_s = frame_s * float(np.median(np.diff(synthetic["word"]))) if is_phrase else 0
        takes = loader.words(files(word.positives), varied=True, phrase_s=phrase_s)
        for file, count in Counter(loader.files_of(takes[takes["original"]])).items():
            if count > 1:
                say(f"found {count} takes in {file}")
        if word.positives or not word.synthetic:
            whole_tables.append(usable(takes, f'positives of "{word.text}"'))
        dev_takes = loader.words(files(word.dev_positives), varied=False, phrase_s=phrase_s)
        if not word.dev_positives and takes["original"].sum() >= FEWEST_TO_HOLD_OUT:
            takes, dev_takes = hold_out(takes, share)
        synthetic, synthetic_dev = hold_out(synthetic, share)
        words.append(np.concatenate([takes, synthetic]))
        dev_words.append(dev_takes)
        synthetic_dev_words.append(synthetic_dev)
        if word.twins:
            twins.append(usable(loader.words(files(word.twins), varied=True), f'twins of "{word.text}"'))
            twins[-1]["folder"] = tags.index(word.language)
    if sources.negatives:
        whole_tables.append(negatives := usable(loader.sounds(files(sources.negatives), varied=True), "negatives"))
    else:
        negatives = loader.hiss()[: not sources.synthetic_negatives]
    if sources.dev_negatives:
        dev_negatives = usable(loader.sounds(files(sources.dev_negatives), varied=False), "dev negatives")
    elif not sources.negatives:
        dev_negatives = negatives[:0]
    else:
        negatives, dev_negatives = hold_out(negatives, share)
        if not len(dev_negatives):
            raise TrainingError("the negatives are too few to hold some out: give several files, or several minutes")
    synthetic = quiet_loader.sounds([list_recordings(x) for x in sources.synthetic_negatives], varied=True)
    negatives = np.concatenate([negatives, as_synthetic(synthetic)])
    alikes = {text: takes for word in sources.words for text, takes in word.sound_alikes.items()}
    sound_alikes = {text: quiet_loader.sounds([takes], varied=False) for text, takes in alikes.items()}
    noise = loader.sounds(files(sources.noise), varied=True)
    positives = [file for word in sources.words for folder in files(word.positives) for file in folder]
    others, rooms = files([*sources.negatives, *sources.noise]), list(itertools.chain(*files(sources.rooms)))
    urns = [urn_of_takes(takes, recipe) for takes in words if recipe.augment.spliced]
    splices = [spliced_takes(urn, cache) for urn in urns]
    phones = alignments.in_cache(whole_tables, loader.places, cache.front_end) if alignments else NO_PHONES
    recorded = cache, words, dev_words, negatives, dev_negatives, noise, positives, others, rooms
    labelled = np.concatenate(twins), _folder_languages(sources, tags)
    return Material(*recorded, splices, phones, synthetic_dev_words, sound_alikes, *labelled)
