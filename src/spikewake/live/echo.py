"""Takes the echo of the device's own playback out of what its microphone hears."""

import math
from collections.abc import Generator, Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from typing import Protocol

import numpy as np

from spikewake.audio.samples import Block
from spikewake.detector.recent import RecentAudio
from spikewake.errors import AudioError
from spikewake.live.echo_delay import HEARD_SAMPLES, PLAYED_SAMPLES, EchoDelay
from spikewake.live.listener import AudioSource
from spikewake.live.speex import FILTER_SAMPLES, FRAME_SAMPLES, EchoFilter
from spikewake.units import SAMPLE_RATE, Array

MOST_LOUDSPEAKERS = 2
_MOST_LATE_SAMPLES = SAMPLE_RATE // 4  # how long after its echo the playback may come
_LEAD_SAMPLES = SAMPLE_RATE // 100  # of the filter, before the direct sound
_SLACK_SAMPLES = SAMPLE_RATE // 25  # how much later than that the direct sound may get
_REPLAYED_SAMPLES = 96 * FRAME_SAMPLES  # what a new filter learns from at once
_MEASURE_EVERY = 16 * FRAME_SAMPLES
_KEPT_SAMPLES = 8 * SAMPLE_RATE
_SINC_REACH = 16
_SINC_TAPS = np.arange(-_SINC_REACH, _SINC_REACH + 1)
_SINC_TAPER = np.hanning(len(_SINC_TAPS))


class Playback(Protocol):
    """What the device plays."""

    channels: int

    def opened(self) -> AbstractContextManager[None]:
        """For as long as the microphone is open."""

    def played(self, samples: int) -> Iterable[Block]:
        """What came while so many more samples were heard."""


class GivenPlayback:
    """A file or chunks that start with the audio that is heard. Past their end there is silence."""

    def __init__(self, channels: int, blocks: Iterator[Block]) -> None:
        if channels > MOST_LOUDSPEAKERS:
            raise AudioError(f"the playback must be mono or stereo, but has {channels} channels")
        self.channels, self._blocks, self._rest = channels, blocks, np.empty((channels, 0), np.int16)

    @contextmanager
    def opened(self) -> Iterator[None]:
        yield

    def played(self, samples: int) -> Iterator[Block]:
        while samples:
            if not self._rest.size:
                self._rest = next(self._blocks, np.zeros((self.channels, samples), np.int16))
            piece, self._rest = self._rest[:, :samples], self._rest[:, samples:]
            samples -= piece.shape[1]
            yield piece


class WithoutEcho:
    """A source with all its samples in their places, less the echo of `playback`."""

    def __init__(self, source: AudioSource, channels: int, playback: Playback) -> None:
        self.name, self._source, self._channels, self._playback = source.name, source, channels, playback

    def offset_s(self) -> float:
        return self._source.offset_s()

    def blocks(self) -> Generator[Block, None, None]:
        canceller = EchoCanceller(self._channels, self._playback.channels)
        try:
            with self._playback.opened(), closing(self._source.blocks()) as blocks:
                for block in blocks:
                    for start in range(0, block.shape[1], _MEASURE_EVERY):
                        piece = block[:, start : start + _MEASURE_EVERY]
                        yield from canceller.cancel(piece, self._playback.played(piece.shape[1]))
        except AudioError:
            yield from canceller.drain()
            raise
        yield from canceller.drain()


class EchoCanceller:
    """Keeps the playback lined up with its echo, which the filter needs and cannot do itself.

    Nothing suppresses what the filter leaves, since that would take the word too. Until an echo is found, and while
    nothing plays, the sound passes unchanged.
    """

    def __init__(self, microphones: int, loudspeakers: int) -> None:
        self._microphones, self._loudspeakers, self._delay = microphones, loudspeakers, EchoDelay()
        self._heard, self._played = RecentAudio(_KEPT_SAMPLES, microphones), RecentAudio(_KEPT_SAMPLES, loudspeakers)
        self._filter: EchoFilter | None = None
        self._lag = 0.0  # of the filter's first tap
        self._done = 0  # samples given out

    def cancel(self, heard: Block, played: Iterable[Block]) -> list[Block]:
        """Holds back a part of a frame, and briefly any frame whose playback has not come yet."""
        self._heard.add(heard.T.tobytes())
        for block in played:
            self._played.add(_mid_and_side(block).T.tobytes())
        if self._heard.end // _MEASURE_EVERY > (self._heard.end - heard.shape[1]) // _MEASURE_EVERY:
            self._follow_delay()
        late = self._heard.end - math.floor(self._lag) + _SINC_REACH - self._played.end
        ready = self._heard.end - (late if self._filter and 0 < late <= _MOST_LATE_SAMPLES else 0)
        return self._give(ready - ready % FRAME_SAMPLES)

    def drain(self) -> list[Block]:
        return self._give(self._heard.end)

    def _give(self, end: int) -> list[Block]:
        if end <= self._done:
            return []
        start, self._done = self._done, end
        return [self._filtered(self._filter, start, end) if self._filter else self._heard.between(start, end).T]

    def _follow_delay(self) -> None:
        first_heard = self._heard.end - _MOST_LATE_SAMPLES - HEARD_SAMPLES
        first_played = self._played.end - PLAYED_SAMPLES
        if not (played := _stretch(self._played, first_played, PLAYED_SAMPLES)[:, 0]).any():
            return
        heard = _stretch(self._heard, first_heard, HEARD_SAMPLES).mean(axis=1)
        lag = self._delay.measure(heard, first_heard, played.astype(np.float64), first_played)
        if lag is not None and not (self._filter and 0 < lag - self._lag < _LEAD_SAMPLES + _SLACK_SAMPLES):
            self._filter, self._lag = EchoFilter(self._microphones, self._loudspeakers), lag - _LEAD_SAMPLES
            self._filtered(self._filter, self._done - _REPLAYED_SAMPLES, self._done)

    def _filtered(self, echo_filter: EchoFilter, start: int, end: int) -> Block:
        frames = []
        for first in range(start, end, FRAME_SAMPLES):
            self._lag += self._delay.drift * FRAME_SAMPLES
            frame, source = _stretch(self._heard, first, FRAME_SAMPLES), first - math.floor(self._lag)
            if self._played.between(source - FILTER_SAMPLES, source + FRAME_SAMPLES).any():
                around = _stretch(self._played, source - _SINC_REACH, FRAME_SAMPLES + 2 * _SINC_REACH)
                frame = echo_filter.cancel(frame, _delayed(around, self._lag % 1))
            frames.append(frame)
        return np.vstack(frames)[: end - start].T


def _mid_and_side(block: Block) -> Block:
    """Left and right are much alike, and a filter learns slowly from such inputs."""
    if len(block) == 1:
        return block
    left, right = block.astype(np.int32)
    return np.array([(left + right) >> 1, (left - right) >> 1], np.int16)


def _delayed(around: Array, fraction: float) -> Array:
    """By a part of a sample, and less the reach at each end."""
    taps = np.sinc(_SINC_TAPS - fraction) * _SINC_TAPER
    return np.transpose([np.convolve(channel, taps, "valid") for channel in around.T]).round().clip(-32768, 32767)


def _stretch(audio: RecentAudio, first: int, length: int) -> Array:
    """[length, channels], with silence for what is no longer held or has not come."""
    held = audio.between(first, first + length)
    end = max(min(audio.end - first, length), 0)
    stretch = np.zeros((length, held.shape[1]), np.int16)
    stretch[end - len(held) : end] = held
    return stretch
