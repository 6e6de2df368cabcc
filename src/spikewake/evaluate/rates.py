"""Rates and shares: their uncertainty, and the threshold that gives a rate of false accepts."""

import math
from typing import NamedTuple

import numpy as np
from scipy.signal import find_peaks
from scipy.special import betaincinv, gammaincinv

from spikewake import _runtime
from spikewake.model.stages import Trigger
from spikewake.units import Array

TAIL_PEAKS = 30
TAIL_PEAKS_AN_HOUR = 300  # any more are the bulk of the peaks, which falls off far more slowly than the tail
FARTHEST_Q8 = 3 * 256  # a fit is not trusted further than this above the highest peak, or above a score of 0.5
UNDILUTED = 1.4  # recordings of speech last up to so many times their speech
MOST_CAUTION = 4
RATE_FACTORS = {"low": 0.25, "medium": 1, "high": 4}  # each sensitivity's false accepts, as a multiple of the recipe's
OFFSETS_Q8 = 64, 384  # a sensitivity must differ audibly from the next, and a fitted tail is not trusted further


class Evidence(NamedTuple):
    """What audio without the word shows. Peaks are in falling order."""

    peaks_q8: Array  # in all of it
    speech_peaks_q8: Array
    speech_hours: float
    with_speech_hours: float = 0  # the whole length of the pieces of audio that hold it

    @property
    def caution(self) -> float:
        """What the aimed rate is divided by, where other sound fills much of the pieces that hold the speech.

        Such sound changes the scores of the speech beside it, and so moves the fit by chance in either direction.
        """
        return min(max(self.with_speech_hours / (UNDILUTED * self.speech_hours), 1) ** 2, MOST_CAUTION)


def rate_interval(count: int, hours: float) -> tuple[float, float]:
    """The exact Poisson interval at 95%, in events an hour. With no event it is one-sided."""
    if not count:
        return 0.0, -math.log(0.05) / hours
    return float(gammaincinv(count, 0.025)) / hours, float(gammaincinv(count + 1, 0.975)) / hours


def share_interval(count: int, total: int) -> tuple[float, float]:
    """The exact binomial interval at 95%."""
    low = float(betaincinv(count, total - count + 1, 0.025)) if count else 0.0
    return low, float(betaincinv(count + 1, total - count, 0.975)) if count < total else 1.0


def held_scores(margins_q8: Array, trigger: Trigger) -> Array:
    """The scores that the runtime makes of a word's margins, which are what its step records hold."""
    return np.frombuffer(_runtime.held(np.ascontiguousarray(margins_q8, np.int32), trigger.hold), np.int32)


def peaks_of(margins_q8: Array, trigger: Trigger) -> tuple[Array, Array]:
    """The highest thresholds at which separate detections would fire, in falling order, and their steps."""
    held = held_scores(margins_q8, trigger)
    steps = find_peaks(held, distance=trigger.refractory + 1)[0]
    steps = steps[np.argsort(-held[steps], kind="stable")]
    return held[steps], steps


def threshold_for(peaks_q8: Array, hours: float, per_hour: float) -> int:
    """The threshold that lets `per_hour` through, given the highest peaks of `hours` of audio in falling order.

    The few highest peaks are mostly chance, so it reads the threshold off an exponential tail fitted to more of them.
    Give it at least TAIL_PEAKS + 1 peaks, and more than the rate allows, if the audio has that many.
    """
    allowed = hours * per_hour
    tail = min(len(peaks_q8) - 1, max(min(TAIL_PEAKS, math.ceil(hours * TAIL_PEAKS_AN_HOUR)), math.ceil(allowed)))
    if tail < 1:
        return int(max(peaks_q8, default=0)) + 1
    base = float(peaks_q8[tail])
    scale = float(np.mean(peaks_q8[:tail])) - base
    fitted = min(base + scale * max(0.0, math.log(tail / allowed)), max(int(peaks_q8[0]), 0) + FARTHEST_Q8)
    # Whatever the fit says, this audio itself must not pass the rate by a whole event.
    counted = float(peaks_q8[min(math.ceil(allowed), tail)])
    return min(math.floor(max(fitted, counted)) + 1, np.iinfo(np.int16).max)


def hours_needed(per_hour: float) -> float:
    """With less speech, even no false accept at all would not show the rate."""
    return rate_interval(0, 1)[1] / per_hour


def choose_threshold(evidence: Evidence, per_hour: float, usual_q8: int, margin: float = 1) -> int:
    """The one rule of `train` and `evaluate`: the tail of the speech where there is enough, and else the usual one.

    Audio of any kind can raise that, by passing it more often than the speech allows, but only speech can lower it.
    It aims at `per_hour` divided by `margin`.
    """
    hours, aimed, threshold_q8 = evidence.speech_hours, per_hour / margin, usual_q8
    if hours >= hours_needed(per_hour):
        threshold_q8 = threshold_for(evidence.speech_peaks_q8, hours, aimed / evidence.caution)
    too_many = evidence.peaks_q8[max(1, math.floor(hours * aimed)) :]  # a single peak may be chance
    return min(int(too_many.max(initial=threshold_q8 - 1)) + 1, np.iinfo(np.int16).max)
