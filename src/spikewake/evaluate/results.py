"""What a measurement found, as plain records. Scores are the runtime's: log-odds times 256."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from spikewake.evaluate.conditions import Condition
from spikewake.model import Sensitivity
from spikewake.units import Array

AS_RECORDED = "as recorded"  # the condition in which each file is heard as `detect` hears it


class Work(NamedTuple):
    """The network's counts, without the front end."""

    input_spikes: float
    hidden_spikes: float
    synaptic_operations: float
    neuron_operations: float


@dataclass(frozen=True)
class ScoredPlace:
    """A score in the audio without the word."""

    path: Path
    time: float  # seconds into the file
    score_q8: int
    follows: Path | None  # the file before, if that ended so lately that it may be the cause


@dataclass(frozen=True)
class PlaceClip:
    place: ScoredPlace  # its score is the highest that it reached
    accepted: bool
    samples: Array  # int16 [samples, microphones]


@dataclass(frozen=True)
class TakeClip:
    path: Path
    time: float  # of the word's start, in seconds into the file
    condition: Condition | None  # None is as recorded
    peak_q8: int
    heard: bool
    samples: Array  # int16 [samples, microphones]
    word: slice


@dataclass(frozen=True)
class ConditionResult:
    """One stream of takes. The arrays follow `WordResult.takes`."""

    condition: Condition | None  # None is as recorded
    peaks_q8: Array  # the highest threshold at which each take would be heard
    delays: Array  # seconds from the word's end to its detection: NaN for a miss, or infinite if the end is unknown
    repeats: int  # further detections of a take that was heard
    extra_detections: int  # detections away from the word, or of another word

    @property
    def snr_db(self) -> float | None:
        return self.condition.snr_db if self.condition else None

    @property
    def hits(self) -> int:
        return int((~np.isnan(self.delays)).sum())

    def hits_at(self, threshold_q8: int) -> int:
        return int((self.peaks_q8 >= threshold_q8).sum())


@dataclass(frozen=True)
class Negatives:
    """One word's scores in the audio without it."""

    false_accepts: int
    first_false_accepts: list[ScoredPlace]
    peaks_q8: Array  # the highest, in falling order
    clips: list[PlaceClip]  # the worst false accepts, then the closest calls
    speech_false_accepts: int  # those of them in speech, or just after it
    speech_peaks_q8: Array


@dataclass(frozen=True)
class WordResult:
    language: str
    takes: list[Path]  # a file comes once for each of its takes and each mix
    conditions: dict[str, ConditionResult]  # by name, after AS_RECORDED if that was asked for
    negatives: Negatives
    weakest: list[TakeClip]  # the worst first
    strongest: TakeClip | None
    uncounted: int = 0  # files with sound, whose takes could not be told apart


@dataclass(frozen=True)
class Result:
    threshold_q8: int
    own_threshold_q8: int  # the model's
    sensitivities: dict[str, Sensitivity]
    words: dict[str, WordResult]
    hours: float  # of audio without the words
    speech_hours: float  # in that audio
    with_speech_hours: float  # the whole length of its pieces that hold speech
    work_per_second: Work  # in that audio
    asleep: float  # the share of that audio's steps in which the spectrum and the network were skipped
    noise_files: int  # 0 means pink noise
    rooms: int
    reverb_files: int  # with no rooms either, 0 means simulated rooms
    talker_files: int  # 0 means that the talkers come from the negatives
    skipped: dict[Path, str]  # with a message that names the file
    warnings: list[str]
