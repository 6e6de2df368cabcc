"""The bytes that FFmpeg reads, from a file or a pipe, with a way to look at those that it passes over."""

import io
import os
import select
import sys
from collections.abc import Generator
from typing import Self

_WAIT_SECONDS = 0.1
_MOST_KEPT_BYTES = 1 << 22  # more than FFmpeg reads ahead of a packet


def _may_read(pipe: io.BufferedReader) -> bool:
    """A signal that comes just before a wait does not end it, so each wait is short. Windows can only wait in full."""
    return sys.platform == "win32" or bool(select.select([pipe], [], [], _WAIT_SECONDS)[0])


class File:
    def __init__(self, file: io.BufferedReader) -> None:
        self._file = file
        self.size = os.fstat(file.fileno()).st_size
        self._start = file.tell()

    def reader(self) -> io.BufferedReader:
        self._file.seek(self._start)
        return self._file

    def look(self, offset: int, count: int) -> bytes:
        if offset >= self.size:
            return b""
        place = self._file.tell()
        self._file.seek(offset)
        data = self._file.read(count)
        self._file.seek(place)
        return data

    def reaches(self, size: int) -> bool:
        return self.size >= size

    def release(self, offset: int) -> None:
        """A file keeps all its bytes."""


class Pipe:
    """Hands FFmpeg what has arrived, without waiting for a full buffer.

    PyAV would print a KeyboardInterrupt from `read` and carry on, and Python can raise one on entering a function,
    before any `try`. So `read` resumes a generator, which is already inside its `try`.
    """

    def __init__(self, file: io.BufferedReader) -> None:
        self._interrupted = False
        self.size = 0  # so far
        self._kept, self._kept_from = bytearray(file.peek()), 0
        reads = self._reads(file, len(self._kept))
        next(reads)
        self.read = reads.send

    def _reads(self, file: io.BufferedReader, buffered: int) -> Generator[bytes, int, None]:
        try:
            wanted = yield b""
            while True:
                if self.size < buffered or _may_read(file):
                    data = file.read1(wanted)
                    known = self._kept_from + len(self._kept) - self.size
                    if known >= 0 and len(self._kept) < _MOST_KEPT_BYTES:
                        self._kept += data[known:]
                    self.size += len(data)
                    wanted = yield data
        except KeyboardInterrupt:
            self._interrupted = True
        while True:
            yield b""

    def reader(self) -> Self:
        return self

    def look(self, offset: int, count: int) -> bytes:
        """Nothing, for bytes that were released or have not come."""
        return bytes(self._kept[offset - self._kept_from :][:count]) if offset >= self._kept_from else b""

    def reaches(self, size: int) -> bool:
        """Reads on until it can tell, so it is for when FFmpeg has finished."""
        while self.size < size and self.read(io.DEFAULT_BUFFER_SIZE):
            pass
        return self.size >= size

    def release(self, offset: int) -> None:
        """Forgets the bytes before `offset`."""
        if offset > self._kept_from:
            del self._kept[: offset - self._kept_from]
            self._kept_from = offset

    def raise_interrupt(self) -> None:
        if self._interrupted:
            raise KeyboardInterrupt


ByteSource = File | Pipe
