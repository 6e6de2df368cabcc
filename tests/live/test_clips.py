import os
import subprocess
import sys

import numpy as np
import pytest

from spikewake import Detection
from spikewake.audio import read_blocks
from spikewake.detector.clips import ClipKeeper

SOUND = np.random.default_rng(0).integers(-9000, 9000, (2, 160_000), np.int16)


@pytest.mark.parametrize("size", [512, 65536, 160_000])
def test_a_clip_holds_the_audio_around_its_detection(tmp_path, size):
    spans = {1.0: (0, 1.5), 5.0: (2, 5.5), 5.25: (2.25, 5.75), 9.75: (6.75, 10)}
    keeper = ClipKeeper(tmp_path / "new" / "folder", "talk", 2)
    for start in range(0, SOUND.shape[1], size):
        found = [Detection(time, "hey", 0.9, "en") for time in spans if start < time * 16000 <= start + size]
        keeper.add(SOUND[:, start : start + size], found)
    keeper.finish()
    for time, (start, end) in spans.items():
        [clip] = read_blocks(tmp_path / "new" / "folder" / f"hey_talk_{time:.2f}s.wav")
        assert np.array_equal(clip, SOUND[:, int(start * 16000) : int(end * 16000)])


def test_a_clip_whose_writing_is_interrupted_is_saved_at_the_finish(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    keeper = ClipKeeper(tmp_path, "talk", 2)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("spikewake.detector.clips.write_first_free", interrupt)
        keeper.add(SOUND, [Detection(1, "hey", 0.9, "en")])
    keeper.finish()
    assert [path.name for path in tmp_path.iterdir()] == ["hey_talk_1.00s.wav"]


def test_nothing_is_overwritten(tmp_path):
    (tmp_path / "hey_talk_1.00s.wav").write_text("mine")
    ClipKeeper(tmp_path, "talk", 2).add(SOUND, [Detection(1, "hey", 0.9, "en")] * 2)
    assert (tmp_path / "hey_talk_1.00s.wav").read_text() == "mine"
    assert {path.stem for path in tmp_path.iterdir()} == {"hey_talk_1.00s", "hey_talk_1.00s_2", "hey_talk_1.00s_3"}


@pytest.mark.parametrize(
    ("text", "part"),
    [
        ("北京", "北京"),
        ("नमस्ते", "नमस्ते"),
        ("../a b/c", "a-b-c"),
        ("-x:\n\udcff", "x"),
        ("..", "clip"),
        ("語" * 99, "語" * 26),
        ("خيارات\N{RIGHT-TO-LEFT OVERRIDE}", "خيارات"),
        ("cafe\N{COMBINING ACUTE ACCENT}", "café"),
        ("a" * 76 + " कि", "a" * 76),
    ],
)
def test_names_are_safe_in_any_script(tmp_path, text, part):
    ClipKeeper(tmp_path, text, 2).add(SOUND, [Detection(1, text, 0.9, "en")])
    assert [path.name for path in tmp_path.iterdir()] == [f"{part}_{part}_1.00s.wav"]


def test_a_name_is_written_in_a_locale_that_lacks_its_script(tmp_path):
    imports = "import numpy, pathlib, spikewake.detector.clips as clips"
    script = f"{imports}; clips.save_clip(pathlib.Path(), '\\u5317', numpy.ones((1, 9), 'h'))"
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0"}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=ascii_only, check=True)
    assert [path.name for path in tmp_path.iterdir()] == ["北-001.wav"]
