"""New takes of a word, and near misses of it, stitched from the phones of other speakers.

Both are made in the same way, so only the sounds tell them apart, and the network must hear every one, in order.
"""

from collections import Counter
from functools import cache
from typing import NamedTuple

import numpy as np

from spikewake.data.cache import FeatureCache
from spikewake.data.phones import UNKNOWN, PhoneLabels
from spikewake.data.splices import store_takes
from spikewake.features.log_mel import band_shares
from spikewake.units import Array

STITCHES = 3000  # of each kind
LONGEST_RUN, MOST_BORROWED = 3, 4  # phones in one stitch, and stitches that keep the word in one take
FEWEST_PHONES, FEWEST_DONORS = 4, 3
ALIKE_SHARE = 0.22  # of all phones are so like a given one that an accent may say them for it
EDGE_FRAMES, AROUND_FRAMES = 40, 40
LONGEST_PHONE_FRAMES, EXAMPLES = 30, 300
EDGE = -2  # stands for the phone beyond either end of the word


class _Take(NamedTuple):
    """In octaves. Joints lie in the middle of a phone, where it is steadiest, so a phone is two halves."""

    before: Array
    halves: list[Array]
    after: Array
    labels: list[int]


def _stretched(frames: Array, length: float) -> Array:
    count = max(1, round(length))
    return np.asarray(frames[((np.arange(count) + 0.5) * len(frames) / count).astype(int)])


def _stretches_in(phones: PhoneLabels, clips: Array) -> Array:
    """Which stretches start in these clips."""
    clips = np.sort(clips, order="start")
    own = clips[np.searchsorted(clips["start"], phones.starts, "right") - 1]
    return np.asarray((phones.starts >= own["start"]) & (phones.starts < own["start"] + own["frames"]))


