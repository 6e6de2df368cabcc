"""Runs a detector over whole streams of audio, for `detect` and `LiveDetector`."""

import itertools
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from spikewake.audio import STDIN, RawFormat, read_blocks
from spikewake.audio.samples import Block
from spikewake.detector import Detection, Detector
from spikewake.detector.clips import ClipKeeper
from spikewake.detector.detection import retimed
from spikewake.detector.word import words_spelled
from spikewake.errors import AudioError, ModelError
from spikewake.model import ModelSource, Size, Threshold, load_models
from spikewake.units import SAMPLE_RATE

OnDetection = Callable[[Detection], None]
WordSetting = tuple[str, bool | Threshold]  # a word, and whether it is on, or its threshold
Opening = tuple[str, float]  # the wake word, and the seconds for which it opens all the other words


class KeywordSpotter:
    """Hears each file from a fresh start, on as many channels as it has.

    `thresholds` has one for each of the named models. The audio around each detection is saved in `clips_folder`.
    """

    def __init__(
        self,
        models: Mapping[str, ModelSource],
        thresholds: Sequence[Threshold],
        clips_folder: Path | None = None,
        words: Sequence[WordSetting] = (),
        size: Size | None = None,
        opening: Opening | None = None,
    ) -> None:
        self._models = load_models(models, size)
        self._thresholds, self._clips_folder, self._settings = thresholds, clips_folder, words
        self._opening = opening
        self._detectors: dict[int, Detector] = {}  # by channels: a new one costs more than a short file does
        self.words = words_that_are_on(self._detector(1))

    def run_file(self, file: str, on_detection: OnDetection, raw: RawFormat | None = None) -> None:
        """Damage raises AudioError, after the detections in all that can be read."""
        channels, blocks = with_channels(read_blocks(file, raw))
        keeper = ClipKeeper(self._clips_folder, stream_name(file), channels) if self._clips_folder else None
        with closing(spot(self._detector(channels), blocks, keeper)) as heard:
            for _, detections in heard:
                for detection in detections:
                    on_detection(detection)

    def _detector(self, channels: int) -> Detector:
        if channels not in self._detectors:
            self._detectors[channels] = Detector(self._models, self._thresholds, channels=channels)
            set_words(self._detectors[channels], self._settings, self._opening)
        return self._detectors[channels]


def spot(
    detector: Detector, blocks: Iterable[Block], keeper: ClipKeeper | None
) -> Generator[tuple[Block, list[Detection]], None, None]:
    """Yields each block with its detections, and last an empty block with those of the very end. Resets `detector`.

    Times count from the first block, also if another thread resets `detector` on the way.
    """
    last: list[Detection] = []
    damage: list[AudioError] = []
    samples = 0
    try:
        for block in _until_damage(blocks, damage):
            detections = _hear(detector, block, samples)
            samples += block.shape[1]
            if keeper:
                keeper.add(block, detections)
            yield block, detections
        last = _hear(detector, None, samples)
    except BaseException:
        detector.reset()
        raise
    finally:
        if keeper:
            keeper.finish(last)
    yield np.empty((detector.channels, 0), np.int16), last
    if damage:
        raise damage[0]


def _hear(detector: Detector, block: Block | None, earlier_samples: int) -> list[Detection]:
    """None ends the stream."""
    with detector._lock:  # or a reset could come between its clock and its detections
        forgotten_s = earlier_samples / SAMPLE_RATE - detector._intake.seconds
        detections = detector.flush() if block is None else detector.process(block.T)
    return [later_by(forgotten_s, detection) for detection in detections]


def later_by(seconds: float, detection: Detection) -> Detection:
    return retimed(detection, lambda time: round(time + seconds, 7))  # seven places hold any sample's time


def set_words(detector: Detector, settings: Iterable[WordSetting], opening: Opening | None = None) -> None:
    """A setting is for every model that has the word."""
    for text, setting in settings:
        for word in words_spelled(detector.words, text):
            if isinstance(setting, bool):
                word.enabled = setting
            else:
                word.threshold = setting
    if opening:
        wake_word, *namesakes = words_spelled(detector.words, opening[0])
        if namesakes or len(detector.words) == 1:
            fault = "several models have it" if namesakes else "there is no other word"
            raise ModelError(f'cannot open the other words after "{wake_word.text}": {fault}')
        for word in detector.words:
            if word is not wake_word:
                word.open_after(wake_word, opening[1])


def words_that_are_on(detector: Detector) -> list[str]:
    return list(dict.fromkeys(word.text for word in detector.words if word.enabled))


def stream_name(file: str) -> str:
    return "stdin" if file == STDIN else Path(file).stem


def with_channels(blocks: Iterator[Block]) -> tuple[int, Iterator[Block]]:
    first = list(itertools.islice(blocks, 1))
    return len(first[0]) if first else 1, itertools.chain(first, blocks)


def _until_damage(blocks: Iterable[Block], damage: list[AudioError]) -> Iterator[Block]:
    """Holds the error back, so that a word at the very end of a damaged file is heard first."""
    try:
        yield from blocks
    except AudioError as fault:
        damage.append(fault)
