from pathlib import Path

import pytest

from spikewake.errors import SpikewakeError
from spikewake.export.folder import write_folder

FILES = {"a.c": b"new a", "example/main.c": b"new main", "z.h": b"new z"}


def contents(folder):
    """Folders are None."""
    paths = folder.rglob("*")
    return {path.relative_to(folder).as_posix(): path.read_bytes() if path.is_file() else None for path in paths}


def test_it_makes_the_folder_and_its_parents(tmp_path):
    write_folder(tmp_path / "deep" / "out", FILES, force=False)
    assert contents(tmp_path / "deep" / "out") == FILES | {"example": None}


def test_a_folder_with_anything_in_it_needs_force_which_keeps_other_files(tmp_path):
    mine = {"a.c": b"old a", "notes": b"mine"}
    write_folder(tmp_path, mine, force=False)
    with pytest.raises(SpikewakeError, match="--force"):
        write_folder(tmp_path, FILES, force=False)
    assert contents(tmp_path) == mine
    write_folder(tmp_path, FILES, force=True)
    assert contents(tmp_path) == mine | FILES | {"example": None}


def test_force_replaces_a_link_and_not_its_target(tmp_path):
    write_folder(tmp_path, {"mine": b"mine", "out/notes": b""}, force=False)
    (tmp_path / "out" / "a.c").symlink_to(tmp_path / "mine")
    write_folder(tmp_path / "out", FILES, force=True)
    assert ((tmp_path / "mine").read_bytes(), (tmp_path / "out" / "a.c").read_bytes()) == (b"mine", b"new a")


@pytest.mark.parametrize(("name", "message"), [("z.h/mine", "it is a folder"), ("example", "is not a folder")])
def test_force_never_swaps_a_file_and_a_folder(tmp_path, name, message):
    write_folder(tmp_path, {name: b"mine"}, force=False)
    before = contents(tmp_path)
    with pytest.raises(SpikewakeError, match=message):
        write_folder(tmp_path, FILES, force=True)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("out", [".", "deep/new"])
def test_a_failure_at_the_last_file_undoes_everything(tmp_path, monkeypatch, out):
    def rename(path, target, real=Path.rename):
        if target.name == "z.h":
            raise OSError("No space left on device")
        return real(path, target)

    write_folder(tmp_path, {"a.c": b"old a"}, force=False)
    monkeypatch.setattr(Path, "rename", rename)
    with pytest.raises(OSError, match="No space"):
        write_folder(tmp_path / out, FILES, force=True)
    assert contents(tmp_path) == {"a.c": b"old a"}
