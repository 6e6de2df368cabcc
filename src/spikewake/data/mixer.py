"""Mixes tracks of cached levels into windows of features, all at once."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from spikewake import _kernels
from spikewake.augment.channel import Channel
from spikewake.augment.echo import Echo
from spikewake.data.cache import FeatureCache
from spikewake.features.log_mel import FULL_SCALE_OCTAVES, OCTAVE_DB, band_shares, measure_log_mel
from spikewake.model.stages import FrontEnd
from spikewake.units import SAMPLE_RATE, Array

HISS_SECONDS = 60
HISS_DBFS = -30


def power_of(dbfs: Array) -> Array:
    return np.asarray(np.exp2(FULL_SCALE_OCTAVES + dbfs / OCTAVE_DB), np.float32)


def hiss_log_mel(front_end: FrontEnd) -> Array:
    shape = HISS_SECONDS * SAMPLE_RATE, front_end.microphones
    white = np.random.default_rng(0).normal(0, 32768 * 10 ** (HISS_DBFS / 20), shape)
    return measure_log_mel(front_end, white.astype(np.int16))


@dataclass(frozen=True)
class MixPlan:
    """What each window holds. `mix_job` in extension/kernels/kernels.h gives the first five their meaning."""

    positions: Array  # [windows, tracks, frames]
    measured: Array
    bend: Array  # [windows, tracks, bands]
    colour_db: Array
    loudness_dbfs: Array  # [windows, tracks]
    hiss_dbfs: Array  # [windows]
    hiss_phase: Array  # [windows], from 0 to 1
    channel: Channel
    echo: Echo

    def rows(self, rows: slice) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))


class Mixer:
    def __init__(self, cache: FeatureCache) -> None:
        self._cache, front_end = cache, cache.front_end
        self._shares = band_shares(front_end)
        hiss = hiss_log_mel(front_end) / 256
        self._unit_hiss = np.exp2(hiss).astype(np.float32) / power_of(np.array(HISS_DBFS))
        self._flicker = self._unit_hiss / self._unit_hiss.mean(0)
        self._heights = np.tile(np.linspace(0, 1, front_end.bands, dtype=np.float32), front_end.microphones)

    def log_mel(self, mix_plan: MixPlan, threads: int) -> Array:
        """int16 [windows, frames, bands]."""
        frames, stored = mix_plan.positions.shape[2], self._cache.frames()
        first = (mix_plan.hiss_phase * (len(self._unit_hiss) - frames)).astype(int)
        hiss_frames = first[:, None] + np.arange(frames)
        power = self._unit_hiss[hiss_frames]
        power *= power_of(mix_plan.hiss_dbfs)[:, None, None]
        curves = mix_plan.bend, mix_plan.colour_db / OCTAVE_DB, power_of(mix_plan.loudness_dbfs)
        _kernels.mix(
            threads,
            (*mix_plan.positions.shape, stored.shape[1], len(stored)),
            stored,
            np.ascontiguousarray(mix_plan.positions, np.int64),
            np.ascontiguousarray(mix_plan.measured, np.bool_),
            *(np.ascontiguousarray(curve, np.float32) for curve in curves),
            self._shares,
            power,
        )
        frames_per_s = SAMPLE_RATE / self._cache.front_end.hop
        mix_plan.echo.apply(power, self._flicker, hiss_frames[:, ::-1], self._heights, frames_per_s)
        mix_plan.channel.apply(power, self._shares, frames_per_s)
        np.log2(np.maximum(power, 1, out=power), out=power)
        power *= 256
        return np.asarray(power.astype(np.int16))
