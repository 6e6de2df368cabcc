"""How long work tells its caller what it is doing."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TypeVar

Say = Callable[[str], None]
_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Progress:
    """A sentence for the user, or how far a long stage has come. `str()` gives either as one line.

    Attributes:
        message: The sentence. In a stage it is a short status, which may be empty.
        stage: Empty for a sentence. Else "downloading", "unpacking", "synthesising", "decoding", "aligning"
            or "training". A stage reports about a hundred times, and may come again.
        done: Megabytes, files, clips or steps so far.
        total: How many there will be, or 0 if that is not known.
    """

    message: str = ""
    stage: str = ""
    done: int = 0
    total: int = 0

    def __str__(self) -> str:
        if not self.stage:
            return self.message
        counted = f"{self.stage} {self.done}" + f" of {self.total}" * bool(self.total)
        return f"{counted}: {self.message}" if self.message else counted


# Counts come from deep in the work, so they go by the context and not through every signature.
_listener: ContextVar[Callable[[Progress], None] | None] = ContextVar("listener", default=None)


@contextmanager
def reporting_to(callback: Callable[[Progress], object] | None) -> Iterator[Say]:
    """Within the block, counts reach the callback. So do the sentences that are given to the yielded function."""
    last: object = None

    def report(event: Progress) -> None:
        nonlocal last
        tick = event.stage, 100 * event.done // event.total if event.total else int(time.monotonic())
        if callback and (not event.stage or tick != last):
            last = tick
            callback(event)

    token = _listener.set(report)
    try:
        yield lambda message: report(Progress(message))
    finally:
        _listener.reset(token)


def count(stage: str, done: int, total: int = 0, status: str = "") -> None:
    if report := _listener.get():
        report(Progress(status, stage, done, total))


def counted(items: Iterable[_Item], stage: str, total: int = 0) -> Iterator[_Item]:
    for done, item in enumerate(items, 1):
        yield item
        count(stage, done, total)
