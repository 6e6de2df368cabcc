"""Learns the threshold that a phrase needs from its phones alone, over thousands of phrases in hours of speech."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch
from scipy import sparse
from scipy.sparse.linalg import lsqr

from spikewake.data.corpus import hours_of, log_mel_of
from spikewake.data.training_set import TrainingSet
from spikewake.evaluate.rates import OFFSETS_Q8, RATE_FACTORS, threshold_for
from spikewake.features.log_mel import features_of
from spikewake.model import Model
from spikewake.model.search import ENDS_WORD, Search
from spikewake.network.search import best_paths
from spikewake.progress import count
from spikewake.trunk.network import TrunkNetwork
from spikewake.trunk.phrases import Phrases
from spikewake.units import Array

PHRASES, MOST_HOURS = 6000, 16
ROW_FRAMES, ROWS_AT_ONCE = 600, 32  # a row gives each phrase one peak
KEPT_PEAKS = 80
SHRINKAGE = 2  # of what a pair of phones adds to its two phones' own worth


def _rows(training_set: TrainingSet, clips: Array) -> Iterator[tuple[Array, Array]]:
    """The clips end to end: levels [rows, frames, bands], and where each frame is in the cache."""
    most = ROW_FRAMES * ROWS_AT_ONCE
    for some in np.split(clips, np.flatnonzero(np.diff(clips["frames"].cumsum() // (8 * most))) + 1):
        log_mel = np.concatenate(list(log_mel_of(some, training_set.cache)))
        places = np.concatenate([np.arange(start, start + n) for start, n in some[["start", "frames"]].tolist()])
        for first in range(0, len(places) - ROW_FRAMES + 1, most):
            part = slice(first, first + min(most, (len(places) - first) // ROW_FRAMES * ROW_FRAMES))
            yield log_mel[part].reshape(-1, ROW_FRAMES, log_mel.shape[1]), places[part].reshape(-1, ROW_FRAMES)


@torch.no_grad()
def _highest_peaks(
    network: TrunkNetwork, training_set: TrainingSet, clips: Array, phrases: Phrases, phones: Array
) -> list[Array]:
    """Of each phrase, in falling order, in the rows that do not hold it."""
    assert network.search
    peaks, heard, device = [], list[bytes](), network.search.worth.device
    for log_mel, places in _rows(training_set, clips):
        features = torch.from_numpy(features_of(training_set.cache.front_end, log_mel)).to(device)
        tables = network.search.tables(network(features)[0].activity[-1].values)
        peaks.append((256 * best_paths(tables, phones)).clamp(min=-32768).short().cpu().numpy())
        heard += map(phrases.heard_at, places)
        count("measuring", len(heard), int(clips["frames"].sum()) // ROW_FRAMES)
    found = []
    for own, peaks_q8 in zip(phones, np.concatenate(peaks).T, strict=True):
        plain, highest = (own[own > 0] % ENDS_WORD).tobytes(), np.argsort(peaks_q8)[: -KEPT_PEAKS - 1 : -1]
        # A phrase may straddle two rows.
        found.append(peaks_q8[[n for n in highest if plain not in b"".join(heard[max(n - 1, 0) : n + 1])]])
    return found


def _fitted_worth(phones: Array, wanted: Array, entries: int) -> Array:
    """The table whose sum over each phrase's pairs of phones comes nearest to what it wants."""
    padded = np.pad(phones % ENDS_WORD, ((0, 0), (1, 1))).astype(int)
    phrase, place = np.nonzero(padded[:, :-1] + padded[:, 1:])
    pair = padded[phrase, place] * entries + padded[phrase, place + 1]
    pairs = sparse.csr_array((np.ones(len(pair)), (phrase, pair)), (len(phones), entries**2))
    # A pair that few phrases have falls back on its second phone, and that on the mean.
    shared = [np.eye(entries**2), 3 * np.tile(np.eye(entries), (entries, 1)), np.full((entries**2, 1), 30)]
    spread = sparse.csr_array(np.hstack(shared))
    return np.asarray(spread @ lsqr(pairs @ spread, wanted, damp=SHRINKAGE)[0]).reshape(entries, entries)


def with_thresholds(
    model: Model, network: TrunkNetwork, training_set: TrainingSet, phrases: Phrases, per_hour: float, margin: float
) -> Model:
    """Each chain's worth then puts its threshold at a score of 0.5. The speech is all that pre-training had."""
    assert isinstance(model.readout, Search)
    rng, clips = np.random.default_rng(0), np.concatenate([training_set.negatives, training_set.held_out.negatives])
    clips = rng.permutation(clips[clips["original"] & phrases.cover(clips)])
    clips = clips[: int(len(clips) * MOST_HOURS / hours_of(clips, training_set.cache))]
    hours, phones = hours_of(clips, training_set.cache), phrases.as_typed(rng, PHRASES)
    peaks = _highest_peaks(network.eval(), training_set, clips, phrases, phones)
    is_rare = np.array([len(own) > len(max(peaks, key=len)) // 2 for own in peaks])
    needed_q8 = {
        name: np.array([threshold_for(own.astype(int), hours, per_hour * factor / margin) for own in peaks])[is_rare]
        for name, factor in RATE_FACTORS.items()
    }
    worth_q8 = _fitted_worth(phones[is_rare], -needed_q8["medium"], len(model.readout.worth_q8))
    sensitivities = {}
    for name, factor in RATE_FACTORS.items():
        distance_q8 = np.clip(abs(np.median(needed_q8[name] - needed_q8["medium"])), *OFFSETS_Q8)
        sensitivities[name] = {"offset_q8": int(np.sign(1 - factor) * distance_q8), "per_hour": per_hour * factor}
    readout = replace(model.readout, worth_q8=worth_q8.round().clip(-32768, 32767).astype(np.int16))
    return replace(model, readout=readout, card=replace(model.card, sensitivities=sensitivities))
