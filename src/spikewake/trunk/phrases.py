"""Phrases of the labelled speech: those that a window holds, and rivals that sound like them."""

from typing import NamedTuple

import numpy as np

from spikewake.data.phones import PhoneLabels
from spikewake.model.search import ENDS_WORD
from spikewake.text import ENGLISH
from spikewake.units import Array

SHORTEST, USUAL, LONGEST = 3, (4, 11), 15  # phones
LONGEST_PAUSE_S = 0.5  # inside a phrase
EDGE_FRAMES = 2  # a quick tempo skips so many of a word
PEAK_S = 0.02, 0.24  # from after a phone's start, until after its end
ANSWER_S = 0.18  # a window must go on so long after a phrase
NEIGHBOURS, EDITS = 8, 4  # rivals for each phrase
KEY_PHONES, FARTHEST_NEIGHBOUR = 6, 300


class Spoken(NamedTuple):
    """A window has two phrases: one from its first words, and one from its last. One that is all 0 does not exist."""

    phones: Array  # [windows, 2, LONGEST]
    spans: Array  # [windows, 2, LONGEST, 2]: the first and last step at which each may peak
    rivals: Array  # [windows, rivals, LONGEST]
    heard: list[bytes]  # all of each window's phones


def symbols_of(phones: PhoneLabels) -> Array:
    """Each label's number in the search, or 0. The last entry is for UNKNOWN."""
    return np.array([ENGLISH.index(x) + 1 if x in ENGLISH else 0 for x in (*phones.names, "")], np.uint8)


