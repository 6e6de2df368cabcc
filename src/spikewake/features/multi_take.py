"""Finds each take in a recording that may hold several."""

import itertools
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.ndimage import find_objects

from spikewake.errors import AudioError
from spikewake.features.word_span import (
    ABOVE_BACKGROUND_DB,
    LONGEST_TAKE_S,
    RIVAL_SHARE,
    loudness,
    stretches,
    word_span,
)
from spikewake.units import Array

LIKE_A_TAKE = 0.55  # each take is at least this share of the usual length, and the reverse
SURE_PAUSE_S, MARGIN_S = 0.8, 0.6  # a pause this long is between takes, and each keeps this much of the background
PART_SHARE = 0.62  # a stretch shorter than this share of a phrase is only a part of it
MULTI_TAKE_S, MULTI_TAKE_SOUNDS, SOUND_S = (
    6,
    4,
    0.25,
)  # a file this long, with so many sounds of this length


class _Sound(NamedTuple):
    start: int
    end: int
    amount: float
    sounding: int  # frames, without the pauses that it bridges

    def joined(self, later: "_Sound") -> "_Sound":
        return _Sound(self.start, later.end, self.amount + later.amount, self.sounding + later.sounding)


def _sounds(db: Array, frame_s: float, bar: float | None = None) -> list[_Sound]:
    labels, amounts = stretches(db, frame_s, bar) or (np.zeros(1, int), np.zeros(1))
    places = (where for (where,) in find_objects(labels))
    return [_Sound(x.start, x.stop, amount, x.stop - x.start) for x, amount in zip(places, amounts[1:], strict=True)]


def _peak_limited(db: Array, frame_s: float) -> Array:
    """A thump or one loud take must not hide the others, so all is cut to the peak of a softer take."""
    if len(db) * frame_s < MULTI_TAKE_S:
        return db
    sounds = _sounds(db, frame_s, max(np.percentile(db, 15) + 2 * ABOVE_BACKGROUND_DB, db.max() - 50))
    peaks = [db[x.start : x.end].max() for x in sounds if x.sounding * frame_s >= SOUND_S]
    return np.minimum(db, np.percentile(peaks, 30, method="lower")) if len(peaks) >= MULTI_TAKE_SOUNDS else db


def _phrases(sounds: list[_Sound], frame_s: float, phrase_s: float) -> list[_Sound]:
    """Joins the sounds around a pause that is far shorter than the others, or that parts a phrase's words."""
    pauses = [later.start - earlier.end for earlier, later in itertools.pairwise(sounds)]
    short = min(np.percentile(pauses, 80) / 2, MARGIN_S / frame_s) if pauses else 0
    phrases, expected = sounds[:1], phrase_s / frame_s
    for pause, sound in zip(pauses, sounds[1:], strict=True):
        (less, more), amounts = sorted([phrases[-1].sounding, sound.sounding]), (phrases[-1].amount, sound.amount)
        is_part = (
            less < PART_SHARE * expected and more * (more + less) < expected**2 and min(amounts) > max(amounts) / 8
        )
        if pause * frame_s < SURE_PAUSE_S and (is_part or pause < short):
            phrases[-1] = phrases[-1].joined(sound)
        else:
            phrases.append(sound)
    return phrases


def _takes(db: Array, frame_s: float, phrase_s: float) -> list[_Sound]:
    """The phrases that are about as long and as loud as each other. None, if the file holds one plain take."""
    if not (sounds := _sounds(_peak_limited(db, frame_s), frame_s)):
        return []
    phrases = _phrases(sounds, frame_s, phrase_s)
    most = max(phrases, key=lambda x: x.amount)
    usual = np.median([x.end - x.start for x in phrases if x.amount >= most.amount / 4])
    takes = [
        x
        for x in phrases
        if LIKE_A_TAKE <= (x.end - x.start) / usual <= 1 / LIKE_A_TAKE and x.amount >= most.amount / 10
    ]
    # Two could as well be the word and a cough.
    is_pair = len(takes) == 2 and min(x.amount for x in takes) > RIVAL_SHARE / 1.5 * most.amount
    if len(takes) > 2 or (is_pair and (takes[1].start - takes[0].end) * frame_s >= SURE_PAUSE_S):
        return takes
    has_pause = phrase_s and most not in sounds and len(db) * frame_s <= LONGEST_TAKE_S
    return [most] if has_pause and most.sounding * frame_s < 1.6 * phrase_s else []


def take_spans(log_mel: Array, shares: Array, frame_s: float, path: Path, phrase_s: float = 0) -> list[tuple[int, ...]]:
    """For each take: where its background starts, where its word starts and ends, and where its background ends.

    `phrase_s` is how long a phrase of several words usually lasts, or 0.
    """
    if not (takes := _takes(loudness(log_mel, shares), frame_s, phrase_s)):
        return [(0, *word_span(log_mel, shares, frame_s, path), len(log_mel))]
    margin, spans = round(MARGIN_S / frame_s), list[tuple[int, ...]]()
    edges = [0, *((earlier.end + later.start) // 2 for earlier, later in itertools.pairwise(takes)), len(log_mel)]
    for (start, end, *_), (low, high) in zip(takes, itertools.pairwise(edges), strict=True):
        low, high = max(low, start - margin), min(high, end + margin)
        # Again by its own loudness, which finds the faint ends of a soft take.
        with suppress(AudioError):
            first, last = word_span(log_mel[low:high], shares, frame_s, path)
            start, end = min(start, low + first), max(end, low + last)
        spans.append((low, start, end, high))
    return spans
