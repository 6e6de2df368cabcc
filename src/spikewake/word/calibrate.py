"""Chooses a model's thresholds on held-out audio, and measures the integer model there."""

import itertools
import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from spikewake.data.corpus import hours_of, log_mel_of
from spikewake.data.training_set import TrainingSet
from spikewake.data.voice_activity import LINGERS_S, in_speech
from spikewake.evaluate.clips import classify
from spikewake.evaluate.rates import (
    OFFSETS_Q8,
    RATE_FACTORS,
    TAIL_PEAKS,
    Evidence,
    choose_threshold,
    hours_needed,
    rate_interval,
    threshold_for,
)
from spikewake.model import Model, score_to_q8
from spikewake.model.branching import Branching
from spikewake.model.stages import Silence, Trigger
from spikewake.recipe import Recipe
from spikewake.recipe_tables import ForWordsRecipe
from spikewake.train.trunk import usual_thresholds
from spikewake.units import SAMPLE_RATE
from spikewake.word.scan import count_detections, count_heard, highest_peaks, steps_of_takes

# Other audio often gives twice the rate of the audio that chose the threshold, and more where that held few events.
MARGIN, MARGIN_OF_FEW, FEW_EVENTS = 2, 3, 10
MOST_CONFUSED = 5
LEARNED_SPEECH_HOURS = 2  # a word that has learned from so much recorded speech scores other speech lower
MOST_OTHER_PEAKS = 100_000  # that may lie above those of the speech


def _margin(per_hour: float, hours: float) -> float:
    return MARGIN_OF_FEW if hours * per_hour < FEW_EVENTS else MARGIN


def _speech_hours(training_set: TrainingSet) -> float:
    """Of the held-out negatives."""
    return (
        float(training_set.held_out.speech.hours_in(training_set.held_out.negatives).sum())
        if training_set.held_out.speech
        else 0
    )


def _evidence(model: Model, training_set: TrainingSet, per_hour: float, threads: int) -> Evidence:
    """It has the peaks for rates up to `per_hour`.

    The clips with speech make streams of their own, so that no other file can change their scores.
    """
    cache, clips, hours = training_set.cache, training_set.held_out.negatives, _speech_hours(training_set)
    voices = training_set.held_out.speech.voice_in(clips) if training_set.held_out.speech else []
    has_voice, most = np.array([len(voice) > 0 for voice in voices], bool), 2 + TAIL_PEAKS + math.ceil(hours * per_hour)
    peaks_q8 = speech_q8 = other_q8 = np.empty(0, np.int32)
    if has_voice.any():
        voices = [voice for voice in voices if len(voice)]
        peaks_q8, places = highest_peaks(model, cache, clips[has_voice], most + MOST_OTHER_PEAKS, threads)
        frame_s = model.front_end.hop / SAMPLE_RATE
        spoken = (
            peak_q8
            for peak_q8, (clip, frame) in zip(peaks_q8, places.tolist(), strict=True)
            # At a clip's very start, it answers the end of the clip before.
            if frame * frame_s <= LINGERS_S or in_speech(voices[clip], np.array(frame * frame_s))
        )
        speech_q8 = np.fromiter(itertools.islice(spoken, most), np.int32)
    if not has_voice.all():
        other_q8 = highest_peaks(model, cache, clips[~has_voice], most, threads)[0]
    all_q8 = np.sort(np.concatenate([peaks_q8, other_q8]))[::-1]
    return Evidence(all_q8, speech_q8, hours, hours_of(clips[has_voice], cache))


def _usual_q8(model: Model, recipe: Recipe, training_set: TrainingSet, base: Model | None) -> int:
    """A trunk's thresholds were measured on words that learned from synthetic speech, and with none on no branch."""
    negatives, cautious = training_set.negatives, ForWordsRecipe()
    usual = usual_thresholds(recipe, base) if negatives["synthetic"].any() else cautious
    if usual != cautious and training_set.held_out.speech and len(training_set.held_out.negatives):
        recorded = negatives[negatives["original"] & ~negatives["synthetic"]]
        if training_set.held_out.speech.lasts(recorded, LEARNED_SPEECH_HOURS):
            return score_to_q8(usual.threshold)
    return score_to_q8((cautious if model.branches else usual).threshold_without_speech)


def _with_own_rates(
    model: Model, top: Branching, shares: list[float], own_q8: Callable[[Model, float], int]
) -> Branching:
    """Each branch's biases move, so that the model's one threshold gives it its own share of the false accepts."""
    branches = []
    for branch, share in zip(top.branches, shares, strict=True):
        alone = replace(model, readout=replace(top, branches=(branch,)))
        # A word may have no near miss in the held-out speech, but it has in training, where the boundary was 0.
        shift_q8 = model.trigger.threshold_q8 - max(own_q8(alone, share / sum(shares)), 0)
        output = branch.readout.output
        bias_q8 = (output.bias_q8.astype(int) + shift_q8).clip(-32768, 32767)
        output = replace(output, bias_q8=bias_q8.astype(np.int16))
        branches.append(replace(branch, readout=replace(branch.readout, output=output)))
    return replace(top, branches=tuple(branches))


