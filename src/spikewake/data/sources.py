"""Which files a training takes, and in which role."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, Self

from spikewake.data.word_folders import read_word_folders
from spikewake.errors import RecipeError, TrainingError
from spikewake.files import system_text
from spikewake.files.listing import Source, list_recordings
from spikewake.progress import Say
from spikewake.recipe import Recipe


@dataclass(frozen=True)
class WordSources:
    text: str
    positives: Sequence[Source]
    dev_positives: Sequence[Source] = ()
    synthetic: Sequence[Source] = ()  # more positives
    sound_alikes: Mapping[str, Sequence[Path]] = field(default_factory=dict)  # takes of other phrases, to try it on
    language: str = ""  # or else the recipe's
    minimal_pairs: Sequence[Source] = ()  # takes of words that sound almost the same
    near_misses: Sequence[Source] = ()  # synthetic takes of what differs from the word by a sound or two
    ignored: Sequence[Source] = ()  # synthetic takes of the phrases that the user wants ignored


@dataclass(frozen=True)
class Sources:
    """Folders of recordings. Without dev folders, a share of the others is held out."""

    words: Sequence[WordSources]
    negatives: Sequence[Source]
    dev_negatives: Sequence[Source] = ()
    noise: Sequence[Source] = ()
    rooms: Sequence[Source] = ()
    phones: Path | None = None  # alignments of some of the recordings
    synthetic_negatives: Sequence[Source] = ()  # never held out, since they cannot show a rate of false accepts
    credits: Sequence[str] = ()
    languages: Mapping[Source, str] = field(default_factory=dict)  # of those negatives whose language is known
    lacking_voices: Sequence[str] = ()  # those that were wanted for the synthetic speech, and could not be had
    held_out_from: int = 0  # if above 0, only so many of the first negatives have a share held out

    @property
    def has_recordings(self) -> bool:
        """Of any kind that could hold a word."""
        takes = (word.positives or word.dev_positives for word in self.words)
        return bool(self.negatives or self.dev_negatives or self.noise or any(takes))

    def listed(self) -> Self:
        """With every folder replaced by its files, so that it is read once, and a wrong one is found early."""
        files = cache(lambda source: tuple(list_recordings(source)))

        def listing(of: WordSources | Sources, *roles: str) -> dict[str, Any]:
            return {role: list(map(files, getattr(of, role))) for role in roles}

        return replace(
            self,
            words=[replace(x, **listing(x, "positives", "dev_positives", "minimal_pairs")) for x in self.words],
            languages={files(source): tag for source, tag in self.languages.items()},
            **listing(self, "negatives", "dev_negatives", "noise", "rooms"),
        )

    def with_languages(self, recipe: Recipe, root: Path) -> Self:
        """Takes the words, and more negatives, from a recipe whose folders are relative to `root`."""

        def found(names: list[str]) -> list[Source]:
            try:
                return [(root / Path(system_text(name)).expanduser()).resolve() for name in names]
            except (RuntimeError, ValueError) as fault:  # an unknown ~user, a loop of links, or a null character
                raise RecipeError(f"cannot find {', '.join(map(repr, names))}: {fault}") from None

        words = [
            WordSources(
                x.text, found(x.positives), found(x.dev_positives), language=language.tag, minimal_pairs=found(x.twins)
            )
            for language in recipe.languages
            for x in language.words
        ]
        speech = {folder: language.tag for language in recipe.languages for folder in found(language.speech)}
        others = [x for x in self.negatives if isinstance(x, tuple) or x.resolve() not in speech]
        return replace(self, words=words, negatives=[*speech, *others], languages=speech)

    def with_word_folders(self, root: Path, say: Say) -> Self:
        """Takes the words and more noise from a folder for each word. Its test split is never opened."""
        folders = read_word_folders(root)
        for warning in folders.warnings:
            say(f"warning: {warning}")
        words = [WordSources(word, [tuple(x)], [tuple(folders.dev[word])]) for word, x in folders.train.items() if x]
        if unheard := ", ".join(word for word, files in folders.train.items() if not files):
            if len(words) < 2:
                raise TrainingError(f"these words need more speakers, since all their takes are held out: {unheard}")
            say(f"warning: the model will not know these words, since all their takes are held out: {unheard}")
        return replace(self, words=words, noise=[*self.noise, *folders.noise])
