import pytest

from spikewake import AudioError
from spikewake.files.listing import list_recordings


@pytest.fixture
def files(tmp_path):
    paths = [tmp_path / "a" / name for name in ("one two.wav", "北京.flac", "sub/three")]
    for path in [*paths, *(tmp_path / "a" / name for name in (".DS_Store", "._one.wav", "Thumbs.db", "notes.TXT"))]:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    return paths


def test_a_folder_without_its_clutter_or_loops(files, tmp_path):
    (tmp_path / "a" / "sub" / "loop").symlink_to(tmp_path / "a")
    assert list_recordings(tmp_path / "a") == files


@pytest.mark.parametrize("line", ["{}\n", "\ufeff{}\r\n", "\n {} \n\n", "{}\r", '"{}"\r\n', "'{}' \n"])
def test_a_list_as_people_save_it(files, tmp_path, line):
    (tmp_path / "list.txt").write_bytes("".join(line.format(f.relative_to(tmp_path)) for f in files).encode())
    assert list_recordings(tmp_path / "list.txt") == files


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le"])
def test_a_list_in_another_encoding_is_named(tmp_path, encoding):
    (tmp_path / "list.txt").write_text("a.wav\n", encoding)
    with pytest.raises(AudioError, match="UTF-8"):
        list_recordings(tmp_path / "list.txt")
