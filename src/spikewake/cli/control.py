"""Lines on the stdin of `listen`, by which another program steers it."""

import io
import threading
from collections.abc import Callable

import click

from spikewake.cli.options import word_setting
from spikewake.detector import Detector
from spikewake.detector.spotter import set_words
from spikewake.errors import ModelError

_LONGEST_LINE = 4096


def obey_stdin(detector: Detector, warn: Callable[[str], None]) -> None:
    """Returns at once."""
    threading.Thread(target=_obey, args=[detector, warn], daemon=True).start()


def _obey(detector: Detector, warn: Callable[[str], None]) -> None:
    # Not sys.stdin: Python aborts at its exit if a thread still waits on that buffer.
    with io.FileIO(0, closefd=False) as stdin:
        while raw := stdin.readline(_LONGEST_LINE):
            line = raw.decode("utf-8-sig", "replace").strip()
            try:
                if line == "pause":
                    detector.pause()
                elif line == "resume":
                    detector.resume()
                elif line:
                    set_words(detector, [word_setting(line)])
            except (click.BadParameter, ModelError) as fault:
                warn(f"ignored a line that is not pause, resume or a word's setting: {fault}")
