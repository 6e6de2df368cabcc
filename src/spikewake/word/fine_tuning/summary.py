"""What a fine-tuning gained and cost, in figures and in sentences."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from spikewake.audio import read_blocks
from spikewake.detector import Detector
from spikewake.detector.spotter import spot, with_channels
from spikewake.errors import AudioError
from spikewake.model import Model
from spikewake.word.fine_tuning.recall_guard import FROM_TEMPLATES, MOST_POINTS, Cost
from spikewake.word.summary import describe_confusions


def detections_in(files: Sequence[Path], before: Model, after: Model) -> list[int]:
    """Each model's count, by the very path of `detect`."""
    models, detectors, counts = {"before": before, "after": after}, dict[int, Detector](), Counter[str]()
    for file in files:
        with suppress(AudioError):  # loading has named the file, and what came before the damage counts
            channels, blocks = with_channels(read_blocks(file))
            if channels not in detectors:
                detectors[channels] = Detector(models, channels=channels)
            for _, detections in spot(detectors[channels], blocks, None):
                counts.update(detection.model for detection in detections)
    return [counts[name] for name in models]


def _loss(cost: Cost) -> str:
    return f'"{cost.word}" loses up to about {cost.points:.1f} points, on hard {cost.takes} {cost.condition}'


def describe_fine_tuning(figures: dict[str, Any]) -> Iterator[str]:
    """`figures` are the card's `refined`."""
    if "false_accepts" in figures:
        yield "false accepts in these negatives: {} before, {} after".format(*figures["false_accepts"])
    if left_out := figures.get("left_out"):
        yield (
            f"  both counts include what was left out as the word, which is {left_out} of the sounds; "
            "if you have listened and none is the word, pass --no-screen"
        )
    if "synthetic_heard" in figures:
        yield "held-out synthetic takes of the word: {} heard before, {} after, of {}".format(
            *figures["synthetic_heard"]
        )
    yield from describe_confusions(figures)
    if raised := figures["raised"]:
        yield f"to keep recall, its scores were raised by {raised:g} in log-odds, so other sounds wake it a little more"
    cost = Cost(**figures["recall_cost"])
    if figures["judged_by"] == [FROM_TEMPLATES] and "synthetic_heard" in figures:
        yield "recall on real voices is not measured, and a phrase can cost some; give --positives to have it guarded"
        return
    loss = _loss(cost) if cost.points > 0 else "no loss was found"
    yield f"estimated recall: {loss}; the limit is {MOST_POINTS:g} points"


def refusal(cost: Cost, has_negatives: bool) -> str:
    remedy = "delete the negatives that are the word, or give" if has_negatives else "give"
    return (
        f"no model is written, since it would cost too much recall: {_loss(cost)}; "
        f"{remedy} recordings of the word as --positives"
    )
