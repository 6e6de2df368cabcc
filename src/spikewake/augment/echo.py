"""A modelled room around the whole mixture. It acts on the bands' powers, so every window can have a new one."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from spikewake.units import Array

RT60_S = 0.25, 1.2  # of the lowest band
ECHO_DB = -6, 12  # over the direct sound
DAMPING = 0.1, 0.6  # the share of that time which the highest band lacks


@dataclass(frozen=True)
class Echo:
    rooms: Array  # [windows, 3]: the RT60, the echo's share of the power or 0, and the damping

    def __getitem__(self, rows: slice) -> Self:
        return type(self)(self.rooms[rows])

    def apply(self, power: Array, flicker: Array, flicker_frames: Array, heights: Array, frames_per_s: float) -> None:
        """Changes `power` [windows, frames, frame size] in place. `heights` run from 0 to 1 over the bands.

        An echo is noise under a decaying envelope, so its bands `flicker` around their mean as those of hiss do.
        """
        if not len(chosen := np.flatnonzero(self.rooms[:, 1])):
            return
        rt60_s, share, damping = self.rooms[chosen].T[..., None]
        kept = 10 ** (-6 / (frames_per_s * rt60_s * (1 - damping * heights)))
        direct = np.ascontiguousarray(power[chosen].transpose(1, 0, 2))
        tail = np.concatenate([direct[:1], (1 - kept) * direct[:-1]])  # the room starts full of the first frame
        for frame in range(1, len(tail)):
            tail[frame] += kept * tail[frame - 1]
        power[chosen] = ((1 - share) * direct + share * tail * flicker[flicker_frames[chosen].T]).transpose(1, 0, 2)


def draw_echo(chance: float, windows: int, rng: np.random.Generator) -> Echo:
    rooms = np.zeros((windows, 3), np.float32)
    if chance:
        rooms[:] = np.stack([rng.uniform(low, high, windows) for low, high in (RT60_S, ECHO_DB, DAMPING)], 1)
        rooms[:, 1] = (rng.random(windows) < chance) / (1 + 10 ** (-rooms[:, 1] / 10))
    return Echo(rooms)
