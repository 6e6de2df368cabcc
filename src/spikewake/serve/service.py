"""Many clients on one thread: their turns, and the limits that keep each from troubling the others."""

import asyncio
import socket
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import NoReturn, cast

from wyoming.error import Error

from spikewake.detector import Detection
from spikewake.errors import AudioError
from spikewake.serve.catalogue import Catalogue, Offer
from spikewake.serve.frames import ClientError, encode
from spikewake.serve.session import Session
from spikewake.serve.throttle import Throttle
from spikewake.units import Array

PAUSED_S = 60.0  # a client that has been silent for this long gives up its place to one that needs it
STALL_S = 10.0  # of silence inside a frame
LINGER_S = 1.0  # closing a socket with unread input resets it, and the client could lose the error event
MAX_UNSENT_BYTES = 1 << 20
MAX_RUNTIME_STREAMS = 8192  # channels times models, over all clients
OWN_TURN_S = 0.00025  # what a client may use as its bytes arrive; real-time audio needs less
SHARED_TURN_S = 0.002  # what those that need more share in each round of the event loop, however many they are
CHECK_EVERY_S = 0.5
READ_BYTES = 64 << 10


class Service:
    """What the connections share."""

    def __init__(
        self,
        catalogue: Catalogue,
        log: Callable[[str], None],
        max_connections: int,
        idle_s: float | None,
        screen: Callable[[str, Offer, Detection, Array], bool] | None = None,
    ) -> None:
        """`screen` is a stream's `Screen`, with the client's address first."""
        self.catalogue, self.screen = catalogue, screen
        self.max_connections, self.idle_s = max_connections, idle_s
        self.log = Throttle(log)
        self.read_buffer = memoryview(bytearray(READ_BYTES))
        self.connections: set[Connection] = set()
        self.leaving: set[Connection] = set()  # dropped, and given a moment to read why
        self._waiting: deque[Connection] = deque()

    def check_room(self) -> None:
        excess = sum(connection.session.runtime_streams for connection in self.connections) - MAX_RUNTIME_STREAMS
        if excess <= 0:
            return
        paused = [connection for connection in self._paused() if connection.session.runtime_streams]
        if sum(connection.session.runtime_streams for connection in paused) < excess:
            raise ClientError(f"the server is at its limit of {MAX_RUNTIME_STREAMS} channels times models", "busy")
        for connection in paused:
            if excess > 0:
                excess -= connection.session.runtime_streams
                connection.give_way()

    def admit(self, connection: "Connection") -> bool:
        if len(self.connections) >= self.max_connections:
            if not (paused := self._paused()):
                return False
            paused[0].give_way()
        self.connections.add(connection)
        return True

    def _paused(self) -> list["Connection"]:
        """Those that never sent anything come first, and then those that have been silent for longest."""
        paused = (connection for connection in self.connections if connection.silent_s > PAUSED_S)
        return sorted(paused, key=lambda connection: (connection.has_spoken, -connection.silent_s))

    def queue(self, connection: "Connection") -> None:
        if not self._waiting:
            asyncio.get_running_loop().call_soon(self._share_turn)
        self._waiting.append(connection)

    def _share_turn(self) -> None:
        turn_end = time.monotonic() + SHARED_TURN_S
        try:
            while self._waiting and time.monotonic() < turn_end:
                connection = self._waiting.popleft()
                if not connection.resume(turn_end):
                    self._waiting.append(connection)
        finally:
            if self._waiting:
                asyncio.get_running_loop().call_soon(self._share_turn)

    async def watch(self) -> NoReturn:
        """Keeps the time limits, with one timer for all: setting one for each chunk would be dear."""
        while True:
            await asyncio.sleep(CHECK_EVERY_S)
            for connection in self.connections | self.leaving:
                connection.check_time()
            self.log.tick()

    def close(self) -> None:
        for connection in self.connections | self.leaving:
            connection.abort()


class Connection(asyncio.BufferedProtocol):
    def __init__(self, service: Service) -> None:
        self._service = service
        self._backlog: Iterator[None] | None = None
        self._last_heard = time.monotonic()
        self.has_spoken = False

    @property
    def silent_s(self) -> float:
        return 0 if self._backlog else time.monotonic() - self._last_heard

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        address = transport.get_extra_info("peername")
        self._peer = address[0] if isinstance(address, tuple) else "A local client"
        service = self._service
        screen = partial(service.screen, self._peer) if service.screen else None
        self.session = Session(service.catalogue, self._send, self._log, service.check_room, screen)
        with suppress(OSError):  # so that the system ends the connection of a client that has lost its power
            transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        if not self._service.admit(self):
            self._drop(f"the server is at its limit of {self._service.max_connections} connections", "busy")

    def connection_lost(self, _fault: Exception | None) -> None:
        self._service.connections.discard(self)
        self._service.leaving.discard(self)
        del self.session  # it refers back to this, and would keep its detectors until the next garbage collection
        self._backlog = None

    def get_buffer(self, _size_hint: int) -> memoryview:
        return self._service.read_buffer

    def buffer_updated(self, count: int) -> None:
        if self not in self._service.connections:
            return
        self._last_heard, self.has_spoken = time.monotonic(), True
        self._backlog = self.session.receive(bytes(self._service.read_buffer[:count]))
        if not self._work(self._last_heard + OWN_TURN_S):
            self._transport.pause_reading()
            self._service.queue(self)

    def resume(self, turn_end: float) -> bool:
        if is_done := self._work(turn_end):
            self._last_heard = time.monotonic()
            self._transport.resume_reading()
        return is_done

    def check_time(self) -> None:
        silent_s = self.silent_s
        if self in self._service.leaving:
            if silent_s > LINGER_S:
                self.abort()
        elif self._service.idle_s and silent_s > self._service.idle_s:
            self._drop(f"nothing came for {self._service.idle_s:g} s", "timeout")
        elif silent_s > STALL_S and self.session.frames.is_inside_frame:
            self._drop(f"the rest of a frame did not come for {STALL_S:g} s", "timeout")

    def give_way(self) -> None:
        self._drop(f"nothing came for {self.silent_s:.0f} s, and another client needs its place", "timeout")

    def abort(self) -> None:
        self._transport.abort()

    def _work(self, turn_end: float) -> bool:
        """Whether the backlog was finished in this turn."""
        try:
            for _ in self._backlog or ():
                if time.monotonic() > turn_end:
                    return False
        except ClientError as fault:
            self._drop(str(fault), fault.code)
        except AudioError as fault:
            self._drop(str(fault), "bad-audio")
        except Exception:
            self.abort()  # or a bug met in the shared turn would hold this place for ever
            raise
        self._backlog = None
        return True

    def _send(self, frame: bytes) -> None:
        if self._transport.get_write_buffer_size() > MAX_UNSENT_BYTES:
            raise ClientError("it does not read its answers", "not-reading")
        if not self._transport.is_closing():  # or asyncio logs each write
            self._transport.write(frame)

    def _log(self, text: str) -> None:
        self._service.log(f"{self._peer} {text}")

    def _drop(self, reason: str, code: str) -> None:
        self._log(f"was dropped: {reason}")
        self._service.connections.discard(self)
        self._service.leaving.add(self)
        self._last_heard = time.monotonic()
        if not self._transport.is_closing():
            self._transport.write(encode(Error(reason, code)))
            with suppress(OSError):  # the client has gone already
                self._transport.write_eof()
        if len(self._service.leaving) > self._service.max_connections:
            self.abort()
