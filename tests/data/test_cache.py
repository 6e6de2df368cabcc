import os
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest
from beeps import beeps, encode
from full_disk import room_for
from numpy.testing import assert_array_equal

from spikewake.augment.waveforms import Variant
from spikewake.data.cache import FeatureCache, Job
from spikewake.features.filter_banks import design
from spikewake.features.log_mel import measure_log_mel
from spikewake.recipe_tables import FrontEndRecipe

FRONT_END = design(FrontEndRecipe())


@pytest.fixture
def log_mel_of(tmp_path):
    def log_mel_of(path):
        cache = FeatureCache(tmp_path / "cache", FRONT_END)
        [[[(start, frames)]]] = cache.fetch([Job(path, (Variant(),))], 1)
        return np.array(cache.frames()[start : start + frames]), len(cache.frames())

    return log_mel_of


def test_a_file_is_decoded_once_and_again_when_it_changes(log_mel_of, tmp_path):
    path, first, second = tmp_path / "a.wav", beeps([0.2], 1), beeps([0.5], 1)
    path.write_bytes(encode(first))
    log_mel, stored = log_mel_of(path)
    assert_array_equal(log_mel, measure_log_mel(FRONT_END, first))
    assert log_mel_of(tmp_path / "cache" / ".." / "a.wav")[1] == stored
    times = path.stat()
    path.write_bytes(encode(second))
    os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))  # the same size and date, as after `cp -p`
    assert_array_equal(log_mel_of(path)[0], measure_log_mel(FRONT_END, second))


@pytest.mark.parametrize("size", [0, 1001])
def test_frames_that_were_cut_are_decoded_again(log_mel_of, tmp_path, size):
    (path := tmp_path / "a.wav").write_bytes(encode(beeps([0.2], 1)))
    before, _ = log_mel_of(path)
    [frames] = (tmp_path / "cache").glob("*/levels.i16")
    os.truncate(frames, size)
    assert_array_equal(log_mel_of(path)[0], before)


def test_only_the_spectrum_needs_a_cache_of_its_own(tmp_path):
    changes = {}, {"floor_subtracted": 1}, {"bands": 32}, {"microphones": 2}, {"filters": "gammatone"}
    folders = [FeatureCache(tmp_path, design(FrontEndRecipe(**change))).folder for change in changes]
    assert folders[0] == folders[1]
    assert len(set(folders)) == 4


@pytest.mark.parametrize("pending_bytes", [0, 1 << 30])
def test_a_long_damaged_file_does_not_fill_the_cache_on_every_run(tmp_path, monkeypatch, pending_bytes):
    monkeypatch.setattr("spikewake.data.cache.PENDING_BYTES", pending_bytes)
    monkeypatch.setattr(FeatureCache, "_decode_all", lambda cache, jobs, _: cache._decode(jobs))  # in this process
    (path := tmp_path / "a.wav").write_bytes(encode(beeps([1], 130))[:-100_000])
    cache, sizes = FeatureCache(tmp_path, FRONT_END), []
    for _ in range(2):
        [fault] = cache.fetch([Job(path, (Variant(),))], 1)
        assert "cut short" in str(fault)
        sizes.append(len(cache.frames()))
    assert sizes[0] == sizes[1]


def test_a_full_disk_gets_its_room_back(log_mel_of, tmp_path):
    for name, seconds in ("short.wav", 3), ("long.wav", 20):
        (tmp_path / name).write_bytes(encode(beeps([0.2], seconds)))
    before, stored = log_mel_of(tmp_path / "short.wav")
    with pytest.raises(OSError, match=r"levels\.i16"), room_for(100_000):
        log_mel_of(tmp_path / "long.wav")
    after, still_stored = log_mel_of(tmp_path / "short.wav")
    assert (after.tolist(), still_stored) == (before.tolist(), stored)


DECODE_IN_A_WORKER = """
import os, pathlib, signal, sys
from spikewake.data import cache
from spikewake.features.filter_banks import design
from spikewake.recipe_tables import FrontEndRecipe

class Fatal(cache.FeatureCache):
    def _decode(self, task):
        os.kill(os.getppid() if sys.argv[1] == "parent" else os.getpid(), signal.SIGKILL)

if __name__ == "__main__":
    cache.BYTES_A_TASK = 0
    jobs = [cache.Job(pathlib.Path(file), (cache.Variant(),)) for file in (__file__, sys.executable)]
    Fatal(pathlib.Path(__file__).parent, design(FrontEndRecipe())).fetch(jobs, 1)
"""


@pytest.mark.parametrize(
    ("victim", "code", "said"),
    [("parent", -signal.SIGKILL, ""), ("worker", 1, "TrainingError: a process that decodes")],
)
def test_a_kill_leaves_no_process_waiting(tmp_path, victim, code, said):
    (script := tmp_path / "decode.py").write_text(DECODE_IN_A_WORKER)
    # This returns only when every process that holds the pipes has ended.
    done = subprocess.run([sys.executable, script, victim], capture_output=True, text=True, timeout=120, check=False)
    assert (done.returncode, said in done.stderr) == (code, True)


def test_a_moved_folder_is_not_decoded_again_but_a_copy_gets_its_own_frames(tmp_path):
    (here := tmp_path / "here").mkdir()
    for name, start in ("a.wav", 0.2), ("b.wav", 0.5), ("room.wav", 0.1):
        (here / name).write_bytes(encode(beeps([start], 1)))
    cache = FeatureCache(tmp_path / "cache", FRONT_END)

    def fetch(folder):
        variants = Variant(), Variant(room=folder / "room.wav")
        return np.array(cache.fetch([Job(folder / name, variants) for name in ("a.wav", "b.wav")], 1)).tolist()

    first, stored = fetch(here), len(cache.frames())
    shutil.copytree(here, there := tmp_path / "there")  # as a move to another disk does
    shutil.rmtree(here)
    assert (fetch(there), len(cache.frames())) == (first, stored)
    assert fetch(shutil.copytree(there, here)) != first == fetch(there)
