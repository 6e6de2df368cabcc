"""One stream of audio, from its first chunk to its last.

Methods that work are generators. They yield after each short step, so that other clients can have their turn.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence

from wyoming.audio import AudioFormat

from spikewake.detector import Detection, Detector
from spikewake.serve.catalogue import Offer
from spikewake.serve.pcm import Converter
from spikewake.units import SAMPLE_RATE

Report = Callable[[str, int, float], None]  # takes a name, a timestamp and a score
_TIDY_ABOVE = 64  # chunks whose timestamps are kept


class AudioStream:
    """Chunks that arrive together are heard together, which costs less, and each keeps its timestamp."""

    def __init__(self, offers: Sequence[Offer], threshold: float | None, form: AudioFormat, report: Report) -> None:
        self.has_detected = False
        self._threshold, self._report = threshold, report
        self._converter = Converter(form, 0)
        by_model: dict[int, list[Offer]] = {}
        for offer in offers:
            by_model.setdefault(id(offer.model), []).append(offer)
        self._offers_by_model = list(by_model.values())
        self._detectors: list[tuple[Detector, list[Offer]]] = []
        self._detectors_start = 0  # like every position here, in 16 kHz samples from the stream's start
        self._chunk_ends: list[int] = []
        self._chunk_timestamps: list[int | None] = []

    @property
    def runtime_streams(self) -> int:
        """One for each model on each channel. Memory goes by this."""
        return len(self._offers_by_model) * self._converter.form.channels

    def add(self, audio: bytes, timestamp: int | None) -> None:
        position = self._converter.add(audio)
        if not self._chunk_ends or position > self._chunk_ends[-1]:
            self._chunk_ends.append(position)
            self._chunk_timestamps.append(timestamp)

    def catch_up(self) -> Iterator[None]:
        for pcm in self._converter.take():
            yield from self._hear(pcm)
        if len(self._chunk_ends) > _TIDY_ABOVE:
            # The resampler lags, so a word can still end in a chunk that has been handed to it.
            settled = bisect_left(self._chunk_ends, self._converter.position - self._converter.most_lag)
            del self._chunk_ends[:settled], self._chunk_timestamps[:settled]

    def change_format(self, form: AudioFormat) -> Iterator[None]:
        """The detectors listen on through a new rate or width. Another count of channels needs new ones."""
        yield from self._drain() if form.channels == self._converter.form.channels else self.finish()
        self._converter = Converter(form, self._converter.position)

    def finish(self) -> Iterator[None]:
        """Hears a word that ends with the audio."""
        yield from self._drain()
        for detector, offers in self._detectors:
            self._tell([(detection, offers) for detection in detector.flush()])
            yield
        self._detectors, self._detectors_start = [], self._converter.position

    def _drain(self) -> Iterator[None]:
        yield from self.catch_up()
        yield from self._hear(self._converter.drain())

    def _hear(self, pcm: bytes) -> Iterator[None]:
        if not self._detectors:
            for offers in self._offers_by_model:
                detector = Detector(offers[0].model, self._threshold, channels=self._converter.form.channels)
                self._detectors.append((detector, offers))
                yield
            yield  # also with no model to listen, since converting was work
        found: list[tuple[Detection, list[Offer]]] = []
        for detector, offers in self._detectors:
            for detection in detector.process(pcm):
                found.append((detection, offers))
            yield
        if found:
            self._tell(found)

    def _tell(self, found: list[tuple[Detection, list[Offer]]]) -> None:
        for detection, offers in sorted(found, key=lambda pair: pair[0].time):
            position = self._detectors_start + round(detection.time * SAMPLE_RATE)
            chunk = min(bisect_left(self._chunk_ends, position), len(self._chunk_ends) - 1)
            timestamp = self._chunk_timestamps[chunk]
            if timestamp is None:
                timestamp = position * 1000 // SAMPLE_RATE
            for offer in offers:
                if detection.word in offer.words:
                    self.has_detected = True
                    self._report(offer.listing.name, timestamp, detection.score)
