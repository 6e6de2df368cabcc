import errno
import os

import pytest
from full_disk import room_for

from spikewake.audio.wav import write_new
from spikewake.files import write_atomically


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("name", ["file", "n" * 255])
def test_it_replaces_the_file_and_leaves_nothing_else(tmp_path, name):
    write_atomically(tmp_path / name, b"old")
    write_atomically(tmp_path / name, b"new")
    assert contents(tmp_path) == {name: b"new"}


@pytest.mark.parametrize(
    ("write", "name"),
    [
        (lambda folder, data: write_atomically(folder / "a-001.wav", data), "a-001.wav"),
        (lambda folder, data: write_new(folder, "a", data), "a-002.wav"),
    ],
)
def test_a_failed_write_names_its_file_and_leaves_the_folder_as_it_was(tmp_path, write, name):
    (tmp_path / "a-001.wav").write_bytes(b"old")
    with pytest.raises(OSError) as fault, room_for(10):
        write(tmp_path, bytes(100))
    assert (fault.value.errno, fault.value.filename) == (errno.EFBIG, str(tmp_path / name))
    assert contents(tmp_path) == {"a-001.wav": b"old"}


@pytest.mark.parametrize(("rival", "expected"), [("a", {"a": b"rival"}), ("b", {"a": b"mine", "b": b"rival"})])
def test_two_writers_at_once_both_succeed(tmp_path, monkeypatch, rival, expected):
    def let_the_rival_write(_):
        monkeypatch.undo()
        write_atomically(tmp_path / rival, b"rival")

    monkeypatch.setattr(os, "fsync", let_the_rival_write)
    write_atomically(tmp_path / "a", b"mine")
    assert contents(tmp_path) == expected
