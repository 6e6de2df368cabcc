"""The state of an unfinished run, kept beside its output."""

import hashlib
import io
import pickle
import zipfile
import zlib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from spikewake.data.training_set import TrainingSet
from spikewake.errors import RecipeError, TrainingError
from spikewake.files import write_atomically
from spikewake.model import Model
from spikewake.network import Network
from spikewake.progress import Say
from spikewake.recipe import Recipe
from spikewake.recipe.trunks import open_trunk

FORMAT_VERSION = 1
_UNLEARNED = {"for_words"}  # it changes no weight, so it must not change a checkpoint's name
# The trunks that a command which now gets `large` had in a release, and what gives them again.
_EARLIER_TRUNKS = {"small": "--size small", "medium": 'a recipe with trunk.model = "medium"'}
# The defaults of release 0.1 that have changed since, and None for the keys that it lacked.
_FIRST_DEFAULTS: dict[str, dict[str, object]] = {
    "trunk": {"model": "speech", "dropout": None},
    "batch": {"near_misses": None},
    "branches": {"embedding": True, "orthogonality": 1},
    "training": {"near_miss_weight": None},
    "augment": {"warp_bands": 1.4, "level_dbfs": (-56, -12), "hiss_dbfs": (-100, -58), "noise": 0.7, "snr_db": (-6, 20)}
    | {"babble": 0.1, "speech_before": 0.35, "speech_after": 0.15}
    | dict.fromkeys(["distorted", "formants", "babble_db", "band_limited", "processed", "cold_start"]),
}


def _as_first_released(recipe: Recipe) -> Recipe:
    """Without what release 0.1 would have left out of a checkpoint's name."""
    table = recipe.model_dump()
    for name, defaults in _FIRST_DEFAULTS.items():
        table[name] = {key: x for key, x in table[name].items() if defaults.get(key, ()) not in (None, x)}
    return Recipe.from_table(table)


def _key(recipe: Recipe) -> bytes:
    """Without the defaults, so that a new key in a later release does not orphan the file."""
    if recipe.trunk.model == "medium":  # under the name that it was released with
        recipe = recipe.model_copy(update={"trunk": recipe.trunk.model_copy(update={"model": "large"})})
    return recipe.model_dump_json(exclude_defaults=True, exclude=_UNLEARNED).encode()


def _learned_bytes(trunk: Model) -> bytes:
    recipe = {key: table for key, table in trunk.card.recipe.items() if key not in _UNLEARNED}
    return replace(trunk, card=replace(trunk.card, recipe=recipe)).to_bytes(version=1)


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
        """`base` has the models that it adds to or learns from, in format 1 so that a later format orphans no file.

        `training_set` is all that was gathered, and `kept` is what the run learns from.
        """
        self._all_negatives, self._negatives = (
            zlib.crc32(x.negatives["frames"].tobytes()) for x in (training_set, kept or training_set)
        )
        audio = training_set.fingerprint().encode() + base

        def named(recipe: Recipe, more: bytes) -> Path:
            run = hashlib.sha256(_key(recipe) + audio + more)
            return out.with_name(f"{out.name}.{run.hexdigest()[:8]}.checkpoint")

        self.path = named(recipe, _learned_bytes(trunk) if trunk else b"")
        # Release 0.1 left the trunk out of the name. There, only the frozen weights can show that it is the same.
        self._first_path = named(_as_first_released(recipe), b"")
        self._earlier_paths: dict[str, Path] = {}
        if recipe.trunk.model == "large":
            with suppress(RecipeError):  # layers of one's own have no other size
                for name in _EARLIER_TRUNKS:
                    self._earlier_paths[name] = named(recipe.on_trunk(name), _learned_bytes(open_trunk(name)))

    def save(self, state: dict[str, Any]) -> None:
        torch.save({"format": FORMAT_VERSION, "negatives": self._negatives, **state}, data := io.BytesIO())
        try:
            write_atomically(self.path, data.getvalue())
        except OSError as fault:
            remedy = "once that is put right, the same command resumes"
            raise TrainingError(f"cannot write {self.path}: {fault.strerror}; {remedy}") from None

    def load(self, network: Network, say: Say) -> dict[str, Any] | None:
        """A later release may have other defaults, and so another network under the same name."""
        path = self.path if self.path.exists() else self._first_path
        if not (state := _read(path)):
            for name, earlier in self._earlier_paths.items():
                if earlier.exists():
                    say(f"starting afresh, since {earlier} is of a {name} model; {_EARLIER_TRUNKS[name]} resumes it")
            return None
        if not _fits(state["network"], network):
            say(f"starting afresh, since {path} is of another trunk or network")
            return None
        if state.get("negatives", self._all_negatives) != self._negatives:
            state["mined"] = [[]]  # its places are rows of another table
        path.replace(self.path)
        return state
