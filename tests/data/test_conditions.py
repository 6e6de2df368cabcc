"""The conditions of everyday life, as training hears them."""

import numpy as np
import pytest
from scipy.signal import correlate

from spikewake.augment.channel import Channel
from spikewake.augment.distortions import CODECS, Clipping, Codec
from spikewake.data.batches import FRONT, PLACE, TALKERS, Planner
from spikewake.data.cache import FeatureCache
from spikewake.data.corpus import CLIP
from spikewake.data.mixer import Mixer
from spikewake.data.phones import PhoneLabels
from spikewake.features.filter_banks import band_edges, design
from spikewake.features.log_mel import OCTAVE_DB
from spikewake.recipe import Recipe

PLAIN = {"warp_bands": 0, "colour_db": 0, "formants": [1, 1], "babble": 0, "band_limited": 0, "processed": 0}
PLAIN |= {"cold_start": 0, "speech_before": 0, "speech_after": 0, "level_dbfs": [-20, -20]}
CENTRES = band_edges(Recipe().front_end)[1:-1]
WORD_BAND, SPEECH_BAND = 12, 30


@pytest.fixture
def mixed(tmp_path):
    """A batch of a word in one band and speech in another, and its levels in dB."""

    def mixed(word_bands=WORD_BAND, **augment):
        recipe = Recipe.from_table({"augment": PLAIN | augment, "batch": {"words": 100, "speech": 100, "mined": 0}})
        cache, clips = FeatureCache(tmp_path, design(recipe.front_end)), []
        for frames, span, bands in ((130, (30, 90), word_bands), (500, (0, 500), SPEECH_BAND)):
            log_mel = np.zeros((frames, 40), np.int16)
            log_mel[slice(*span), bands] = 9000
            clips.append(np.array([(*cache.store(log_mel), 0, 0, True, False, -1, span)], CLIP))
        batch = Planner(recipe, clips[:1], clips[1], clips[1][:0]).plan(np.random.default_rng(0), np.empty(0, PLACE))
        return batch, OCTAVE_DB / 256 * Mixer(cache).log_mel(batch.mix_plan, 1)

    return mixed


def test_one_to_three_talkers_are_together_as_far_down_as_asked(mixed):
    batch, _ = mixed(babble=1, babble_db=[10, 10])
    speaks, loudness = batch.mix_plan.positions[:, TALKERS].max(2) >= 0, batch.mix_plan.loudness_dbfs
    assert set(speaks.sum(1)) == {1, 2, 3}
    together = 10 * np.log10((10 ** (loudness[:, TALKERS] / 10) * speaks).sum(1))
    assert loudness[:, FRONT] - together == pytest.approx(10)


def test_a_band_limit_takes_the_high_bands_and_leaves_the_middle(mixed):
    batch, db = mixed(slice(None), band_limited=1)
    word = db[batch.word == 0].max(1)
    assert (word[:, 15] - word[:, -1]).min() > 9  # the highest limit lies within the last band
    assert np.abs(word[:, 15] - word[:, np.searchsorted(CENTRES, 2800)]).max() < 1
    assert 0.5 < (word[:, 15] - word[:, np.searchsorted(CENTRES, 4400)] > 25).mean() < 0.9


def test_formants_move_both_ways_and_stay_in_their_range(mixed):
    batch, db = mixed(formants=[0.8, 1.3])
    scales = CENTRES[db[batch.word == 0].max(1).argmax(1)] / CENTRES[WORD_BAND]
    assert 0.75 < scales.min() < 0.9
    assert 1.15 < scales.max() < 1.4


