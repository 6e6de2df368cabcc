"""The live level and score that `listen` draws on a terminal."""

import math

import click

from spikewake.audio.samples import Block
from spikewake.cli.display.terminal import PRINTING
from spikewake.units import SAMPLE_RATE

_REDRAW_SAMPLES = SAMPLE_RATE // 10
_FLOOR_DB = -60
_BAR_CELLS = 15


class Meter:
    """One line on stderr, with the peak level and the peak score since it was last drawn."""

    def __init__(self) -> None:
        self._samples, self._peak, self._score = 0, 1, 0.0
        self._drawn = 0

    def update(self, block: Block, score: float) -> None:
        self._samples += block.shape[1]
        self._peak = max(self._peak, int(block.max()), -int(block.min()))
        self._score = max(self._score, score)
        if self._samples >= _REDRAW_SAMPLES:
            level_db = 20 * math.log10(self._peak / 32768)
            level = f"level {_bar(1 - level_db / _FLOOR_DB)} {level_db:3.0f} dB"
            line = f"{level}  score {_bar(self._score)} {self._score:.2f}"
            with PRINTING:
                click.echo(f"\r{line}", err=True, nl=False)
                self._samples, self._peak, self._score, self._drawn = 0, 1, 0.0, len(line)

    def clear(self) -> None:
        with PRINTING:
            if self._drawn:
                click.echo(f"\r{' ' * self._drawn}\r", err=True, nl=False)
                self._drawn = 0


def _bar(fraction: float) -> str:
    return f"[{'#' * round(fraction * _BAR_CELLS):{_BAR_CELLS}}]"
