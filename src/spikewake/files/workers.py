"""Work in other processes, which never outlive this one.

The pool is loky's: the standard library's workers would run the user's script again, and with it a training. It
needs psutil to end a worker where there is no pgrep, as in a container.
"""

import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from multiprocessing import Pipe, resource_tracker
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar

from loky import ProcessPoolExecutor

from spikewake.errors import SpikewakeError

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_work: Callable[[Any], Any] | None = None  # in a worker
_NO_RESTARTS = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}  # a long recording would be taken for a leak
# Or glibc gives large blocks back at once, and their page faults take a third of Whisper's time.
_KEEP_MEMORY = {"MALLOC_ARENA_MAX": "1", "MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**31)}


class WorkerError(SpikewakeError):
    """A worker ended in the middle of the work."""


def map_in_processes(
    set_up: Callable[[], Callable[[_Item], _Result]], items: Iterable[_Item], workers: int
) -> Iterator[_Result]:
    """Each worker calls `set_up` once, and what that returns for each of its items. Results come in the items' order.

    `set_up` may be a lambda. It is pickled with every item, so let it load what is large, and not hold it. An error in
    a worker is raised here. An error, Ctrl-C or closing the iterator ends the workers at once.
    """
    lifeline, our_end = Pipe(duplex=False)
    # `set_up` is not among these: a worker that died before it had read a large start would block us for ever.
    pool = ProcessPoolExecutor(workers, initializer=_start_worker, initargs=[lifeline], env=_NO_RESTARTS | _KEEP_MEMORY)
    is_done = False
    try:
        # Ctrl-C is raised only in the main thread, where it would leave a worker half started.
        with ThreadPoolExecutor(1, initializer=_block_interrupts) as starter:
            starter.submit(pool.submit, int).result()  # the first task starts them all
        waiting = deque(pool.submit(_do, set_up, item) for item in items)
        while waiting:
            yield waiting.popleft().result()
        is_done = True
    except BrokenExecutor:
        raise WorkerError("a process that shared the work was killed, perhaps for lack of memory") from None
    finally:
        with lifeline, our_end:
            pool.shutdown(kill_workers=not is_done)


def _block_interrupts() -> None:
    """The workers inherit the block, so that Ctrl-C cannot reach them as a traceback while they start."""
    if sys.platform != "win32":  # it has no signal masks
        resource_tracker.ensure_running()  # it would start with the first worker, and lift the block
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])


def _start_worker(lifeline: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the first process answers it
    threading.Thread(target=_end_with_parent, args=[lifeline], daemon=True).start()


def _end_with_parent(lifeline: Connection) -> None:
    wait([lifeline])  # nothing is sent, so this returns when the other end closes
    os._exit(1)


def _do(set_up: Callable[[], Callable[[Any], Any]], item: object) -> Any:
    global _work
    if _work is None:
        _work = set_up()
    return _work(item)
