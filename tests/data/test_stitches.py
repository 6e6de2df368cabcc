"""Stitching, in a toy language in which each phone sounds in its own band."""

import itertools

import numpy as np
import pytest

from spikewake.data.cache import FeatureCache
from spikewake.data.corpus import CLIP
from spikewake.data.phones import UNKNOWN, PhoneLabels
from spikewake.data.stitches import Stitcher
from spikewake.features.filter_banks import design
from spikewake.recipe import Recipe

PHONES, PAUSE, WORD = 7, 0, [1, 2, 3, 4, 5]
ACCENT, OF = 6, 3  # it sounds almost like this phone
OWN_MARK = 39


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    cache, rng = FeatureCache(tmp_path_factory.mktemp("cache"), design(Recipe().front_end)), np.random.default_rng(0)
    starts, labels = [-1], [UNKNOWN]

    def clip(said, length, is_take):
        log_mel = np.full((len(said), 40), 5000, np.int16)
        for row, phone in zip(log_mel, said, strict=True):
            row[4 * phone] += 3000 * (phone != PAUSE)
            row[4 * OF] += 2600 * (phone == ACCENT)
        log_mel[:, OWN_MARK] += np.int16(800 * is_take)
        start, frames = cache.store(np.repeat(log_mel, length, axis=0))
        starts.extend(start + length * np.arange(len(said) + 1) - (np.arange(len(said) + 1) == len(said)))
        labels.extend([*said, UNKNOWN])
        return np.array([(start, frames, 0, 0, True, False, -1, (length, frames - length))], CLIP)

    speech = clip((1 + np.cumsum(rng.integers(1, PHONES - 1, 20_000)) % (PHONES - 1)).tolist(), 6, False)
    take = clip([PAUSE, *WORD, PAUSE], 12, True)
    return Stitcher(PhoneLabels(PHONES, np.array(starts), np.array(labels)), speech, cache), take, cache


def words_of(clips, cache):
    return [cache.frames()[clip["start"] :][slice(*clip["word"])].astype(int) for clip in clips[:300]]


def phones_in(word):
    heard = (word[:, : 4 * PHONES : 4] - word[:, 1 : 4 * PHONES : 4]).argmax(1)
    return [phone for phone, _ in itertools.groupby(heard.tolist())]


def test_a_stitched_take_has_the_word_s_phones_at_its_pace_and_other_voices(toy):
    stitcher, take, cache = toy
    words = words_of(stitcher.stitched(take, is_word=True), cache)
    assert [phones_in(word) for word in words] == [WORD] * 300
    assert {len(word) for word in words} == {60}
    assert np.mean([np.ptp(word[:, OWN_MARK] - word[:, OWN_MARK - 1]) > 200 for word in words]) > 0.6


def test_a_near_miss_differs_anywhere_in_the_word_and_never_by_an_accent_alone(toy):
    stitcher, take, cache = toy
    said = [phones_in(word) for word in words_of(stitcher.stitched(take, is_word=False), cache)]
    assert WORD not in [[OF if phone == ACCENT else phone for phone in phones] for phones in said]
    assert {len(phones) for phones in said} >= {3, 5}
    assert (np.array([phones for phones in said if len(phones) == 5]) != WORD).mean(0).min() > 0.1


def test_takes_with_no_alignment_give_nothing(toy):
    stitcher, take, _ = toy
    take = take.copy()
    take["start"] += 10_000
    assert not len(stitcher.stitched(take, is_word=True))
