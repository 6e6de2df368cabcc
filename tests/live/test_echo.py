"""Cancelling the echo of the playback, in made-up rooms."""

import ctypes.util
import importlib
import itertools
import json
import sys
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import pytest
import soxr
from beeps import encode
from click.testing import CliRunner
from conftest import CHECKOUT
from scipy.signal import fftconvolve, lfilter

from spikewake import AudioError, Detector, LiveDetector
from spikewake.audio import read_blocks
from spikewake.cli import main
from spikewake.live import speex

[EXAMPLE] = np.hstack([*read_blocks(CHECKOUT / "examples/alexa.wav")])
SECOND = 16000
WORD = EXAMPLE[35000:48000]


@pytest.fixture(autouse=True)
def _needs_the_library(missing):
    if not ctypes.util.find_library("speexdsp"):
        missing("SpeexDSP is needed")


def music(rng, seconds, channels=1):
    sound = lfilter([1], [1, -0.9], rng.normal(size=(round(seconds * SECOND), channels)), axis=0)
    return (2000 * sound / sound.std()).astype(np.int16)


def echo_of(rng, played, delay_s=0.1, drift_ppm=0):
    """Each channel takes its own path."""
    length, delay, echo = len(played), round(delay_s * SECOND), 0
    for channel in played.T.astype(float):
        room = 0.04 * rng.normal(size=2000) * np.exp(-np.arange(2000) / 400)
        room[0] = 1
        channel = soxr.resample(channel, 1 + drift_ppm / 1e6, 1) if drift_ppm else channel
        echo = echo + np.pad(fftconvolve(channel, room), SECOND)[SECOND - delay :][:length]
    return 2000 * echo / echo.std()


def over_music(seed, seconds, words_s, loudspeakers=1):
    """The microphone's sound, with the word 10 dB under the echo, and the playback."""
    rng = np.random.default_rng(seed)
    sound = echo_of(rng, played := music(rng, seconds, loudspeakers))
    for start in words_s:
        sound[start * SECOND :][: len(WORD)] += WORD * (2000 / 10**0.5 / WORD.std())
    return sound.astype(np.int16), played


def cancelled(sound, playback, **options):
    blocks = []
    list(LiveDetector("alexa-small", audio=sound, playback=playback, on_block=blocks.append, **options))
    return np.hstack(blocks).T


def cut(rng, samples):
    return np.split(samples, np.sort(rng.integers(0, len(samples), 150)))


def gain_db(before, after):
    return 20 * np.log10(before[-2 * SECOND :].std() / after[-2 * SECOND :].std())


def starts(detections):
    return [round(detection.start) for detection, _ in detections]


@pytest.mark.parametrize("loudspeakers", [1, 2])
def test_a_word_under_the_music_is_heard_only_with_the_playback(loudspeakers, tmp_path):
    sound, played = over_music(0, 14, [8, 12], loudspeakers)
    (file := tmp_path / "played.wav").write_bytes(encode(played))
    assert Detector("alexa-small").process(sound) == []
    for playback in played, file:
        assert starts(LiveDetector("alexa-small", audio=sound, playback=playback)) == [8, 12]


@pytest.mark.parametrize("seed", range(6))
def test_any_delay_drift_and_cutting_loses_the_echo_and_no_sample(seed):
    rng = np.random.default_rng(seed)
    played, microphones = music(rng, rng.uniform(12, 13)), 1 + seed % 2
    delay_s, drift_ppm = rng.uniform(-0.2, 0.7), rng.uniform(-200, 200)
    sound = np.transpose([echo_of(rng, played, delay_s, drift_ppm) for _ in range(microphones)]).astype(np.int16)
    rest = cancelled(cut(rng, sound), cut(rng, played), channels=microphones)
    assert rest.shape == sound.shape
    assert gain_db(sound[:-SECOND], rest[:-SECOND]) > 20


@pytest.mark.parametrize("jump_s", [-0.15, 0.3])
def test_it_finds_the_delay_again_after_a_jump(jump_s):
    rng = np.random.default_rng(0)
    played = music(rng, 14)
    before, after = (echo_of(rng, played, delay_s).astype(np.int16) for delay_s in (0.2, 0.2 + jump_s))
    sound = np.concatenate([before[: 6 * SECOND], after[6 * SECOND :]])
    assert gain_db(sound, cancelled(sound, played)) > 20


@pytest.mark.parametrize("playback", [[], music(np.random.default_rng(0), 30)], ids=["silence", "headphones"])
def test_with_no_echo_the_sound_is_unchanged(playback):
    sound = np.tile(EXAMPLE, 4)
    assert np.array_equal(cancelled(sound, playback)[:, 0], sound)


def test_once_the_music_has_ended_the_sound_is_unchanged():
    echo, played = over_music(0, 6, [])
    rest = cancelled(np.concatenate([echo, EXAMPLE]), played)[:, 0]
    assert gain_db(echo, rest[: len(echo)]) > 20
    assert np.array_equal(rest[len(echo) + SECOND :], EXAMPLE[SECOND:])


