"""A checkpoint's name, which follows all that shapes its weights."""

import hashlib
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from spikewake.model import Model
from spikewake.recipe import Recipe

_UNLEARNED = {"for_words"}  # it changes no weight


def _learned_bytes(trunk: Model) -> bytes:
    recipe = {key: table for key, table in trunk.card.recipe.items() if key not in _UNLEARNED}
    return replace(trunk, card=replace(trunk.card, recipe=recipe)).to_bytes(version=1)


class Name(NamedTuple):
    out: Path
    recipe: Recipe
    trunk: Model | None
    audio: bytes

    def path(self) -> Path:
        """The defaults do not count, so that a new key in a later release does not orphan the file."""
        synthesis = self.recipe.synthesis.model_copy(update={"quick": True})  # the audio shows which it was
        recipe = self.recipe.model_copy(update={"synthesis": synthesis})
        key = recipe.model_dump_json(exclude_defaults=True, exclude=_UNLEARNED).encode()
        run = hashlib.sha256(key + self.audio + (_learned_bytes(self.trunk) if self.trunk else b""))
        return self.out.with_name(f"{self.out.name}.{run.hexdigest()[:8]}.checkpoint")