def with_thresholds(
    model: Model, recipe: Recipe, training_set: TrainingSet, threads: int, base: Model | None = None
) -> Model:
    """`base` is the model that this one's branches will be added to."""
    per_hour, usual_q8 = recipe.trigger.false_accepts_per_hour, _usual_q8(model, recipe, training_set, base)
    margin = _margin(per_hour, _speech_hours(training_set))

    def threshold_q8(of: Model, share: float = 1) -> int:
        rate = per_hour * share
        return choose_threshold(_evidence(of, training_set, rate, threads), rate, usual_q8, margin)

    if isinstance(model.readout, Branching):
        shares = [language.false_accept_share for language in recipe.languages if language.words]
        return replace(model, readout=_with_own_rates(model, model.readout, shares, threshold_q8))
    if listener := model.listener:
        waker, rate = Trigger(0, 1, listener.awake), recipe.listener.wakes_per_hour
        alone = Model(model.front_end, model.encoder, listener.layers, listener.readout, waker, model.card, Silence())
        evidence = _evidence(replace(alone, settle=model.settle), training_set, rate, threads)
        model = replace(model, listener=replace(listener, wake_q8=choose_threshold(evidence, rate, usual_q8)))
    return replace(model, trigger=replace(model.trigger, threshold_q8=threshold_q8(model)))


def with_sensitivities(model: Model, recipe: Recipe, training_set: TrainingSet, threads: int) -> Model:
    """The tail of the held-out speech says how far the threshold must move for each rate."""
    hours, stated = _speech_hours(training_set), recipe.trigger.false_accepts_per_hour
    if hours < hours_needed(stated):
        return model
    aimed = stated / _margin(stated, hours)
    peaks = _evidence(model, training_set, aimed * RATE_FACTORS["high"], threads).speech_peaks_q8
    own_q8, sensitivities = threshold_for(peaks, hours, aimed), {}
    for name, factor in RATE_FACTORS.items():
        distance_q8 = np.clip(abs(threshold_for(peaks, hours, aimed * factor) - own_q8), *OFFSETS_Q8)
        sensitivities[name] = {"offset_q8": int(np.sign(1 - factor) * distance_q8), "per_hour": stated * factor}
    return replace(model, card=replace(model.card, sensitivities=sensitivities))


def confusions(model: Model, training_set: TrainingSet) -> dict[str, list[tuple[str, int, int]]]:
    """The most `confused` phrases and the `ignored` ones: on how many of their takes it fired, and of how many.

    Ties go to the higher score.
    """
    ranked = []
    for text, clips in training_set.held_out.sound_alikes.items():
        heard = list(steps_of_takes(model, training_set.cache, clips))
        fired = sum(bool(steps["fired"].any()) for steps in heard)
        ranked.append((fired, sum(int(steps["score_q8"].max()) for steps in heard), text, len(heard)))
    rows = [(text, fired, takes) for fired, _, text, takes in sorted(ranked, reverse=True)]
    phrases = Recipe.of_card(model.card).synthesis.ignored if rows else []
    ignored = [row for row in rows if row[0] in phrases]
    found = {"confused": [row for row in rows if row not in ignored][:MOST_CONFUSED], "ignored": ignored}
    return {kind: its_rows for kind, its_rows in found.items() if its_rows}


def held_out_figures(model: Model, training_set: TrainingSet, threads: int) -> dict[str, Any]:
    cache, takes = training_set.cache, list(enumerate(training_set.held_out.words))
    figures: dict[str, Any] = {"takes": [len(clips) for _, clips in takes]}
    if not model.card.whole_clips:
        figures["heard"] = [count_heard(model, cache, clips, word) for word, clips in takes]
    if any(map(len, synthetic := training_set.held_out.synthetic_words)):
        figures["synthetic_takes"] = [len(clips) for clips in synthetic]
        figures["synthetic_heard"] = [count_heard(model, cache, clips, word) for word, clips in enumerate(synthetic)]
    figures |= confusions(model, training_set)
    if len(takes) > 1:
        figures["named"] = [int((classify(model, log_mel_of(clips, cache)) == word).sum()) for word, clips in takes]
    if hours := _speech_hours(training_set):
        false_accepts = count_detections(model, cache, training_set.held_out.negatives, threads)
        interval = [float(f"{bound:.3g}") for bound in rate_interval(false_accepts, hours)]
        figures |= {"hours": float(f"{hours:.3g}"), "false_accepts": false_accepts, "per_hour_95": interval}
    return figures
