"""Finds the recordings that a folder or a list names."""

import os
from pathlib import Path

from spikewake.errors import AudioError
from spikewake.files import system_text

# Files that sit beside recordings. Anything else is tried, and listed if it is not audio.
NOT_AUDIO = {".csv", ".db", ".ini", ".jpg", ".json", ".lab", ".md", ".png", ".textgrid", ".toml", ".tsv", ".txt"}
Source = Path | tuple[Path, ...]  # a tuple holds files that are already listed


def read_lines(path: Path) -> list[str]:
    try:
        # Files that were joined have a byte-order mark inside too.
        lines = [line.removeprefix("\ufeff") for line in path.read_text(encoding="utf-8").split("\n")]
    except UnicodeDecodeError:
        raise AudioError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    if any("\0" in line for line in lines):
        raise AudioError(f"{path} is not UTF-8 text; save it as UTF-8")
    return lines


def unquoted(text: str) -> str:
    """Without spaces around it, or the quotes that file managers and spreadsheets add."""
    text = text.strip()
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] in "\"'" else text


def read_list(path: Path) -> list[Path]:
    """The paths in a text file, one a line, relative to its folder."""
    return [path.parent / system_text(name) for name in map(unquoted, read_lines(path)) if name]


def _walk(folder: Path) -> list[Path]:
    """A subfolder that cannot be opened is listed last, so that it is reported as a file would be."""
    files, seen, faults = [], set(), list[OSError]()
    for parent, subfolders, names in os.walk(folder, onerror=faults.append, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            subfolders.clear()
            continue
        seen.add(real)
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        files += [Path(parent, name) for name in sorted(names) if not name.startswith(".")]
    closed = [Path(fault.filename) for fault in faults if Path(fault.filename) != folder]
    return [file for file in files if file.suffix.lower() not in NOT_AUDIO and file.is_file()] + closed


def list_recordings(source: Source) -> list[Path]:
    """The files that may be audio, in a fixed order: under a folder, following links; in a .txt list; or itself."""
    if isinstance(source, tuple):
        return list(source)
    if source.is_dir():
        recordings = _walk(source)
    elif source.suffix.lower() == ".txt":
        recordings = read_list(source)
    elif source.exists():
        recordings = [source]
    else:
        raise AudioError(f"{source} does not exist")
    if not recordings:
        raise AudioError(f"{source} holds no recordings")
    return recordings
