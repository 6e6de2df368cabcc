"""Where one training keeps its files, what it runs on, and whom it tells."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch

from spikewake.data.gather import gather
from spikewake.data.sources import Sources
from spikewake.data.training_set import TrainingSet
from spikewake.model import Model
from spikewake.progress import Say
from spikewake.recipe import Recipe
from spikewake.train import processes
from spikewake.train.checkpoint import Checkpoint
from spikewake.train.output import Output

Confirm = Callable[[str], bool]
CPU = torch.device("cpu")


@dataclass(frozen=True)
class Run:
    cache: Path
    say: Say
    output: Output | None = None
    device: torch.device = CPU
    keeps_checkpoint: bool = False
    screens: bool = True
    takes_default_negatives: bool = False
    confirm: Confirm | None = None  # asks whether to download them

    def gather(self, sources: Sources, recipe: Recipe) -> TrainingSet:
        with processes.one_first_on_each_machine():
            return gather(sources, recipe, self.cache, processes.cores(), self.say)

    def checkpoint(
        self, recipe: Recipe, trunk: Model | None, gathered: TrainingSet, kept: TrainingSet, *models: Model | None
    ) -> Checkpoint | None:
        """`models` are those that it adds to or learns from. They count in format 1, so a later one orphans no file."""
        if not self.output:
            return None
        base = b"".join(model.to_bytes(version=1) for model in models if model) + b"unscreened" * (not self.screens)
        return Checkpoint(self.output.path, recipe, trunk, gathered, base, kept)

    def save(self, model: Model, checkpoint: Checkpoint | None, has_failed: bool = False) -> Path | None:
        """The checkpoint goes only once the model is on disk."""
        path = self.output.save(model, has_failed) if self.output else None
        if checkpoint and not self.keeps_checkpoint:
            checkpoint.path.unlink(missing_ok=True)
        return path
