"""Designs the front end's integer tables from a recipe."""

import numpy as np

from spikewake.features.log_mel import FULL_SCALE_OCTAVES, db_to_q8
from spikewake.model.stages import FrontEnd
from spikewake.recipe_tables import FrontEndRecipe
from spikewake.units import SAMPLE_RATE, Array

BIN_HZ = np.arange(256) * SAMPLE_RATE / 512
EAR_Q, NARROWEST_HZ = 9.265, 24.7  # Glasberg and Moore: an auditory filter is 24.7 + centre / 9.265 Hz wide


def band_edges(recipe: FrontEndRecipe) -> Array:
    """In Hz: the lower edge, each band's centre, and the upper edge. They are even in mels or auditory bandwidths."""
    corner = 700 if recipe.filters == "mel" else EAR_Q * NARROWEST_HZ
    return np.geomspace(recipe.low_hz + corner, recipe.high_hz + corner, recipe.bands + 2) - corner


def _mel_weights(recipe: FrontEndRecipe) -> Array:
    edges = band_edges(recipe)
    below, centre, above = edges[:-2, None], edges[1:-1, None], edges[2:, None]
    # A slope at least a bin long keeps narrow bands from falling between bins.
    slope = np.maximum(np.where(centre > BIN_HZ, centre - below, above - centre), BIN_HZ[1])
    return np.asarray(np.maximum(0, 1 - np.abs(BIN_HZ - centre) / slope))


def _gammatone_weights(recipe: FrontEndRecipe) -> Array:
    """The power responses of fourth-order gammatone filters."""
    corner, centre = EAR_Q * NARROWEST_HZ, band_edges(recipe)[1:-1, None]
    return np.asarray((1 + ((BIN_HZ - centre) / (1.019 * (centre + corner) / EAR_Q)) ** 2) ** -4)


def design(recipe: FrontEndRecipe) -> FrontEnd:
    window, hop = recipe.window_ms * SAMPLE_RATE // 1000, recipe.hop_ms * SAMPLE_RATE // 1000
    taper = np.round(32767 * np.sin(np.pi * (np.arange(window) + 0.5) / window) ** 2)
    shapes = _mel_weights(recipe) if recipe.filters == "mel" else _gammatone_weights(recipe)
    shapes[:, 0] = 0
    weights = np.round(255 * shapes / shapes.max(axis=1, keepdims=True))
    spans = [np.flatnonzero(row)[[0, -1]] + [0, 1] for row in weights]
    # The offsets undo the tilt of the sample differences, and the bands' unequal widths.
    tilt = 4 * np.sin(np.pi * BIN_HZ / SAMPLE_RATE) ** 2
    white_gain = (weights * tilt).sum(axis=1) * (taper**2).sum() / 256
    frame_s = hop / SAMPLE_RATE
    return FrontEnd(
        hop=hop,
        smooth=int(recipe.smooth),
        rise_q8=db_to_q8(recipe.floor_rise_db_per_s * frame_s),
        fall_q8=db_to_q8(recipe.floor_fall_db_per_s * frame_s),
        minimum_q8=256 * FULL_SCALE_OCTAVES + db_to_q8(recipe.floor_minimum_dbfs),
        margin_q8=db_to_q8(recipe.floor_margin_db),
        relative_q8=round(256 * recipe.floor_subtracted),
        taper_q15=taper.astype(np.int16),
        first_bin=np.array([first for first, _ in spans], np.int16),
        bin_count=np.array([end - first for first, end in spans], np.int16),
        offset_q8=np.round(256 * (FULL_SCALE_OCTAVES - 30 - np.log2(white_gain))).astype(np.int16),
        weights=np.concatenate([row[first:end] for row, (first, end) in zip(weights, spans, strict=True)]).astype("u1"),
        microphones=recipe.microphones,
    )


def cepstral_matrix(bands: int, cepstra: int, microphones: int) -> Array:
    """The cosine transform of each microphone's bands in Q9. The first column is the mean, which stays in range."""
    matrix = min(127, 512 * (2 / bands) ** 0.5) * np.cos(
        np.pi / bands * np.outer(np.arange(bands) + 0.5, range(cepstra))
    )
    matrix[:, 0] = min(127, 512 / bands)
    return np.kron(np.eye(microphones), np.round(matrix)).astype(np.int8)
