"""Finds the checkpoint that an earlier release left of a run. Resuming gives it today's name."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from pathlib import Path

from spikewake.errors import RecipeError
from spikewake.recipe import LARGE_DEFAULT, Recipe
from spikewake.recipe.reading import read_table
from spikewake.recipe.trunks import EARLIER_DEFAULTS, open_trunk
from spikewake.train.checkpoint.name import Name

# The trunks that a command which now gets `large` had in a release, and what gives them again.
_EARLIER_TRUNKS = {"small": "--size small"} | {x: f'a recipe with trunk.model = "{x}"' for x in EARLIER_DEFAULTS}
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


def _with_trunk_named(recipe: Recipe, name: str) -> Recipe:
    return recipe.model_copy(update={"trunk": recipe.trunk.model_copy(update={"model": name})})


def released_paths(name: Name) -> Iterator[Path]:
    """The latest first. Release 0.1 left the trunk out, so there only the frozen weights can show that it fits."""
    recipe = name.recipe
    if released := EARLIER_DEFAULTS.get(recipe.trunk.model):
        yield name._replace(recipe=_with_trunk_named(recipe, released)).path()
    yield name._replace(recipe=_as_first_released(recipe), trunk=None).path()


def _earlier_recipes(recipe: Recipe) -> Iterator[Recipe]:
    """What the same command meant in a release."""
    if recipe.trunk.model == "small":
        yield _with_trunk_named(recipe, "dense")
    elif recipe.trunk.model == "large":
        usual, own = Recipe().model_dump(mode="json"), recipe.model_dump(mode="json")
        brought = read_table(LARGE_DEFAULT).items()
        plain = recipe.changed(**{x: {k: usual[x][k] for k in keys if own[x][k] == keys[k]} for x, keys in brought})
        with suppress(RecipeError):  # layers of one's own have no other size
            for meant, trunk in product([recipe] if plain == recipe else [recipe, plain], _EARLIER_TRUNKS):
                yield meant.on_trunk(trunk)


def on_earlier_default_trunks(name: Name) -> Iterator[str]:
    """Names each checkpoint that the same command left on another trunk, and how to resume it."""
    for recipe in _earlier_recipes(name.recipe) if any(name.out.parent.glob("*.checkpoint")) else ():
        earlier = name._replace(recipe=recipe, trunk=open_trunk(trunk := recipe.trunk.model))
        for path in filter(Path.exists, [earlier.path(), *released_paths(earlier)]):
            yield f"{path} is of a {trunk} model; {_EARLIER_TRUNKS[trunk]} resumes it"