class Stitcher:
    def __init__(self, phones: PhoneLabels, speech: Array, log_mel: FeatureCache) -> None:
        self._phones, self._cache, self._frames = phones, log_mel, np.asarray(log_mel.frames())
        self._shares, self._rng = band_shares(log_mel.front_end), np.random.default_rng(0)
        self._lengths = np.diff(phones.starts, append=phones.starts[-1])
        usable = _stretches_in(phones, speech[speech["original"]]) & (self._lengths <= LONGEST_PHONE_FRAMES)
        self._labels = np.where(usable & (self._lengths > 1), phones.labels, UNKNOWN)
        self._is_unlike = self._unlike_phones()
        self._donors = cache(self._find_donors)

    def _unlike_phones(self) -> Array:
        """[phones, phones], by the mean spectrum in their middles. One that the speech lacks is like all others."""
        means = np.full((self._phones.count, self._frames.shape[1]), np.nan)
        for label in np.unique(self._labels[self._labels != UNKNOWN]):
            chosen = self._rng.choice(np.flatnonzero(self._labels == label), EXAMPLES)
            means[label] = self._frames[self._phones.starts[chosen] + self._lengths[chosen] // 2].mean(0)
        distances = np.linalg.norm(means[:, None] - means, axis=2)
        return np.asarray(distances > np.sort(distances)[:, round(ALIKE_SHARE * (len(means) - 1)), None])

    def _find_donors(self, left: int, run: tuple[int, ...], right: int, count: int, is_same: bool) -> Array:
        """The first of `count` stretches between these neighbours, which say `run`, or clearly do not."""
        around = np.lib.stride_tricks.sliding_window_view(self._labels, count + 2)
        fits = [around[:, side] == label for side, label in ((0, left), (-1, right)) if label != EDGE]
        firsts = np.flatnonzero(np.logical_and.reduce(fits))
        firsts = firsts[(around[firsts, 1:-1] != UNKNOWN).all(1)]
        said = around[firsts, 1:-1]
        if count == len(run):
            firsts = firsts[(said == run).all(1) if is_same else self._is_unlike[run, said].any(1)]
        return np.asarray(firsts + 1)

    def _read(self, clip: np.void, pause: int) -> _Take | None:
        phones, (start, end) = self._phones, clip["start"] + np.array([0, clip["frames"]])
        own = np.arange(*np.searchsorted(phones.starts, [start, end]))
        said = own[~np.isin(phones.labels[own], [pause, UNKNOWN])]
        if len(said) < FEWEST_PHONES:
            return None
        edges = phones.starts[said[0] : said[-1] + 2]
        # An aligner that drifts from the sound has most likely missed the phones too.
        if np.abs(edges[[0, -1]] - start - clip["word"]).max() > LONGEST_PHONE_FRAMES or np.diff(edges).min() < 2:
            return None
        first = max(start, edges[0] - EDGE_FRAMES)
        cuts = np.sort(np.concatenate([edges, (edges[1:] + edges[:-1]) // 2])) - first
        before, *halves, after = np.split(self._frames[first : min(end, edges[-1] + EDGE_FRAMES)] / 256, cuts)
        return _Take(before, halves, after, phones.labels[said[0] : said[-1] + 1].tolist())

    def _borrow(self, take: _Take, is_same: bool) -> _Take | None:
        """Puts another speaker's phones in the place of a run of the take's. A run that differs may also be shorter."""
        rng, labels = self._rng, take.labels
        size = int(rng.integers(1, LONGEST_RUN + 1))
        first = int(np.clip(rng.integers(1 - size, len(labels)), 0, len(labels) - size))
        end, padded = first + size, [EDGE, *labels, EDGE]
        count = size - 2 if not is_same and size > 1 and rng.random() < 0.3 else size
        donors = self._donors(padded[first], tuple(labels[first:end]), padded[end + 1], count, is_same)
        if len(donors) < FEWEST_DONORS:
            return None
        donor = donors[rng.integers(len(donors))]
        starts, lengths = (x[donor - 1 : donor + count + 1] for x in (self._phones.starts, self._lengths))
        cuts = np.column_stack([starts + lengths // 2, starts + lengths]).ravel()[:-1]
        low, high = max(2 * first - 1, 0), min(2 * end + 1, len(take.halves))
        cuts = cuts[first == 0 : len(cuts) - (end == len(labels))]
        if len(cuts) < 2:
            return None
        offset = self._offset(np.concatenate(take.halves), cuts)
        halves = np.split(self._frames[cuts[0] : cuts[-1]] / 256 + offset, cuts[1:-1] - cuts[0])
        pace = sum(map(len, take.halves[low:high])) / (high - low) / np.diff(cuts).mean()
        halves = [_stretched(half, len(half) * pace) for half in halves]
        return take._replace(halves=[*take.halves[:low], *halves, *take.halves[high:]])

    def _offset(self, word: Array, cuts: Array) -> Array:
        """Makes the donor as loud as the take, and moves its microphone half way."""
        around = self._frames[max(0, cuts[0] - AROUND_FRAMES) : cuts[-1] + AROUND_FRAMES] / 256
        own, theirs = np.exp2(word).mean(0), np.exp2(around).mean(0)
        colour = np.sqrt(own / theirs)
        return np.asarray(np.log2(colour * (own @ self._shares) / ((theirs * colour) @ self._shares)))

    def _stitch(self, take: _Take, is_word: bool) -> _Take | None:
        for _ in range(self._rng.integers(MOST_BORROWED) + is_word):
            take = self._borrow(take, True) or take
        return take if is_word else self._borrow(take, False)

    def stitched(self, takes: Array, is_word: bool) -> Array:
        """The word, or else near misses. Empty unless some of the recorded takes are aligned."""
        takes = takes[takes["original"] & ~takes["synthetic"] & self._phones.cover(takes)]
        pauses = Counter(self._phones.at(takes["start"]).tolist()).most_common(1)
        read = [take for pause, _ in pauses for clip in takes if (take := self._read(clip, pause))]
        drawn = self._rng.integers(len(read), size=STITCHES) if read else ()
        made = [take for number in drawn if (take := self._stitch(read[number], is_word))]
        sounds = [np.concatenate([take.before, *take.halves, take.after]) for take in made]
        spans = [(len(take.before), len(sound) - len(take.after)) for take, sound in zip(made, sounds, strict=True)]
        return store_takes(list(zip(sounds, spans, strict=True)), self._cache)
