"""The state of an unfinished run, kept beside its output."""

import io
import pickle
import zipfile
import zlib
from pathlib import Path
from typing import Any

import torch

from spikewake.data.training_set import TrainingSet
from spikewake.errors import TrainingError
from spikewake.files import write_atomically
from spikewake.model import Model
from spikewake.network import Network
from spikewake.progress import Say
from spikewake.recipe import Recipe
from spikewake.train.checkpoint.migration import on_earlier_default_trunks, released_paths
from spikewake.train.checkpoint.name import Name

FORMAT_VERSION = 1


def _read(path: Path) -> dict[str, Any] | None:
    if not path.exists():
        return None
    try:
        with zipfile.ZipFile(path) as archive:
            if archive.testzip():  # PyTorch writes checksums, but does not check them
                raise zipfile.BadZipFile
        state: dict[str, Any] = torch.load(path, map_location="cpu", weights_only=True)
        version = state["format"]
    except (zipfile.BadZipFile, RuntimeError, pickle.UnpicklingError, EOFError, ValueError, LookupError, OSError):
        raise TrainingError(f"{path} is damaged; delete it to train from the start") from None
    if version > FORMAT_VERSION:
        raise TrainingError(f"{path} is from a newer spikewake; upgrade, or delete it")
    return state


def _fits(saved: dict[str, torch.Tensor], network: Network) -> bool:
    """Whether the weights have the network's shapes, and the values of those that do not learn."""
    if {name: x.shape for name, x in saved.items()} != {name: x.shape for name, x in network.state_dict().items()}:
        return False
    frozen = ((name, x) for name, x in network.named_parameters() if not x.requires_grad)
    return all(torch.allclose(saved[name], x.cpu(), rtol=1e-4, atol=1e-5) for name, x in frozen)


class Checkpoint:
    """Its name follows the recipe, the audio and the trunk, so one run never resumes or overwrites another's."""

    def __init__(
        self,
        out: Path,
        recipe: Recipe,
        trunk: Model | None,
        training_set: TrainingSet,
        base: bytes = b"",
        kept: TrainingSet | None = None,
    ) -> None:
        """`base` is all else that it learns from. `training_set` was gathered, and `kept` of it is used."""
        self._all_negatives, self._negatives = (
            zlib.crc32(x.negatives["frames"].tobytes()) for x in (training_set, kept or training_set)
        )
        self._name = Name(out, recipe, trunk, training_set.fingerprint().encode() + base)
        self.path = self._name.path()

    def save(self, state: dict[str, Any]) -> None:
        torch.save({"format": FORMAT_VERSION, "negatives": self._negatives, **state}, data := io.BytesIO())
        try:
            write_atomically(self.path, data.getvalue())
        except OSError as fault:
            remedy = "once that is put right, the same command resumes"
            raise TrainingError(f"cannot write {self.path}: {fault.strerror}; {remedy}") from None

    def load(self, network: Network, say: Say) -> dict[str, Any] | None:
        """A later release may have other defaults, and so another network under the same name."""
        path = next(filter(Path.exists, [self.path, *released_paths(self._name)]), self.path)
        if not (state := _read(path)):
            for advice in on_earlier_default_trunks(self._name):
                say(f"starting afresh, since {advice}")
            return None
        if not _fits(state["network"], network):
            say(f"starting afresh, since {path} is of another trunk or network")
            return None
        if state.get("negatives", self._all_negatives) != self._negatives:
            state["mined"] = [[]]  # its places are rows of another table
        path.replace(self.path)
        return state
