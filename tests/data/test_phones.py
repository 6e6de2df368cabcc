"""Alignments and splices, on levels whose content is known."""

import os
import re
import subprocess
import sys

import numpy as np
import pytest

from spikewake.data.batches import PLACE, Planner
from spikewake.data.cache import FeatureCache
from spikewake.data.corpus import CLIP
from spikewake.data.phones import Alignments, PhoneLabels
from spikewake.data.sampler import sampler_of_takes
from spikewake.data.splices import spliced_takes
from spikewake.errors import TrainingError
from spikewake.features.filter_banks import design
from spikewake.recipe import Recipe

FRONT_END = design(Recipe().front_end)
# An aligned file, the same at half the speed, and a file with no alignment.
CLIPS = np.array(
    [
        (100, 100, 0, 0, True, False, -1, (20, 80)),
        (0, 100, 1, 0, True, False, -1, (20, 80)),
        (200, 200, 0, 0, False, False, -1, (40, 160)),
    ],
    CLIP,
)
CLEAN = "a.wav\t0.2\t0.5\tK\na.wav\t0.5\t0.8\tAH\nabsent.wav\t0\t1\tK\n"


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "phones.tsv").write_bytes(text.encode())
        files = {100: (tmp_path / "a.wav", 0), 0: (tmp_path / "b.wav", 0)}
        return Alignments(tmp_path / "phones.tsv").in_cache([CLIPS], files, FRONT_END)

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n\r\n"),
        CLEAN.replace("\t", " \t ").replace("\n", "\t\n"),
        re.sub(r"\S+", r'"\g<0>"', CLEAN),
    ],
)
def test_every_variant_of_an_aligned_file_is_labelled(read, text):
    phones = read(text)
    expected = np.repeat([-1, 0, 1, -1, 0, 1, -1], [121, 30, 30, 60, 60, 60, 50])
    assert phones.at(np.arange(-1, 410)).tolist() == expected.tolist()
    assert (phones.count, phones.cover(CLIPS).tolist()) == (2, [True, False, True])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a.wav 0 1 K", "line 1"),
        (CLEAN + "a.wav\t2\t1\tK", "line 4"),
        ("a.wav\tnan\t1\tK", "line 1"),
        ("a.wav\t0,2\t0,5\tK", r"such as 1\.25.*0,2"),
        ("c.wav\t0\t1\tK", "names none"),
    ],
)
def test_a_bad_alignment_is_named(read, text, message):
    with pytest.raises(TrainingError, match=message):
        read(text)


@pytest.mark.parametrize("seed", range(5))
def test_each_head_names_the_last_phone_until_its_delay_after_the_word(read, seed):
    changes = {"phones": {"delays_ms": [0, 150]}, "training": {"answer_ms": [0, 300]}, "augment": {"speech_after": 0}}
    planner = Planner(Recipe.from_table(changes), [CLIPS[:1]], CLIPS[1:2], CLIPS[:0], phones=read(CLEAN))
    batch = planner.plan(np.random.default_rng(seed), np.empty(0, PLACE))
    for answer, heads in zip(batch.answer[batch.word == 0], batch.phones[batch.word == 0], strict=True):
        lags = [np.flatnonzero(labels == 1)[-1] + 1 - np.flatnonzero(answer)[0] for labels in heads]
        assert lags == pytest.approx([0, 5], abs=1)


def test_a_splice_keeps_the_sounds_in_order_and_joins_two_voices(tmp_path):
    cache, rows = FeatureCache(tmp_path, FRONT_END), []
    for voice, (length, loudness) in enumerate([(20, 9000), (26, 8000)]):
        log_mel = np.full((40 + 3 * length, 40), loudness - 4000, np.int16)
        for sound in range(3):
            log_mel[20 + sound * length :][:length, 10 * sound : 10 * sound + 8] = loudness
        log_mel[20:-20:2, 35 + voice] += 1500  # a voice's mark
        rows.append((*cache.store(log_mel), voice, 0, True, False, -1, (20, 20 + 3 * length)))
    joined = 0
    for clip in spliced_takes(sampler_of_takes(np.array(rows, CLIP), Recipe()), cache)[:100]:
        word = cache.frames()[clip["start"] :][: clip["frames"]][slice(*clip["word"])].astype(int)
        sounds = word[:, [4, 14, 24]].argmax(1)
        assert (np.diff(sounds) >= 0).all()
        assert np.bincount(sounds, minlength=3).min() >= 8
        assert np.ptp(word.max(1)) < 300
        joined += len({int(np.ptp(end[:, 35:37], axis=0).argmax()) for end in (word[:8], word[-8:])}) == 2
    assert 30 < joined < 70


def test_an_earlier_phone_is_named_only_if_it_is_near_and_in_the_same_recording():
    phones = PhoneLabels(4, np.array([-1, 0, 10, 20, 80, 90, 100]), np.array([-1, 0, 1, 2, 3, -1, 0]))
    frames = np.array([-1, 5, 25, 75, 85, 105])
    assert phones.before(frames, np.arange(3)[:, None], 50).tolist() == [
        [-1, 0, 2, 2, 3, 0],
        [-1, -1, 1, -1, 2, -1],
        [-1, -1, 0, -1, -1, -1],
    ]


IN_AN_ASCII_LOCALE = """
from pathlib import Path
from data.test_phones import CLIPS, FRONT_END, Alignments
from spikewake.files.listing import list_recordings
[found] = list_recordings(Path("takes"))
assert list_recordings(Path("list.txt")) == [found]
assert Alignments(Path("phones.tsv")).in_cache([CLIPS], {100: (found, 0), 0: (Path("b.wav"), 0)}, FRONT_END).count == 1
"""


def test_lists_name_files_in_a_script_that_the_locale_lacks(tmp_path):
    (tmp_path / "takes").mkdir()
    (tmp_path / "takes/北京é.wav").touch()
    (tmp_path / "list.txt").write_text("takes/北京é.wav\n", encoding="utf-8")
    (tmp_path / "phones.tsv").write_text("takes/北京é.wav\t0.2\t0.5\tK\n", encoding="utf-8")
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run([sys.executable, "-c", IN_AN_ASCII_LOCALE], cwd=tmp_path, env=ascii_only, check=True)


def test_the_next_phone_is_named_only_within_a_recording():
    phones = PhoneLabels(4, np.array([-1, 0, 10, 20, 30]), np.array([-1, 0, 1, -1, 2]))
    assert phones.before(np.array([-1, 5, 15, 25]), np.array([-1]), 50).tolist() == [-1, 1, -1, -1]


def test_words_that_join_are_found_in_every_variant(read):
    rows = "0\t0.1\tSIL", "0.1\t0.3\tK\tkey", "0.3\t0.4\tIY", "0.4\t0.6\tAH\ta", "0.6\t0.7\tSIL", "0.7\t0.9\tK\tkey"
    assert read("".join(f"a.wav\t{row}\n" for row in rows)).word_starts.tolist() == [-1, 140, 280]
