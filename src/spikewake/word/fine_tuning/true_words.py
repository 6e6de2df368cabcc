"""Finds a model's false accepts, and the takes of its words that were kept beside them. It needs no PyTorch."""

import itertools
from collections.abc import Sequence

import numpy as np
from scipy.ndimage import uniform_filter1d

from spikewake._runtime import Stream
from spikewake.data.cache import FeatureCache
from spikewake.data.corpus import log_mel_of
from spikewake.detector import FLUSH_SAMPLES
from spikewake.evaluate.rates import peaks_of
from spikewake.features.log_mel import OCTAVE_DB
from spikewake.model import STEP, Model
from spikewake.units import SAMPLE_RATE, Array
from spikewake.word.rehearsal import revoiced, word_frames

# A peak of the score in a table of clips. Its lead is in log-odds above the threshold.
PEAK = np.dtype([("clip", "i8"), ("frame", "i8"), ("word", "i8"), ("lead", "f8")])
FEWEST_PEAKS, MOST_PEAKS = 20, 2000  # the fewest covers clips that were kept at a lower threshold
NEAR_LEAD, LOWEST_LEAD = -0.75, -4.0
TEMPOS, SHIFTS = (0.8, 0.9, 1, 1.12, 1.25), (-0.0375, 0, 0.0375)
BEFORE_S, AFTER_S, DELAY_S = 2.5, 0.5, 0.2  # around a peak, which comes about so long after its word
SLACK_S, PAUSE_S, SMOOTHING_S, DEEPEST_PAUSE = 0.5, 0.7, 0.1, 1e-3
# In log-odds, when revoiced. Amid speech, a take scores 0, within these leads. After a pause it need only score this.
LEADS_AMID_SPEECH, SCORE_AFTER_A_PAUSE = (0.5, 1.25), -2.0
PAUSE_DB = 4, 14  # from no pause to a clear one
WEAK_WITHIN = 2.0  # of its bar


def _frames(model: Model, seconds: float) -> int:
    return round(seconds * SAMPLE_RATE / model.front_end.hop)


def _flushed(model: Model, log_mel: Array) -> Array:
    return np.pad(log_mel, ((0, FLUSH_SAMPLES // model.front_end.hop), (0, 0)))


def _peaks_in(model: Model, stream: Stream, log_mel: Array) -> Array:
    """Of one sound, heard from rest, highest first."""
    stream.reset()
    steps = np.frombuffer(stream.process_levels(np.ascontiguousarray(log_mel)), STEP)
    scores_q8, found = peaks_of(steps["score_q8"], model.trigger)
    peaks = np.zeros(len(found), PEAK)
    peaks["frame"], peaks["word"] = (found + 1) * model.step_samples // model.front_end.hop - 1, steps["word"][found]
    peaks["lead"] = (scores_q8 - model.trigger.threshold_q8) / 256
    return peaks


def near_accepts(model: Model, cache: FeatureCache, clips: Array) -> Array:
    """Where it fires or comes nearest to it, highest first. Each clip is heard alone and flushed, as by `detect`."""
    stream, tables = model.stream(), [np.empty(0, PEAK)]
    for number, log_mel in enumerate(log_mel_of(clips, cache)):
        tables.append(peaks := _peaks_in(model, stream, _flushed(model, log_mel)))
        peaks["clip"] = number
    peaks = np.sort(np.concatenate(tables), order="lead")[::-1][:MOST_PEAKS]
    return peaks[peaks["lead"] >= np.where(np.arange(len(peaks)) < FEWEST_PEAKS, LOWEST_LEAD, NEAR_LEAD)]


def sounds_at(model: Model, clips: Array, peaks: Array) -> Array:
    """The audio around each peak, as a take of its word."""
    sounds, lengths = clips[peaks["clip"]], np.array([word_frames(text) for text in model.card.sketches])
    first = (peaks["frame"] - _frames(model, BEFORE_S)).clip(0, sounds["frames"] - 1)
    sounds["frames"] = np.minimum(peaks["frame"] + _frames(model, AFTER_S), sounds["frames"]) - first
    end = (peaks["frame"] - _frames(model, DELAY_S) - first).clip(1, sounds["frames"])
    sounds["start"] += first
    sounds["word"] = np.stack([(end - lengths[peaks["word"]]).clip(0), end], 1)
    return np.asarray(sounds)


def _steady_lead(model: Model, log_mel: Array, frame: int) -> float:
    """The mean lead of the peak at `frame`, when it is said faster, slower, higher and lower.

    A false accept is the luckiest of countless sounds, so any change lowers it. A take of the word holds up.
    """
    stream, leads = model.stream(), []
    for tempo, shift in itertools.product(TEMPOS, SHIFTS):
        peaks = _peaks_in(model, stream, revoiced(_flushed(model, log_mel), model.front_end, tempo, shift))
        leads.append(
            peaks["lead"][abs(peaks["frame"] * tempo - frame) <= _frames(model, SLACK_S)].max(initial=LOWEST_LEAD)
        )
    return float(np.mean(leads))


def _pause_db(model: Model, log_mel: Array, word: Array, voice: Array) -> float:
    """How much quieter it was before the word, in the mean of the bands. If nobody spoke then, noise does not count."""
    first, end = word[0] + _frames(model, DELAY_S - SLACK_S), word[1] + _frames(model, DELAY_S)
    lead_in, (starts, ends) = min(first, _frames(model, PAUSE_S)), voice.T * SAMPLE_RATE / model.front_end.hop
    starts = starts[(starts < end) & (ends > first - lead_in)]
    if lead_in < _frames(model, SMOOTHING_S) or (len(starts) and starts.min() >= first):
        return np.inf
    power = uniform_filter1d(np.exp2(log_mel / 256), _frames(model, SMOOTHING_S), axis=0)[first - lead_in : end]
    background = np.percentile(power, 20, axis=0) + DEEPEST_PAUSE * power[lead_in:].max(0)
    levels_db = OCTAVE_DB * np.log2(1 + power / background).mean(1)
    return float(levels_db[lead_in:].max() - levels_db[:lead_in].max())


def true_words(model: Model, cache: FeatureCache, sounds: Array, voices: Sequence[Array]) -> tuple[Array, Array]:
    """Which of the `sounds_at` peaks may be the word, and which surely are. `voices` are as from `Speech.voice_in`.

    To learn one weak take as a mistake costs much recall, so a doubtful sound counts as the word. People pause
    before a wake word, while most false accepts lie in the midst of speech.
    """
    leads, pauses_db = np.empty((2, len(sounds)))
    for number, (word, log_mel) in enumerate(zip(sounds["word"], log_mel_of(sounds, cache), strict=True)):
        leads[number] = _steady_lead(model, log_mel, word[1] + _frames(model, DELAY_S))
        pauses_db[number] = _pause_db(model, log_mel, word, voices[number])
    threshold = model.trigger.threshold_q8 / 256
    amid_speech = np.clip(-threshold, *LEADS_AMID_SPEECH)
    after_a_pause = np.clip(SCORE_AFTER_A_PAUSE - threshold, LOWEST_LEAD + 1, amid_speech)
    margins = leads - np.interp(pauses_db, PAUSE_DB, (amid_speech, after_a_pause))
    # Where several takes only just stand out from the speech, up to half as many do not.
    weak = ((margins >= 0) & (margins < WEAK_WITHIN) & (pauses_db < PAUSE_DB[1])).sum()
    ranks = np.argsort(np.argsort(-margins, kind="stable"))
    return ranks < (margins >= 0).sum() + weak // 2, leads >= LEADS_AMID_SPEECH[1]
