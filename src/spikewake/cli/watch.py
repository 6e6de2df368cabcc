"""Runs a detector over blocks of audio and reports what it hears, for `detect` and `listen`."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass

from spikewake.cli.meter import Meter
from spikewake.cli.terminal import print_line
from spikewake.clips import ClipKeeper
from spikewake.detector import Detection, Detector
from spikewake.model import Model
from spikewake.samples import Block


@dataclass(frozen=True)
class Watch:
    models: Sequence[Model]
    threshold: float | None
    as_json: bool
    meter: Meter | None = None

    def run(self, source: str, blocks: Iterable[Block], keeper: ClipKeeper | None) -> None:
        detector = None
        last: list[Detection] = []
        try:
            for block in blocks:
                detector = detector or Detector(self.models, self.threshold, channels=len(block))
                detections = detector.process(block.T)
                if keeper:
                    keeper.add(block, detections)
                self._print(source, detections)
                if self.meter:
                    self.meter.update(block, detector.score)
            last = detector.flush() if detector else []
            self._print(source, last)
        finally:
            if self.meter:
                self.meter.clear()
            if keeper:
                keeper.finish(last)

    def _print(self, source: str, detections: list[Detection]) -> None:
        for detection in detections:
            if self.meter:
                self.meter.clear()
            if self.as_json:
                print_line(json.dumps({"file": source, **asdict(detection)}))
            else:
                print_line(f"{source}  {detection.time:.2f} s  {detection.word}  {detection.score:.3f}")
