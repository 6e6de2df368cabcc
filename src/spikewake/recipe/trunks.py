"""Finds a trunk, and reads from its card the shapes that a recipe on it must have."""

from contextlib import suppress
from functools import cache
from typing import Any

from pydantic import ValidationError

from spikewake.model import Model
from spikewake.model.names import TRUNKS, full_name
from spikewake.recipe_tables import LayerRecipe

EARLIER_DEFAULTS = {"dense": "small", "medium": "large"}  # the name that each had in a release
LAYER_SHAPE = "taps", "stride", "filter_taps", "levels", "reset", "recurrent", "adaptive"  # beside the width
ENCODER_STEPS = "coarse_db", "fine_db", "learning_rate"  # a trunk brings its own, so they are no part of its shape
TOP_LAYER = LayerRecipe(width=64, filter_taps=20)
_MEDIUM_WIDTH = 160  # of its first layer


def is_shipped(name: str) -> bool:
    return name in (file.stem for file in TRUNKS.iterdir())


@cache
def _shipped(name: str) -> Model:
    return Model.load(TRUNKS / f"{name}.model")


def current_name(name: object, layers: object) -> object:
    """`medium` was released as "large". A recipe or a card that was written for it lists its narrower layers."""
    if name == "large" and isinstance(layers, list) and layers:
        with suppress(ValidationError):  # the recipe's own check names the fault
            if LayerRecipe.model_validate(layers[0]).width <= _MEDIUM_WIDTH:
                return "medium"
    return name


def open_trunk(name: str) -> Model:
    """A shipped trunk's name, or whatever `Model.load` takes. In a recipe, a bare "alexa" stays the small one."""
    return _shipped(name) if is_shipped(name) else Model.load(full_name(name, "small"))


def shapes_of(trunk: Model) -> dict[str, Any]:
    """As a recipe's tables. The trunk's own top layer makes way for one that learns the word."""
    recipe = trunk.card.recipe
    layers = [{key: x[key] for key in ("width", *LAYER_SHAPE) if key in x} for x in recipe.get("layers", ())]
    layers = layers if trunk.branches else layers[:-1]
    top = {"width": max(TOP_LAYER.width, layers[-1].get("width", 0) // 2)} if layers else {}
    encoder = {key: x for key, x in recipe.get("encoder", {}).items() if key not in ENCODER_STEPS}
    layers.append(TOP_LAYER.model_dump() | top)
    return {"front_end": recipe.get("front_end", {}), "encoder": encoder, "layers": layers}
