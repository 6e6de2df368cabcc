"""Wake words in a stream of samples."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spikewake import _runtime
from spikewake.errors import AudioError, ModelError
from spikewake.model import STEP, Model, score_from_q8, score_to_q8
from spikewake.samples import BLOCK_SAMPLES, Block, Resampler, check_floats, check_format, to_int16
from spikewake.stages import SAMPLE_RATE

ModelSource = str | os.PathLike[str] | Model
Samples = NDArray[Any] | bytes | bytearray | memoryview
FLUSH_SAMPLES = SAMPLE_RATE // 2
_MIN_MERGE_SAMPLES = SAMPLE_RATE // 2


@dataclass(frozen=True)
class Detection:
    time: float  # seconds of audio consumed when it fired
    word: str
    score: float  # from 0 to 1
    language: str  # the word's, as a tag such as en or pt-BR


class Detector:
    """Listens for the words of one or more models in one stream of audio.

    `model` is a shipped model's name, a path, a `Model`, or a list of these. `threshold` is a score strictly
    between 0 and 1 that replaces every model's own. `sample_rate` and `channels` describe the input.
    """

    def __init__(
        self,
        model: ModelSource | Sequence[ModelSource] = "alexa",
        threshold: float | None = None,
        sample_rate: int = SAMPLE_RATE,
        channels: int = 1,
    ) -> None:
        check_format(sample_rate, channels)
        if threshold is not None and not 0 < threshold < 1:
            raise ModelError(f"the threshold must be a score strictly between 0 and 1, not {threshold}")
        sources = [model] if isinstance(model, str | os.PathLike | Model) else model
        if not sources:
            raise ModelError("a detector needs at least one model")
        self.models = tuple(source if isinstance(source, Model) else Model.load(source) for source in sources)
        self.sample_rate, self.channels = int(sample_rate), int(channels)
        self._ears = [_Ear(model, threshold, self.channels) for model in self.models]
        self.reset()

    @property
    def score(self) -> float:
        """The latest score: the highest among the models and channels, and 0 before the first."""
        return max(ear.score for ear in self._ears)

    def reset(self) -> None:
        """Forgets all audio and restarts the clock."""
        self._unaligned = b""  # the start of a sample, or of one sample for each channel
        self._consumed = 0
        self._resampler = Resampler(self.sample_rate, self.channels)
        self._front_ends = {
            key: [(group, _runtime.FrontEnd(ear.front_end.pack())) for group in ear.groups]
            for key, ear in {ear.spectrum_key: ear for ear in self._ears}.items()
        }
        for ear in self._ears:
            ear.reset()

    def process(self, samples: Samples) -> list[Detection]:
        """Takes the next chunk, of any size, and returns the detections in it.

        A chunk is an int16 array, a float array from -1 to 1, or signed 16-bit little-endian PCM bytes. Arrays are
        [samples, channels], or flat with the channels interleaved. A chunk that raises AudioError changes nothing.
        """
        detections = []
        for piece in self._pieces(samples):
            data = self._unaligned + piece
            count = len(data) // (2 * self.channels)
            self._unaligned = data[2 * self.channels * count :]
            self._consumed += count
            rows = np.frombuffer(data, np.int16, count * self.channels).reshape(count, self.channels)
            for block in self._resampler.push(rows):
                detections += self._hear(block)
        return detections

    def flush(self) -> list[Detection]:
        """Ends the stream with half a second of silence, so that a word at its very end is heard, then resets."""
        end = self._consumed / self.sample_rate
        blocks = [*self._resampler.drain(), np.zeros((self.channels, FLUSH_SAMPLES), np.int16)]
        detections = [detection for block in blocks for detection in self._hear(block)]
        self.reset()
        return [replace(detection, time=min(detection.time, end)) for detection in detections]

    def _pieces(self, samples: Samples) -> Iterator[bytes]:
        """Checks the whole chunk, then yields it as PCM in pieces that bound the memory in use."""
        array = np.asarray(memoryview(samples) if isinstance(samples, bytes | bytearray) else samples)
        is_pcm = isinstance(samples, bytes | bytearray | memoryview) and array.itemsize == array.ndim == 1
        if not is_pcm:
            self._check(array)
        for start in range(0, len(array), BLOCK_SAMPLES):
            piece = array[start : start + BLOCK_SAMPLES]
            yield (piece if is_pcm else to_int16(piece)).tobytes()

    def _check(self, array: NDArray[Any]) -> None:
        if array.dtype.kind != "f" and array.dtype.type is not np.int16:
            raise AudioError(f"samples must be an int16 array, a float array or PCM bytes, not {array.dtype}")
        if array.ndim != 1 and array.shape[1:] != (self.channels,):
            raise AudioError(
                f"a detector with channels={self.channels} takes the shape (samples, {self.channels}), "
                f"not {array.shape}"
            )
        if array.size and len(self._unaligned) % (2 if array.ndim == 1 else 2 * self.channels):
            raise AudioError("the last chunk ended inside a sample; send the rest of it, or call reset()")
        if array.dtype.kind == "f":
            check_floats(array)

    def _hear(self, block: Block) -> list[Detection]:
        levels = {
            key: [front_end.levels(np.ascontiguousarray(block[group].T)) for group, front_end in front_ends]
            for key, front_ends in self._front_ends.items()
        }
        detections = [found for ear in self._ears for found in ear.hear(levels[ear.spectrum_key])]
        return sorted(detections, key=lambda detection: detection.time)


class _Ear:
    """One model on every channel. Mixing the channels could cancel the voice or bury it, so each has a stream.

    A model with two microphones has a stream for each pair of channels, and hears a lone channel with both.
    """

    def __init__(self, model: Model, threshold: float | None, channels: int) -> None:
        self.front_end, self.spectrum_key = model.front_end, model.front_end.spectrum_key
        pairs = [[first, min(first + 1, channels - 1)] for first in range(0, channels, 2)]
        self.groups: Sequence[int | list[int]] = pairs if model.front_end.microphones == 2 else range(channels)
        self._words, self._languages = model.card.words, model.card.languages
        self._merge_samples = max(model.trigger.refractory * model.step_samples, _MIN_MERGE_SAMPLES)
        self._streams = [model.stream() for _ in self.groups]
        if threshold is not None:
            for stream in self._streams:
                stream.set_threshold(score_to_q8(threshold))
        self.reset()

    def reset(self) -> None:
        self.score = 0.0
        self._last_channel, self._merge_until = 0, 0
        for stream in self._streams:
            stream.reset()

    def hear(self, levels: list[bytearray]) -> list[Detection]:
        """The first channel to fire reports the word, and the others are taken to have heard the same one."""
        events, latest_q8 = [], []
        for channel, (stream, frames) in enumerate(zip(self._streams, levels, strict=True)):
            steps = np.frombuffer(stream.process_levels(frames), STEP)
            latest_q8 += steps["score_q8"][-1:].tolist()
            for step in steps["fired"].nonzero()[0]:
                clock, score_q8, word, _ = steps[step].item()
                events.append((clock, -score_q8, channel, word))
        if latest_q8:
            self.score = score_from_q8(max(latest_q8))
        detections = []
        for clock, negated_q8, channel, word in sorted(events):
            if channel == self._last_channel or clock > self._merge_until:
                self._last_channel, self._merge_until = channel, clock + self._merge_samples
                score = score_from_q8(-negated_q8)
                detections.append(Detection(clock / SAMPLE_RATE, self._words[word], score, self._languages[word]))
        return detections
