"""Runs streams through the integer runtime, and keeps what the figures need in bounded memory."""

import heapq
import itertools
import math
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from spikewake.data import voice_activity
from spikewake.detector import FLUSH_SAMPLES, channel_inputs
from spikewake.detector.clips import AFTER_SAMPLES, BEFORE_SAMPLES
from spikewake.evaluate.conditions import Condition
from spikewake.evaluate.rates import held_scores, peaks_of
from spikewake.evaluate.results import ConditionResult, Negatives, PlaceClip, ScoredPlace, Work
from spikewake.evaluate.sources import RecordedTakes
from spikewake.evaluate.streams import LATEST_HIT_SAMPLES, Mixture, Piece
from spikewake.model import NO_SCORE_Q8, STEP, Model
from spikewake.model.stages import Trigger
from spikewake.units import SAMPLE_RATE, Array

MOST_PEAKS = 10_000
MOST_LISTED = 100
_BATCH_SAMPLES = 60 * SAMPLE_RATE
_THREADS = 4


class ModelRunner:
    """One unbroken stream through a model, which takes as many channels as it has microphones."""

    def __init__(self, model: Model, threshold_q8: int) -> None:
        self.stream, self.microphones = model.stream(), model.front_end.microphones
        self.stream.set_threshold(threshold_q8)
        self._step_samples = model.step_samples
        self.clock = self.steps = self.slept = 0

    def each_step(self, samples: Array) -> Iterator[bytearray]:
        """Pauses at each step's record, while the stream can still be asked about that step."""
        flat, size = np.ravel(samples[:, : self.microphones]), self._step_samples * self.microphones
        self.clock += len(samples)
        for start in range(0, len(flat), size):
            if record := self.stream.process(flat[start : start + size]):
                self.steps += 1
                self.slept += self.stream.asleep()
                yield record

    def hear(self, samples: Array) -> Array:
        """int16 [samples, channels] to `model.STEP` records. It is faster than `each_step`, and counts no sleep."""
        self.clock += len(samples)
        return np.frombuffer(self.stream.process(np.ravel(samples[:, : self.microphones])), STEP)


def _margins_of(steps: Array, word: int) -> Array:
    """Only the best word of a step can fire, so the others have no score."""
    return np.where(steps["word"] == word, steps["score_q8"], NO_SCORE_Q8)


def _peaks(steps: Array, word: int, trigger: Trigger) -> tuple[Array, Array]:
    """A word's peaks in falling order, with their clocks. The padding lets the first and last steps be peaks."""
    peaks_q8, places = peaks_of(np.pad(_margins_of(steps, word), 1, constant_values=NO_SCORE_Q8), trigger)
    return peaks_q8, steps["clock"][places - 1]


class Outcome(NamedTuple):
    peak_q8: int
    delay: float  # NaN for a miss

    @property
    def heard(self) -> bool:
        return not math.isnan(self.delay)


class _Scorer:
    """Keeps the outcomes of one condition."""

    def __init__(self, condition: Condition | None) -> None:
        self._condition = condition
        self._outcomes: list[Outcome] = []
        self._repeats = self._extra_detections = 0

    def result(self, is_located: Sequence[bool]) -> ConditionResult:
        peaks_q8, delays = map(np.array, zip(*self._outcomes, strict=True))
        delays = np.where(np.isnan(delays) | is_located, delays, np.inf)
        return ConditionResult(self._condition, peaks_q8, delays, self._repeats, self._extra_detections)


def _outcome(steps: Array, word: int, trigger: Trigger, window: Sequence[int], end: int) -> tuple[Outcome, int]:
    """The outcome of a take whose word ends at `end`, and its count of detections, between the window's two clocks."""
    first, last = np.searchsorted(steps["clock"], window, side="right")
    near = steps[first:last]
    hits = near["clock"][(near["fired"] != 0) & (near["word"] == word)]
    peaks_q8, _ = _peaks(steps[max(first - trigger.hold + 1, 0) : last], word, trigger)
    delay = float(hits[0] - end) / SAMPLE_RATE if len(hits) else math.nan
    return Outcome(int(peaks_q8.max(initial=NO_SCORE_Q8)), delay), len(hits)


class TakeScorer(_Scorer):
    """Follows one stream of takes."""

    def __init__(self, model: Model, threshold_q8: int, word: int, condition: Condition, lead_in: Array) -> None:
        super().__init__(condition)
        self._runner, self._trigger, self._word = ModelRunner(model, threshold_q8), model.trigger, word
        self._extra_detections = int(self._runner.hear(lead_in)["fired"].sum())

    def hear(self, mixture: Mixture) -> Outcome:
        window, end = [self._runner.clock + edge for edge in mixture.hit_window], self._runner.clock + mixture.word.stop
        steps = self._runner.hear(mixture.samples)
        outcome, hits = _outcome(steps, self._word, self._trigger, window, end)
        self._repeats += max(hits - 1, 0)
        self._extra_detections += int(steps["fired"].sum()) - hits
        self._outcomes.append(outcome)
        return outcome


