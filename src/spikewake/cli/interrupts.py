"""Signals that cannot get lost. PyAV swallows a KeyboardInterrupt that is raised while it handles an error code."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

AGAIN_AFTER_S = 0.2


@contextmanager
def insistent_interrupts() -> Iterator[None]:
    """After Ctrl-C, raises KeyboardInterrupt again and again until the block ends."""
    with _insisting("SIGINT"):
        yield


@contextmanager
def orderly_termination() -> Iterator[None]:
    """SIGTERM or a closed terminal leaves the block as Ctrl-C does, and only then ends the process."""
    received: list[int] = []
    try:
        with _insisting("SIGTERM", "SIGHUP") as received:
            yield
    finally:
        if received:
            signal.raise_signal(received[0])


@contextmanager
def _insisting(*names: str) -> Iterator[list[int]]:
    """Yields a list that gets those of these signals that come."""
    received: list[int] = []
    # Windows has no timer that interrupts. A shell's background job ignores Ctrl-C, and nohup a closed terminal.
    numbers = [] if sys.platform == "win32" else [signal.Signals[name] for name in names]
    numbers = [x for x in numbers if signal.getsignal(x) in (signal.SIG_DFL, signal.default_int_handler)]
    if sys.platform == "win32" or not numbers:  # the first is for the type checker
        yield received
        return

    def interrupt(number: int, _frame: object) -> None:
        if number in numbers:
            received.append(number)
        signal.setitimer(signal.ITIMER_REAL, AGAIN_AFTER_S)
        is_cleaning_up = sys.exception() is not None
        if number == signal.SIGINT or not is_cleaning_up:
            raise KeyboardInterrupt

    before = {number: signal.signal(number, interrupt) for number in (signal.SIGALRM, *numbers)}
    try:
        yield received
    finally:
        signal.signal(signal.SIGALRM, lambda *_: None)  # or an alarm that is due now would set the timer again
        signal.setitimer(signal.ITIMER_REAL, 0)
        for number, handler in before.items():
            signal.signal(number, handler)
