"""Prints the detections and messages of `detect` and `listen`."""

import base64
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

from spikewake.audio.samples import Block
from spikewake.cli.display.meter import Meter
from spikewake.cli.display.terminal import PRINTING, print_line
from spikewake.detector import Detection, Word
from spikewake.units import SAMPLE_RATE

if TYPE_CHECKING:
    from spikewake.live.utterance import Utterance

_SCORES_EVERY_SAMPLES = SAMPLE_RATE // 10


@dataclass(frozen=True)
class DetectionPrinter:
    as_json: bool
    names_model: bool
    meter: Meter | None = None  # its line is cleared before another is printed

    def detection(self, file: str, detection: Detection) -> None:
        if self.as_json:
            self._print(json.dumps({"file": file, **asdict(detection)}))
        else:
            model = f"  {detection.model}" if self.names_model else ""
            self._print(f"{file}  {detection.time:.2f} s  {detection.word}  {detection.score:.3f}{model}")

    def utterance(self, detection: Detection, utterance: "Utterance") -> None:
        """Waits until it has ended."""
        wav = base64.b64encode(utterance.wav()).decode()
        facts = {"word": detection.word, "start": utterance.start, "has_speech": utterance.has_speech, "wav": wav}
        self._print(json.dumps({"utterance": facts}))

    def status(self, text: str) -> None:
        self._print(text, err=True)

    def warning(self, text: str) -> None:
        self.status(f"Warning: {text}")

    def clear_meter(self) -> None:
        if self.meter:
            self.meter.clear()

    def _print(self, text: str, err: bool = False) -> None:
        with PRINTING:  # or the meter could be drawn again in between
            self.clear_meter()
            print_line(text, err)


class ScorePrinter:
    """A JSON line for each tenth of a second, with each word's peak score in it."""

    def __init__(self) -> None:
        self._samples = 0
        self._peaks: dict[Word, float] = {}

    def update(self, block: Block, words: Sequence[Word]) -> None:
        self._samples += block.shape[1]
        self._peaks = {word: max(word.score, self._peaks.get(word, 0)) for word in words}
        if self._samples >= _SCORES_EVERY_SAMPLES:
            scores = [{"word": x.text, "model": x.model, "score": round(peak, 4)} for x, peak in self._peaks.items()]
            print_line(json.dumps({"scores": scores}))
            self._samples, self._peaks = self._samples % _SCORES_EVERY_SAMPLES, {}
