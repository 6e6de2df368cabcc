"""Chooses a model's thresholds on held-out audio, and measures the integer model there."""

import math
from dataclasses import replace
from typing import Any

from spikewake.evaluate.rates import TAIL_PEAKS, rate_interval, threshold_for
from spikewake.model import Model
from spikewake.recipe import Recipe
from spikewake.stages import Silence, Trigger
from spikewake.train.material import Material
from spikewake.train.scan import count_detections, count_heard, highest_peaks, hours_of

# Other audio often gives twice the rate of the audio that chose the threshold, so it aims lower than was asked.
MARGIN = 2


def _threshold_q8(model: Model, material: Material, per_hour: float, threads: int) -> int:
    hours = hours_of(material.dev_negatives, material.cache)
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
    hours = hours_of(material.dev_negatives, material.cache)
    false_accepts = count_detections(model, material.cache, material.dev_negatives, threads)
    return {
        "takes": [len(takes) for takes in material.dev_words],
        "heard": [count_heard(model, material.cache, takes, word) for word, takes in enumerate(material.dev_words)],
        "hours": float(f"{hours:.3g}"),
        "false_accepts": false_accepts,
        "per_hour_95": [float(f"{bound:.3g}") for bound in rate_interval(false_accepts, hours)],
    }


def describe(model: Model, per_hour: float) -> list[str]:
    """The held-out figures in words, with what they cannot show."""
    figures, lines = model.card.figures["held_out"], []
    for word, heard, takes in zip(model.card.words, figures["heard"], figures["takes"], strict=True):
        if not takes:
            lines.append(f'"{word}": recall is not measured, since there were too few takes to hold some out')
            continue
        lines.append(f'"{word}": heard {heard} of {takes} held-out takes ({100 * heard / takes:.0f}%)')
        if heard < takes / 2:
            lines.append("  training failed for this word: give it more takes, or more training.steps")
    low, high = figures["per_hour_95"]
    lines.append(
        f"false accepts: {figures['false_accepts']} in the {figures['hours']:g} held-out hours that chose the "
        f"threshold (95% interval {low:g} to {high:g} an hour)"
    )
    if figures["hours"] * per_hour < MARGIN:
        lines.append(f"  that is too little audio to show {per_hour:g} an hour: give more negatives")
    return lines
