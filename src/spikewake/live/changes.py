"""Lets threads and coroutines wait for what the listening thread does."""

import queue
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

# Ctrl-C does not end a wait on Windows, nor elsewhere in the rare case that another thread gets the signal.
_CTRL_C_S = 0.5 if sys.platform == "win32" else 2


class Changes:
    """Like a condition variable, whose lock is written in Python and can be broken by Ctrl-C."""

    def __init__(self) -> None:
        self._wakers: set[Callable[[], object]] = set()

    @property
    def is_awaited(self) -> bool:
        return bool(self._wakers)

    def announce(self) -> None:
        for wake in self._wakers.copy():
            with suppress(RuntimeError):  # its event loop has just closed
                wake()

    def wait_until(self, is_ready: Callable[[], bool]) -> None:
        woken = queue.SimpleQueue[None]()
        with self._calling(partial(woken.put, None)):
            while not is_ready():
                with suppress(queue.Empty):
                    woken.get(timeout=_CTRL_C_S)

    async def until(self, is_ready: Callable[[], bool]) -> None:
        import asyncio  # it is slow to load, and whoever awaits has loaded it

        woken = asyncio.Event()
        with self._calling(partial(asyncio.get_running_loop().call_soon_threadsafe, woken.set)):
            await asyncio.sleep(0)  # other tasks get a turn, also when much is ready
            while not is_ready():
                await woken.wait()
                woken.clear()

    @contextmanager
    def _calling(self, wake: Callable[[], object]) -> Iterator[None]:
        self._wakers.add(wake)
        try:
            yield
        finally:
            self._wakers.discard(wake)
