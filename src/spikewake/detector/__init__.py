"""Wake words in a stream of samples."""

import math
import os
import pickle
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from threading import RLock

from spikewake.audio.samples import check_format
from spikewake.detector.detection import Detection, retimed
from spikewake.detector.group import MOST_TOGETHER, Group, channel_inputs
from spikewake.detector.intake import Intake, Samples
from spikewake.detector.word import Word, words_spelled
from spikewake.errors import ModelError
from spikewake.model import Model, ModelSource, Size, Threshold, checked_threshold, load_models
from spikewake.units import SAMPLE_RATE

__all__ = ["FLUSH_SAMPLES", "Detection", "Detector", "Models", "Thresholds", "Word", "channel_inputs"]

Models = ModelSource | Sequence[ModelSource] | Mapping[str, ModelSource]
Thresholds = Threshold | Sequence[Threshold]
FLUSH_SAMPLES = SAMPLE_RATE // 2


class Detector:
    """Listens for the words of one or more models in one stream of audio.

    It can be pickled or copied when it is new, and after `flush` or `reset`. In mid-stream that raises
    `pickle.PicklingError`. A copy is not paused.

    Args:
        model: A shipped model's name, a path, a `Model`, a list of these, or a dict that gives each a name.
        threshold: The sensitivity `"low"`, `"medium"` or `"high"`; the score that fires, strictly between 0 and 1;
            None for the model's own; or a list with one of these for each model. A high sensitivity, or a low score,
            hears more and errs more.
        sample_rate: The input's, from 1,000 to 768,000 Hz.
        channels: The input's, from 1 to 64. Each is listened to, and a word on several is reported once.
        size: That of the shipped wake words whose names have none: `"large"`, the default, or `"small"`.

    Raises:
        ModelError: A model cannot be opened or names whole clips only, or a threshold or the size is wrong.
        AudioError: The sample rate or the channel count is out of range.
    """

    def __init__(
        self,
        model: Models = "alexa",
        threshold: Thresholds = None,
        sample_rate: int = SAMPLE_RATE,
        channels: int = 1,
        *,
        size: Size | None = None,
    ) -> None:
        check_format(sample_rate, channels)
        self._sample_rate, self._channels = int(sample_rate), int(channels)
        self._models = load_models(_named(model), size)
        if not self._models:
            raise ModelError("a detector needs at least one model")
        for name, loaded in self._models.items():
            loaded.card.check_listens(name or "the model")
        alike: dict[object, dict[str, Model]] = defaultdict(dict)
        self._places = {name: place for place, name in enumerate(self._models)}
        for name, loaded in self._models.items():
            alike[loaded.front_end.microphones, self._places[name] // MOST_TOGETHER][name] = loaded
        self._lock = RLock()  # another thread may pause it, or set a word, in the middle of a chunk
        self._groups = [Group(models, self._channels, self._lock) for models in alike.values()]
        words = (word for group in self._groups for word in group.words)
        self._words = tuple(sorted(words, key=lambda word: self._places[word.model]))
        self._pauses: set[object] = set()
        self.threshold = threshold
        self._start_stream()

    def __reduce__(self) -> tuple[object, ...]:
        if self._intake.taken_bytes:
            raise pickle.PicklingError("a Detector cannot be copied in mid-stream; call flush() or reset() first")
        settings = []
        for word in self._words:
            wake_word, seconds = word._opening
            settings.append((word._threshold, word.enabled, wake_word and self._words.index(wake_word), seconds))
        return type(self), (self._models, self._thresholds, self._sample_rate, self._channels), settings

    def __setstate__(self, settings: list[tuple[Threshold, bool, int | None, float]]) -> None:
        for word, (threshold, enabled, wake_word, seconds) in zip(self._words, settings, strict=True):
            word.threshold, word.enabled = threshold, enabled
            word.open_after(None if wake_word is None else self._words[wake_word], seconds)

    @property
    def models(self) -> tuple[Model, ...]:
        """The models, in the order in which they were given."""
        return tuple(self._models.values())

    @property
    def sample_rate(self) -> int:
        """The input's sample rate, in Hz."""
        return self._sample_rate

    @property
    def channels(self) -> int:
        """The input's channel count."""
        return self._channels

    @property
    def words(self) -> tuple[Word, ...]:
        """Every word of every model, in order, each with its own threshold, score and switch."""
        return self._words

    def word(self, text: str, model: str | None = None) -> Word:
        """One of `words`.

        Args:
            text: The word.
            model: Its model's name, if several have the word.

        Raises:
            ModelError: No model has it, or several do.
        """
        found = [word for word in words_spelled(self._words, text) if model in (None, word.model)]
        if len(found) != 1:
            names = ", ".join(word.model for word in words_spelled(self._words, text))
            raise ModelError(f'name the model of "{text}" as one of: {names}')
        return found[0]

    @property
    def threshold(self) -> float | tuple[float, ...]:
        """The score that fires, or with several models a tuple of them.

        Set it at any time, to whatever the constructor takes. That replaces the threshold of every word.
        """
        pairs = zip(self.models, self._thresholds, strict=True)
        scores = tuple(model.threshold_for(threshold) for model, threshold in pairs)
        return scores if len(scores) > 1 else scores[0]

    @threshold.setter
    def threshold(self, threshold: Thresholds) -> None:
        count = len(self._models)
        each = threshold if isinstance(threshold, Sequence) and not isinstance(threshold, str) else [threshold] * count
        if len(each) != count:
            raise ModelError(f"there are {count} model(s), but {len(each)} threshold(s)")
        self._thresholds = [checked_threshold(one) for one in each]
        for word in self._words:
            word.threshold = self._thresholds[self._places[word.model]]

    @property
    def score(self) -> float:
        """The latest score: the highest among the channels and the words that are on, and 0 before the first."""
        return max([word.score for word in self._words if word.enabled], default=0.0)

    def pause(self) -> None:
        """Reports nothing until `resume`, as while the assistant itself speaks. Keep giving it the audio."""
        self._hold(None)

    def resume(self) -> None:
        """Ends `pause`. A word that began before now is still not reported."""
        self._release(None)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Pauses for the length of a `with` block. Blocks may overlap, also in several threads."""
        self._hold(holder := object())
        try:
            yield
        finally:
            self._release(holder)

    def reset(self) -> None:
        """Forgets all audio and restarts the clock. Thresholds, switches and a pause stay."""
        with self._lock:
            for group in self._groups:
                group.runtime.reset()
            self._start_stream()

    def process(self, samples: Samples) -> list[Detection]:
        """Takes the next chunk of the stream, of any size.

        Args:
            samples: An int16 array, a float array from -1 to 1, or signed 16-bit little-endian PCM bytes. An array
                has the shape `(samples, channels)`, or is flat with the channels interleaved.

        Returns:
            The detections in the chunk, in order of time.

        Raises:
            AudioError: The type or the shape is wrong, floats are not finite or far beyond 1, bytes hold floats, or an
                array follows a chunk that ended inside a sample. Such a chunk changes nothing.
        """
        with self._lock:
            return self._hear(self._intake.take(samples))

    def flush(self) -> list[Detection]:
        """Ends the stream with half a second of silence, so that a word at its very end is heard, then resets.

        Returns:
            The last detections. Their times do not exceed the audio's length.
        """
        with self._lock:
            length = self._intake.seconds
            detections = self._hear([self._intake.drain(), bytes(2 * self._channels * FLUSH_SAMPLES)])
            self.reset()
        return [retimed(detection, lambda time: min(time, length)) for detection in detections]

    def _start_stream(self) -> None:
        self._intake = Intake(self._sample_rate, self._channels)
        self._resumed_at = -math.inf

    def _hold(self, holder: object) -> None:
        with self._lock:
            self._pauses.add(holder)

    def _release(self, holder: object) -> None:
        with self._lock:
            if holder in self._pauses:
                self._pauses.remove(holder)
                self._resumed_at = self._intake.seconds

    def _hear(self, pieces: Iterable[bytes]) -> list[Detection]:
        detections: list[Detection] = []
        for pcm in pieces:
            for group in self._groups:
                for found in group.runtime.detect(pcm):
                    detections.append(group.detection(*found))
        return self._to_report(detections) if detections else detections

    def _to_report(self, detections: list[Detection]) -> list[Detection]:
        unpaused = [found for found in detections if not self._pauses and found.start >= self._resumed_at]
        return sorted(unpaused, key=lambda found: (found.time, self._places[found.model]))


def _named(model: ModelSource | Sequence[ModelSource] | Mapping[str, ModelSource]) -> Mapping[str, ModelSource]:
    """A `Model` has no name, so among several it goes by its place, as does a source that comes again."""
    if isinstance(model, Mapping):
        return model
    sources = [model] if isinstance(model, str | os.PathLike | Model) else list(model)
    named: dict[str, ModelSource] = {}
    for place, source in enumerate(sources, 1):
        name = "" if isinstance(source, Model) else os.fspath(source)
        while name in named or (not name and len(sources) > 1):
            name += f"#{place}"
        named[name] = source
    return named
