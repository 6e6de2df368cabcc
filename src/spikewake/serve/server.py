"""The listening socket, from its address to the signal that closes it."""

import asyncio
import errno
import os
import selectors
import signal
import socket
import sys
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlsplit

from spikewake.errors import SpikewakeError
from spikewake.serve.service import Connection, Service

Address = tuple[str, int] | Path
Companion = AbstractAsyncContextManager[str | None]  # lasts as long as the service, and may give the URL of a page
ROUND_S = 0.05
BACKLOG = 128
SPARE_FILES = 4 * BACKLOG + 64  # asyncio accepts a few rounds of connections before the first can be refused


def parse_uri(uri: str) -> Address:
    if uri.startswith("unix://") and (path := uri.removeprefix("unix://")):
        return Path(path)
    with suppress(ValueError):
        parts = urlsplit(uri)
        if parts.scheme == "tcp" and parts.hostname and parts.port is not None and parts.path in ("", "/"):
            return parts.hostname, parts.port
    raise ValueError(f"{uri} is neither tcp://HOST:PORT nor unix://PATH")


def run(
    service: Service, address: Address, zeroconf: bool, log: Callable[[str], None], beside: Sequence[Companion] = ()
) -> None:
    """Serves until SIGTERM."""
    with asyncio.Runner(loop_factory=partial(_new_loop, service.max_connections)) as runner:
        runner.run(_serve(service, address, zeroconf, log, beside))


def _new_loop(connections: int) -> asyncio.AbstractEventLoop:
    if sys.platform == "win32":  # its selector takes only 512 sockets, and its own kind of loop has no limit
        return asyncio.new_event_loop()
    import resource

    count = 2 * connections + SPARE_FILES
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft != resource.RLIM_INFINITY and soft < count:
        try:
            resource.setrlimit(resource.RLIMIT_NOFILE, (count, hard))
        except (ValueError, OverflowError):
            raise SpikewakeError(
                f"this needs {count} open files, and the system allows {hard}: lower --max-connections"
            ) from None
    return asyncio.SelectorEventLoop(_PacedSelector())


class _PacedSelector(selectors.DefaultSelector):
    """Lets input gather between rounds: waking and reading cost far more than hearing 10 ms of audio does."""

    _next_round = 0.0

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        if timeout == 0:  # work is waiting, so a client is ahead of real time: neither this round waits, nor the next
            self._next_round = 0.0
            return super().select(0)
        time.sleep(max(0, self._next_round - time.monotonic()))
        ready = super().select(timeout)
        self._next_round = time.monotonic() + ROUND_S
        return ready


async def _serve(
    service: Service, address: Address, zeroconf: bool, log: Callable[[str], None], beside: Sequence[Companion]
) -> None:
    watching = asyncio.create_task(service.watch())
    if sys.platform != "win32":  # where no signal asks a process to end
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, watching.cancel)
    async with listening(service, address) as bound, AsyncExitStack() as stack:
        for companion in beside:
            if url := await stack.enter_async_context(companion):
                log(f"The page is at {url}")
        hosts = [place for place in bound if isinstance(place, tuple)]
        if zeroconf:
            await announce(hosts)
        if not all(ip_address(host).is_loopback for host, _ in hosts):
            log("Warning: Wyoming has no authentication or encryption. Anyone who can reach this port can use it.")
        log(f"Serving {', '.join(service.catalogue.listed)} on {' and '.join(map(_format_uri, bound))}")
        with suppress(asyncio.CancelledError):
            await watching


@asynccontextmanager
async def listening(service: Service, address: Address) -> AsyncIterator[list[Address]]:
    """Yields what was bound: a name can have several addresses, and port 0 becomes a free port."""
    loop, connect = asyncio.get_running_loop(), partial(Connection, service)
    try:
        if isinstance(address, Path):
            _check_unused(address)
            server = await loop.create_unix_server(connect, address, backlog=BACKLOG)
        else:
            server = await loop.create_server(connect, *address, backlog=BACKLOG)
    except (OSError, UnicodeError) as fault:
        raise SpikewakeError(f"cannot listen on {_format_uri(address)}: {_cause(fault)}") from None
    try:
        yield [address] if isinstance(address, Path) else [each.getsockname()[:2] for each in server.sockets]
    finally:
        server.close()
        service.close()
        if isinstance(address, Path):
            address.unlink(missing_ok=True)


async def announce(hosts: list[tuple[str, int]]) -> None:
    """Tells the local network of the service, until the event loop ends."""
    from wyoming.zeroconf import HomeAssistantZeroconf
    from zeroconf import Error

    reachable = [(host, port) for host, port in hosts if (ip := ip_address(host)).version == 4 and not ip.is_loopback]
    if not reachable:
        raise SpikewakeError("--zeroconf needs an IPv4 address that others can reach, as in --uri tcp://0.0.0.0:10400")
    host, port = reachable[0]
    # The library's own name is the MAC address, which another Wyoming service on this machine may have taken.
    name = f"spikewake-{socket.gethostname().partition('.')[0][:40]}-{port}"
    try:
        await HomeAssistantZeroconf(port, name, None if ip_address(host).is_unspecified else host).register_server()
    except (OSError, Error) as fault:
        raise SpikewakeError(f"cannot announce {name} by zeroconf: {_cause(fault)}") from None


def _check_unused(path: Path) -> None:
    """asyncio replaces any socket file, which is right only for one that a dead server left."""
    if sys.platform == "win32":
        raise OSError("Windows has only tcp://")
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        if probe.connect_ex(os.fspath(path)) in (0, errno.EAGAIN):
            raise OSError(errno.EADDRINUSE, os.strerror(errno.EADDRINUSE))


def _cause(fault: Exception) -> str:
    if isinstance(fault, OSError) and fault.errno:  # asyncio's own text repeats the address
        return os.strerror(fault.errno) if fault.errno > 0 else str(fault.strerror)
    return str(fault) or type(fault).__name__


def _format_uri(address: Address) -> str:
    if isinstance(address, Path):
        return f"unix://{address}"
    host, port = address
    return f"tcp://[{host}]:{port}" if ":" in host else f"tcp://{host}:{port}"
