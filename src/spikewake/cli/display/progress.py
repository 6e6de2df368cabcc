"""Shows the library's progress on stderr: one bar for the whole run on a terminal, and a few lines elsewhere."""

import os
import sys
import time
from types import TracebackType
from typing import NoReturn, Self

from tqdm import tqdm

from spikewake.cli.display.terminal import print_line
from spikewake.progress import Progress

LINES = {"synthesising": 5, "training": 10}  # without a terminal


def is_first_process() -> bool:
    return os.environ.get("RANK", "0") == "0"


def time_left(seconds: float) -> str:
    return (
        f"about {seconds / 60:.0f} minutes left" if seconds >= 90 else f"about {max(round(seconds, -1), 10):.0f} s left"
    )


class Display:
    def __init__(self) -> None:
        self._bar: tqdm[NoReturn] | None = None
        self._printed: dict[str, int] = {}
        self._share, self._drawn_at = 0.0, time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: type[BaseException] | BaseException | TracebackType | None) -> None:
        self._close()

    def __call__(self, event: Progress) -> None:
        if not is_first_process():
            return
        if not event.stage:
            self._close()  # a question may follow. The next count draws the bar again, as far as it was
            print_line(event.message, err=True)
        elif sys.stderr.isatty():
            self._draw(event)
        elif event.stage in LINES and event.total:
            self._print(event)

    def _print(self, event: Progress) -> None:
        lines, before = LINES[event.stage], self._printed.get(event.stage, 0)
        self._printed[event.stage] = lines * event.done // event.total
        if self._printed[event.stage] > before:
            steps = f"step {event.done} of {event.total}: {event.message}"
            text = steps if event.stage == "training" else f"{event.stage}: {event.done / event.total:.0%}"
            print_line(text + f"; {time_left(event.seconds_left)}" * (event.done < event.total), err=True)

    def _draw(self, event: Progress) -> None:
        """The bar never goes back: a longer estimate only slows it."""
        passed_s, self._drawn_at = time.monotonic() - self._drawn_at, time.monotonic()
        if event.seconds_left:
            self._share += (1 - self._share) * passed_s / (passed_s + event.seconds_left)
        if self._bar is None:
            self._bar = tqdm(total=1, leave=False, bar_format="{percentage:3.0f}%|{bar:20}| {desc}", dynamic_ncols=True)
        self._bar.n = self._share
        status = [event.stage, event.seconds_left and time_left(event.seconds_left), event.message]
        self._bar.set_description_str(", ".join(str(part) for part in status if part))

    def _close(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None
