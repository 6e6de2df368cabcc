"""Wyoming's frames: a line of JSON, more JSON, and a payload.

The library's reader buffers whatever length a client declares and trusts the types in it, so reading is done here.
"""

import io
import json
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from wyoming.audio import AudioChunk
from wyoming.event import Event, Eventable, write_event

from spikewake.errors import SpikewakeError

MAX_JSON_BYTES = 64 << 10  # for the header, and again for the data
MAX_PAYLOAD_BYTES = 16 << 20
_decode = json.JSONDecoder().decode


class ClientError(SpikewakeError):
    """Why a client is dropped. `code` goes into the error event."""

    def __init__(self, text: str, code: str = "bad-frame") -> None:
        super().__init__(text)
        self.code = code


def encode(message: Eventable) -> bytes:
    write_event(message.event(), frame := io.BytesIO())
    return frame.getvalue()


class FrameReader:
    """Turns bytes, however they are cut, into events.

    No payload is buffered: an audio chunk comes as one event for each part that arrives. Other payloads are skipped.
    """

    def __init__(self) -> None:
        self._unread = b""
        self._type, self._payload_left = "", 0
        self._data: dict[str, Any] = {}

    @property
    def is_inside_frame(self) -> bool:
        return bool(self._unread or self._payload_left)

    def read(self, received: bytes) -> Iterator[Event]:
        buffer, at = self._unread + received, 0
        while at < len(buffer):
            if self._payload_left:
                part = buffer[at : at + self._payload_left]
                at += len(part)
                self._payload_left -= len(part)
                if AudioChunk.is_type(self._type):
                    yield Event(self._type, self._data, part)
            elif end := self._read_head(buffer, at):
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
        value = _decode(text.decode())
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        raise ClientError("a frame's header and data must each be a JSON object in UTF-8")
    return value


def _length(header: dict[str, Any], key: str, limit: int) -> int:
    length = header.get(key) or 0
    if not isinstance(length, int) or length < 0:
        raise ClientError(f"a frame's {key} must be a count of bytes")
    if length > limit:
        raise ClientError(f"a frame's {key} is over the limit of {limit} bytes", "too-large")
    return length
