"""ALSA plays a file into a virtual microphone, so these need no hardware."""

import json
import os
import re
import select
import signal
import time
import wave
from pathlib import Path

import pytest
from beeps import DELAY, beep_model, beeps, on_channel

LISTEN = "listen", "--model", "beep.model", "--json"
WAITING_MICROPHONE = """
import os, threading, time, types, numpy
class PortAudioError(Exception): pass
DEVICE = {"index": 0, "name": "desk", "hostapi": 0, "max_input_channels": 1}
def query_devices(*wanted): return DEVICE if wanted else [DEVICE]
def check_input_settings(*_, **__): pass
class InputStream:
    def __init__(self, *_, callback): self.give = lambda x: callback(x, 0, 0, types.SimpleNamespace(input_overflow=0))
    def __enter__(self): threading.Thread(target=self.play, daemon=True).start()
    def __exit__(self, *_): pass
    def play(self):
        for sound in [numpy.fromfile("sound.raw", "i2")[:, None]] * 1000:
            self.give(sound if os.path.exists("go") else 0 * sound[:512])
            time.sleep(0.1)
"""


def assert_hears(process, next_line, starts):
    for start in starts:
        found = json.loads(next_line(process.stdout))
        assert (found["file"], found["word"]) == ("microphone", "beep")
        assert found["time"] == pytest.approx(start + DELAY, abs=0.03)
    process.send_signal(signal.SIGINT)
    errors = process.communicate(timeout=60)[1]
    assert process.returncode == 130
    return errors


def test_it_hears_and_keeps_and_draws_no_meter_into_a_pipe(alsa, start, next_line):
    alsa(beeps([1, 3], 5))
    errors = assert_hears(start(*LISTEN, "--keep", "kept"), next_line, [1, 3])
    assert errors == b"Listening for beep on default. Ctrl-C stops.\n"
    assert len(list(Path("kept").glob("beep_*.wav"))) >= 2


@pytest.mark.parametrize("device", ["0", "desk"])
def test_a_device_by_number_or_name_with_the_voice_on_its_second_channel(alsa, start, next_line, device):
    alsa(on_channel(beeps([1], 3), 1, 2), "desk_microphone")
    assert_hears(start(*LISTEN, "--device", device, "--channels", "2"), next_line, [1])


def test_a_device_that_refuses_16_khz(alsa, start, next_line, monkeypatch):
    alsa(beeps([1, 3], 5, 44100))
    Path("sitecustomize.py").write_text(
        "import sounddevice\n"
        "def refuse(*args, **options): raise sounddevice.PortAudioError('Invalid sample rate')\n"
        "sounddevice.check_input_settings = refuse\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(Path.cwd()), prepend=os.pathsep)
    assert_hears(start(*LISTEN), next_line, [1, 3])


def test_a_command_gets_the_word_and_its_output_stays_out_of_the_json(alsa, start, next_line):
    alsa(beeps([1], 3))
    process = start(*LISTEN, "--on-wake", "printenv SPIKEWAKE_WORD SPIKEWAKE_MODEL SPIKEWAKE_TIME")
    found = json.loads(next_line(process.stdout))
    assert [next_line(process.stderr) for _ in range(4)][1:] == ["beep\n", "beep.model\n", f"{found['time']}\n"]


def test_a_terminal_gets_the_meter(alsa, start, next_line):
    alsa(beeps([1], 3))
    screen, terminal = os.openpty()
    process = start(*LISTEN, stderr=terminal)
    next_line(process.stdout)
    drawn = b""
    while b"score" not in drawn:
        assert select.select([screen], [], [], 60)[0]
        drawn += os.read(screen, 1000)
    assert b"\rlevel [" in drawn
    os.close(screen)
    os.close(terminal)


def test_an_unknown_device_lists_the_known_ones(alsa, start):
    alsa(beeps([], 1))
    assert start("listen", "--list-devices").communicate(timeout=60)[0] == b"0: default\n"
    errors = start(*LISTEN, "--device", "attic").communicate(timeout=60)[1]
    assert errors == b'Error: no single microphone matches "attic"; choose one of 0: default\n'


@pytest.mark.parametrize(
    ("sounddevice", "reason"),
    [
        ("raise ModuleNotFoundError(name='sounddevice')", b'needs the extra "listen"'),
        ("raise OSError('PortAudio library not found')", b"install libportaudio2"),
        ("def query_devices(): return []", b"no microphone was found"),
    ],
)
def test_what_is_missing_is_named(start, sounddevice, reason):
    Path("sounddevice.py").write_text(sounddevice)  # the working folder comes first in the module path
    process = start(*LISTEN)
    [line] = process.communicate(timeout=60)[1].splitlines()
    assert reason in line
    assert process.returncode == 1


def test_another_program_steers_it_through_stdin(start, next_line):
    """The microphone here is silent until the file `go` exists, and then beeps for each word in turn."""
    beep_model("high", 2000).save(Path("high.model"))
    (beeps([1], 4) + beeps([3], 4, hertz=2000)).tofile("sound.raw")
    Path("sounddevice.py").write_text(WAITING_MICROPHONE)
    process = start(*LISTEN, "--model", "high.model", "--control")
    process.stdin.write(b"pause\r\nbeep = off\nresume\n\nbep=on\nstop\n")
    said = [next_line(process.stderr) for _ in range(3)]
    assert 'no model has the word "bep"' in said[1]
    assert "stop is not WORD=SETTING" in said[2]
    Path("go").touch()
    assert json.loads(next_line(process.stdout))["word"] == "high"
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 130  # while its stdin is still open


def play_once(sound, trickle):
    """The microphone gives this, and then so many samples of silence each 10 ms."""
    sound.tofile("sound.raw")
    program = WAITING_MICROPHONE[: WAITING_MICROPHONE.index("        for sound in")]
    program += f"""\
        self.give(numpy.fromfile("sound.raw", "i2")[:, None])
        while not time.sleep(0.01): self.give(numpy.zeros(({trickle}, 1), "i2"))
"""
    Path("sounddevice.py").write_text(program)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_being_ended_saves_the_clip_that_still_waits_for_its_end(start, next_line, number):
    play_once(beeps([1], 1.3), trickle=1)
    process = start(*LISTEN, "--keep", "kept")
    next_line(process.stdout)
    process.send_signal(number)
    assert (process.wait(60), process.stderr.read().count(b"\n")) == (-number, 1)
    [clip] = Path("kept").iterdir()
    with wave.open(str(clip)) as file:
        assert len(file.readframes(1 << 20)) >= 2 * 1.3 * 16000


def test_a_long_line_stays_whole_among_the_scores_for_a_slow_reader(start):
    play_once(beeps([1], 2), trickle=1600)
    unbuffered = os.environ | {"PYTHONUNBUFFERED": "1"}
    process = start(*LISTEN, "--scores", "--utterance", env=unbuffered)
    output = b""
    while not re.search(rb'"wav": .*"}}\n', output, re.DOTALL):
        assert select.select([process.stdout], [], [], 60)[0]
        piece = process.stdout.read(4096)
        assert piece
        output += piece
        time.sleep(0.01)
    lines = [json.loads(line) for line in output.split(b"\n")[:-1]]
    assert {next(iter(line)) for line in lines} == {"scores", "file", "utterance"}
