"""What one client's events mean, and the answers to them."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.error import Error
from wyoming.event import Event
from wyoming.info import Describe
from wyoming.ping import Ping, Pong
from wyoming.wake import Detect, Detection, NotDetected

from spikewake import detector
from spikewake.serve.catalogue import Catalogue, Offer
from spikewake.serve.frames import ClientError, FrameReader, encode
from spikewake.serve.pcm import read_format
from spikewake.serve.stream import AudioStream, Screen
from spikewake.units import Array

MAX_QUOTED_CHARACTERS = 200


class Session:
    def __init__(
        self,
        catalogue: Catalogue,
        send: Callable[[bytes], None],
        log: Callable[[str], None],
        check_room: Callable[[], None] = lambda: None,
        screen: Screen | None = None,
    ) -> None:
        """`check_room` is called when `runtime_streams` has changed, before they are made. It may raise ClientError."""
        self.frames = FrameReader()
        self._catalogue, self._send, self._log = catalogue, send, log
        self._check_room = check_room
        self._screen = screen and partial(_screened, screen, log)
        self._edition = catalogue.edition
        self._names: list[str] = []  # none means any
        self._unknown_names: list[str] = []
        self._stream: AudioStream | None = None
        self._format: tuple[object, object, object] | None = None  # the stream's, as the client wrote it

    @property
    def runtime_streams(self) -> int:
        return self._stream.runtime_streams if self._stream else 0

    def receive(self, received: bytes) -> Iterator[None]:
        """Yields after each short step of work. Raises ClientError or AudioError if the client has to go."""
        if self._stream and self._edition != self._catalogue.edition:
            self._stream.change_offers(self._choose())
            self._check_room()
        for event in self.frames.read(received):
            if isinstance(event, list):
                assert self._stream  # the chunk that these repeat has made it
                for audio, timestamp in event:
                    self._stream.add(audio, timestamp)
            elif AudioChunk.is_type(event.type):
                data = event.data
                form = data.get("rate"), data.get("width"), data.get("channels")
                if not self._stream:
                    report = partial(_report, self._send, self._log)  # no cycle, so an ended stream is freed at once
                    self._stream = AudioStream(self._choose(), read_format(data), report, self._screen)
                    self._check_room()
                elif form != self._format:
                    yield from self._stream.change_format(read_format(data))
                    self._check_room()
                self._format = form
                self._stream.add(event.payload or b"", _read_timestamp(data))
            else:
                if self._stream:
                    yield from self._stream.catch_up()
                yield from self._answer(event)
            yield
        if self._stream:
            yield from self._stream.catch_up()

    def _answer(self, event: Event) -> Iterator[None]:
        """Other events are dropped, as the protocol asks."""
        if Describe.is_type(event.type):
            self._catalogue.refresh()
            self._send(self._catalogue.info_frame)
        elif Ping.is_type(event.type):
            self._send(encode(Pong(_read_text(event.data))))
        elif Detect.is_type(event.type):
            self._names, self._unknown_names = _read_names(event.data), []
            self._choose()
            self._stream = None
        elif AudioStart.is_type(event.type):
            read_format(event.data)
            self._stream = None
        elif AudioStop.is_type(event.type):
            if self._stream:
                yield from self._stream.finish()
            if not (self._stream and self._stream.has_detected):
                self._send(encode(NotDetected()))
            self._stream = None

    def _choose(self) -> list[Offer]:
        """Looks the names up anew for each stream, and tells the client once of those that are not on offer."""
        self._catalogue.refresh()
        self._edition = self._catalogue.edition
        if not self._names:
            return self._catalogue.every_word()
        offers = self._catalogue.offers
        unknown = [name for name in self._names if name not in offers]
        if set(unknown).difference(self._unknown_names):
            quoted = ", ".join(map(repr, unknown))[:MAX_QUOTED_CHARACTERS]
            self._log(f"asked for {quoted}, which is not on offer")
            text = f"no wake word is named {quoted}; there are: {', '.join(self._catalogue.listed)}"
            self._send(encode(Error(text, "unknown-model")))
        self._unknown_names = unknown
        return [offers[name] for name in self._names if name in offers and offers[name].words]


def _report(send: Callable[[bytes], None], log: Callable[[str], None], name: str, timestamp: int, score: float) -> None:
    send(encode(Detection(name, timestamp)))
    log(f"said {name} (score {score:.2f})")


def _screened(screen: Screen, log: Callable[[str], None], offer: Offer, found: detector.Detection, clip: Array) -> bool:
    if not (counts := screen(offer, found, clip)):
        log(f"made a sound that was marked as not {offer.listing.name}")
    return counts


def _read_names(data: dict[str, Any]) -> list[str]:
    names = data.get("names") or []
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise ClientError("the names to detect must be a list of strings, or null")
    return list(dict.fromkeys(names))


def _read_text(data: dict[str, Any]) -> str | None:
    text = data.get("text")
    if text is not None and not isinstance(text, str):
        raise ClientError("a ping's text must be a string, or null")
    return text and text.encode(errors="replace").decode()  # JSON can carry half a surrogate pair, and UTF-8 cannot


def _read_timestamp(data: dict[str, Any]) -> int | None:
    timestamp = data.get("timestamp")
    if timestamp is None or type(timestamp) is int:
        return timestamp
    if type(timestamp) is float and math.isfinite(timestamp):
        return round(timestamp)
    raise ClientError("a timestamp must be a number of milliseconds, or null")
