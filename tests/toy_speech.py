"""Beeps and tunes stand in for speech in many tests, though the real detector of speech rightly finds none in them."""

from contextlib import contextmanager

import numpy as np
import pytest

from spikewake.data import speech, voice_activity


@contextmanager
def all_sound_is_speech():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(voice_activity, "find_voice", lambda samples: np.array([[0, len(samples) / 16000]]))
        patch.setattr(voice_activity, "VOICE_SHARE", 1)
        patch.setattr(speech, "INDEX", "toy-voice.sqlite")
        yield
