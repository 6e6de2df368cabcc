"""Measures how many real-time Wyoming streams `spikewake serve` carries on one core. Linux only.

python benchmarks/serve_load.py --streams 100 --streams 300
python benchmarks/serve_load.py --floods 20
python benchmarks/serve_load.py --page
"""

import json
import math
import os
import re
import select
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path

import click
import numpy as np
from wyoming.audio import AudioChunk, AudioStart
from wyoming.event import Eventable, read_event
from wyoming.ping import Ping
from wyoming.wake import Detect, Detection

from spikewake import Detector
from spikewake.audio import read_blocks
from spikewake.serve.frames import encode
from spikewake.units import SAMPLE_RATE

EXAMPLE = Path(__file__).parents[1] / "examples" / "alexa.wav"
CHUNK_MS = 10
CHUNK_SAMPLES = SAMPLE_RATE * CHUNK_MS // 1000
MOST_DELAY_MS = 100
PATIENCE_S = 5


def chunk_head(timestamp: int) -> list[bytes]:
    """The header and the data. The library's client writes these and the payload one by one."""
    frame = encode(AudioChunk(SAMPLE_RATE, 2, 1, bytes(2 * CHUNK_SAMPLES), timestamp))
    line, rest = frame.split(b"\n", 1)
    return [line + b"\n", rest[: -2 * CHUNK_SAMPLES]]


class Stream:
    """A client that plays the looped audio from a place of its own, and knows what it should hear."""

    def __init__(self, loop: np.ndarray, start: int, chunks: int, model: str) -> None:
        audio = np.resize(np.roll(loop, -start), chunks * CHUNK_SAMPLES)
        self.payloads = audio.reshape(chunks, CHUNK_SAMPLES)
        ends = [round(found.time * SAMPLE_RATE) for found in Detector(model).process(audio)]
        self.expected = {(math.ceil(end / CHUNK_SAMPLES) - 1) * CHUNK_MS for end in ends}
        self.arrivals: list[tuple[int | None, float]] = []

    def connect(self, port: int, model: str) -> socket.socket:
        self.socket = socket.create_connection(("127.0.0.1", port), PATIENCE_S)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._answers = self.socket.makefile("rb", buffering=0)
        self.send(Detect([model]), AudioStart(SAMPLE_RATE, 2, 1), Ping())
        self.receive()
        self.socket.settimeout(None)
        return self.socket

    def send(self, *messages: Eventable) -> None:
        self.socket.sendall(b"".join(map(encode, messages)))

    def receive(self) -> None:
        event = read_event(self._answers)
        if not event or event.type == "error":
            raise click.ClickException(f"the server dropped a stream: {event and event.data}")
        if Detection.is_type(event.type):
            self.arrivals.append((Detection.from_event(event).timestamp, time.monotonic()))


def use_page(port: int) -> None:
    """Keeps clips, and polls as the page does. Every 5 s it types, tries and saves a word, and plays a wake."""
    connection = HTTPConnection("127.0.0.1", port)

    def ask(action: str, **fields: object) -> bytes:
        connection.request("POST", f"/api/{action}", json.dumps(fields), {"X-Spikewake": "1"})
        if (response := connection.getresponse()).status != 200:
            raise click.ClickException(f"the page's {action} failed: {response.read()!r}")
        return response.read()

    with suppress(OSError, HTTPException):  # until the server ends
        ask("keep", on=True)
        while True:
            for _ in range(5):
                wakes = json.loads(ask("state"))["wakes"]
                time.sleep(1)
            for action in "pronounce", "detector", "save":
                ask(action, text="hey marble")
            for wake in wakes[:1]:
                ask("clip", id=wake["id"])


@contextmanager
def server_on(core: int, clients: int, page: bool) -> Iterator[tuple[int, int]]:
    """Yields its process id and port."""
    command = [sys.executable, "-m", "spikewake", "serve", "--uri=tcp://127.0.0.1:0", f"--max-connections={clients}"]
    pin = lambda: os.sched_setaffinity(0, {core})  # noqa: E731
    state = tempfile.TemporaryDirectory()
    command += ["--web", "--web-port=0", f"--state={state.name}"] * page
    with state, subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=pin) as server:
        try:
            if page and (web := re.search(r":(\d+)/$", server.stderr.readline())):
                threading.Thread(target=use_page, args=[int(web[1])], daemon=True).start()
            line = server.stderr.readline()
            if not (port := re.search(r"127\.0\.0\.1:(\d+)$", line)):
                raise click.ClickException(f"the server did not start: {line}")
            yield server.pid, int(port[1])
            if page:
                print(f"{len(list(Path(state.name).glob('clips/*.wav')))} clips are kept", file=sys.stderr)
        finally:
            server.terminate()


def flood(port: int, model: str, backwards: np.ndarray) -> None:
    """Sends chunks as fast as the server takes them, and never reads, until the server ends."""
    pieces = np.array_split(backwards, len(backwards) // CHUNK_SAMPLES)
    frames = b"".join(encode(AudioChunk(SAMPLE_RATE, 2, 1, piece.tobytes())) for piece in pieces)
    with socket.create_connection(("127.0.0.1", port)) as connection, suppress(ConnectionError):
        connection.sendall(encode(Detect([model])))
        while True:
            connection.sendall(frames)


def cpu_seconds(*pids: int) -> np.ndarray:
    ticks = [Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13] for pid in pids]
    return np.array(ticks, int).sum(axis=1) / os.sysconf("SC_CLK_TCK")


