"""Notices float samples that are sent as bytes, which would pass for loud 16-bit noise.

Read as int16, the top half of a float from -1 to 1 leaps between about 15,000 and -18,000 and takes no value between,
while its neighbour takes any. No sound does that.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from spikewake.errors import AudioError

_WINDOW_BYTES = 4096
_SILENT_WINDOW = bytes(_WINDOW_BYTES)
_MOST_WINDOWS = 256
_FEWEST_SAMPLES, _FEWEST_OCTAVES = 256, 4
_FAINTEST, _LOUDEST = 2.0**-40, 2.0


@dataclass(frozen=True)
class FloatCheck:
    """Follows the start of a stream of bytes. Sound in int16 ends it with its first window that is not silent."""

    advice: str = 'pass numpy.frombuffer(chunk, "{type}")'  # the end of the error's message
    windows_left: int = _MOST_WINDOWS
    held: bytes = b""

    def after(self, pieces: Iterable[bytes]) -> "FloatCheck | None":
        """The check for the bytes that follow, or None when it is over. Raises AudioError if these are floats."""
        windows_left, held = self.windows_left, self.held
        for piece in pieces:
            data = held + piece
            whole = len(data) - len(data) % _WINDOW_BYTES
            held = data[whole:]
            for start in range(0, whole, _WINDOW_BYTES):
                if (window := data[start : start + _WINDOW_BYTES]) == _SILENT_WINDOW:
                    continue
                widths = [width for width in (4, 8) if _are_in_range(window, width)]
                if width := next((width for width in widths if _are_sound(window, width)), 0):
                    name = f"float{8 * width}"
                    advice = self.advice.format(type=name)
                    raise AudioError(f"these bytes hold {name} samples, but bytes must be signed 16-bit PCM; {advice}")
                if not widths or not (windows_left := windows_left - 1):
                    return None
        return replace(self, windows_left=windows_left, held=held)


def _are_in_range(window: bytes, width: int) -> bool:
    with np.errstate(invalid="ignore"):  # int16 often reads as a signalling NaN
        return bool((np.abs(np.frombuffer(window, f"<f{width}")) < _LOUDEST).all())


def _are_sound(window: bytes, width: int) -> bool:
    """Whether they swing both ways at many sizes, and only when they are read from the right byte."""
    samples = np.frombuffer(window, f"<f{width}")
    samples = samples[samples != 0]
    if len(samples) < _FEWEST_SAMPLES or np.abs(samples).min() < _FAINTEST:
        return False
    with np.errstate(invalid="ignore"):
        shifted = np.abs(np.frombuffer(window[2 : 2 - width], f"<f{width}"))
        share_shifted = np.mean((shifted >= _FAINTEST) & (shifted < _LOUDEST))
    octaves = (len(np.unique(np.frexp(side)[1])) for side in (samples[samples > 0], samples[samples < 0]))
    return min(octaves) >= _FEWEST_OCTAVES and bool(share_shifted < 0.5)