class RecordingScorer(_Scorer):
    """Hears each file as `detect` does: unchanged, from rest, and on every channel."""

    def __init__(self, model: Model, threshold_q8: int, word: int) -> None:
        super().__init__(None)
        self._model, self._threshold_q8, self._word = model, threshold_q8, word

    def hear(self, recording: RecordedTakes) -> list[Outcome]:
        """Each take's outcome. Every detection of the word counts, for the latest take that has begun or the first."""
        model, samples = self._model, np.pad(recording.samples, ((0, 0), (0, FLUSH_SAMPLES)))
        channels = [
            ModelRunner(model, self._threshold_q8).hear(np.atleast_2d(samples[rows]).T)
            for rows in channel_inputs(model, len(samples))
        ]
        self._extra_detections += max(int(steps["fired"][steps["word"] != self._word].sum()) for steps in channels)
        edges = [0, *(take.start + take.word.start for take in recording.takes[1:]), samples.shape[1]]
        for take, window in zip(recording.takes, itertools.pairwise(edges), strict=True):
            judged = [_outcome(x, self._word, model.trigger, window, take.start + take.word.stop) for x in channels]
            delay = min((outcome.delay for outcome, hits in judged if hits), default=math.nan)
            self._repeats += max(1, *(hits for _, hits in judged)) - 1
            self._outcomes.append(Outcome(max(outcome.peak_q8 for outcome, _ in judged), delay))
        return self._outcomes[-len(recording.takes) :]


def _highest(*peaks_q8: Array) -> Array:
    return np.sort(np.concatenate(peaks_q8))[::-1][:MOST_PEAKS]


def _worst(most: int, clips: list[PlaceClip]) -> list[PlaceClip]:
    return heapq.nlargest(most, clips, lambda x: (x.accepted, x.place.score_q8))


class _Counts:
    def __init__(self) -> None:
        self.count = 0
        self.first: list[ScoredPlace] = []
        self.peaks_q8: Array = np.empty(0, np.int32)
        self.clips: list[PlaceClip] = []
        self.speech_count = 0
        self.speech_peaks_q8: Array = np.empty(0, np.int32)


class NegativeScorer:
    """Follows the audio without the words. It keeps the audio of each word's `clips` worst places.

    The pieces with speech make one stream and the others a second, so that no other file can change their scores.
    """

    def __init__(self, model: Model, threshold_q8: int, words: Sequence[int], clips: int) -> None:
        self._streams = defaultdict[bool, _Stream](lambda: _Stream(model, threshold_q8, words, clips))
        self._words, self._clips = words, clips
        self.samples, self.speech_hours = 0, 0.0

    def hear_all(self, pieces: Iterable[Piece]) -> None:
        """Finding the speech takes longer than the model does, so threads do it a few pieces ahead."""
        ahead: deque[tuple[Piece, Future[Array]]] = deque()
        with ThreadPoolExecutor(_THREADS) as pool:
            for piece in pieces:
                ahead.append((piece, pool.submit(voice_activity.find_voice, piece.samples[:, 0])))
                if len(ahead) > _THREADS:
                    self._hear(*ahead.popleft())
            for waiting in ahead:
                self._hear(*waiting)

    def _hear(self, piece: Piece, search: Future[Array]) -> None:
        voice = search.result()
        self._streams[len(voice) > 0].hear(piece, voice)
        self.samples += len(piece.samples)
        self.speech_hours += voice_activity.speech_hours(voice)

    def with_speech_hours(self) -> float:
        return self._streams[True].samples / SAMPLE_RATE / 3600 if True in self._streams else 0.0

    def work_per_second(self) -> Work:
        counts = zip(*(each.runner.stream.work() for each in self._streams.values()), strict=True)
        return Work(*(sum(count) * SAMPLE_RATE / self.samples for count in counts))

    def share_asleep(self) -> float:
        runners = [each.runner for each in self._streams.values()]
        return sum(x.slept for x in runners) / max(sum(x.steps for x in runners), 1)

    def finish(self, tail: Array) -> dict[int, Negatives]:
        """Each word's result. `tail` lets a sound at the very end fire."""
        found = [each.finish(tail) for each in self._streams.values()]
        return {word: self._joined([counts[word] for counts in found]) for word in self._words}

    def _joined(self, parts: list[_Counts]) -> Negatives:
        return Negatives(
            sum(x.count for x in parts),
            [place for x in parts for place in x.first][:MOST_LISTED],
            _highest(*(x.peaks_q8 for x in parts)),
            _worst(self._clips, [clip for x in parts for clip in x.clips]),
            sum(x.speech_count for x in parts),
            _highest(*(x.speech_peaks_q8 for x in parts)),
        )


