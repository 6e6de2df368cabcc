"""Floats sent as bytes get a message, and int16 never does."""

import wave
from pathlib import Path

import numpy as np
import pytest
from beeps import beep_model, beeps, starts_of

from audio.sounds import read
from spikewake import AudioError, Detector
from spikewake.audio import RawFormat
from spikewake.audio.float_bytes import FloatCheck

with wave.open(str(Path(__file__).parents[2] / "examples" / "alexa.wav")) as file:
    SPEECH = np.frombuffer(file.readframes(file.getnframes()), "<i2")
SOUNDS = {
    "speech": SPEECH / 32768,
    "faint": SPEECH / 1e8,
    "after silence": np.pad(SPEECH / 32768, (400_001, 0)),
    "with an offset": SPEECH / 32768 + 0.02,
    "one of two channels": np.stack([SPEECH / 32768, 0 * SPEECH], axis=1),
    "beeps": beeps([0.5], 1) / 32768,
}


@pytest.mark.parametrize("size", [333, 640, 1 << 30])
@pytest.mark.parametrize("kind", ["float32", "float64"])
@pytest.mark.parametrize("name", SOUNDS)
def test_floats_as_bytes_are_named(name, kind, size):
    detector, data = Detector(beep_model()), SOUNDS[name].astype(kind).tobytes()
    with pytest.raises(AudioError, match=f"hold {kind} samples"):
        for start in range(0, len(data), size):
            detector.process(data[start : start + size])


@pytest.mark.parametrize("through", ["saved", "piped"])
@pytest.mark.parametrize("raw", [RawFormat(), RawFormat(48000, 2), RawFormat(8000, 3)])
@pytest.mark.parametrize("kind", ["float32", "float64"])
def test_floats_in_raw_input_are_named(request, through, raw, kind):
    path = request.getfixturevalue(through)(np.pad(SOUNDS["beeps"][:1500], (5000, 0)).astype(kind).tobytes())
    with pytest.raises(AudioError, match=f"hold {kind} samples.*WAV header"):
        read(path, raw)


def test_the_refused_chunk_changes_nothing_and_each_stream_is_checked():
    detector = Detector(beep_model())
    for _ in range(2):
        with pytest.raises(AudioError, match="float32"):
            detector.process(SOUNDS["speech"].astype("f4").tobytes())
        assert starts_of(detector.process(beeps([0.5], 1).tobytes()) + detector.flush()) == [0.5]


def test_no_int16_sound_is_taken_for_floats():
    """Tones, square waves, noise and speech, with the levels and offsets that come closest."""
    rng, time = np.random.default_rng(0), np.arange(4096)
    for _ in range(3000):
        tone = np.sin(time * rng.choice([np.pi / 2, np.pi / 4, rng.uniform(0, 0.3), rng.uniform(0, np.pi)]) + 1)
        speech = SPEECH[rng.integers(len(SPEECH) - len(time)) :][: len(time)] / 3000
        shape = [tone, np.sign(tone), np.sign(speech), speech, rng.normal(size=len(time))][rng.integers(5)]
        level = rng.choice([16384, rng.uniform(15000, 18000), 2 ** rng.uniform(0, 17)])
        offset = rng.choice([0, -1500, 15000, rng.uniform(-32768, 32767)])
        sound = level * shape + offset + rng.normal(0, rng.choice([0, 3, 200]), len(time))
        FloatCheck().after([sound.clip(-32768, 32767).astype("<i2").tobytes()])


def test_the_check_ends_with_the_first_sound_and_even_with_a_steady_offset():
    assert FloatCheck().after([bytes(1 << 20)]) == FloatCheck()
    assert FloatCheck().after([beeps([], 0.128).tobytes()]) is None
    assert FloatCheck().after([np.full(1 << 19, 500, "<i2").tobytes()]) is None
