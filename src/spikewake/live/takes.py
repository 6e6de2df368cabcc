"""Cuts one take of a word out of live audio, and checks it."""

from collections.abc import Iterator

import numpy as np

from spikewake.audio.samples import Block
from spikewake.errors import AudioError
from spikewake.units import SAMPLE_RATE, Array

FRAME = SAMPLE_RATE // 100
WAIT_FRAMES, PAUSE_FRAMES, MARGIN_FRAMES = 600, 80, 50
SHORTEST_FRAMES, LONGEST_FRAMES = 15, 300
ABOVE_BACKGROUND_DB, BELOW_PEAK_DB, FAINTEST_DBFS = 15, 30, -60
CLIPPED_LEVEL, CLIPPED_SAMPLES = 32_000, 4


class Rejected(AudioError):
    """A take that is not worth keeping. The message says what to change."""


def _loud_frames(samples: Array) -> Array:
    frames = samples[: len(samples) // FRAME * FRAME].reshape(-1, FRAME) / 32768
    dbfs = 10 * np.log10(frames.var(1) + 1e-12)
    # A microphone can start with digital silence, which is not the room's background.
    background = np.percentile(sounding, 10) if len(sounding := dbfs[dbfs > -110]) > SHORTEST_FRAMES else -110
    if (dbfs <= -110).sum() > PAUSE_FRAMES and dbfs[-1] <= -110:
        background = -110  # but it is, behind a noise gate
    bar = max(background + ABOVE_BACKGROUND_DB, dbfs.max(initial=-120) - BELOW_PEAK_DB, FAINTEST_DBFS)
    return np.flatnonzero(dbfs >= bar)


def next_take(blocks: Iterator[Block]) -> Array:
    """Reads until a word and the pause after it have passed. Gives the word with a margin on each side."""
    samples = np.empty(0, np.int16)
    for block in blocks:
        samples = np.concatenate([samples, block[0]])
        loud, frames = _loud_frames(samples), len(samples) // FRAME
        # A click, such as that of a key, is too brief to be the word.
        runs = np.split(loud, np.flatnonzero(np.diff(loud) > PAUSE_FRAMES) + 1)
        word = next((run for run in runs if len(run) >= SHORTEST_FRAMES), None)
        if word is None:
            if frames > WAIT_FRAMES + PAUSE_FRAMES * (WAIT_FRAMES in loud):  # a word that has begun may finish
                raise Rejected("no word stood out; speak up, come closer, or find a quieter room")
        elif word[-1] - word[0] > LONGEST_FRAMES:
            raise Rejected("it went on too long; say the word once, then pause")
        elif frames - word[-1] > PAUSE_FRAMES:
            take = samples[max(0, word[0] - MARGIN_FRAMES) * FRAME : (word[-1] + MARGIN_FRAMES) * FRAME]
            if (np.abs(take.astype(np.int32)) >= CLIPPED_LEVEL).sum() >= CLIPPED_SAMPLES:
                raise Rejected("it was clipped; move back, or turn the microphone down")
            return take
    raise AudioError("the audio ended")