class _Stream:
    """Pieces without the words, end to end."""

    def __init__(self, model: Model, threshold_q8: int, words: Sequence[int], clips: int) -> None:
        self.runner, self._trigger, self._clips = ModelRunner(model, threshold_q8), model.trigger, clips
        self._threshold_q8 = threshold_q8
        self._counts = {word: _Counts() for word in words}
        # Whether a step is a peak depends on this much audio on both sides of it.
        self._margin = max(BEFORE_SAMPLES, 2 * (model.trigger.refractory + model.trigger.hold) * model.step_samples)
        self._pieces: deque[tuple[int, Piece]] = deque()  # the recent ones, each with the clock at its start
        self._steps: list[Array] = []
        self._settled = 0  # the clock up to which all is counted
        self._voice = np.empty((0, 2))  # its recent stretches, in seconds of the stream
        self.samples = 0

    def hear(self, piece: Piece, voice: Array) -> None:
        self._pieces.append((self.samples, piece))
        self._voice = np.concatenate([self._voice, voice + self.samples / SAMPLE_RATE])
        self._steps.append(np.frombuffer(b"".join(self.runner.each_step(piece.samples)), STEP))
        self.samples += len(piece.samples)
        if self.samples - self._margin >= self._settled + _BATCH_SAMPLES:
            self._settle(self.samples - self._margin)

    def finish(self, tail: Array) -> dict[int, _Counts]:
        self._steps.append(self.runner.hear(tail))
        self._settle(self.runner.clock)
        return self._counts

    def _settle(self, until: int) -> None:
        steps = np.concatenate(self._steps)
        fired = steps[(steps["fired"] != 0) & (steps["clock"] > self._settled) & (steps["clock"] <= until)]
        for word, counts in self._counts.items():
            accepts = fired[fired["word"] == word]
            counts.count += len(accepts)
            counts.speech_count += int(self._in_speech(accepts["clock"]).sum())
            listed = accepts[: MOST_LISTED - len(counts.first)]
            counts.first += [self._place(x, int(self._scores(steps, word, x)[0])) for x in listed["clock"].tolist()]

            peaks_q8, clocks = _peaks(steps, word, self._trigger)
            fresh = (clocks > self._settled) & (clocks <= until)
            counts.peaks_q8 = _highest(counts.peaks_q8, peaks_q8[fresh])
            counts.speech_peaks_q8 = _highest(counts.speech_peaks_q8, peaks_q8[fresh & self._in_speech(clocks)])
            calls = fresh & (peaks_q8 < self._threshold_q8)
            places = [(False, *call) for call in zip(peaks_q8[calls].tolist(), clocks[calls].tolist(), strict=True)]
            places += [(True, int(self._scores(steps, word, x).max()), x) for x in accepts["clock"].tolist()]
            clips = [
                PlaceClip(self._place(clock, score_q8), accepted, self._around(clock))
                for accepted, score_q8, clock in heapq.nlargest(self._clips, places)
            ]
            counts.clips = _worst(self._clips, counts.clips + clips)
        self._settled, self._steps = until, [steps[steps["clock"] > until - self._margin]]
        while len(self._pieces) > 1 and self._pieces[1][0] <= until - BEFORE_SAMPLES:
            self._pieces.popleft()
        self._voice = self._voice[self._voice[:, 1] + voice_activity.LINGERS_S >= until / SAMPLE_RATE]

    def _in_speech(self, clocks: Array) -> Array:
        return voice_activity.in_speech(self._voice, clocks / SAMPLE_RATE)

    def _scores(self, steps: Array, word: int, clock: int) -> Array:
        """Those that are compared with the threshold, from a detection to the end of the trigger's pause."""
        fired, hold = int(np.searchsorted(steps["clock"], clock)), self._trigger.hold
        margins_q8 = _margins_of(steps[fired - hold + 1 : fired + self._trigger.refractory + 1], word)
        return held_scores(margins_q8, self._trigger)[hold - 1 :]

    def _place(self, clock: int, score_q8: int) -> ScoredPlace:
        clock = min(clock, self.samples)
        (start, piece), (_, earlier) = self._piece_at(clock), self._piece_at(clock - LATEST_HIT_SAMPLES)
        time = (piece.start + clock - start) / SAMPLE_RATE
        return ScoredPlace(piece.path, time, score_q8, earlier.path if earlier.path != piece.path else None)

    def _piece_at(self, clock: int) -> tuple[int, Piece]:
        return next(((start, piece) for start, piece in reversed(self._pieces) if start < clock), self._pieces[0])

    def _around(self, clock: int) -> Array:
        first, end, microphones = clock - BEFORE_SAMPLES, clock + AFTER_SAMPLES, self.runner.microphones
        return np.concatenate(
            [piece.samples[max(first - start, 0) : max(end - start, 0), :microphones] for start, piece in self._pieces]
        )
