"""Prints the detections and messages of `detect` and `listen`."""

import json
from dataclasses import asdict, dataclass

from spikewake.cli.meter import Meter
from spikewake.cli.terminal import print_line
from spikewake.detector import Detection


@dataclass(frozen=True)
class DetectionPrinter:
    as_json: bool
    names_model: bool
    meter: Meter | None = None  # its line is cleared before another is printed

    def detection(self, file: str, detection: Detection) -> None:
        self.clear_meter()
        if self.as_json:
            print_line(json.dumps({"file": file, **asdict(detection)}))
        else:
            model = f"  {detection.model}" if self.names_model else ""
            print_line(f"{file}  {detection.time:.2f} s  {detection.word}  {detection.score:.3f}{model}")

    def status(self, text: str) -> None:
        self.clear_meter()
        print_line(text, err=True)

    def warning(self, text: str) -> None:
        self.status(f"Warning: {text}")

    def clear_meter(self) -> None:
        if self.meter:
            self.meter.clear()
