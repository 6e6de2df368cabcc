"""What a device or a line does to the whole mixture: band limits, noise suppression, gain control, and a late start."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from spikewake.features.filter_banks import band_edges
from spikewake.recipe import Recipe
from spikewake.units import Array

TELEPHONE_SHARE = 0.65  # of the band limits
TELEPHONE_HZ, WIDEBAND_HZ, LOW_CUT_HZ = (3300, 4000), (4000, 7000), (100, 400)
GATED_SHARE = 0.3  # of the late starts are a noise gate's, and the others a new stream's
STOP_BAND = 1e-7
SUPPRESSION_DB = 8, 30
COMPRESSION = 0.4, 0.9  # the share of a rise in level that gain control takes back
GAIN_HOLD_S, GAIN_ATTACK_S, GAIN_RANGE = 0.5, 0.1, 10**2.5


@dataclass(frozen=True)
class Channel:
    passband: Array  # [windows, frame size]: the share of each band's power that passes
    suppression_db: Array  # [windows]: how far steady noise is turned down, or 0
    compression: Array  # [windows], or 0
    first_frame: Array  # [windows]: where the sound starts
    is_gated: Array  # [windows]: digital silence comes before. Else that frame does, so the encoder starts from it

    def __getitem__(self, rows: slice) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    def apply(self, power: Array, shares: Array, frames_per_s: float) -> None:
        """Changes `power` [windows, frames, frame size] in place."""
        power *= self.passband[:, None]
        for window in np.flatnonzero(self.suppression_db):
            power[window] *= _suppression(power[window], self.suppression_db[window])
        for window in np.flatnonzero(self.compression):
            power[window] *= _gain_control(power[window] @ shares, self.compression[window], frames_per_s)[:, None]
        for window in np.flatnonzero(self.first_frame):
            first = self.first_frame[window]
            power[window, :first] = 0 if self.is_gated[window] else power[window, first]


def _suppression(power: Array, depth_db: float) -> Array:
    """A Wiener filter, which takes the faint parts of speech away with the noise."""
    recent = uniform_filter1d(power, 3, axis=0, origin=1)
    noise = 2 * np.partition(recent, len(power) // 4, axis=0)[len(power) // 4]
    return np.asarray(np.maximum(1 - noise / np.maximum(recent, noise + 1), 10 ** (-depth_db / 20)) ** 2)


def _gain_control(loudness: Array, compression: float, frames_per_s: float) -> Array:
    """It raises the pauses, and lags behind the start of a sound."""
    hold, attack = (max(1, round(seconds * frames_per_s)) for seconds in (GAIN_HOLD_S, GAIN_ATTACK_S))
    held = maximum_filter1d(
        np.log2(np.maximum(loudness, 1 + loudness.max() / GAIN_RANGE)), hold, origin=(hold - 1) // 2
    )
    return np.asarray(np.exp2(compression * (held.max() - uniform_filter1d(held, attack, origin=(attack - 1) // 2))))


def draw_passbands(recipe: Recipe, windows: int, rng: np.random.Generator) -> Array:
    """[windows, frame size], of which `augment.band_limited` cut the high bands, and half of those the low ones."""
    edges = band_edges(recipe.front_end)
    low, centre, high = edges[:-2], edges[1:-1], edges[2:]
    is_telephone = rng.random((windows, 1)) < TELEPHONE_SHARE
    top = np.where(is_telephone, *(rng.uniform(*hz, (windows, 1)) for hz in (TELEPHONE_HZ, WIDEBAND_HZ)))
    bottom = rng.uniform(*LOW_CUT_HZ, (windows, 1)) * (rng.random((windows, 1)) < 0.5)
    passed = np.clip((top - low) / (high - low), 0, 1) ** 2 / (1 + (bottom / centre) ** 6) + STOP_BAND
    passed[rng.random(windows) >= recipe.augment.band_limited] = 1
    return np.tile(passed, recipe.front_end.microphones).astype(np.float32)


def draw_channel(recipe: Recipe, passband: Array, first_frame: Array, rng: np.random.Generator) -> Channel:
    suppressed, compressed = rng.random((2, len(passband))) < recipe.augment.processed
    suppression_db, compression = rng.uniform(*SUPPRESSION_DB, len(passband)), rng.uniform(*COMPRESSION, len(passband))
    is_gated = rng.random(len(passband)) < GATED_SHARE
    return Channel(passband, suppressed * suppression_db, compressed * compression, first_frame, is_gated)
