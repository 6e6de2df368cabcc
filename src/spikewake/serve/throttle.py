"""A log that clients cannot flood."""

import time
from collections.abc import Callable

MOST_LINES, PERIOD_S = 20, 60.0
LONGEST_LINE = 300


class Throttle:
    def __init__(self, log: Callable[[str], None]) -> None:
        self._log = log
        self._lines, self._period_end = 0, time.monotonic() + PERIOD_S

    def __call__(self, text: str) -> None:
        self._lines += 1
        if self._lines <= MOST_LINES:
            self._log(text[:LONGEST_LINE])

    def tick(self) -> None:
        """Call it often. At the end of each period it says how much was left out."""
        if time.monotonic() >= self._period_end:
            if self._lines > MOST_LINES:
                self._log(f"{self._lines - MOST_LINES} more lines about clients were left out")
            self._lines, self._period_end = 0, time.monotonic() + PERIOD_S
