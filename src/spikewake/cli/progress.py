"""Shows the library's progress on stderr: bars on a terminal, and a few lines elsewhere."""

import os
import sys
from types import TracebackType
from typing import NoReturn, Self

from tqdm import tqdm

from spikewake.cli.terminal import print_line
from spikewake.data.progress import Progress

TRAINING_LINES = 10  # without a terminal


def is_first_process() -> bool:
    return os.environ.get("RANK", "0") == "0"


class Display:
    def __init__(self) -> None:
        self._bar: tqdm[NoReturn] | None = None
        self._last = Progress()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: type[BaseException] | BaseException | TracebackType | None) -> None:
        self._close()

    def __call__(self, event: Progress) -> None:
        if not is_first_process():
            return
        if not event.stage:
            self._close()
            print_line(event.message, err=True)
            return
        goes_on = (event.stage, event.total) == (self._last.stage, self._last.total) and event.done >= self._last.done
        before, self._last = self._last.done * goes_on, event
        if sys.stderr.isatty():
            self._draw(event, goes_on)
        elif event.stage == "training" and len({TRAINING_LINES * n // event.total for n in (before, event.done)}) > 1:
            print_line(f"step {event.done} of {event.total}: {event.message}", err=True)

    def _draw(self, event: Progress, goes_on: bool) -> None:
        if self._bar is None or not goes_on:
            self._close()
            self._bar = tqdm(desc=event.stage, total=event.total or None, initial=event.done, leave=False, unit="")
        self._bar.set_postfix_str(event.message, refresh=False)
        self._bar.update(event.done - self._bar.n)
        if event.done == event.total:
            self._close()

    def _close(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None
