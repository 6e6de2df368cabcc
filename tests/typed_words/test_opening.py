"""Typed commands that are open only after a wake word, which is a trained model's."""

import pickle

import numpy as np
import pytest
from beeps import beep_model, on_channel
from tone_speech import pause, said

from spikewake import Detector, Model, ModelError

pytestmark = pytest.mark.usefixtures("tones")
WAKE, COMMAND = "AA AA AA", "N OW T"


def assistant(channels=1):
    detector = Detector([beep_model("wake", 3000), Model.from_text(["note", "seat"])], channels=channels)
    detector.word("note").open_after(detector.word("wake"), 2)
    return detector


@pytest.mark.parametrize("made", [assistant, lambda: pickle.loads(pickle.dumps(assistant()))], ids=["new", "copy"])
def test_a_command_fires_only_soon_after_the_wake_word(heard, made):
    detector = made()
    assert heard(detector, f"{COMMAND}{pause(1)}S IY T") == ["seat"]
    assert heard(detector, f"{WAKE}{pause(1)}{COMMAND}{pause(1.5)}{COMMAND}") == ["wake", "note"]
    assert heard(detector, WAKE) + heard(detector, COMMAND) == ["wake"]  # a flush closes it
    detector.word("note").open_after(None)
    assert heard(detector, COMMAND) == ["note"]


def test_it_waits_on_each_channel_and_is_reported_once():
    samples = said(f"{COMMAND}{pause(1.5)}{WAKE}{pause(1)}{COMMAND}")
    for channels in on_channel(samples, 2, 3), np.tile(samples[:, None], 3):
        assert [found.word for found in assistant(3).process(channels)] == ["wake", "note"]


def test_a_wrong_wake_word_or_time_is_refused_and_changes_nothing(heard):
    detector = assistant()
    note, wake = detector.word("note"), detector.word("wake")
    wrong = [(note, 1), ("wake", 1), (assistant().word("wake"), 1), *((wake, x) for x in (0, 61, float("nan"), "1"))]
    for arguments in wrong:
        with pytest.raises(ModelError):
            note.open_after(*arguments)
    assert heard(detector, f"{COMMAND}{pause(1.5)}{WAKE}{pause(1)}{COMMAND}") == ["wake", "note"]
