"""Planning and mixing, on levels whose content is known."""

import numpy as np
import pytest

from spikewake.data.batches import PLACE, Planner
from spikewake.data.cache import FeatureCache
from spikewake.data.corpus import CLIP, hold_out
from spikewake.data.mixer import Mixer
from spikewake.features.filter_banks import design
from spikewake.features.log_mel import FULL_SCALE_OCTAVES, OCTAVE_DB, measure_log_mel
from spikewake.recipe import Recipe
from spikewake.recipe_tables import FrontEndRecipe

WORD_BAND, SPEECH_BAND, WORD_FRAMES = 10, 30, (30, 90)


def clip_of(cache, band, frames, sounding):
    log_mel = np.zeros((frames, 40), np.int16)
    log_mel[slice(*sounding), band] = 9000
    return np.array([(*cache.store(log_mel), 0, 0, True, False, -1, sounding)], CLIP)


@pytest.mark.parametrize("seed", range(10))
def test_the_answer_is_due_where_the_word_ends(tmp_path, seed):
    steady = {"warp_bands": 0, "formants": [1, 1], "colour_db": 0, "level_dbfs": [-20, -20], "tempo": 0.22}
    recipe = Recipe.from_table({"augment": steady})
    cache = FeatureCache(tmp_path, design(recipe.front_end))
    word, speech = clip_of(cache, WORD_BAND, 130, WORD_FRAMES), clip_of(cache, SPEECH_BAND, 500, (0, 500))
    batch = Planner(recipe, [word], speech, speech[:0]).plan(np.random.default_rng(seed), np.zeros(1, PLACE))
    sounding = Mixer(cache).log_mel(batch.mix_plan, 1)[:, :, WORD_BAND] / 256 > FULL_SCALE_OCTAVES - 25 / OCTAVE_DB
    is_word, lengths = batch.word == 0, sounding.sum(axis=1)
    assert is_word.sum() == recipe.batch.words
    assert (lengths[~is_word] > 0).sum() == recipe.batch.part_words
    assert lengths[is_word].min() > 40
    assert batch.silence[~is_word].all()
    assert not (batch.answer & batch.silence).any()
    for frames, answer in zip(sounding[is_word], batch.answer[is_word], strict=True):
        delays_ms = 10 * ((np.flatnonzero(answer) + 1) * recipe.step_frames - np.flatnonzero(frames)[-1] - 1)
        assert (delays_ms[0], delays_ms[-1]) == pytest.approx(recipe.training.answer_ms, abs=40)


@pytest.mark.parametrize("filters", ["mel", "gammatone"])
def test_white_noise_is_flat_at_its_level(filters):
    noise = np.random.default_rng(0).normal(0, 3276.8, 160_000).astype(np.int16)
    power = np.exp2(measure_log_mel(design(FrontEndRecipe(filters=filters)), noise) / 256).mean(axis=0)
    assert np.abs((np.log2(power) - FULL_SCALE_OCTAVES) * OCTAVE_DB + 20).max() < 1


def test_no_variant_of_a_held_out_piece_is_trained_on():
    rows = [
        (0, 9, piece, piece // 100, variant == 0, False, -1, (0, 0)) for piece in range(130) for variant in range(3)
    ]
    kept, held = hold_out(np.array(rows, CLIP), 0.2)
    assert not set(kept["piece"]) & set(held["piece"])
    assert held["original"].all()
    assert np.bincount(held["group"]).tolist() == [20, 6]


@pytest.mark.parametrize(("first_folder", "share"), [(0, 0.25), (0.7, 0.7)])
def test_folders_of_takes_are_drawn_by_the_root_of_their_size_or_as_told(first_folder, share):
    takes = np.array([(1000 * (n > 0), 130, n, n > 0, True, False, -1, WORD_FRAMES) for n in range(10)], CLIP)
    recipe = Recipe.from_table({"batch": {"words": 1000, "first_folder": first_folder}})
    batch = Planner(recipe, [takes], takes, takes[:0]).plan(np.random.default_rng(0), np.empty(0, PLACE))
    assert (batch.mix_plan.positions[:1000, 0].max(axis=1) < 1000).mean() == pytest.approx(share, abs=0.05)


def test_the_short_end_of_a_long_file_is_not_all_that_is_held_out():
    rows = [(0, frames, piece, 0, True, False, -1, (0, 0)) for piece, frames in enumerate([6000] * 5 + [80])]
    assert hold_out(np.array(rows, CLIP), 0.15)[1]["piece"].tolist() == [4, 5]


@pytest.mark.parametrize(("even", "share"), [(True, 0.5), (False, 0.9)])
def test_words_are_drawn_evenly_or_by_their_takes(even, share):
    takes = np.array([(0, 130, n, 0, True, False, -1, WORD_FRAMES) for n in range(10)], CLIP)
    recipe = Recipe().changed(batch={"words": 1000, "even_words": even})
    batch = Planner(recipe, [takes[:1], takes[1:]], takes, takes[:0]).plan(np.random.default_rng(0), np.empty(0, PLACE))
    assert batch.word[batch.word >= 0].mean() == pytest.approx(share, abs=0.05)
