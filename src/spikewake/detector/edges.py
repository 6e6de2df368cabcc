"""Where a word began and ended. It looks back when the word has fired, so it costs nothing until then.

The model gives the rough place, also in noise and among other words: the word ended just before it fired, and began
about where the shortest replay begins that is still nearly as sure. A pause near either place makes it exact.
"""

from bisect import bisect_left
from dataclasses import replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from spikewake._runtime import Stream
from spikewake.model import Model
from spikewake.model.search import MOST_SPARE_PHONES, Search
from spikewake.units import SAMPLE_RATE, Array

LOOK_BACK_SAMPLES = 5 * SAMPLE_RATE // 2
FRAME = SAMPLE_RATE // 100
_REPLAY_STRIDE_SAMPLES, _LONGEST_REPLAY_SAMPLES = 6 * FRAME, 2 * SAMPLE_RATE
_MARGIN_DROP_Q8, _TYPED_DROP_Q8 = 512, 192  # a search loses only a little with each sound that it lacks
_BELOW_PEAK_DB, _ABOVE_BACKGROUND_DB, _BACKGROUND_PERCENTILE = 25, 6, 15
# All in frames. A model can do without a word's first sound, and fires a little after its last.
_PEAK, _SHORTEST_PAUSE, _SHORTEST_WORD = 8, 4, 15
_USUAL_LEAD, _MOST_LEAD, _MOST_LAG = 7, 30, 10
_USUAL_DELAY, _MOST_DELAY, _MOST_DELAY_IN_SOUND = 14, 42, 35
_TYPED_LEAD = 6  # a search's margin peaks inside the word's last sound, and its hold starts there


def replay_stream(model: Model) -> Stream:
    """A search's words start empty, so that a replay follows only the one that fired."""
    if isinstance(search := model.readout, Search):
        room = min(sum(len(chain.phones) for chain in search.chains), MOST_SPARE_PHONES)
        model = replace(model, readout=replace(search, chains=(), spare=room))
    return model.stream()


def needed_samples(model: Model, stream: Stream, word: int, margin_q8: int, audio: NDArray[np.int16]) -> int:
    """How much of the end of `audio` a fresh stream needs to come near the word's margin."""
    stride = model.step_samples * max(round(_REPLAY_STRIDE_SAMPLES / model.step_samples), 1)
    overlap = model.front_end.window - model.front_end.hop  # so that each replay ends with a whole step
    lengths = range(overlap + stride, min(len(audio), _LONGEST_REPLAY_SAMPLES) + 1, stride)

    @cache
    def replayed_q8(length: int) -> int:
        stream.reset()
        stream.detect(audio[-length:])
        return stream.margin(word)

    if lengths and isinstance(search := model.readout, Search):
        stream.set_phones(word, "|".join(search.spelled(x.phones) for x in search.chains if x.word == word))
        wanted_q8 = replayed_q8(lengths[-1]) - _TYPED_DROP_Q8  # a longer replay only adds paths, so it can halve
        needed = lengths[bisect_left(lengths, True, key=lambda length: replayed_q8(length) >= wanted_q8)]
        stream.set_phones(word, "")
        return needed
    if found := next((length for length in lengths if replayed_q8(length) >= margin_q8 - _MARGIN_DROP_Q8), 0):
        return found
    # The margin owed something to earlier audio, so the best replay has to stand for it.
    return next((n for n in lengths if replayed_q8(n) >= max(map(replayed_q8, lengths)) - _MARGIN_DROP_Q8), len(audio))


def word_edges(model: Model, audio: NDArray[np.int16], needed: int) -> tuple[int, int]:
    """The samples from the word's start, and from its end, to the end of `audio`, where it fired."""
    count = len(audio) // FRAME
    if count < _SHORTEST_WORD:
        return len(audio), 0
    db = np.convolve(np.pad(levels_db(audio).max(1), 1, "edge"), np.ones(3) / 3, "valid")
    rough_start = max(count - max(needed // FRAME, _PEAK), 0)
    peak = np.sort(db[rough_start:])[-_PEAK]
    is_quiet = db < max(peak - _BELOW_PEAK_DB, np.percentile(db, _BACKGROUND_PERCENTILE) + _ABOVE_BACKGROUND_DB)
    pauses = np.flatnonzero(np.diff(is_quiet, prepend=False, append=False)).reshape(-1, 2)
    lengths = pauses[:, 1] - pauses[:, 0]

    def of_longest_pause(edges: Array, first: int, last: int, otherwise: int) -> int:
        fitting = lengths * ((first <= edges) & (edges <= last) & (lengths >= _SHORTEST_PAUSE))
        return int(edges[fitting.argmax()]) if fitting.any() else otherwise

    latest_start = min(rough_start + _MOST_LAG, count - _PEAK)
    start = of_longest_pause(pauses[:, 1], rough_start - _MOST_LEAD, latest_start, max(rough_start - _USUAL_LEAD, 0))
    # While the sound goes on, a pause from long ago is more likely one inside the word.
    earliest_end = count - (_MOST_DELAY if is_quiet[-1] else _MOST_DELAY_IN_SOUND)
    shortest = min(start + _SHORTEST_WORD, count)
    end = of_longest_pause(pauses[:, 0], max(earliest_end, shortest), count, max(count - _usual_delay(model), shortest))
    return (count - start) * FRAME, (count - end) * FRAME


def _usual_delay(model: Model) -> int:
    if isinstance(model.readout, Search):
        return max(model.trigger.hold * model.step_samples // FRAME - _TYPED_LEAD, 0)
    return _USUAL_DELAY


def levels_db(audio: NDArray[np.int16]) -> Array:
    """[frames, channels] from [samples, channels]. The last frame ends with the audio."""
    frames = audio[len(audio) % FRAME :].reshape(-1, FRAME, audio.shape[1])
    return np.asarray(10 * np.log10(frames.var(1, np.float32) + 1))
