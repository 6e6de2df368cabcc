"""Folders as people really have them: wrong takes, stray wake words and copies."""

import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
import tunes
from beeps import encode

from spikewake.data.cache import FeatureCache
from spikewake.data.copies import without_copies
from spikewake.data.corpus import CLIP
from spikewake.data.gather import gather
from spikewake.data.leave_out import Cut, without_spans
from spikewake.data.sources import WordSources
from spikewake.errors import TrainingError
from spikewake.features.filter_banks import design
from spikewake.network import Network
from spikewake.recipe import Recipe
from spikewake.train.checkpoint import Checkpoint
from spikewake.train.trunk import load_trunk
from spikewake.word.screening.screen import MISLABELLED_FROM, _without_tonal_pairs, mislabelled_bar, screened
from spikewake.word.screening.segments import Segments

CPU, RECIPE = torch.device("cpu"), tunes.recipe(training={"steps": 400})


@pytest.fixture
def root(tmp_path):
    return tunes.write_corpus(tmp_path)


def gathered(root, **changes):
    return gather(replace(tunes.sources(root), **changes), RECIPE, root / "cache", 1, print)


def left_out(said):
    return sorted(re.match(r"left out \S+/(\w+/[^/ :]+(?: at \d+:\d+)?):", x)[1] for x in said if "left out" in x)


def seconds(*tables):
    return sum(clips["frames"][clips["original"]].sum() for clips in tables) / 100


def test_wrong_takes_and_stray_words_are_named_and_left_out(root):
    rng, said, wrong = np.random.default_rng(1), [], ["02", "05", "09", "12", "16", "23"]  # the last is held out
    for name in wrong:
        (root / "word" / f"{name}.wav").write_bytes(encode(tunes.hum(rng, (3, 3, 0, 0))))
    household = [np.resize(tunes.chatter(rng, 30), 70 * 16000), tunes.hum(rng, tunes.WORD), tunes.chatter(rng, 10)]
    (root / "other" / "00.wav").write_bytes(encode(np.concatenate(household)))
    (root / "other" / "zz.wav").write_bytes(encode(tunes.hum(rng, tunes.WORD, 0.2)))  # held out
    (root / "noise" / "tv.wav").write_bytes(encode(tunes.hum(rng, tunes.WORD, 0.2)))
    before = gathered(root)
    after = screened(before, ["tune"], RECIPE, None, CPU, said.append)

    strays = ["noise/tv.wav at 0:00", "other/00.wav at 1:10", "other/zz.wav at 0:00"]
    assert left_out(said) == [*strays, *(f"word/{name}.wav at 0:00" for name in wrong)]
    assert len(before.words[0]) - len(after.words[0]) == 5 * 3  # with their variants
    assert len(before.held_out.words[0]) - len(after.held_out.words[0]) == 1
    assert 1 < seconds(before.negatives) - seconds(after.negatives) < 3
    assert len(before.held_out.negatives) > len(after.held_out.negatives)
    assert len(before.noise) > len(after.noise)


def test_clean_folders_lose_nothing(training_set_for):
    before, said = training_set_for(RECIPE), []
    after = screened(before, ["tune"], RECIPE, None, CPU, said.append)
    assert said == ['checking which recordings hold "tune"']
    assert after.fingerprint() == before.fingerprint()


def test_a_stray_must_stand_clear_of_the_hard_negatives():
    rng = np.random.default_rng(0)
    for strays in (0, 3, 100):
        assert (
            MISLABELLED_FROM
            <= mislabelled_bar(np.append(rng.normal(0.3, 0.1, 200), rng.uniform(0.9, 1.1, strays)))
            < 0.9
        )
    poorly_judged = rng.uniform(0.4, 1.1, 300)
    assert mislabelled_bar(poorly_judged) > poorly_judged.max()


@pytest.mark.parametrize("seed", range(20))
def test_a_cut_takes_its_frames_from_every_variant_and_only_short_rests_besides(seed):
    rng = np.random.default_rng(seed)
    clips = np.array([(1000 * n, 1000, n // 2, 0, n % 2 == 0, False, -1, (0, 0)) for n in range(4)], CLIP)
    spans = [Cut(0, first, first + 200) for first in rng.integers(-100, 950, rng.integers(1, 5))]
    is_wanted, is_kept = np.ones(4000, bool), np.zeros(4000, bool)
    for _, first, end in spans:
        is_wanted[:2000].reshape(2, -1)[:, max(first, 0) : end] = False
    for start, frames in without_spans(clips, spans, design(RECIPE.front_end))[["start", "frames"]].tolist():
        is_kept[start : start + frames] = True
    assert not (is_kept & ~is_wanted).any()
    for lost in (is_wanted & ~is_kept).reshape(4, -1):
        assert np.convolve(lost, np.ones(100)).max() < 100


def test_copies_of_held_out_audio_are_not_trained_on(root):
    shutil.copy(root / "word" / "23.wav", root / "word" / "00 (copy).wav")
    shutil.copy(root / "other" / "19.wav", root / "other" / "0.wav")
    shutil.copy(root / "other" / "19.wav", root / "noise" / "same.wav")
    for name in ("00-silence.wav", "silence.wav"):
        (root / "other" / name).write_bytes(encode(np.zeros(16000, np.int16)))
    before, said = gathered(root), []
    after = without_copies(before, said.append)
    assert [line.split(": ")[0].split("/")[-1] for line in said] == ["00 (copy).wav", "0.wav", "same.wav"]
    assert len(before.words[0]) - len(after.words[0]) == 3
    assert seconds(before.negatives) - seconds(after.negatives) == pytest.approx(
        seconds(before.noise) - seconds(after.noise)
    )
    assert seconds(after.noise) < 3


def test_a_copy_of_the_whole_folder_cannot_be_held_out(root):
    shutil.copytree(root / "word", root / "again")
    with pytest.raises(TrainingError, match="all the positives are both trained on and held out"):
        without_copies(gathered(root, words=[WordSources("tune", [root / "word"], [root / "again"])]), print)


def test_mined_places_do_not_resume_among_other_negatives(training_set_for, tmp_path):
    training_set, network = training_set_for(RECIPE), Network(RECIPE)
    whole, cut = (
        Checkpoint(
            tmp_path / "a.model",
            RECIPE,
            load_trunk(RECIPE),
            training_set,
            kept=replace(training_set, negatives=training_set.negatives[n:]),
        )
        for n in (0, 1)
    )
    whole.save({"network": network.state_dict(), "mined": [[(3, 4)]]})
    assert [x.load(network, print)["mined"] for x in (whole, cut)] == [[[(3, 4)]], [[]]]


@pytest.mark.parametrize(("tag", "left_out"), [("en", [0, 200]), ("zh-TW", [200])])
def test_a_lone_word_among_the_negatives_may_be_a_tonal_twin(tmp_path, tag, left_out):
    clips = np.array([(0, 200, 0, 0, True, False, -1, (0, 0)), (200, 900, 1, 0, True, False, -1, (0, 0))], CLIP)
    strays = Segments(FeatureCache(tmp_path, design(Recipe().front_end)), clips, np.array([150, 500]))
    recipe, said = Recipe.resolve("default", language=tag), []
    found = _without_tonal_pairs(strays, "北京", recipe, {0: (tmp_path / "twin.wav", 0)}, said.append)
    assert found.clips["start"].tolist() == left_out
    assert ["twin.wav" in line for line in said] == [True] * (2 - len(left_out))
