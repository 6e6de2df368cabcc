"""The float search against a plain PyTorch loop and against the integers, on every instruction set."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from runtime import random_models, reference
from spikewake.model.search import ENDS_WORD, TABLES, Chain, Search
from spikewake.network.search import GROUP, NO_PATH, best_paths

pytestmark = pytest.mark.usefixtures("instruction_set")
PHONES = 5


def log_chance(odds):
    return odds.clamp(max=0) - (852 / 256 - odds.abs()).clamp(min=0) ** 2 / 16


def plain_path(tables, marked, spans):
    """One phrase's best score in each clip of `tables` [clips, steps, outputs]."""
    now, previous, before_that, following, leaving, reaching = tables.unflatten(2, (TABLES, -1)).unbind(2)
    marked = torch.from_numpy(marked[marked > 0].astype(np.int64))
    p, ends, spans = torch.nn.functional.pad(marked % ENDS_WORD, (2, 2)), marked >= ENDS_WORD, spans[: len(marked)]
    own, after = p[2:-2], p[3:-1]
    peaks = now[..., own] + previous[..., p[1:-3]] + before_that[..., p[:-4]] + following[..., after * ~ends]
    between = leaving[..., own] + reaching[..., after]
    stays = log_chance(torch.where(ends, between.maximum(now[..., :1]), between)) - 4 / 256
    stays = stays * (torch.arange(len(own)) < len(own) - 1)  # a finished path waits for nothing
    paths = torch.full((len(tables), len(own)), -torch.inf, dtype=tables.dtype)
    for t, (peak, stay) in enumerate(zip(log_chance(peaks).unbind(1), stays.unbind(1), strict=True)):
        arriving = torch.nn.functional.pad(paths[:, :-1], (1, 0)) + peak
        may_peak = torch.from_numpy((spans[:, 0] <= t) & (t <= spans[:, 1]))
        paths = torch.where(may_peak & (arriving >= paths + stay), arriving, paths + stay)
    return paths[:, -1]


def random_phrases(rng, *shape):
    marked = rng.integers(1, PHONES + 1, shape) + ENDS_WORD * (rng.random(shape) < 0.3)
    return (marked * (np.arange(shape[-1]) <= rng.integers(shape[-1], size=(*shape[:-1], 1)))).astype(np.uint8)


@pytest.mark.parametrize(
    ("clips", "steps", "has_spans"), [(1, 1, False), (5, 12, False), (16, 4, True), (35, 14, True)]
)
def test_scores_and_gradients_match_the_plain_loop(clips, steps, has_spans):
    rng, groups, phrases, longest = np.random.default_rng(clips), -(-clips // GROUP), 4, 6
    torch.set_num_threads(1 + clips % 2)
    # Below the odds from which every chance is 1, since there paths would tie.
    tables = torch.tensor(rng.normal(-0.7, 0.6, (clips, steps, TABLES * (PHONES + 1))), requires_grad=True)
    phones = random_phrases(rng, groups, phrases, longest)
    phones[:, 0, 1:] = 0
    firsts = np.sort(rng.integers(-2, steps, phones.shape)) * has_spans
    spans = np.stack([firsts, firsts + (rng.integers(6, size=phones.shape) if has_spans else steps)], -1)
    expected = torch.cat(
        [
            torch.stack([plain_path(part, *phrase) for phrase in zip(own, own_spans, strict=True)], 1)
            for part, own, own_spans in zip(tables.split(GROUP), phones, spans, strict=True)
        ]
    )
    got = best_paths(tables.float(), phones, spans) if has_spans else best_paths(tables.float(), phones[0])
    fits = expected.isfinite()
    assert torch.equal(got > NO_PATH, fits)
    assert fits.any()
    torch.testing.assert_close(got[fits].double(), expected[fits], rtol=1e-5, atol=1e-5)
    # A phrase that does not fit has no gradient, whatever the loss gives it.
    probe = torch.tensor(rng.normal(size=fits.shape) * (rng.random(fits.shape) < 0.8))
    [expected_grad] = torch.autograd.grad((expected[fits] * probe[fits]).sum(), tables)
    [grad] = torch.autograd.grad((got * probe).sum(), tables)
    assert expected_grad.any()
    torch.testing.assert_close(grad, expected_grad, rtol=1e-4, atol=1e-5)


def test_it_is_the_runtimes_search_to_within_rounding():
    """Each step of a path rounds once, by under 1 in Q8."""
    compared = 0
    for example in map(random_models.case, random_models.SEARCH_SEEDS[::4]):
        top, rng = example.model.readout, np.random.default_rng(0)
        spikes = reference.spike_trains(example.model, example.samples)[-1]
        tables = random_models.dense(rng, spikes, TABLES * (PHONES + 1), (150,))
        outputs = torch.tensor(reference.sat(reference.dense(tables, spikes)) / 256, dtype=torch.float32)
        phrases, no_worth = random_phrases(rng, 5, 8), np.zeros((PHONES + 1,) * 2, np.int16)
        for phrase, score in zip(phrases, 256 * best_paths(outputs[None], phrases)[0], strict=True):
            chains = (Chain(0, phrase[phrase > 0].tobytes()),)
            search = Search(("A",) * PHONES, tables, no_worth, top.window, 1, chains)
            model = replace(example.model, readout=search, card=random_models.card(1), settle=0)
            best = np.frombuffer(model.stream().process(example.samples), reference.STEP)["score_q8"].max()
            assert -0.1 < best - max(score, -8192) < len(outputs)
            compared += -8192 < best < 0
    assert compared >= 15


def test_a_phone_beyond_the_tables_is_refused():
    with pytest.raises(ValueError, match="out of range"):
        best_paths(torch.zeros(1, 3, TABLES * (PHONES + 1)), np.array([[PHONES + 1]]))