def test_damaged_playback_is_raised_after_the_words_before_it():
    sound, played = over_music(0, 14, [8])
    live = LiveDetector("alexa-small", audio=sound, playback=[played[: 10 * SECOND], np.full(9, np.nan)])
    assert starts([next(live)]) == [8]
    with pytest.raises(AudioError, match="NaN"):
        next(live)


@pytest.mark.parametrize(
    ("playback", "reason"),
    [(np.zeros((9, 6), np.int16), "mono or stereo"), (1, "a file or chunks"), ("nowhere.wav", "nowhere.wav")],
)
def test_playback_that_cannot_work_is_refused_at_once(playback, reason):
    with pytest.raises(AudioError, match=reason):
        LiveDetector(audio=EXAMPLE, playback=playback)


def test_a_missing_library_is_named(monkeypatch):
    speex.library.cache_clear()
    monkeypatch.setattr(ctypes.util, "find_library", lambda _: None)
    with pytest.raises(AudioError, match="install libspeexdsp1"):
        LiveDetector(audio=EXAMPLE, playback=[])


class TwoInputs:
    """A stand-in for PortAudio, whose time passes only while the listener waits for the microphone.

    The monitor's chunks come `late_s` after their time. It is broken between the seconds of `away`.
    """

    class PortAudioError(Exception):
        pass

    def __init__(self, sound, played, late_s, away):
        self._sounds, self._late, self._away = [sound[:, None], played], round(late_s * SECOND), away
        self._now, self.streams = 0, {}

    def query_devices(self, device=None, kind=None):
        devices = [
            {"index": index, "name": name, "hostapi": 0, "max_input_channels": 32}
            for index, name in enumerate(["desk", "monitor"])
        ]
        if not kind:
            return devices
        [found] = [each for each in devices if device in (each["index"], each["name"])]
        return found

    def check_input_settings(self, *_, **__):
        pass

    def _is_away(self):
        return self._away[0] <= self._now / SECOND < self._away[1]

    @contextmanager
    def InputStream(self, _rate, size, index, _channels, _type, callback):
        if index and self._is_away():
            raise self.PortAudioError("Device unavailable")
        self.streams[index] = size, callback
        try:
            yield
        finally:
            del self.streams[index]

    def run_until(self, has_news):
        while not has_news():
            self._now += 32
            if self._now > len(self._sounds[0]):
                raise KeyboardInterrupt
            for index, (size, callback) in self.streams.items():
                end = self._now - index * self._late
                if end > 0 and not end % size and not (index and self._is_away()):
                    callback(self._sounds[index][end - size : end], size, None, SimpleNamespace(input_overflow=False))


@pytest.fixture
def listen(monkeypatch):
    def listen(sound, played, playback="monitor", late_s=0, away=(0, 0)):
        monkeypatch.setitem(sys.modules, "sounddevice", inputs := TwoInputs(sound, played, late_s, away))
        microphone = importlib.import_module("spikewake.live.microphone")

        class Backlog(microphone.queue.SimpleQueue):
            def get(self, timeout=None):
                inputs.run_until(self.qsize)
                return super().get()

        monkeypatch.setattr(microphone, "sounddevice", inputs)
        monkeypatch.setattr(microphone, "queue", SimpleNamespace(SimpleQueue=Backlog, Empty=microphone.queue.Empty))
        options = "--json", "--size=small", "--device=desk", f"--playback={playback}"
        result = CliRunner(env={"OPENBLAS_NUM_THREADS": None}, catch_exceptions=False).invoke(
            main, ["listen", *options]
        )
        assert not inputs.streams
        said = itertools.dropwhile(lambda line: line.startswith("Listening"), result.stderr.splitlines())
        return result.exit_code, [round(json.loads(line)["start"]) for line in result.stdout.splitlines()], list(said)

    return listen


@pytest.mark.parametrize("late_s", [0, 0.25])
def test_listen_cancels_what_another_input_carries_even_if_it_comes_after_its_echo(listen, late_s):
    assert listen(*over_music(0, 14, [8, 12], 2), late_s=late_s) == (130, [8, 12], [])


def test_it_listens_on_while_the_playback_is_away_and_cancels_again_when_it_is_back(listen):
    sound, played = over_music(0, 32, [6, 29], 2)
    sound[9 * SECOND : 17 * SECOND] = np.pad(WORD, (5 * SECOND, 3 * SECOND - len(WORD)))
    _, heard, said = listen(sound, played, away=(8, 17))
    assert heard == [6, 14, 29]
    assert said == [
        "Warning: no playback comes from monitor; its echo stays until it is back",
        "Cancelling the echo of monitor again.",
    ]


@pytest.mark.parametrize(
    ("playback", "away", "reason"),
    [
        ("desk", (0, 0), "must be another input than the microphone"),
        ("attic", (0, 0), 'for the playback, no single microphone matches "attic"'),
        ("monitor", (0, 9), "for the playback, cannot record"),
    ],
)
def test_an_input_that_cannot_carry_the_playback_is_an_error(listen, playback, away, reason):
    code, _, [said] = listen(*over_music(0, 1, [], 2), playback, away=away)
    assert (code, reason in said) == (1, True)
