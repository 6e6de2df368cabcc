"""What a training tells: its audio, the held-out figures, what they cannot show, and what to do next."""

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from spikewake.data.corpus import hours_of
from spikewake.data.training_set import TrainingSet
from spikewake.evaluate.rates import hours_needed
from spikewake.model import Model
from spikewake.word.conditions import BY_CONDITION, CONDITIONS, FEWEST_RECORDED

# Synthetic takes are far easier than real voices, so a model that misses many of them is of no use.
FAILS_BELOW = {"": 0.5, "synthetic_": 0.7}
MANY_TAKES = 20
CONFUSED_FROM = 0.5  # of a phrase's takes
WEAK_BELOW = {False: 0.6, True: 0.75}  # the mean recall over the conditions, by whether the takes are synthetic


def describe_audio(training_set: TrainingSet, has_negatives: bool) -> str:
    takes, negatives = (
        clips[clips["original"]] for clips in (np.concatenate(training_set.words), training_set.negatives)
    )
    hours, synthetic = hours_of(negatives[~negatives["synthetic"]], training_set.cache), takes["synthetic"].sum()
    amount = f"{hours:.3g} hours of" if has_negatives else "no"
    text = f"training on {len(takes) - synthetic or 'no'} {'recorded ' * bool(synthetic)}takes and {amount} negatives"
    if not synthetic:
        return text
    minutes = 60 * hours_of(negatives[negatives["synthetic"]], training_set.cache)
    return f"{text}, with {synthetic} synthetic takes and {minutes:.0f} minutes of other synthetic speech"


def _recalls(model: Model) -> Iterator[tuple[str, str, int, int]]:
    """Each word's kinds of held-out takes, how many were heard, and of how many."""
    figures = model.card.figures["held_out"]
    for number, word in enumerate(model.card.words):
        for kind in FAILS_BELOW:
            if f"{kind}heard" in figures and (figures[f"{kind}takes"][number] or not kind):
                yield word, kind, figures[f"{kind}heard"][number], figures[f"{kind}takes"][number]


def _failed_words(model: Model) -> set[str]:
    """Recorded takes overrule synthetic ones, unless there are only one or two."""
    judged_by: dict[str, tuple[int, int, float]] = {}
    for word, kind, heard, takes in _recalls(model):
        if not kind or judged_by[word][1] < FEWEST_RECORDED:
            judged_by[word] = heard, takes, FAILS_BELOW[kind]
    return {word for word, (heard, takes, share) in judged_by.items() if heard < takes * share}


def _names_too_few(figures: dict[str, Any]) -> bool:
    takes = sum(figures["takes"])
    return "named" in figures and takes > 0 and sum(figures["named"]) <= takes / 2


def has_failed(model: Model) -> bool:
    return _names_too_few(model.card.figures["held_out"]) or bool(_failed_words(model))


def _recall(model: Model) -> Iterator[str]:
    figures = model.card.figures["held_out"]
    for word, kind, heard, takes in _recalls(model):
        if not takes:
            yield f'"{word}": recall on recorded voices is not measured, since none of them was held out'
            continue
        share = f"({100 * heard / takes:.0f}%)"
        if kind:
            yield f'"{word}": heard {heard} of {takes} held-out synthetic takes {share}; expect less of real voices'
        else:
            yield f'"{word}": heard {heard} of {takes} held-out takes {share}'
    for word in sorted(_failed_words(model)):
        yield f'training failed for "{word}": give it more takes or more training.steps, or choose a longer word'
    if "named" in figures and (takes := sum(figures["takes"])):
        named = sum(figures["named"])
        yield f"accuracy: it named the word in {named} of {takes} held-out takes ({100 * named / takes:.1f}%)"
        if _names_too_few(figures):
            yield "  training failed: give it more takes, or more training.steps"


def _false_accepts(model: Model, per_hour: float) -> Iterator[str]:
    figures = model.card.figures["held_out"]
    if model.card.whole_clips:
        yield "it has learned no other speech, and takes that for its words; for a stream, use the recipe `commands`"
    elif "hours" not in figures:
        yield f"false accepts are not measured, since no held-out negatives hold speech; {_guess(model)}"
    else:
        low, high = figures["per_hour_95"]
        is_shown = figures["hours"] >= hours_needed(per_hour)
        yield (
            f"false accepts: {figures['false_accepts']} in {figures['hours']:g} held-out hours of speech "
            f"(95% interval {low:g} to {high:g} an hour)" + ", which chose the threshold" * is_shown
        )
        if not is_shown:
            needed = f"which takes {hours_needed(per_hour):.3g} held-out hours of speech"
            yield f"  that is too little audio to show {per_hour:g} an hour, {needed}; {_guess(model)}"


