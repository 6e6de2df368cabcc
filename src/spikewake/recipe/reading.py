"""Reads a recipe's TOML, and that of the recipes which it extends."""

import os
import tomllib
from pathlib import Path
from typing import Any

from spikewake.errors import RecipeError
from spikewake.files import system_text

SHIPPED = Path(__file__).parents[1] / "recipes"
MOST_EXTENDED = 16


def shipped_recipes() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.toml"))


def _parsed(path: Path, name: str) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as fault:
        names = ", ".join(shipped_recipes())
        raise RecipeError(f"cannot open the recipe {name}: {fault.strerror} (shipped recipes: {names})") from None
    except UnicodeDecodeError:
        raise RecipeError(f"{name} is not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as fault:
        raise RecipeError(f"{name} is not valid TOML: {fault}") from None


def merged(base: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    """Tables merge key by key. A list, such as the layers, replaces the whole list."""
    both = (key for key in own if isinstance(own[key], dict) and isinstance(base.get(key), dict))
    return base | own | {key: merged(base[key], own[key]) for key in both}


def read_table(source: str | os.PathLike[str]) -> dict[str, Any]:
    """`source` and each `extends` are a shipped recipe's name, or else a file. The latter is found from its recipe."""
    table: dict[str, Any] = {}
    wanted, folder, name = source, Path(), str(source)
    for _ in range(1 + MOST_EXTENDED):
        path = SHIPPED / f"{wanted}.toml" if wanted in shipped_recipes() else folder / wanted
        table = merged(_parsed(path, name), table)
        if (base := table.pop("extends", None)) is None:
            return table
        if not (isinstance(base, str) and base and "\0" not in base):
            raise RecipeError(f"{name}: extends must name one shipped recipe or file")
        wanted, folder, name = system_text(base), path.parent, f"{base} (extended by {path})"
    raise RecipeError(f"{source} extends recipes in a circle, or more than {MOST_EXTENDED} in a row")
