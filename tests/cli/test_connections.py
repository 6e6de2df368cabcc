"""Under strace, no command reaches an address but those that docs/reference/privacy.md names."""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pytest
import tunes
from beeps import beeps, encode
from nir_export.test_nir import portable

from spikewake.cli import main

VOICE = "en_US-john-medium"
TINY = "[synthesis]\ntakes = 8\n[training]\nsteps = 2\nmining_rounds = 0\n[augment]\nword_variants = 1\nspliced = 0.0\n"
TRAIN = "train", "hey marble", "--size", "small", "--voice", VOICE, "--recipe", "tiny.toml", "--cache", "cache"
# A look-up of a name is a connection too. `listen` shows a socket that others could reach.
STRACE = "strace", "-fqqyy", "--seccomp-bpf", "-e", "trace=connect,sendto,sendmsg,sendmmsg,listen", "-o", "trace"


@pytest.fixture
def traced(missing):
    """Starts a command, and strace follows every thread and process that it starts."""
    if not shutil.which("strace"):
        missing("strace is not installed")
    Path("tiny.toml").write_text(TINY)
    started = []

    def traced(*arguments):
        # An earlier test's import may have set these here, and the command must set them itself.
        environment = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name}
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        command = [*STRACE, sys.executable, "-m", "spikewake", *arguments]
        started.append(subprocess.Popen(command, env=environment, start_new_session=True, bufsize=0, **pipes))
        return started[-1]

    yield traced
    for process in started:
        with process:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)


def finish(process):
    return process.communicate(timeout=600)[0].decode()


def reached():
    """Each Internet address as (host, port), and "listen" for a listening TCP socket."""
    trace = Path("trace").read_text()
    addresses = re.findall(r'sin6?_port=htons\((\d+)\).*?"(.*?)"', trace)
    return {(host, int(port)) for port, host in addresses} | set(re.findall(r"\b(listen)\(\d+<TCP", trace))


@pytest.fixture
def empty_site():
    class NotFound(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(404)

        do_HEAD = do_GET

    with HTTPServer(("127.0.0.1", 0), NotFound) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server.server_address
        server.shutdown()


def test_the_page_names_every_command():
    page = (Path(__file__).parents[2] / "docs/reference/privacy.md").read_text()
    assert [name for name in main.commands if f"`{name}" not in page] == []


@pytest.mark.parametrize(
    "command",
    [
        "detect beeps.wav --model beep.model --keep kept",
        "info alexa",
        "export c alexa --out c",
        "export web alexa --out site",
        "export nir portable.model --out portable.nir",
        "evaluate --model beep.model --positives word --negatives beeps.wav --report report.html",
        "analyze commands --report report.html",
    ],
)
def test_a_command_that_needs_no_connection_opens_none(traced, command):
    Path("beeps.wav").write_bytes(encode(beeps([1], 3)))
    portable().save(Path("portable.model"))
    for folder in ("word", "commands/yes", "commands/no"):
        Path(folder).mkdir(parents=True)
        for speaker in range(2 if folder == "word" else 12):
            Path(folder, f"s{speaker}_nohash_0.wav").write_bytes(encode(beeps([0.3], 1, hertz=1000 + speaker)))
    process = traced(*command.split())
    output = finish(process)
    assert (process.returncode, reached()) == (0, set()), output


def test_listen_opens_none(traced, alsa, next_line):
    alsa(beeps([1], 3))
    process = traced("listen", "--model", "beep.model")
    assert "Listening" in next_line(process.stdout)
    assert "beep" in next_line(process.stdout)
    os.killpg(process.pid, signal.SIGINT)
    finish(process)
    assert reached() == set()


def test_record_opens_none(traced, alsa):
    rng = np.random.default_rng(0)
    samples = np.pad(tunes.hum(rng, tunes.WORD, 0), (20_000, 16_000 * 40))
    alsa((samples + rng.normal(0, 20, len(samples))).astype(np.int16))
    process = traced("record", "hey", "takes", "--takes", "1")
    output = finish(process)
    assert (process.returncode, reached()) == (0, set()), output


def test_serve_only_listens(traced, next_line):
    process = traced("serve", "--uri", "tcp://127.0.0.1:0")
    port = int(next_line(process.stdout).rpartition(":")[2])
    with socket.create_connection(("127.0.0.1", port), timeout=60) as client:
        client.sendall(b'{"type": "describe"}\n')
        assert b"info" in client.recv(4096)
    os.killpg(process.pid, signal.SIGTERM)
    finish(process)
    assert reached() == {"listen"}


def test_data_download_reaches_only_the_archives_site(traced, empty_site):
    output = finish(traced("data", "download", "speech-commands", "--url", "http://{}:{}".format(*empty_site)))
    assert reached() == {empty_site}, output


def test_train_asks_only_the_hub_for_a_voice(traced, empty_site, monkeypatch):
    monkeypatch.setenv("HF_ENDPOINT", "http://{}:{}".format(*empty_site))
    output = finish(traced(*TRAIN, "--samples", "samples"))
    assert reached() == {empty_site}, output


def test_train_opens_none_once_it_has_its_voices(traced, run, missing):
    if "skipped the voice" in run(*TRAIN, "--samples", "samples").stderr:
        missing(f"Piper's voice {VOICE} cannot be downloaded")
    output = finish(traced(*TRAIN, "--out", "mine.model"))
    assert list(Path().glob("mine*.model*")), output
    assert reached() == set()
