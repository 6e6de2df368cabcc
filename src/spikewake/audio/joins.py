"""Notices MP4 or FLV files that were joined end to end, of which FFmpeg drops some or all of the second in silence.

An index and tags of any size may lie among the packets and after them, so it takes a file's signature to tell. It is
looked for only in the bytes that FFmpeg passed over.
"""

import re
from typing import Any

import av

from spikewake.audio.sources import ByteSource

_FORMATS = ("mov", "flv")
_SIGNATURE = re.compile(rb"\0\0\0[\x10-\xff]ftyp[\w ]{4}[\0 ]|FLV\x01[\0-\x0f]\0\0\0\x09")
_SMALLEST_HEADER_BYTES = 32  # less than this between two packets is their own framing
_SEARCH_BYTES = 1 << 20


class JoinCheck:
    def __init__(self, source: ByteSource, kind: str) -> None:
        self._source, self._applies = source, kind in _FORMATS
        self._read_to = self._searched_to = 0
        self._clocks: dict[int, int] = {}  # by track
        self.found = False

    def is_past_join(self, packet: "av.Packet[Any]") -> bool:
        """Takes the packets of every track, in FFmpeg's order."""
        if not self._applies or packet.pos is None:
            return False
        clock = packet.dts or 0
        if clock < self._clocks.get(packet.stream_index, clock):  # the second's index may point into the first
            self._search(self._source.size)
        elif self._read_to and packet.pos - self._read_to >= _SMALLEST_HEADER_BYTES:
            self._search(packet.pos)
        self._clocks[packet.stream_index], self._read_to = clock, max(self._read_to, packet.pos + packet.size)
        return self.found

    def check_rest(self) -> None:
        """For when FFmpeg has finished."""
        if self._read_to and not self.found:
            self._source.reaches(self._read_to + _SEARCH_BYTES)  # a pipe shows only what it has read
            self._search(self._source.size)

    def _search(self, end: int) -> None:
        for start in range(max(self._read_to, self._searched_to), end, _SEARCH_BYTES):
            if _SIGNATURE.search(self._source.look(start, min(end - start, _SEARCH_BYTES) + _SMALLEST_HEADER_BYTES)):
                self.found = True
                return
        self._searched_to = max(self._searched_to, end - _SMALLEST_HEADER_BYTES)
