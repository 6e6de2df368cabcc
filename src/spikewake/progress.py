"""How long work tells its caller what it is doing, and how long it may still take."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import TypeVar

Say = Callable[[str], None]
_Item = TypeVar("_Item")
STAGES = (
    "downloading", "unpacking", "transcribing", "aligning", "synthesising", "decoding", "screening", "training",
    "measuring",
)  # fmt: skip


@dataclass(frozen=True)
class Progress:
    """A sentence for the user, or how far a long stage has come. `str()` gives either as one line.

    Attributes:
        message: The sentence. In a stage it is a short status, which may be empty.
        stage: Empty for a sentence. Else "downloading", "unpacking", "transcribing", "aligning", "synthesising",
            "decoding", "screening", "training" or "measuring". A stage reports about a hundred times, and may recur.
        done: Megabytes, files, steps or other units so far.
        total: How many there will be, or 0 if that is not known.
        seconds_left: In a stage, an estimate for the whole run.
    """

    message: str = ""
    stage: str = ""
    done: int = 0
    total: int = 0
    seconds_left: float = 0

    def __str__(self) -> str:
        if not self.stage:
            return self.message
        counted = f"{self.stage} {self.done}" + f" of {self.total}" * bool(self.total)
        return f"{counted}: {self.message}" if self.message else counted


class _Reporter:
    def __init__(self, callback: Callable[[Progress], object] | None) -> None:
        self._callback, self._tick = callback, ("", 0)
        self._first, self._first_at, self._last = Progress(), 0.0, Progress()
        self.expected_s = dict.fromkeys(STAGES, 0.0)

    def _seconds_left(self, event: Progress) -> float:
        """The stage goes on at its own pace, and the later ones take as long as was expected."""
        if (event.stage, event.total) != (self._last.stage, self._last.total) or event.done < self._last.done:
            self._first, self._first_at = event, time.monotonic()
        self._last, left, timed = event, max(event.total - event.done, 0), event.done - self._first.done
        if timed:
            own_s = left * (time.monotonic() - self._first_at) / timed
        else:
            own_s = self.expected_s[event.stage] * left / max(event.total, 1)
        return own_s + sum(self.expected_s[stage] for stage in STAGES[STAGES.index(event.stage) + 1 :])

    def report(self, event: Progress) -> None:
        if event.stage:
            event = replace(event, seconds_left=self._seconds_left(event))
        tick = event.stage, 100 * event.done // event.total if event.total else int(time.monotonic())
        if self._callback and (not event.stage or tick != self._tick):
            self._tick = tick
            self._callback(event)


# Counts come from deep in the work, so they go by the context and not through every signature.
_reporter: ContextVar[_Reporter | None] = ContextVar("reporter", default=None)


@contextmanager
def reporting_to(callback: Callable[[Progress], object] | None) -> Iterator[Say]:
    """Within the block, counts reach the callback. So do the sentences that are given to the yielded function."""
    token = _reporter.set(reporter := _Reporter(callback))
    try:
        yield lambda message: reporter.report(Progress(message))
    finally:
        _reporter.reset(token)


def expect(stage: str, seconds: float) -> None:
    """Adds a guess at work that is still to come. A stage's own pace replaces it."""
    if reporter := _reporter.get():
        reporter.expected_s[stage] += seconds


def count(stage: str, done: int, total: int = 0, status: str = "") -> None:
    if reporter := _reporter.get():
        reporter.report(Progress(status, stage, done, total))


def counted(items: Iterable[_Item], stage: str, total: int = 0) -> Iterator[_Item]:
    for done, item in enumerate(items, 1):
        yield item
        count(stage, done, total)
