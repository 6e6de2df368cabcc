"""Chooses a model's thresholds on held-out audio, and measures the integer model there."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from spikewake.evaluate.clips import classify
from spikewake.evaluate.rates import TAIL_PEAKS, rate_interval, threshold_for
from spikewake.model import Model
from spikewake.recipe import Recipe
from spikewake.stages import Silence, Trigger
from spikewake.train.material import Material
from spikewake.train.scan import count_detections, count_heard, highest_peaks, hours_of, levels_of

# Other audio often gives twice the rate of the audio that chose the threshold, so it aims lower than was asked.
MARGIN = 2
UNMEASURED_THRESHOLD_Q8 = 2 * 256  # a score of 0.88, where there are no negatives to choose one


def _threshold_q8(model: Model, material: Material, per_hour: float, threads: int) -> int:
    if not (hours := hours_of(material.dev_negatives, material.cache)):
        return UNMEASURED_THRESHOLD_Q8
    most = 1 + max(TAIL_PEAKS, math.ceil(hours * per_hour))
    peaks, _ = highest_peaks(model, material.cache, material.dev_negatives, most, threads)
    threshold_q8 = threshold_for(peaks, hours, per_hour)
    # Audio too short to show the rate is no reason to go below the boundary that training used.
    return threshold_q8 if hours * per_hour >= 1 else max(threshold_q8, 0)


def with_thresholds(model: Model, recipe: Recipe, material: Material, threads: int) -> Model:
    if listener := model.listener:
        waker = Trigger(0, 1, listener.awake)
        alone = Model(model.front_end, model.encoder, listener.layers, listener.readout, waker, model.card, Silence())
        wake_q8 = _threshold_q8(alone, material, recipe.listener.wakes_per_hour, threads)
        model = replace(model, listener=replace(listener, wake_q8=wake_q8))
    threshold_q8 = _threshold_q8(model, material, recipe.trigger.false_accepts_per_hour / MARGIN, threads)
    return replace(model, trigger=replace(model.trigger, threshold_q8=threshold_q8))


def held_out_figures(model: Model, material: Material, threads: int) -> dict[str, Any]:
    cache, takes = material.cache, list(enumerate(material.dev_words))
    figures: dict[str, Any] = {"takes": [len(clips) for _, clips in takes]}
    if not model.card.whole_clips:
        figures["heard"] = [count_heard(model, cache, clips, word) for word, clips in takes]
    if len(takes) > 1:
        figures["named"] = [int((classify(model, levels_of(clips, cache)) == word).sum()) for word, clips in takes]
    if hours := hours_of(material.dev_negatives, cache):
        false_accepts = count_detections(model, cache, material.dev_negatives, threads)
        interval = [float(f"{bound:.3g}") for bound in rate_interval(false_accepts, hours)]
        figures |= {"hours": float(f"{hours:.3g}"), "false_accepts": false_accepts, "per_hour_95": interval}
    return figures


def describe(model: Model, per_hour: float) -> Iterator[str]:
    """The held-out figures in words, with what they cannot show."""
    figures = model.card.figures["held_out"]
    for word, heard, takes in zip(model.card.words, figures.get("heard", ()), figures["takes"], strict=False):
        if not takes:
            yield f'"{word}": recall is not measured, since there were too few takes to hold some out'
            continue
        yield f'"{word}": heard {heard} of {takes} held-out takes ({100 * heard / takes:.0f}%)'
        if heard < takes / 2:
            yield "  training failed for this word: give it more takes, or more training.steps"
    if "named" in figures and (takes := sum(figures["takes"])):
        named = sum(figures["named"])
        yield f"accuracy: it named the word in {named} of {takes} held-out takes ({100 * named / takes:.1f}%)"
        if named <= takes / 2:
            yield "  training failed: give it more takes, or more training.steps"
    if model.card.whole_clips:
        yield "it has learned no other speech, and takes that for its words; for a stream, use the recipe `commands`"
    elif "hours" not in figures:
        yield "false accepts are not measured, and it will take other speech for its words: give it --negatives"
    else:
        low, high = figures["per_hour_95"]
        yield (
            f"false accepts: {figures['false_accepts']} in the {figures['hours']:g} held-out hours that chose the "
            f"threshold (95% interval {low:g} to {high:g} an hour)"
        )
        if figures["hours"] * per_hour < MARGIN:
            yield f"  that is too little audio to show {per_hour:g} an hour: give more negatives"
