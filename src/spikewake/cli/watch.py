"""Runs a detector over blocks of audio and reports what it hears, for `detect` and `listen`."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict, replace

from spikewake.audio.samples import Block
from spikewake.cli.meter import Meter
from spikewake.cli.terminal import print_line
from spikewake.detector import Detection, Detector
from spikewake.errors import AudioError
from spikewake.live.clips import ClipKeeper
from spikewake.model import Model


def _until_damage(blocks: Iterable[Block], damage: list[AudioError]) -> Iterator[Block]:
    """Holds the error back, so that a word at the very end of a damaged file is heard first."""
    try:
        yield from blocks
    except AudioError as fault:
        damage.append(fault)


class Watch:
    def __init__(self, thresholds: Mapping[str, float | None], as_json: bool, meter: Meter | None = None) -> None:
        """`thresholds` has the name or path of each model."""
        self.models = {source: Model.load(source) for source in thresholds}
        self._thresholds, self._as_json, self._meter = list(thresholds.values()), as_json, meter
        self.on_wake: Callable[[Detection], None] | None = None

    def run(
        self,
        source: str,
        blocks: Iterable[Block],
        keeper: ClipKeeper | None,
        unheard_s: Callable[[], float] = lambda: 0,
    ) -> None:
        """`unheard_s` gives the time that has passed so far outside the blocks."""
        detector = None
        last: list[Detection] = []
        damage: list[AudioError] = []
        try:
            for block in _until_damage(blocks, damage):
                detector = detector or Detector(self.models, self._thresholds, channels=len(block))
                detections = detector.process(block.T)
                if keeper:
                    keeper.add(block, detections)
                self._report(source, detections, unheard_s())
                if self._meter:
                    self._meter.update(block, detector.score)
            last = detector.flush() if detector else []
            self._report(source, last, unheard_s())
        finally:
            self._clear_meter()
            if keeper:
                keeper.finish(last)
        if damage:
            raise damage[0]

    def say(self, text: str) -> None:
        self._clear_meter()
        print_line(text, err=True)

    def warn(self, text: str) -> None:
        self.say(f"Warning: {text}")

    def _clear_meter(self) -> None:
        if self._meter:
            self._meter.clear()

    def _report(self, source: str, detections: list[Detection], unheard_s: float) -> None:
        for heard in detections:
            detection = replace(heard, time=round(heard.time + unheard_s, 7))  # seven places hold any sample's time
            if self.on_wake:
                self.on_wake(detection)
            self._clear_meter()
            if self._as_json:
                print_line(json.dumps({"file": source, **asdict(detection)}))
            else:
                model = f"  {detection.model}" if len(self.models) > 1 else ""
                print_line(f"{source}  {detection.time:.2f} s  {detection.word}  {detection.score:.3f}{model}")
