"""Phrases and their rivals, on a made-up corpus whose every word is known."""

import numpy as np
import pytest
import torch

from spikewake.data.corpus import CLIP
from spikewake.data.phones import PhoneLabels
from spikewake.model.search import ENDS_WORD
from spikewake.network.search import SearchReadout
from spikewake.text import ENGLISH
from spikewake.trunk.losses import _masked_phone_losses, phone_losses, search_losses
from spikewake.trunk.phrases import SHORTEST, Phrases
from spikewake.trunk.thresholds import _fitted_worth

NAMES = ["SIL", "EY3", *ENGLISH]
FRAMES, STEP_FRAMES = 210, 3


def corpus(rng):
    """Sentences with an unlabelled gap between them. Returns the phones, each frame's symbol, and the sentences."""
    starts, labels, joins, symbols, sentences = [-1], [-1], [], [], []

    def add(label, frames, symbol=0):
        starts.append(len(symbols)), labels.append(label), symbols.extend([symbol] * frames)

    for _ in range(60):
        sentences.append(b"")
        for number in range(8):
            if number and rng.random() < 0.2:
                add(0, 10)
            elif number:
                joins.append(len(symbols))
            word = rng.choice(np.arange(1, 40), rng.integers(1, 6), replace=False)
            word[-1] += ENDS_WORD
            for symbol in word:
                add(symbol % ENDS_WORD + 1, rng.integers(5, 12), symbol)
            sentences[-1] += bytes(word.tolist())
        add(-1, 5)
    return (
        PhoneLabels(len(NAMES), np.array(starts), np.array(labels), NAMES, np.array(joins)),
        np.array(symbols),
        sentences,
    )


def windows(seed):
    rng = np.random.default_rng(seed)
    phones, symbols, sentences = corpus(rng)
    sources = rng.integers(len(symbols) - FRAMES, size=(20, 1)) + np.arange(FRAMES)
    sources[0] = -1
    opens_at = rng.integers(0, 60, len(sources))
    spoken = Phrases(phones, 100).in_windows(rng, sources, opens_at, STEP_FRAMES)
    return spoken, np.where(sources >= 0, symbols[sources], 0), opens_at, sentences


@pytest.mark.parametrize("seed", range(4))
def test_a_phrase_is_whole_words_that_the_window_plays_at_its_times(seed):
    spoken, played, opens_at, sentences = windows(seed)
    assert not spoken.phones[0].any()
    assert (spoken.phones[1:, :, 0] > 0).mean() > 0.7
    for window, which in zip(*np.nonzero(spoken.phones[..., 0]), strict=True):
        phrase = spoken.phones[window, which].tobytes().rstrip(b"\0")
        [before] = {text[: text.index(phrase)][-1:] for text in sentences if phrase in text}
        assert len(phrase) >= SHORTEST and phrase[-1] > ENDS_WORD and (not before or before[0] > ENDS_WORD)
        assert bytes(x % ENDS_WORD for x in phrase) in spoken.heard[window]
        for symbol, (first, _) in zip(phrase, spoken.spans[window, which], strict=False):
            assert played[window, STEP_FRAMES * first + 2] == symbol
            assert STEP_FRAMES * first >= opens_at[window] - 3


def test_a_neighbour_is_whole_words_of_the_corpus():
    spoken, *_, sentences = windows(0)
    neighbours = [x.tobytes().rstrip(b"\0") for x in spoken.rivals[:, :8].reshape(-1, spoken.rivals.shape[2])]
    assert sum(map(bool, neighbours)) > 100
    assert all(any(own in text for text in sentences) and own[-1] > ENDS_WORD for own in neighbours if own)


def test_the_loss_teaches_a_readout_to_find_phrases():
    spoken, played, *_ = windows(1)
    own = torch.from_numpy(played[:, ::STEP_FRAMES] % ENDS_WORD).roll(2, 1)
    spikes, _ = torch.nn.functional.one_hot(own, 40).float(), torch.manual_seed(0)
    readout = SearchReadout(40, len(ENGLISH))
    adam, found = torch.optim.Adam(readout.parameters(), 0.1), []
    for _ in range(60):
        losses, phrases, wins = search_losses(readout, spikes, spoken)
        adam.zero_grad(), losses.sum().backward(), adam.step()
        found.append(float(wins.sum() / phrases.sum()))
    assert found[0] < 0.2 and found[-1] > 0.8


@pytest.mark.parametrize("phone_losses", [phone_losses, _masked_phone_losses])
def test_a_phone_competes_only_in_its_own_language(phone_losses):
    head, usual = torch.nn.Linear(1, 5), torch.tensor([True, False, True, True, False])
    torch.nn.init.zeros_(head.weight), torch.nn.init.zeros_(head.bias)
    losses, is_named = phone_losses(head, torch.ones(1, 4, 1), torch.tensor([[0, 4, -1, 1]]), usual)
    torch.testing.assert_close(losses, torch.tensor([[3.0, 2, 1, 2]]).log())
    assert is_named.tolist() == [[1, 0, 0, 1]]


def test_thresholds_carry_over_to_phrases_that_were_not_fitted():
    rng = np.random.default_rng(0)
    phrases, each = Phrases(corpus(rng)[0], 100), np.append(0, rng.uniform(100, 400, 39))
    phones = phrases.as_typed(rng, 1500)
    wanted = each[phones % ENDS_WORD].sum(1) - 500
    worth = _fitted_worth(phones[::2], wanted[::2], 40)
    padded = np.pad(phones[1::2] % ENDS_WORD, ((0, 0), (1, 1)))
    fitted = (worth[padded[:, :-1], padded[:, 1:]] * (padded[:, :-1] + padded[:, 1:] > 0)).sum(1)
    assert np.abs(fitted - wanted[1::2]).mean() < 0.15 * wanted.std()
    assert phrases.cover(
        np.array([(0, 50, 0, 0, True, False, -1, (0, 0)), (10**7, 5, 0, 0, True, False, -1, (0, 0))], CLIP)
    ).tolist() == [True, False]
