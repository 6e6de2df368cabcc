"""Which file each shipped name means. The ESPHome component runs this alone, so it imports nothing of ours."""

import struct
from pathlib import Path
from typing import Literal

SHIPPED, TRUNKS = Path(__file__).parents[1] / "models", Path(__file__).parents[1] / "trunks"
TOP = ".top"  # a shipped model's file without the bytes that the large trunk's file has too
SHARED_SPAN = struct.Struct("<II")  # a top starts with where those bytes begin and end, in both
Size = Literal["small", "large"]
SIZES: tuple[Size, ...] = "small", "large"
DEFAULT_SIZE: Size = "large"
CHIP_SIZE: Size = "small"


def sized_words() -> list[str]:
    """The bare names of the wake words that ship in both sizes."""
    return sorted(path.stem.removesuffix("-large") for path in SHIPPED.glob("*-large.*"))


def shipped_files(size: Size = DEFAULT_SIZE) -> dict[str, Path]:
    """Every name. NAME-small and NAME-large say their size, and a bare NAME has this one."""
    files = {path.stem: path for suffix in (".model", TOP) for path in SHIPPED.glob(f"*{suffix}")}
    for word in sized_words():
        files[f"{word}-small"] = files[word]  # firmware knows the small one's file by the bare name
        files[word] = files[f"{word}-{size}"]
    return dict(sorted(files.items()))


def whole_file(path: Path) -> bytes:
    """The content of a model file. A shipped top gets its trunk's layers back."""
    data = path.read_bytes()
    if path.suffix != TOP:
        return data
    (start, end), own = SHARED_SPAN.unpack_from(data), data[SHARED_SPAN.size :]
    return own[:start] + (TRUNKS / "large.model").read_bytes()[start:end] + own[start:]


def shipped_models(size: Size = DEFAULT_SIZE) -> list[str]:
    """One name for each shipped model: the bare name for this size, and the full name for the other."""
    twice = {f"{word}-{size}" for word in sized_words()}
    return [name for name in shipped_files(size) if name not in twice]


def full_name(source: str, size: Size | None) -> str:
    """What gives the same model when no size is chosen beside it."""
    return f"{source}-{size}" if size and size != DEFAULT_SIZE and source in sized_words() else source
