"""Which file each shipped name means. The ESPHome component runs this alone, so it imports nothing of ours."""

from pathlib import Path
from typing import Literal

SHIPPED = Path(__file__).parents[1] / "models"
Size = Literal["small", "large"]
SIZES: tuple[Size, ...] = "small", "large"
DEFAULT_SIZE: Size = "large"
CHIP_SIZE: Size = "small"


def sized_words() -> list[str]:
    """The bare names of the wake words that ship in both sizes."""
    return sorted(path.stem.removesuffix("-large") for path in SHIPPED.glob("*-large.model"))


def shipped_files(size: Size = DEFAULT_SIZE) -> dict[str, Path]:
    """Every name. NAME-small and NAME-large say their size, and a bare NAME has this one."""
    files = {path.stem: path for path in SHIPPED.glob("*.model")}
    for word in sized_words():
        files[f"{word}-small"] = files[word]  # firmware knows the small one's file by the bare name
        files[word] = files[f"{word}-{size}"]
    return dict(sorted(files.items()))


def shipped_models(size: Size = DEFAULT_SIZE) -> list[str]:
    """One name for each shipped model: the bare name for this size, and the full name for the other."""
    twice = {f"{word}-{size}" for word in sized_words()}
    return [name for name in shipped_files(size) if name not in twice]


def full_name(source: str, size: Size | None) -> str:
    """What gives the same model when no size is chosen beside it."""
    return f"{source}-{size}" if size and size != DEFAULT_SIZE and source in sized_words() else source
