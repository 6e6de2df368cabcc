import numpy as np
import pytest
import tunes

from spikewake.live.takes import Rejected, next_take

RATE = 16000


def room(*sounds, hiss=30, seed=0):
    """Each sound follows a second of the background, and two more end it."""
    samples = np.concatenate([*(np.pad(sound, (RATE, 0)) for sound in sounds), np.zeros(2 * RATE)])
    samples += np.random.default_rng(seed).normal(0, hiss, len(samples))
    return iter(np.array_split(samples.clip(-32768, 32767).astype(np.int16)[None], len(samples) // 512, axis=1))


def word(seed=0):
    return tunes.hum(np.random.default_rng(seed), tunes.WORD, 0).astype(float)


@pytest.mark.parametrize("seed", range(8))
def test_each_word_comes_whole_with_a_margin(seed):
    words = word(seed), word(seed + 100)
    blocks = room(words[0], np.zeros(1), words[1], hiss=[0, 3, 30, 100][seed % 4], seed=seed)
    for said in words:
        take = next_take(blocks).astype(float)
        assert len(take) == pytest.approx(len(said) + RATE, abs=0.1 * RATE)
        assert (take[RATE // 3 : -RATE // 3] ** 2).sum() == pytest.approx((said**2).sum(), rel=0.05)


def test_a_key_before_the_word_is_not_the_word():
    assert len(next_take(room(np.tile([9000, -9000], 200), word()))) > len(word())


def test_noise_after_a_silent_start_is_not_a_word():
    noise = np.random.default_rng(0).normal(0, 300, 9 * RATE)
    with pytest.raises(Rejected, match="no word"):
        next_take(iter(np.array_split(np.pad(noise, (RATE // 4, 0)).astype(np.int16)[None], 300, axis=1)))


@pytest.mark.parametrize(
    ("sound", "hiss", "reason"),
    [
        (np.zeros(6 * RATE), 0, "no word"),
        (np.zeros(6 * RATE), 500, "no word"),
        (30 * word(), 30, "clipped"),
        (np.tile(word(), 8), 30, "too long"),
    ],
)
def test_a_bad_take_is_rejected_with_its_reason(sound, hiss, reason):
    with pytest.raises(Rejected, match=reason):
        next_take(room(sound, hiss=hiss))
