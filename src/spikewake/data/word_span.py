"""Finds the word in a recording of it, or each take in a recording of several."""

import itertools
from contextlib import suppress
from pathlib import Path

import numpy as np
from scipy.ndimage import binary_closing, find_objects, label, median_filter

from spikewake.data.levels import OCTAVE_DB
from spikewake.errors import AudioError
from spikewake.stages import Array

BELOW_PEAK_DB = 20
ABOVE_BACKGROUND_DB = 8
LONGEST_PAUSE_S = 0.3
LONGEST_TAKE_S = 20
LIKE_A_TAKE = 0.55  # in a file of several takes, each is at least this share of the usual length, and the reverse
SURE_PAUSE_S, MARGIN_S = 0.7, 0.6  # a pause this long is between takes, and each keeps this much of the background
RIVAL_SHARE = 0.75  # another stretch with this much of the word's sound could be the word too


def _stretches(levels: Array, shares: Array, frame_s: float) -> tuple[Array, Array] | None:
    """Each frame's stretch of sound, counted from 1, and how much sound each stretch holds."""
    if len(levels) * frame_s < 0.1:
        return None
    # The median drops clicks, which can be louder than the word.
    db = median_filter(OCTAVE_DB * np.log2(np.exp2(levels / 256) @ shares), 5, mode="nearest")
    peak = float(np.sort(db)[-min(len(db), round(0.08 / frame_s))])
    if peak < db.min() + ABOVE_BACKGROUND_DB:
        return None
    bar = min(max(peak - BELOW_PEAK_DB, float(np.percentile(db, 15)) + ABOVE_BACKGROUND_DB), peak - 3)
    pause = round(LONGEST_PAUSE_S / frame_s)
    stretches, _ = label(binary_closing(np.pad(db >= bar, pause), np.ones(pause))[pause:-pause])
    return stretches, np.bincount(stretches, np.maximum(db - bar, 0))


def loudest_span(levels: Array, shares: Array, frames: int) -> tuple[int, int]:
    """The first frame and the end of at most `frames` frames, around the middle of the loudest such stretch's sound."""
    if len(levels) <= frames:
        return 0, len(levels)
    power = np.exp2(levels / 256) @ shares
    first = int(np.convolve(power, np.ones(frames), "valid").argmax())
    middle = np.average(np.arange(first, first + frames), weights=power[first : first + frames])
    start = int(np.clip(round(middle - frames / 2), 0, len(levels) - frames))
    return start, start + frames


def word_span(levels: Array, shares: Array, frame_s: float, path: Path) -> tuple[int, int]:
    """The first frame and the end of the stretch with the most sound. Raises AudioError if that is not one take."""
    if len(levels) * frame_s > LONGEST_TAKE_S:
        raise AudioError(f"{path}: longer than {LONGEST_TAKE_S} s; a positive holds the word once")
    if not (found := _stretches(levels, shares, frame_s)):
        raise AudioError(f"{path}: no word stands out from the background")
    stretches, sounds = found
    if (sounds > RIVAL_SHARE * sounds.max()).sum() > 1:
        raise AudioError(f"{path}: it seems to hold several takes, or a long pause; a positive holds the word once")
    frames = np.flatnonzero(stretches == sounds.argmax())
    return int(frames[0]), int(frames[-1]) + 1


def _likely_takes(levels: Array, shares: Array, frame_s: float) -> list[tuple[int, int]]:
    """The stretches of sound that are about as long and as loud as each other."""
    if not (found := _stretches(levels, shares, frame_s)):
        return []
    spans = np.array([(where.start, where.stop) for (where,) in find_objects(found[0])])
    # A pause that is far shorter than the others lies inside a phrase.
    pauses = spans[1:, 0] - spans[:-1, 1]
    between = pauses >= min(SURE_PAUSE_S / frame_s, np.percentile(pauses, 80) / 2) if len(pauses) else pauses > 0
    firsts = np.flatnonzero(np.append(True, between))
    starts, ends = spans[firsts, 0], spans[np.append(between, True), 1]
    sounds, lengths = np.add.reduceat(found[1][1:], firsts), ends - starts
    usual = np.median(lengths[sounds >= sounds.max() / 4])
    is_take = (lengths >= LIKE_A_TAKE * usual) & (lengths <= usual / LIKE_A_TAKE) & (sounds >= sounds.max() / 10)
    # Two stretches could as well be the halves of a phrase, or the word and a cough.
    is_pair = len(pauses) == 1 and pauses[0] * frame_s >= SURE_PAUSE_S and sounds.min() > RIVAL_SHARE * sounds.max()
    if is_take.sum() < 3 and not is_pair:
        return []
    return list(zip(starts[is_take].tolist(), ends[is_take].tolist(), strict=True))


def take_spans(levels: Array, shares: Array, frame_s: float, path: Path) -> list[tuple[int, int, int, int]]:
    """For each take: where its background starts, where its word starts and ends, and where its background ends."""
    if len(takes := _likely_takes(levels, shares, frame_s)) < 2:
        return [(0, *word_span(levels, shares, frame_s, path), len(levels))]
    margin, spans = round(MARGIN_S / frame_s), []
    edges = [0, *((end + start) // 2 for (_, end), (start, _) in itertools.pairwise(takes)), len(levels)]
    for (start, end), (low, high) in zip(takes, itertools.pairwise(edges), strict=True):
        low, high = max(low, start - margin), min(high, end + margin)
        # Again by its own loudness, which finds the faint ends of a soft take.
        with suppress(AudioError):
            first, last = word_span(levels[low:high], shares, frame_s, path)
            start, end = min(start, low + first), max(end, low + last)
        spans.append((low, start, end, high))
    return spans
