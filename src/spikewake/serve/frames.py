"""Wyoming's frames: a line of JSON, more JSON, and a payload.

The library's reader buffers whatever length a client declares and trusts the types in it, so reading is done here.
"""

import io
import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from wyoming.audio import AudioChunk
from wyoming.event import Event, Eventable, write_event

from spikewake.errors import SpikewakeError

MAX_JSON_BYTES = 64 << 10  # for the header, and again for the data
MAX_PAYLOAD_BYTES = 16 << 20
_decode = json.JSONDecoder().raw_decode  # half the time of `decode`, which looks for spaces with patterns
_LAST_TIMESTAMP, _BRACE = re.compile(rb', "timestamp": (\d{1,18})}\Z'), ord("}")
_SPACES = b" \t\n\r"


class ClientError(SpikewakeError):
    """Why a client is dropped. `code` goes into the error event."""

    def __init__(self, text: str, code: str = "bad-frame") -> None:
        super().__init__(text)
        self.code = code


def encode(message: Eventable) -> bytes:
    write_event(message.event(), frame := io.BytesIO())
    return frame.getvalue()


Repeats = list[tuple[bytes, int]]  # the audio and the timestamp of whole chunks that are otherwise like the one before


class _Pattern(NamedTuple):
    """An audio chunk whose data ends with its timestamp, as the library writes it. Reading by it needs no JSON."""

    head: bytes  # up to the timestamp
    digits: int
    payload_length: int

    def read(self, buffer: bytes, at: int) -> tuple[Repeats, int]:
        """The chunks from `at` on that are like this one, and where they end."""
        head, digits, payload_length = self
        found: Repeats = []
        while (end := at + len(head) + digits + 1 + payload_length) <= len(buffer) and buffer.startswith(head, at):
            brace = end - payload_length - 1
            if buffer[brace] != _BRACE or not (timestamp := buffer[brace - digits : brace]).isdigit():
                break
            found.append((buffer[brace + 1 : end], int(timestamp)))
            at = end
        return found, at


class FrameReader:
    """Turns bytes, however they are cut, into events.

    No payload is buffered: an audio chunk comes as one event for each part that arrives. Other payloads are skipped.
    """

    def __init__(self) -> None:
        self._unread = b""
        self._type, self._payload_left = "", 0
        self._data: dict[str, Any] = {}
        self._pattern: _Pattern | None = None  # of the latest frame

    @property
    def is_inside_frame(self) -> bool:
        return bool(self._unread or self._payload_left)

    def read(self, received: bytes) -> Iterator[Event | Repeats]:
        buffer, at = self._unread + received, 0
        while at < len(buffer):
            if self._payload_left:
                part = buffer[at : at + self._payload_left]
                at += len(part)
                self._payload_left -= len(part)
                if AudioChunk.is_type(self._type):
                    yield Event(self._type, self._data, part)
                continue
            if self._pattern:
                repeats, at = self._pattern.read(buffer, at)
                if repeats:
                    yield repeats
                    continue
            if end := self._read_head(buffer, at):
                at = end
                if not AudioChunk.is_type(self._type):
                    yield Event(self._type, self._data)
            else:
                break
        self._unread = buffer[at:]

    def _read_head(self, buffer: bytes, start: int) -> int:
        """Reads all that comes before the payload, and returns where that ends, or 0 if some has yet to arrive."""
        if not buffer.startswith(b"{", start):
            raise ClientError("this is not the Wyoming protocol: a frame starts with a line of JSON")
        line_end = buffer.find(b"\n", start, start + MAX_JSON_BYTES) + 1
        if not line_end:
            if len(buffer) - start >= MAX_JSON_BYTES:
                raise ClientError(f"a frame's header is over the limit of {MAX_JSON_BYTES} bytes", "too-large")
            return 0
        kind, inline_data, data_length, payload_length = _parse_header(buffer[start:line_end])
        if (end := line_end + data_length) > len(buffer):
            return 0
        self._type, self._payload_left = kind, payload_length
        self._data = inline_data | _parse_object(buffer[line_end:end]) if data_length else inline_data
        is_chunk = payload_length and AudioChunk.is_type(kind)
        last = _LAST_TIMESTAMP.search(buffer, line_end, end) if is_chunk else None
        self._pattern = _Pattern(buffer[start : last.start(1)], len(last[1]), payload_length) if last else None
        return end


@lru_cache(maxsize=16)  # a stream's chunks all have the same header
def _parse_header(line: bytes) -> tuple[str, dict[str, Any], int, int]:
    header = _parse_object(line)
    kind, data = header.get("type"), header.get("data") or {}
    if not isinstance(kind, str) or not isinstance(data, dict):
        raise ClientError("a frame's type must be a string, and its data an object")
    data_length = _length(header, "data_length", MAX_JSON_BYTES)
    return kind, data, data_length, _length(header, "payload_length", MAX_PAYLOAD_BYTES)


def _parse_object(text: bytes) -> dict[str, Any]:
    try:
        value, end = _decode(source := text.strip(_SPACES).decode())
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict) or end != len(source):
        raise ClientError("a frame's header and data must each be a JSON object in UTF-8")
    return value


def _length(header: dict[str, Any], key: str, limit: int) -> int:
    length = header.get(key) or 0
    if not isinstance(length, int) or length < 0:
        raise ClientError(f"a frame's {key} must be a count of bytes")
    if length > limit:
        raise ClientError(f"a frame's {key} is over the limit of {limit} bytes", "too-large")
    return length
