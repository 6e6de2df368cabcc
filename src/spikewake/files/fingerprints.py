"""Short marks of the files that a model learned from, so that a test on the same files can be noticed."""

import base64
import hashlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeVar

FINGERPRINT_BYTES = 4
READ_BYTES = 1 << 18
Item = TypeVar("Item")


def fingerprint_of(path: Path) -> bytes:
    """Follows the content, so it survives a copy or a new name, but not another encoding."""
    with path.open("rb") as file:
        return hashlib.sha256(b"%d:" % path.stat().st_size + file.read(READ_BYTES)).digest()[:FINGERPRINT_BYTES]


def spread(items: Sequence[Item], most: int) -> Sequence[Item]:
    """Up to `most` items, evenly spaced."""
    return items if len(items) <= most else [items[index * len(items) // most] for index in range(most)]


def pack_fingerprints(files: Iterable[Path], earlier: Iterable[bytes] = ()) -> str:
    return base64.b64encode(b"".join(sorted({*earlier, *map(fingerprint_of, files)}))).decode()


def unpack_fingerprints(text: str) -> set[bytes]:
    data = base64.b64decode(text, validate=True)
    return {data[start : start + FINGERPRINT_BYTES] for start in range(0, len(data), FINGERPRINT_BYTES)}
