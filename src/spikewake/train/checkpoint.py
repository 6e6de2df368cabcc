"""The state of an unfinished run, kept beside its output."""

import hashlib
import io
import pickle
import zipfile
from pathlib import Path
from typing import Any

import torch

from spikewake.errors import TrainingError
from spikewake.files import write_atomically
from spikewake.recipe import Recipe
from spikewake.train.material import Material

FORMAT_VERSION = 1


class Checkpoint:
    """Its name follows the recipe and the audio, so one run never resumes or overwrites another's."""

    def __init__(self, out: Path, recipe: Recipe, material: Material, base: bytes = b"") -> None:
        """`base` is the model that the run adds to."""
        # Without the defaults, so that a new key in a later release does not orphan the file.
        run = hashlib.sha256((recipe.model_dump_json(exclude_defaults=True) + material.fingerprint()).encode() + base)
        self.path = out.with_name(f"{out.name}.{run.hexdigest()[:8]}.checkpoint")

    def save(self, state: dict[str, Any]) -> None:
        torch.save({"format": FORMAT_VERSION, **state}, data := io.BytesIO())
        try:
            write_atomically(self.path, data.getvalue())
        except OSError as fault:
            remedy = "once that is put right, the same command resumes"
            raise TrainingError(f"cannot write {self.path}: {fault.strerror}; {remedy}") from None

    def load(self) -> dict[str, Any] | None:
        if not self.path.exists():
            return None
        try:
            with zipfile.ZipFile(self.path) as archive:
                if archive.testzip():  # PyTorch writes checksums, but does not check them
                    raise zipfile.BadZipFile
            state: dict[str, Any] = torch.load(self.path, map_location="cpu", weights_only=True)
            version = state["format"]
        except (zipfile.BadZipFile, RuntimeError, pickle.UnpicklingError, EOFError, ValueError, LookupError, OSError):
            raise TrainingError(f"{self.path} is damaged; delete it to train from the start") from None
        if version > FORMAT_VERSION:
            raise TrainingError(f"{self.path} is from a newer spikewake; upgrade, or delete it")
        return state