def peak_megabytes(pid: int) -> float:
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024 / 1e6


def play(streams: list[Stream], heads: list[list[bytes]], one_write: bool, started: float) -> None:
    """The streams take turns, evenly spread over each 10 ms, and never wait for an answer."""
    by_file = {stream.socket.fileno(): stream for stream in streams}
    with select.epoll() as poll:
        for file in by_file:
            poll.register(file, select.EPOLLIN)

        def collect(timeout: float) -> None:
            for file, _ in poll.poll(timeout):
                by_file[file].receive()

        for chunk, (header, data) in enumerate(heads):
            for index, stream in enumerate(streams):
                while (early := due(started, chunk * CHUNK_MS, index / len(streams)) - time.monotonic()) > 0:
                    collect(early)
                parts = header, data, stream.payloads[chunk]
                for part in [b"".join(parts)] if one_write else parts:
                    stream.socket.sendall(part)
            collect(0)
            if time.monotonic() - due(started, chunk * CHUNK_MS, 0) > PATIENCE_S:
                raise click.ClickException(f"{len(streams)} streams fell {PATIENCE_S} s behind; is the machine idle?")
        deadline = time.monotonic() + PATIENCE_S
        while time.monotonic() < deadline and any(len(each.arrivals) < len(each.expected) for each in streams):
            collect(0.01)


def due(started: float, timestamp: int, phase: float) -> float:
    """When a chunk should be sent. Delay counts from here, so a client that falls behind cannot hide any."""
    return started + (timestamp + phase * CHUNK_MS) / 1000


def measure(
    loop: np.ndarray, model: str, count: int, floods: int, one_write: bool, seconds: int, page: bool, core: int
) -> bool:
    chunks = seconds * 1000 // CHUNK_MS
    heads = [chunk_head(chunk * CHUNK_MS) for chunk in range(chunks)]
    streams = [Stream(loop, index * len(loop) // count, chunks, model) for index in range(count)]
    if not (expected := sum(len(stream.expected) for stream in streams)):
        raise click.ClickException(f"{model} hears no word in this audio, so there is no delay to measure")
    with server_on(core, count + floods, page) as (pid, port), ExitStack() as sockets:
        for stream in streams:
            sockets.enter_context(stream.connect(port, model))
        for _ in range(floods):
            threading.Thread(target=flood, args=(port, model, loop[::-1]), daemon=True).start()
        time.sleep(1)  # for the floods to get going
        started, cpu_before = time.monotonic(), cpu_seconds(pid, os.getpid())
        play(streams, heads, one_write, started)
        server_cpu, client_cpu = (cpu_seconds(pid, os.getpid()) - cpu_before) / (time.monotonic() - started)
        megabytes = peak_megabytes(pid)
    delays_ms = [
        1000 * (arrived - due(started, timestamp, index / count))
        for index, stream in enumerate(streams)
        for timestamp, arrived in stream.arrivals
        if timestamp in stream.expected
    ]
    lost = sum(len(stream.expected - {timestamp for timestamp, _ in stream.arrivals}) for stream in streams)
    extra = sum(len(stream.arrivals) for stream in streams) - (expected - lost)
    median, p99, most = np.percentile(delays_ms or [math.inf], [50, 99, 100], method="higher")
    counts = f"{count:7} {expected:10} {lost:4} {extra:5}"
    costs = f"{server_cpu:10.1%} {megabytes:9.0f} {client_cpu:12.0%}"
    print(f"{counts} {median:9.1f} {p99:7.1f} {most:7.1f} {costs}", flush=True)
    return not lost and not extra and p99 < MOST_DELAY_MS


@click.command()
@click.argument("audio", type=click.Path(exists=True, dir_okay=False, path_type=Path), default=EXAMPLE)
@click.option("--model", default="alexa-small", show_default=True, help="A shipped wake word that AUDIO holds.")
@click.option("--streams", "counts", type=click.IntRange(1), multiple=True, default=[100], show_default=True)
@click.option("--floods", type=click.IntRange(0), default=0, help="More clients, that send as fast as they can.")
@click.option("--one-write", is_flag=True, help="Write each chunk at once, if the clients' core is the limit.")
@click.option("--seconds", type=click.IntRange(1), default=60, show_default=True)
@click.option("--page", is_flag=True, help="With the page in use, and clips kept.")
def main(
    audio: Path, model: str, counts: tuple[int, ...], floods: int, one_write: bool, seconds: int, page: bool
) -> None:
    """Loops AUDIO in 10 ms chunks. Fails if a detection is lost or extra, or the 99th percentile reaches 100 ms."""
    *client_cores, server_core = sorted(os.sched_getaffinity(0))
    if not client_cores:
        raise click.ClickException("this needs two cores: one for the server, and one for its clients")
    os.sched_setaffinity(0, client_cores)
    loop = np.concatenate([block[0] for block in read_blocks(audio)])
    print("streams detections lost extra median ms  p99 ms  max ms server CPU server MB clients' CPU")
    if not all([measure(loop, model, count, floods, one_write, seconds, page, server_core) for count in counts]):  # noqa: C419
        sys.exit(1)


if __name__ == "__main__":
    main()