def test_a_cold_start_comes_just_before_the_word(mixed):
    (batch, db), (_, whole) = mixed(cold_start=1), mixed()
    channel = batch.mix_plan.channel
    assert 0 < channel.is_gated.mean() < 0.5
    assert np.array_equal(batch.opened, channel.first_frame // 3)
    for window in np.flatnonzero(batch.word == 0):
        own, uncut, opens = db[window], whole[window], channel.first_frame[window]
        assert -8 <= np.flatnonzero(uncut[:, WORD_BAND] > uncut.max() - 3)[0] - opens <= 35  # the tempo wavers
        assert np.array_equal(own[opens:], uncut[opens:])
        assert (own[:opens] == (0 if channel.is_gated[window] else own[opens])).all()


def test_no_condition_is_a_cue_to_the_word(mixed):
    batch, _ = mixed(band_limited=0.5, processed=0.5, cold_start=0.5, babble=0.5)
    channel, talks = batch.mix_plan.channel, batch.mix_plan.positions[:, TALKERS].max((1, 2)) >= 0
    for has in (channel.passband[:, -1] < 0.5, channel.suppression_db, channel.compression, channel.first_frame, talks):
        with_word, without = ((has[(batch.word == 0) == kind] > 0).mean() for kind in (True, False))
        assert 0.2 < with_word < 0.7
        assert with_word == pytest.approx(without, abs=0.2)


def through(power, suppression_db=0, compression=0):
    channel = Channel(np.ones((1, 40)), np.array([suppression_db]), np.array([compression]), *np.zeros((2, 1), int))
    channel.apply(changed := power[None].copy(), np.full(40, 1 / 40), 100)
    return 10 * np.log10(changed[0] / power).mean(1)


def test_suppression_lowers_the_noise_and_gain_control_raises_it():
    power = np.full((200, 40), 1e6, np.float32)
    power[100:150] *= 100
    assert through(power, suppression_db=20)[[50, 125]] == pytest.approx([-20, 0], abs=0.5)
    gain_db = through(power, compression=0.5)
    assert gain_db[[50, 125]] == pytest.approx([10, 0], abs=0.5)
    assert gain_db[100] > 8  # it has not yet noticed the sound


def vowel(samples=16000):
    time = np.arange(samples) / 16000
    phase = 2 * np.pi * (120 * time + 40 * time**2)
    return (2000 * np.hanning(samples) * sum(np.sin(n * phase) / n for n in range(1, 12)))[None].astype(np.float32)


def test_clipping_cuts_the_peaks_by_its_overload():
    clipped = Clipping(12).apply(sound := vowel())
    assert np.abs(clipped).max() == pytest.approx(np.abs(sound).max() / 4, rel=0.01)
    assert np.array_equal(clipped[faint := np.abs(sound) < 500], sound[faint])


@pytest.mark.parametrize(("container", "name", "rate", "bit_rates"), CODECS)
def test_a_codec_changes_the_sound_and_keeps_its_place(container, name, rate, bit_rates):
    codec, sound = Codec(container, name, rate, bit_rates[0]), vowel()
    coded = codec.apply(sound)
    assert coded.shape == sound.shape
    assert abs(correlate(coded[0], sound[0]).argmax() + 1 - sound.shape[1]) < 16
    assert 0.001 < np.std(coded - sound) / np.std(sound) < 1
    assert codec.apply(np.zeros((2, 1), np.float32)).shape == (2, 1)


def test_an_echo_decays_at_a_rooms_rate(mixed):
    batch, db = mixed(echo=1, hiss_dbfs=[-120, -120])
    rt60_s, share, damping = batch.mix_plan.echo.rooms[batch.word == 0].T
    falls_db = []
    for levels, positions in zip(
        db[batch.word == 0, :, WORD_BAND], batch.mix_plan.positions[batch.word == 0], strict=True
    ):
        end = np.flatnonzero((positions[FRONT] >= 30) & (positions[FRONT] < 90))[-1] + 1
        falls_db.append(levels[end : end + 5].mean() - levels[end + 20 : end + 25].mean())
    assert np.median(falls_db / (60 * 0.2 / (rt60_s * (1 - damping * WORD_BAND / 39)))) == pytest.approx(1, abs=0.1)
    assert share.min() < 0.3 < 0.9 < share.max()


def test_a_drawn_out_word_is_longer_and_still_whole(mixed):
    batch, _ = mixed(drawn_out=1)
    front = batch.mix_plan.positions[batch.word == 0, FRONT]
    lengths = ((front >= 30) & (front < 90)).sum(1)
    assert 85 < np.median(lengths) < 110
    assert (np.where(front >= 0, front, 999).min(1) <= 31).all()


@pytest.mark.parametrize("seed", range(3))
def test_a_pause_comes_only_between_words_and_moves_no_answer(seed):
    recipe = Recipe.from_table({"augment": PLAIN | {"paused": 1, "tempo": 0}})
    word, speech = (np.array([(start, 130, 0, 0, True, False, -1, (30, 90))], CLIP) for start in (0, 200))
    phones = PhoneLabels(1, np.array([-1, 30, 90]), np.array([-1, 0, -1]), ["A"], np.array([-1, 55]))
    batch = Planner(recipe, [word], speech, speech[:0], phones=phones).plan(np.random.default_rng(seed))
    for front, answer in zip(
        batch.mix_plan.positions[batch.word == 0, FRONT], batch.answer[batch.word == 0], strict=True
    ):
        [times] = np.nonzero((front >= 30) & (front < 90))
        assert front[times].tolist() == list(range(30, 90))
        assert np.flatnonzero(np.diff(times) > 1).tolist() == [24]
        assert 10 < np.diff(times).max() <= 71
        assert 3 * (np.flatnonzero(answer)[0] + 1) - times[-1] == pytest.approx(5, abs=3)
