import os
import queue
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest
from beeps import beep_model, beeps

from spikewake import Detection, Detector
from spikewake.errors import SpikewakeError
from spikewake.live.wake_command import MOST_AT_ONCE, WakeCommand

HEARD = Detection(1.5, "beep", 0.75, "en")


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def wait():
    """Waits for the commands that the test has started."""
    before = set(threading.enumerate())

    def wait():
        for thread in set(threading.enumerate()) - before:
            thread.join(60)
            assert not thread.is_alive()

    return wait


def script(text):
    (path := Path("my hook")).write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o700)
    return "'./my hook'"


def test_the_word_stays_text(wait):
    word, warnings = "北京 $(touch a) `touch b`; touch c '\"\n", []
    command = script('printf "%s|" "$1" "$SPIKEWAKE_WORD" $SPIKEWAKE_LANGUAGE $SPIKEWAKE_SCORE $SPIKEWAKE_TIME >out')
    WakeCommand(f"{command} 'one argument'", warnings.append).start(Detection(1.5, word, 0.75, "zh"))
    wait()
    assert Path("out").read_text(encoding="utf-8") == f"one argument|{word}|zh|0.75|1.5|"
    assert (sorted(path.name for path in Path().iterdir()), warnings) == (["my hook", "out"], [])


def test_the_word_arrives_in_a_locale_that_lacks_its_script():
    program = (
        "import threading, spikewake.live.wake_command as module\n"
        "module.WakeCommand('printenv SPIKEWAKE_WORD', print).start(module.Detection(1, '\\u5317', 0.5, 'zh'))\n"
        "for thread in threading.enumerate()[1:]: thread.join()"
    )
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0"}
    done = subprocess.run([sys.executable, "-c", program], env=ascii_only, capture_output=True, check=True)
    assert (done.stdout, done.stderr) == (b"", "北\n".encode())


def test_the_pause_lasts_from_the_utterance_s_end_to_the_command_s(wait):
    events = []

    @contextmanager
    def paused():
        events.append("paused")
        yield
        events.append(Path("out").read_text())

    utterance = SimpleNamespace(wav=lambda: events.append("spoken") or b"sound")
    WakeCommand(script("cat >out"), events.append, paused).start(HEARD, utterance)
    wait()
    assert events == ["spoken", "paused", "sound"]


@pytest.mark.parametrize("utterance", [None, SimpleNamespace(wav=lambda: bytes(1 << 20))])
def test_a_stuck_command_does_not_pause_for_ever(wait, monkeypatch, utterance):
    monkeypatch.setattr("spikewake.live.wake_command.LONGEST_PAUSE_S", 0.05, raising=False)
    os.mkfifo("gate")
    gate, warnings, detector = os.open("gate", os.O_RDWR), queue.Queue(), Detector(beep_model())
    WakeCommand(script("read line <gate; wc -c >out"), warnings.put, detector.paused).start(HEARD, utterance)
    try:
        assert warnings.get(timeout=20) == "./my hook still runs after 0.05 s; listening again"
        assert len(detector.process(beeps([1], 2))) == 1
    finally:
        os.write(gate, b"\n")
        wait()
        os.close(gate)
    assert (int(Path("out").read_text()), warnings.empty()) == (1 << 20 if utterance else 0, True)


def test_on_windows_a_backslash_stays(wait, monkeypatch):
    monkeypatch.setattr("spikewake.live.wake_command.sys", SimpleNamespace(platform="win32"), raising=False)
    monkeypatch.setenv("PATH", str(Path.cwd()))
    script('printf "%s|" "$@" >out')
    Path("my hook").rename(r"C:\tools\a.exe")
    WakeCommand(r'C:\tools\a.exe "D:\my files\" \\server\#1', print).start(HEARD)
    wait()
    assert Path("out").read_text() == r"D:\my files\|\\server\#1|"


def test_a_command_need_not_read_the_utterance(wait):
    warnings = []
    WakeCommand(script("exit 3"), warnings.append).start(HEARD, SimpleNamespace(wav=lambda: bytes(1 << 20)))
    wait()
    assert warnings == ["./my hook exited with 3"]


def test_slow_commands_neither_block_nor_pile_up_nor_leave_zombies(wait):
    os.mkfifo("gate")
    gate, warnings = os.open("gate", os.O_RDWR), []
    hook = WakeCommand(script("echo $$ >>started; read line <gate"), warnings.append)
    for _ in range(MOST_AT_ONCE + 3):
        hook.start(HEARD)
    os.write(gate, b"\n" * (MOST_AT_ONCE + 1))
    wait()
    hook.start(HEARD)
    wait()
    os.close(gate)
    assert warnings == ["./my hook was not started, because 4 earlier ones still run"] * 3
    started = Path("started").read_text().split()
    assert len(started) == MOST_AT_ONCE + 1
    for process in started:
        with pytest.raises(ChildProcessError):
            os.waitpid(int(process), os.WNOHANG)


@pytest.mark.parametrize(
    ("text", "word", "warning"),
    [
        ("exit 3", "beep", "exited with 3"),
        ("kill $$", "beep", "was ended by signal 15"),
        ("", "a\0b", "could not start: embedded null byte"),
    ],
)
def test_a_failure_is_a_warning_and_frees_its_place(text, word, warning):
    hook = WakeCommand(script(text), (warnings := queue.Queue()).put)
    for _ in range(MOST_AT_ONCE + 1):
        hook.start(Detection(1, word, 0.5, "en"))
        assert warnings.get(timeout=60) == f"./my hook {warning}"


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        (" ", "is empty"),
        ("echo 'a", "no closing quotation"),
        ("./absent", "cannot run ./absent"),
        ("echo a >> log", "so >> has no effect"),
        ("echo $SPIKEWAKE_WORD", "no shell runs the command"),
    ],
)
def test_a_command_that_cannot_work_is_refused_at_the_start(command, reason):
    with pytest.raises(SpikewakeError, match=reason):
        WakeCommand(command, print)
