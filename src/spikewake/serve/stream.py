"""One stream of audio, from its first chunk to its last.

Methods that work are generators. They yield after each short step, so that other clients can have their turn.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence

from wyoming.audio import AudioFormat

from spikewake.detector import Detection, Detector
from spikewake.detector.recent import RecentAudio
from spikewake.serve.catalogue import Offer
from spikewake.serve.pcm import PIECE_SAMPLES, Converter
from spikewake.units import SAMPLE_RATE, Array

Report = Callable[[str, int, float], None]  # takes a name, a timestamp and a score
Screen = Callable[[Offer, Detection, Array], bool]  # sees each wake with its clip, and says whether it counts
CLIP_SAMPLES = 3 * SAMPLE_RATE
_TIDY_ABOVE = 64  # chunks whose timestamps are kept
_STREAMS_A_DETECTOR = 16  # channels times models


class AudioStream:
    """Chunks that arrive together are heard together, which costs less, and each keeps its timestamp."""

    def __init__(
        self, offers: Sequence[Offer], form: AudioFormat, report: Report, screen: Screen | None = None
    ) -> None:
        self.has_detected = False
        self._report, self._screen = report, screen
        self._converter = Converter(form, 0)
        self._offers_by_model = _by_model(offers)
        self._detectors: list[Detector] = []
        self._detectors_start = 0  # like every position here, in 16 kHz samples from the stream's start
        self._heard = 0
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

    def change_offers(self, offers: Sequence[Offer]) -> None:
        """Listens for these from now on, with the same clock. If they are other ones, a word under way is lost."""
        if (by_model := _by_model(offers)) != self._offers_by_model:
            self._offers_by_model, self._detectors, self._detectors_start = by_model, [], self._heard

    def finish(self) -> Iterator[None]:
        """Hears a word that ends with the audio."""
        yield from self._drain()
        for detector in self._detectors:
            self._tell(detector.flush())
            yield
        self._detectors, self._detectors_start = [], self._converter.position
        self._heard = self._converter.position

    def _drain(self) -> Iterator[None]:
        yield from self.catch_up()
        yield from self._hear(self._converter.drain())

    def _hear(self, pcm: bytes) -> Iterator[None]:
        channels = self._converter.form.channels
        if not self._detectors:
            self._recent = RecentAudio(CLIP_SAMPLES, channels)
            # Models in one detector share their spectra and their trunk, but making it is a single step.
            offers = [first for first, *_ in self._offers_by_model.values()]
            together = max(1, _STREAMS_A_DETECTOR // channels)
            for start in range(0, len(offers), together):
                group = offers[start : start + together]
                models = {_key(offer): offer.model for offer in group}
                self._detectors.append(Detector(models, [offer.threshold for offer in group], channels=channels))
                yield
            yield  # also with no model to listen, since converting was work
        self._heard += len(pcm) // (2 * channels)
        if self._screen:
            self._recent.add(pcm)
        found: list[Detection] = []
        for detector in self._detectors:
            step_bytes = 2 * channels * (PIECE_SAMPLES // (channels * len(detector.models)))
            for start in range(0, len(pcm), step_bytes):
                found += detector.process(pcm[start : start + step_bytes])
                yield
        if found:
            self._tell(found)

    def _tell(self, found: list[Detection]) -> None:
        for detection in sorted(found, key=lambda detection: detection.time):
            position = self._detectors_start + round(detection.time * SAMPLE_RATE)
            chunk = min(bisect_left(self._chunk_ends, position), len(self._chunk_ends) - 1)
            timestamp = self._chunk_timestamps[chunk]
            if timestamp is None:
                timestamp = position * 1000 // SAMPLE_RATE
            for offer in self._offers_by_model[detection.model]:
                if detection.word in offer.words and self._counts(offer, detection):
                    self.has_detected = True
                    self._report(offer.listing.name, timestamp, detection.score)

    def _counts(self, offer: Offer, detection: Detection) -> bool:
        if not self._screen:
            return True
        end = round(detection.time * SAMPLE_RATE)
        clip = self._recent.between(end - CLIP_SAMPLES, end)
        return self._screen(offer, detection, clip[:, clip.var(0).argmax()].copy())


def _by_model(offers: Sequence[Offer]) -> dict[str, list[Offer]]:
    found: dict[str, list[Offer]] = {}
    for offer in offers:
        found.setdefault(_key(offer), []).append(offer)
    return found


def _key(offer: Offer) -> str:
    """The same for a model and for each of its words."""
    return str(id(offer.model))
