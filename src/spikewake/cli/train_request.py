"""The options of `spikewake train`, and which of them go together."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from spikewake.recipe import Recipe, Size

Folders = tuple[Path, ...]
_WHAT_TO_TRAIN = "give a WORD, or --data DIR, or a --recipe that lists languages, or --from MODEL with --negatives"


@dataclass(frozen=True)
class Request:
    word: str | None
    language: str | None
    spellings: tuple[str, ...]
    voices: tuple[str, ...]
    samples: Path | None
    data: Path | None
    positives: Folders
    negatives: Folders
    noise: Folders
    rooms: Folders
    dev_positives: Folders
    dev_negatives: Folders
    phones: Path | None
    recipe_source: str | None
    size: "Size | None"
    start: str | None
    base: str | None
    screen: bool
    out: Path | None
    force: bool
    keep_checkpoint: bool
    device: str
    cache: Path | None

    def check(self) -> None:
        """What can be said without the recipe, and so before the slow imports."""
        data, start = self.data, self.start
        if data and (self.word or self.positives or self.dev_positives or start):
            raise click.UsageError("--data has the words and their takes, so it takes no WORD, --from or positives")
        if not (data or (self.negatives if start else self.word or self.recipe_source)):
            raise click.UsageError(_WHAT_TO_TRAIN)
        if self.base and (data or start):
            raise click.UsageError("--add-to takes a WORD or a recipe with languages, and no --data or --from")
        if start and (self.recipe_source or self.phones or self.dev_positives or self.dev_negatives or self.language):
            raise click.UsageError(
                "--from keeps the model's recipe, so it takes no --recipe, --language, --phones or --dev option"
            )
        if self.size and (start or self.base):
            raise click.UsageError("--from and --add-to keep the model's size, so they take no --size")
        if (data or start) and (self.spellings or self.voices or self.samples):
            raise click.UsageError("--say, --voice and --samples are for training a WORD")

    def check_with(self, recipe: "Recipe") -> None:
        has_takes = self.data or self.positives or self.dev_positives
        if recipe.languages and (self.word or has_takes or self.language or self.spellings or self.samples):
            raise click.UsageError(
                "the recipe lists its words, so it takes no WORD, --data, --language, --say, --samples or positives"
            )
        if not (self.word or self.data or self.start or recipe.languages):
            raise click.UsageError(_WHAT_TO_TRAIN)
        if recipe.training.whole_clips and not self.data:
            raise click.UsageError(f"the recipe {self.recipe_source} tells words apart, so it needs --data")