def _guess(model: Model) -> str:
    return "the threshold is a guess" if model.branches else f"the threshold, {model.threshold:.2f}, is a guess"


def describe_confusions(figures: dict[str, Any]) -> Iterator[str]:
    for kind, heading in ("confused", "most easily confused"), ("ignored", "told to ignore"):
        if rows := [row for row in figures.get(kind, ()) if row[1] or kind == "ignored"]:
            listed = (f'"{text}" (fired on {fired} of {takes})' for text, fired, takes in rows)
            yield f"{heading}, in synthetic voices: {', '.join(listed)}"


def _lacking_voices(model: Model) -> Iterator[str]:
    if lacking := model.card.figures.get("lacking_voices"):
        yield f"it learned without the voices {', '.join(lacking)}, so it may miss more real ones"
        yield "  train again with --force once they can be had, or give others with --voice"


def _cures_for_confusion(model: Model) -> Iterator[str]:
    figures = model.card.figures["held_out"]
    if len(model.card.words) > 1 or not (phrases := [text for text, fired, _ in figures.get("confused", ()) if fired]):
        return
    options = " ".join(f"--not {shlex.quote(text)}" for text in phrases)
    yield f"  to have it ignore what you may say near it, train again with --force {options}"


def _verdict(figures: dict[str, Any], per_hour: float) -> Iterator[str]:
    if not (by_condition := figures.get(BY_CONDITION)):
        return
    recalls, is_synthetic = by_condition["recall"], by_condition["synthetic"]
    listed = ", ".join(f"{recall:.0%} {condition}" for condition, recall in recalls.items())
    yield f"recall by condition, of {by_condition['takes']} held-out {'synthetic ' * is_synthetic}takes: {listed}"
    if sum(recalls.values()) < WEAK_BELOW[is_synthetic] * len(recalls):
        cure = (
            "more recordings"
            if "hours" in figures
            else "speech as negatives, which allows a lower threshold, and recordings"
        )
        yield f"verdict: weak. It will miss often: give it {cure}"
        return
    unknown = ["real voices"] * is_synthetic + ["false accepts"] * (figures.get("hours", 0) < hours_needed(per_hour))
    unknown += ["noisy places"] * (len(recalls) < len(CONDITIONS))
    rows = [*figures.get("confused", ()), *figures.get("ignored", ())]
    confused = [f'"{text}"' for text, fired, takes in rows if fired and fired >= CONFUSED_FROM * takes]
    verdict = f"confusable. It also wakes on {', '.join(confused)}" if confused else "ready to try"
    yield f"verdict: {verdict}" + f"; {' and '.join(unknown)} are still untested" * bool(unknown)


def _next_steps(model: Model, path: Path | None) -> Iterator[str]:
    figures = model.card.figures["held_out"]
    if "synthetic_heard" in figures:
        if sum(figures["takes"]) < MANY_TAKES * model.card.recipe["training"]["held_out"]:
            yield "  if it misses you, make takes with `spikewake record`, and train with --positives and --force"
        if "hours" in figures and model.branches:
            yield "  if it wakes by mistake, listen with --keep, and train again with those clips among --negatives"
        elif "hours" in figures:
            yield "  if it wakes by mistake, listen with --keep, and teach it those clips with `spikewake train --from`"
        else:
            yield "  for a measured rate, train with speech; `spikewake data download negatives` gets some"
    if path and not model.card.whole_clips:
        # A bare name could be taken for a shipped model, and a leading hyphen for an option.
        name = str(path) if path.suffix and str(path)[0] != "-" else str(path.absolute())
        yield f"next: spikewake listen --model {shlex.quote(name)}"


def describe(model: Model, per_hour: float, path: Path | None = None) -> Iterator[str]:
    yield from _recall(model)
    yield from _false_accepts(model, per_hour)
    yield from describe_confusions(model.card.figures["held_out"])
    yield from _lacking_voices(model)
    if not has_failed(model):
        yield from _verdict(model.card.figures["held_out"], per_hour)
        yield from _cures_for_confusion(model)
        yield from _next_steps(model, path)
