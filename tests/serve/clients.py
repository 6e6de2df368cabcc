"""Clients of the service: the library's own, and a bare socket for what the library would not send."""

import asyncio
import socket
import time
from dataclasses import dataclass

from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.client import AsyncClient
from wyoming.event import read_event
from wyoming.info import Describe, Info
from wyoming.ping import Ping, Pong
from wyoming.wake import Detect

from spikewake.serve.service import Service

PATIENCE_S = 30


@dataclass
class Server:
    service: Service
    lines: list[str]
    port: int = 0

    def talk(self, *messages):
        return talk(f"tcp://127.0.0.1:{self.port}", *messages)

    def hear(self, names, audio):
        return self.talk(Detect(names), AudioStart(16000, 2, 1), *audio, AudioStop())

    def offered(self):
        [info] = self.talk(Describe())
        return {model.name: model for model in Info.from_event(info).wake[0].models}

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), PATIENCE_S)


def talk(uri, *messages):
    """Sends the messages on a new connection, and returns the events that answer them. A function is called in turn."""

    async def converse():
        answers = []
        async with AsyncClient.from_uri(uri, read_timeout=PATIENCE_S) as client:
            for message in *messages, lambda: None:
                if not callable(message):
                    await client.write_event(message.event())
                    continue
                await client.write_event(Ping("so far").event())
                while (event := await client.read_event()) and event != Pong("so far").event():
                    answers.append(event)
                await asyncio.to_thread(message)
        return answers

    return asyncio.run(converse())


def chunks(samples, size=320, rate=16000, width=2, channels=1, first=0):
    """Chunks of `size` bytes. Their timestamps count up in tens from `first`, unless that is None."""
    pcm = bytes(samples)
    return [
        AudioChunk(rate, width, channels, pcm[start : start + size], None if first is None else first + 10 * index)
        for index, start in enumerate(range(0, len(pcm), size))
    ]


def gist(events):
    """Detections as their names, errors as their codes, and other events as their types."""
    return [event.data.get("name") or event.data.get("code") or event.type for event in events]


def timestamps(events):
    return [event.data["timestamp"] for event in events]


def read_to_the_end(connection):
    with connection.makefile("rb") as file:
        return list(iter(lambda: read_event(file), None))


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)
