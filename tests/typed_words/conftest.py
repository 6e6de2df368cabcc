from pathlib import Path

import pytest
from beeps import encode
from tone_speech import said

from spikewake import Detector


@pytest.fixture
def heard():
    def heard(model, phones):
        detector = model if isinstance(model, Detector) else Detector(model)
        return [detection.word for detection in detector.process(said(phones)) + detector.flush()]

    return heard


@pytest.fixture
def takes(tmp_path):
    """Makes a folder with a file for each string of phones."""

    def takes(*each):
        (folder := Path(tmp_path, f"takes-{len(list(tmp_path.iterdir()))}")).mkdir()
        for number, phones in enumerate(each):
            (folder / f"{number}.wav").write_bytes(encode(said(phones)))
        return folder

    return takes
