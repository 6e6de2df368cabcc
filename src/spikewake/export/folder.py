"""Writes an export's files: all of them, or none."""

import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from spikewake.errors import SpikewakeError


def write_folder(out: Path, files: Mapping[str, bytes], force: bool) -> None:
    """`out` must be new or empty. With `force`, files of the same names are replaced, and all others stay.

    A name may have folders in it, with `/` between them.
    """
    _check_room(out, files, force)
    with ExitStack() as undo:
        _make_folders(out, undo)
        with tempfile.TemporaryDirectory(dir=out, prefix=".partial-") as staging, ExitStack() as undo_moves:
            staged = {out / name: Path(staging, str(index)) for index, name in enumerate(files)}
            for new, data in zip(staged.values(), files.values(), strict=True):
                new.write_bytes(data)
            for path, new in staged.items():
                _make_folders(path.parent, undo_moves)
                if path.is_symlink() or path.exists():
                    undo_moves.callback(path.rename(new.with_suffix(".old")).rename, path)
                undo_moves.callback(new.rename(path).unlink)
            undo_moves.pop_all()
        undo.pop_all()


def _check_room(out: Path, files: Mapping[str, bytes], force: bool) -> None:
    if out.is_dir() and not force and any(out.iterdir()):
        raise SpikewakeError(f"{out} is not empty: choose another folder, or replace the export's files with --force")
    for path in (out / name for name in files):
        if path.is_dir():
            raise SpikewakeError(f"cannot write {path}: it is a folder")
        for parent in path.parents:
            if parent.exists() and not parent.is_dir():
                raise SpikewakeError(f"cannot write {path}: {parent} is not a folder")


def _make_folders(folder: Path, undo: ExitStack) -> None:
    for path in [*reversed(folder.parents), folder]:
        if not path.is_dir():
            path.mkdir()
            undo.callback(path.rmdir)
