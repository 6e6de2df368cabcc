from typing import Any

import numpy as np
from numpy.typing import NDArray

_Int16Buffer = NDArray[np.int16] | bytes | bytearray | memoryview[Any]

class Stream:
    """One 16 kHz stream through a model, or from `together` through several.

    The `process` methods return a `model.STEP` record for each step of each model. A record's `score_q8` is that step's
    margin, which `held` turns into scores. Words are numbered through all the models in order. `asleep`,
    `language_logits` and `spikes` tell of the first model.

    With two microphones, samples are interleaved, and a frame of levels holds each one's bands in turn.
    """

    def __init__(self, model: bytes, /) -> None:
        """Raises ValueError, with a message that continues the file's name."""
    def process(self, samples: _Int16Buffer, /) -> bytearray: ...
    def detect(self, samples: _Int16Buffer, /) -> list[tuple[int, int, int, int]]:
        """As `process`, but returns only the clock, word, score and margin of the steps that fired."""
    def logits(self, samples: _Int16Buffer, /) -> bytearray:
        """As `process`, for one model, but returns int16 [steps, words], with NO_SCORE_Q8 while it rests."""
    def process_levels(self, levels: _Int16Buffer, /) -> bytearray:
        """Enters after the spectrum, with frames from `FrontEndKernel.levels`. It never sleeps."""
    def process_logits(self, logits_q8: _Int16Buffer, /) -> bytearray:
        """Runs the trigger alone. The records' clock is 0."""
    def fire_layer(self, layer: int, steps: int, below: _Int16Buffer, out: NDArray[np.int16], /) -> None:
        """Runs one layer alone on spikes [clips, steps, inputs], each clip from rest. It resets the stream."""
    def sibling(self) -> Stream:
        """A new stream, as if from the same bytes, which it shares and does not check again."""
    def reset(self) -> None:
        """Keeps the words' settings, the path and the clock's correction."""
    def set_threshold(self, threshold_q8: int, word: int | None = None, /) -> None:
        """For one word, or for all. Raises IndexError."""
    def enable(self, word: int, enabled: bool, /) -> None:
        """A word that is off is still scored, and never fires. Raises IndexError."""
    def set_phones(self, word: int, phones: str, /) -> bool:
        """`sw_set_phones`."""
    def open_after(self, word: int, wake_word: int, milliseconds: int, /) -> bool:
        """`sw_open_after`."""
    def scores(self) -> list[int]:
        """Each word's latest score, which fires when it reaches the threshold."""
    def margin(self, word: int, /) -> int:
        """The word's log-odds in the latest step alone."""
    def clock(self) -> int:
        """The samples consumed."""
    def use_vectors(self, allowed: bool, /) -> bool: ...
    def correct_clock(self, error_ppm: int, /) -> bool: ...
    def asleep(self) -> bool:
        """Whether it slept through the latest step."""
    def language_logits(self) -> bytes:
        """Each router's latest output, as int16 in Q8."""
    def state_size(self) -> int: ...
    def work(self) -> tuple[int, int, int, int]:
        """The fields of `sw_work`: input spikes, hidden spikes, synaptic operations and neuron operations."""
    def spikes(self) -> list[bytes]:
        """Right after a step: the encoder's spikes and then those of `Model.all_layers`, as int16."""

class Channels:
    """An `sw_detector` that finds edges. The methods that a `Stream` also has act on every channel."""

    def __init__(self, streams: tuple[Stream, ...], channels: int, /) -> None:
        """For the models of these streams. Raises ValueError as `together` does."""
    def detect(self, pcm: bytes, /) -> list[tuple[int, int, int, int, int]]:
        """Each detection's word and score, and in samples its clock, start and end."""
    def reset(self) -> None: ...
    def set_threshold(self, threshold_q8: int, word: int | None = None, /) -> None: ...
    def enable(self, word: int, enabled: bool, /) -> None: ...
    def open_after(self, word: int, wake_word: int, milliseconds: int, /) -> bool: ...
    def scores(self) -> list[int]:
        """Each word's highest among the channels."""

def plain_pcm(samples: object, channels: int, most: int, /) -> bytes | None:
    """The samples as int16, if they are a contiguous array of native int16, or of float32 or float64 within ±32.

    None for anything else, and unless they make up to `most` whole rows of `channels`, flat or in columns.
    """

def together(*streams: Stream) -> Stream:
    """A new stream through all their models, which runs the stages that those have in common once.

    Raises ValueError unless there are 1 to 64 models, with the same number of microphones.
    """

def held(margins_q8: NDArray[np.int32], hold: int, /) -> bytearray:
    """The scores, as int32, that a new stream gives a word with these margins. Raises ValueError."""

def clock_error(samples: _Int16Buffer, period: int, /) -> int | None:
    """`sw_beat_error` after these samples, or None if they hold no beat."""

class FrontEndKernel:
    """The runtime's front end alone, so that training sees the features that detection will."""

    def __init__(self, section: bytes, /) -> None: ...
    def levels(self, samples: _Int16Buffer, /) -> bytearray:
        """Continues the stream, and returns int16 [frames, bands]."""
    def normalise(self, clips: NDArray[np.int16], frames: int, /) -> None:
        """Turns levels [clips, frames, bands] into features in place, each clip from a fresh start."""
