"""Models that run together in the C runtime, on each channel of a stream."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from threading import RLock

import numpy as np

from spikewake import _runtime
from spikewake.detector.detection import Detection
from spikewake.detector.edges import LOOK_BACK_SAMPLES, needed_samples, replay_stream, word_edges
from spikewake.detector.recent import RecentAudio
from spikewake.detector.word import Word
from spikewake.model import Model, score_from_q8
from spikewake.units import SAMPLE_RATE

MOST_TOGETHER = 64  # SW_MAX_MODELS in the runtime
_MIN_MERGE_SAMPLES = SAMPLE_RATE // 2
Event = tuple[int, int, int, int, int]  # its clock, word's number, score and margin, and the input that heard it


def channel_inputs(model: Model, channels: int) -> Sequence[int | list[int]]:
    """The channels of each stream. With two microphones they go in pairs, and a lone channel is heard with both."""
    pairs = [[first, min(first + 1, channels - 1)] for first in range(0, channels, 2)]
    return pairs if model.front_end.microphones == 2 else range(channels)


class Group:
    """Its models have as many microphones. A mix could cancel the voice or bury it, so each channel has a stream."""

    def __init__(self, models: Mapping[str, Model], channels: int, lock: RLock) -> None:
        self._members = {name: _Member(model) for name, model in models.items()}
        any_model = next(iter(models.values()))
        self._channels, self._inputs = channels, channel_inputs(any_model, channels)
        self._takes_it_whole = channels == any_model.front_end.microphones
        first = _runtime.together(*(model.stream() for model in models.values()))
        self._streams = [first, *(first.sibling() for _ in self._inputs[1:])]
        places = [(name, index) for name, model in models.items() for index in range(len(model.card.words))]
        self._indices = [index for _, index in places]
        self.words = [
            Word(name, models[name], index, self._streams, number, lock) for number, (name, index) in enumerate(places)
        ]

    def reset(self) -> None:
        for member in self._members.values():
            member.reported = None
        for stream in self._streams:
            stream.reset()

    def hear(self, pcm: bytes, recent: RecentAudio) -> list[Detection]:
        """`recent` ends with `pcm`."""
        events: list[Event] = []
        for source, stream in enumerate(self._streams):
            for fired in stream.detect(pcm if self._takes_it_whole else self._part_for(source, pcm)):
                events.append((*fired, source))
        return self._detections(events, recent) if events else []

    def _part_for(self, source: int, pcm: bytes) -> bytes:
        return np.frombuffer(pcm, np.int16).reshape(-1, self._channels)[:, self._inputs[source]].tobytes()

    def _detections(self, events: list[Event], recent: RecentAudio) -> list[Detection]:
        """The first channel to fire reports the word, and the others are taken to have heard the same one."""
        detections = []
        for clock, number, score_q8, margin_q8, source in sorted(events, key=lambda event: (event[0], -event[3])):
            word, index = self.words[number], self._indices[number]
            member = self._members[word.model]
            if not member.is_echo(source, clock, index):
                member.reported = source, clock, index
                audio = recent.between(clock - LOOK_BACK_SAMPLES, clock)[:, self._inputs[source]]
                audio = np.ascontiguousarray(audio.reshape(len(audio), -1))
                needed = needed_samples(member.model, member.spare_stream, index, margin_q8, audio)
                edges = word_edges(member.model, audio, needed)
                time, start, end = ((clock - back) / SAMPLE_RATE for back in (0, *edges))
                score = score_from_q8(score_q8)
                detections.append(Detection(time, word.text, score, word.language, word.model, start, end))
        return detections


class _Member:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.reported: tuple[int, int, int] | None = None  # its last detection's input, clock and word

    @cached_property
    def spare_stream(self) -> _runtime.Stream:
        return replay_stream(self.model)

    def is_echo(self, source: int, clock: int, word: int) -> bool:
        """Whether another input has just reported what this one heard."""
        last_source, last_clock, last_word = self.reported or (source, clock, word)
        steps = self.model.trigger.refractory - (0 if word == last_word else self.model.trigger.sooner)
        return source != last_source and clock <= last_clock + max(steps * self.model.step_samples, _MIN_MERGE_SAMPLES)
