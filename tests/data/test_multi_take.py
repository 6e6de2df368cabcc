"""Files that hold several takes."""

import numpy as np
import pytest
import tunes
from beeps import encode

from spikewake.audio import read_blocks
from spikewake.data.cache import FeatureCache
from spikewake.data.corpus import Loader
from spikewake.features.filter_banks import design
from spikewake.recipe import Recipe

RECIPE = Recipe().changed(augment={"word_variants": 2})


@pytest.fixture
def takes_of(tmp_path):
    def takes_of(samples, phrase_s=0):
        (path := tmp_path / "memo.wav").write_bytes(encode(samples.astype(np.int16)))
        loader = Loader(FeatureCache(tmp_path, design(RECIPE.front_end)), RECIPE, [], 1, lambda _, why: print(why))
        return loader.words([[path]], varied=True, phrase_s=phrase_s)

    return takes_of


def recording(rng, sounds, pause_s=(0.7, 2)):
    parts = [np.pad(sound, (round(16000 * rng.uniform(*pause_s)), 0)) for sound in sounds]
    samples = np.concatenate([*parts, np.zeros(8000)])
    return samples + rng.normal(0, 15, len(samples))


@pytest.mark.parametrize(("seed", "count"), [(0, 2), (1, 3), (2, 10), (3, 20)])
def test_every_take_is_found_in_every_variant(takes_of, seed, count):
    rng = np.random.default_rng(seed)
    words = [tunes.hum(rng, tunes.WORD, 0) for _ in range(count)]
    takes = takes_of(recording(rng, [4000.0 * word / word.std() for word in words], (1, 2)))
    assert len(takes) == 3 * count == 3 * len(set(takes["piece"]))
    lengths = np.diff(takes["word"])[:, 0]
    assert lengths[takes["original"]] == pytest.approx([len(word) / 160 for word in words], abs=4)
    assert (takes["word"][:, 0] > 20).all()
    assert (takes["word"][:, 1] < takes["frames"] - 20).all()


def test_a_cough_is_no_take_and_a_phrase_with_a_pause_is_one(takes_of):
    rng = np.random.default_rng(0)
    phrases = [np.concatenate([tunes.hum(rng, [0, 2], 0), np.zeros(6000), tunes.hum(rng, [1], 0)]) for _ in range(5)]
    takes = takes_of(recording(rng, [rng.normal(0, 3000, 2400), *phrases], (1.2, 2)))
    assert np.diff(takes["word"][takes["original"]])[:, 0] == pytest.approx([len(x) / 160 for x in phrases], abs=4)


@pytest.mark.parametrize("count", [1, 10])
@pytest.mark.parametrize("pause_s", [0.35, 0.5, 0.72])
@pytest.mark.parametrize("halves", [([0], [2, 1, 3]), ([0, 2], [1, 3])])
def test_a_phrase_with_a_long_pause_stays_whole(takes_of, count, pause_s, halves):
    rng = np.random.default_rng(0)
    words = [[4000 * (x := tunes.hum(rng, notes, 0)).astype(float) / x.std() for notes in halves] for _ in range(count)]
    phrases = [np.concatenate([first, np.zeros(round(16000 * pause_s)), last]) for first, last in words]
    takes = takes_of(recording(rng, phrases, (0.85, 1)), phrase_s=0.65)
    assert np.diff(takes["word"][takes["original"]])[:, 0] == pytest.approx([len(x) / 160 for x in phrases], abs=4)


@pytest.mark.parametrize("gains", [[8] + [1] * 9, [6, 1] * 5, [0] + [1] * 10, [2, 1]])
def test_a_thump_or_a_loud_take_hides_no_other(takes_of, gains):
    rng = np.random.default_rng(0)
    words = [tunes.hum(rng, tunes.WORD, 0).astype(float) for _ in gains]
    sounds = [
        600 * gain * x / x.std() if gain else rng.normal(0, 9000, 4000) for gain, x in zip(gains, words, strict=True)
    ]
    assert takes_of(recording(rng, sounds, (1, 2)))["original"].sum() == np.count_nonzero(gains)


def test_a_memo_of_minutes_loses_no_take(takes_of):
    rng = np.random.default_rng(0)
    takes = takes_of(recording(rng, [tunes.hum(rng, tunes.WORD, 0) for _ in range(70)]))
    assert takes["original"].sum() == 70
    assert np.diff(takes["word"]).min() > 40


def test_real_takes_in_one_file_are_split(takes_of, sample_corpus):
    files = sorted((sample_corpus / "wake" / "alexa" / "train").iterdir())[:10]
    sounds = [np.concatenate([block[0] for block in read_blocks(file)]) for file in files]
    takes = takes_of(
        recording(np.random.default_rng(0), [9000.0 * sound / abs(sound).max() for sound in sounds], (0, 0.5))
    )
    assert 9 <= takes["original"].sum() <= 10