class Phrases:
    """All the English phones in the cache, end to end. A place counts through them."""

    def __init__(self, phones: PhoneLabels, frames_per_s: float) -> None:
        symbols, self._per_s = symbols_of(phones)[phones.labels], frames_per_s
        kept = np.flatnonzero(symbols)
        self._starts, self._ends, self._plain = phones.starts[kept], phones.starts[kept + 1], symbols[kept]
        ends_word = (symbols[kept + 1] == 0) | np.isin(self._ends, phones.word_starts)
        self._symbols = self._plain + ENDS_WORD * ends_word.astype(np.uint8)
        gaps, skipped = self._starts[1:] - self._ends[:-1], np.diff(kept) - 1
        is_pause = (skipped == 1) & (phones.labels[kept[:-1] + 1] == phones.silence)
        goes_on = (skipped == 0) | is_pause & (gaps <= LONGEST_PAUSE_S * frames_per_s)
        self._words = np.flatnonzero(np.append(True, ends_word))  # where each starts, and then the end
        self._runs = np.flatnonzero(np.concatenate([[True], ~goes_on, [True]]))
        self._keys, self._key_places = np.unique(self._key(np.arange(len(kept))), return_index=True)

    def __len__(self) -> int:
        return len(self._plain)

    def _key(self, places: Array) -> Array:
        """Sorted by it, places whose next phones are alike are neighbours."""
        keys = np.zeros(places.shape, np.int64)
        for ahead in range(KEY_PHONES):
            keys = keys * ENDS_WORD + self._plain.take(places + ahead, mode="clip")
        return keys

    @staticmethod
    def _around(edges: Array, places: Array) -> tuple[Array, Array]:
        after = np.searchsorted(edges, places, "right").clip(1, len(edges) - 1)
        return edges[after - 1], edges[after]

    def _whole_words(self, first: Array, end: Array, anchor: Array) -> tuple[Array, Array]:
        """Widened to the edges of words, and cut where the speech around `anchor` breaks off."""
        low, high = self._around(self._runs, anchor)
        first, end = self._around(self._words, first)[0], self._around(self._words, end - 1)[1]
        return np.maximum(first, low), np.minimum(end, high)

    def _spelled(self, first: Array, end: Array) -> Array:
        places = first[..., None] + np.arange(LONGEST)
        exists = (end - first >= SHORTEST) & (end - first <= LONGEST)
        return np.asarray(self._symbols.take(places, mode="clip") * (exists[..., None] & (places < end[..., None])))

    def cover(self, clips: Array) -> Array:
        """Which clips have any English."""
        return np.asarray(
            np.diff(np.searchsorted(self._starts, [clips["start"], clips["start"] + clips["frames"]]), axis=0)[0] > 0
        )

    def heard_at(self, frames: Array) -> bytes:
        """The phones of these frames of the cache, in turn."""
        places = np.searchsorted(self._starts, frames, "right") - 1
        places = places[(places >= 0) & (frames < self._ends[places])]
        return bytes(self._plain[places[np.diff(places, prepend=-1) != 0]])

    def as_typed(self, rng: np.random.Generator, count: int) -> Array:
        """Up to so many phrases such as people choose: a third were said, and the others are words of any rarity."""
        first = rng.integers(len(self), size=count // 3)
        said = self._spelled(*self._whole_words(first, first + rng.integers(*USUAL, len(first)) - 1, first))
        words = [
            self._symbols[a:b].tobytes() for a, b in rng.choice(np.c_[self._words[:-1], self._words[1:]], 50 * count)
        ]
        kinds, phrases = sorted(set(words)), {own.tobytes() for own in said if own.any()}
        for kind, number in zip(rng.integers(len(kinds), size=count - len(said)), range(count), strict=False):
            joined = [b"", words[number], kinds[kind * number % len(kinds)]][number % 3] + kinds[kind]
            phrases |= {joined.ljust(LONGEST, b"\0")} if USUAL[0] <= len(joined) <= LONGEST else set()
        return np.frombuffer(b"".join(sorted(phrases)), np.uint8).reshape(-1, LONGEST)

    def ending_near(self, rng: np.random.Generator, frames: Array) -> tuple[Array, Array]:
        """The first frame and the end of a phrase that ends with the word at each frame, or the last before it."""
        last = (np.searchsorted(self._starts, frames, "right") - 1).clip(0)
        end = self._around(self._words, last)[1]
        first, end = self._whole_words(end - rng.integers(*USUAL, len(frames)), end, last)
        return self._starts[first], self._ends[end - 1]

    def in_windows(self, rng: np.random.Generator, sources: Array, opens_at: Array, step_frames: int) -> Spoken:
        """`sources` [windows, frames] is the cached frame that plays in front, or -1."""
        time, never = np.arange(sources.shape[1]), np.iinfo(np.int64).max // 2
        counts = (sources >= 0) & (time >= opens_at[:, None]) & (time < len(time) - ANSWER_S * self._per_s)
        low = np.searchsorted(self._starts, np.where(counts, sources, never).min(1) - EDGE_FRAMES)
        high = np.searchsorted(self._ends, np.where(counts, sources, -1).max(1) + 1 + EDGE_FRAMES, "right")
        low, high = self._around(self._words, low - 1)[1] * (low > 0), self._around(self._words, high)[0]

        sizes = rng.integers(*USUAL, (2, len(sources))) + 1
        wanted = (low, high - sizes[1]), (low + sizes[0], high), (low, high - 1)
        first, end = self._whole_words(*(np.stack(pair, 1) for pair in wanted))
        first, end = np.maximum(first, low[:, None]), np.minimum(end, high[:, None])
        phones = self._spelled(first, end)

        places, played = first[..., None] + np.arange(LONGEST), np.maximum.accumulate(sources, 1)[:, None, None]
        edges = self._starts.take(places, mode="clip"), self._ends.take(places, mode="clip") - 1
        frames = np.stack([(played < edge[..., None]).sum(3) for edge in edges], 3) + np.array(PEAK_S) * self._per_s

        reach = np.where(sources >= 0, sources, never).min(1), sources.max(1)
        bounds = np.searchsorted(self._ends, reach[0]), np.searchsorted(self._starts, reach[1], "right")
        heard = [self._plain[a:b].tobytes() for a, b in zip(*bounds, strict=True)]
        rivals = np.concatenate([self._neighbours(rng, first, end), self._edits(rng, phones)], 2)
        return Spoken(phones, frames.astype(int) // step_frames, rivals.reshape(len(sources), -1, LONGEST), heard)

    def _neighbours(self, rng: np.random.Generator, first: Array, end: Array) -> Array:
        """Other phrases of the speech that share a few phones with each."""
        shape, size = (*first.shape, NEIGHBOURS), np.clip(end - first, USUAL[0], LONGEST)[..., None]
        offset = rng.integers(0, size - 2, shape)
        away = (FARTHEST_NEIGHBOUR ** rng.random(shape)).astype(int) * rng.choice([-1, 1], shape)
        rank = np.searchsorted(self._keys, self._key(first[..., None] + offset)) + away
        shared = self._key_places[rank % len(self._keys)]
        return self._spelled(*self._whole_words(shared - offset, shared - offset + size - 1, shared))

    def _edits(self, rng: np.random.Generator, phones: Array) -> Array:
        """Each phrase with one to three phones in a row from elsewhere."""
        phones, shape, at = phones[..., None, :], (*phones.shape[:-1], EDITS, 1), np.arange(LONGEST)
        size, count = (phones > 0).sum(-1, keepdims=True), rng.integers(1, 4, shape)
        first = rng.integers(0, np.maximum(size - count, 0) + 1, shape)
        others = self._plain.take(rng.integers(len(self), size=shape) + at, mode="wrap")
        is_changed = (at >= first) & (at < first + count) & (phones > 0)
        return np.where(is_changed, others + (phones & ENDS_WORD), phones)
