"""Finds how far an echo lags its playback, and how fast that changes when the two devices' clocks differ."""

from collections import deque
from statistics import median

import numpy as np

from spikewake.units import SAMPLE_RATE, Array

HEARD_SAMPLES, PLAYED_SAMPLES = 1 << 14, 1 << 15  # their difference is the span of lags that is searched
_HERTZ = np.fft.rfftfreq(PLAYED_SAMPLES, 1 / SAMPLE_RATE)
_BAND = (_HERTZ > 100) & (_HERTZ < 4000)  # where small loudspeakers play, and music has power
_TAPER = np.hanning(HEARD_SAMPLES)
_CLEAR_PEAK = 7  # in standard deviations; unrelated sounds give about 4
_AGREEING, _AGREEMENT_SAMPLES = 3, SAMPLE_RATE // 50  # an early reflection can outdo the direct sound
_BASELINE, _DRIFTS_KEPT = 4, 31  # in measurements
_MOST_DRIFT = 500e-6


class EchoDelay:
    """The lag is the peak of a cross-correlation with the phase transform (GCC-PHAT).

    The drift is the shift between two such correlations some seconds apart, in which the room is the same.
    """

    def __init__(self) -> None:
        self.drift = 0.0  # what the lag gains with each sample
        self._lags = deque[int](maxlen=_AGREEING)
        self._earlier = deque[tuple[int, Array]](maxlen=_BASELINE)
        self._drifts = deque[float](maxlen=_DRIFTS_KEPT)

    def measure(self, heard: Array, heard_start: int, played: Array, played_start: int) -> int | None:
        """Takes a stretch of each stream, and where it starts.

        Gives a sample's place in the microphone's stream less that in the playback's, if the last few stretches agree.
        """
        # The difference and the taper keep the bass from leaking into every band.
        cross = np.fft.rfft(np.diff(played, append=played[-1])) * np.fft.rfft(_TAPER * heard, PLAYED_SAMPLES).conj()
        cross *= _BAND / (np.abs(cross) + 1e-9)
        correlation = np.abs(np.fft.irfft(cross))
        place = int(correlation[: PLAYED_SAMPLES - HEARD_SAMPLES].argmax())
        if correlation[place] <= _CLEAR_PEAK * np.sqrt(np.mean(correlation**2)):
            return None
        self._lags.append(heard_start - played_start - place)
        turns = _HERTZ / SAMPLE_RATE * (heard_start - played_start)
        self._measure_drift(heard_start, cross * np.exp(2j * np.pi * turns))
        agree = len(self._lags) == _AGREEING and max(self._lags) - min(self._lags) <= _AGREEMENT_SAMPLES
        return min(self._lags) if agree else None

    def _measure_drift(self, now: int, cross: Array) -> None:
        if self._earlier and now - self._earlier[0][0] <= 4 * _BASELINE * HEARD_SAMPLES:
            then, earlier = self._earlier[0]
            reach = round(_MOST_DRIFT * (now - then))
            near = np.roll(np.fft.irfft(earlier * cross.conj()), reach + 1)[: 2 * reach + 3]
            peak = int(near[1:-1].argmax()) + 1
            before, top, after = near[peak - 1 : peak + 2]
            if top > max(before, after):
                shift = peak - reach - 1 + (before - after) / (2 * (before - 2 * top + after))
                self._drifts.append(shift / (now - then))
                self.drift = median(self._drifts)
        self._earlier.append((now, cross))
