"""Measures a model of several words on the test split of a folder for each word."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from spikewake.data.word_folders import FilesByWord, read_word_folders
from spikewake.errors import AudioError, ModelError
from spikewake.evaluate.clips import classify, fitted, read_clips
from spikewake.evaluate.cost import cost_of
from spikewake.evaluate.inputs import seen_in_training
from spikewake.evaluate.measure import measure
from spikewake.evaluate.rates import share_interval
from spikewake.evaluate.summary import Summary, aligned, confusions, figure, rate_lines, rate_of, work_in, work_lines
from spikewake.evaluate.verdict import judge_commands
from spikewake.files.fingerprints import spread
from spikewake.model import Model, Threshold
from spikewake.model.words import keyed_as_in_card
from spikewake.units import SAMPLE_RATE, Array

COST_CLIPS = 300
STREAM_SNRS_DB = None, 10


class Clips:
    """The usable clips of the model's words in one split."""

    def __init__(self, model: Model, files: FilesByWord, most_a_word: int | None = None) -> None:
        files = keyed_as_in_card(model.card, files)
        self.skipped: dict[Path, str] = {}
        self.files: FilesByWord = {word: [] for word in model.card.words if word in files}
        self.log_mel: list[Array] = []
        for word, usable in tqdm(self.files.items(), "reading", leave=False, unit="word", disable=None):
            chosen = spread(files[word], most_a_word or len(files[word]))
            for path, log_mel in read_clips(chosen, model.front_end, self._skip):
                usable.append(path)
                self.log_mel.append(log_mel)
        self.words = np.array([model.card.words.index(word) for word in self.files for _ in self.files[word]], int)
        if not self.log_mel:
            reason = f" ({next(iter(self.skipped.values()))})" if self.skipped else ""
            raise AudioError(f"there is no usable clip of the model's words: {', '.join(model.card.words)}{reason}")

    def _skip(self, path: Path, fault: AudioError) -> None:
        self.skipped[path] = str(fault)

    def cost(self, model: Model) -> dict[str, Any]:
        frames = max(SAMPLE_RATE, model.step_samples) // model.front_end.hop
        return cost_of(
            model, [fitted(log_mel, frames, model.front_end) for log_mel in spread(self.log_mel, COST_CLIPS)]
        )


def check_commands(model: Model) -> None:
    if len(model.card.words) < 2:
        raise ModelError(f'the model knows only "{model.card.words[0]}", so it cannot tell words apart')


def _in_a_stream(
    model: Model,
    files: FilesByWord,
    negatives: Sequence[Path],
    noise: Sequence[Path],
    rooms: Sequence[Path],
    threshold: Threshold,
) -> tuple[Summary, dict[Path, str], list[str]]:
    """Recall and false triggers over all the words, with what was skipped, and the warnings.

    A clip that is silent cannot be placed in the stream, and counts as a miss.
    """
    result = measure(model, files, negatives, noise, rooms, threshold=threshold, snrs_db=STREAM_SNRS_DB, progress=True)
    words, conditions = result.words.values(), {}
    takes = sum(len(word.takes) + len(set(files[text]) - set(word.takes)) for text, word in result.words.items())
    count = sum(word.negatives.false_accepts for word in words)
    for name in next(iter(words)).conditions:
        hits = sum(word.conditions[name].hits for word in words)
        conditions[name] = {"recall": hits / takes, "hits": hits, "takes": takes}
    false_triggers = {
        **rate_of(count, result.hours),
        "in_speech": rate_of(sum(word.negatives.speech_false_accepts for word in words), result.speech_hours),
        "by_word": {text: word.negatives.false_accepts for text, word in result.words.items()},
    }
    stream = {"conditions": conditions, "false_triggers": false_triggers, **work_in(result)}
    return stream, result.skipped, result.warnings


def measure_commands(
    model: Model,
    root: Path,
    split: str = "test",
    negatives: Sequence[Path] = (),
    noise: Sequence[Path] = (),
    rooms: Sequence[Path] = (),
    threshold: Threshold = None,
) -> Summary:
    """With `negatives`, it also measures in a continuous stream. docs/reference/evaluation.md lists the keys."""
    check_commands(model)
    folders, words = read_word_folders(root), model.card.words
    files = keyed_as_in_card(model.card, getattr(folders, split))
    clips, confusion = Clips(model, files), np.zeros((len(words), len(words)), int)
    np.add.at(confusion, (clips.words, classify(model, clips.log_mel)), 1)
    unknown = {word: len(paths) for word, paths in files.items() if paths and word not in words}
    correct, total = int(confusion.trace()), int(confusion.sum()) + sum(unknown.values())
    summary = {
        "accuracy": correct / total,
        "correct": correct,
        "clips": total,
        "interval_95": share_interval(correct, total),
        "split": split,
        "words": words,
        "languages": model.card.languages,
        "unknown_words": unknown,
        "confusion": confusion.tolist(),
        "cost": clips.cost(model),
    }
    skipped, warnings = clips.skipped, list(seen_in_training(model, "clips", [*itertools.chain(*clips.files.values())]))
    present = {word: paths for word, paths in clips.files.items() if paths}
    if negatives:
        summary["stream"], more_skipped, warnings = _in_a_stream(model, present, negatives, noise, rooms, threshold)
        skipped = skipped | more_skipped
    if unknown:
        warnings.append(
            f"The model does not know these words, so their {sum(unknown.values())} clips count as wrong: "
            f"{', '.join(unknown)}. On the others, its accuracy is {correct / confusion.sum():.1%}."
        )
    if absent := [word for word in words if word not in present]:
        warnings.append(f"The {split} split has no clip of: {', '.join(absent)}.")
    summary |= {
        "skipped": [{"file": str(path), "message": message} for path, message in skipped.items()],
        "warnings": [*folders.warnings, *warnings],
    }
    return summary | {"verdict": judge_commands(summary)}


def cost_table(cost: Summary) -> list[list[str]]:
    rows = [["A second of sound", "Additions", "Multiply-adds", "µJ at 45 nm"]]
    rows += [[name, *map(figure, line.values())] for name, line in cost["lines"].items()]
    totals = np.sum([list(line.values()) for line in cost["lines"].values()], axis=0)
    return [*rows, ["all", *map(figure, totals)]]


def cost_lines(cost: Summary) -> Iterator[str]:
    stages = ["from the encoder", *(f"in {name}" for name in cost["stages"][1:])]
    spikes = zip(stages, cost["spikes"], cost["sparsity"], strict=True)
    yield "Spikes a second: " + ", ".join(f"{figure(n)} {name} ({sparsity:.1%} sparse)" for name, n, sparsity in spikes)
    yield (
        f"The network's operations a second: {figure(cost['network_operations'])}, "
        f"of which {figure(cost['synaptic_operations'])} are synaptic, "
        f"in place of {figure(cost['dense_operations'])} dense"
    )
    if cost["kept_awake"]:
        yield "This is the cost while awake. With --negatives, `evaluate` also measures it as it sleeps and wakes."


def stream_lines(summary: Summary) -> Iterator[str]:
    if stream := summary.get("stream"):
        recalls = (
            f"{row['recall']:.1%} {name} ({row['hits']}/{row['takes']})" for name, row in stream["conditions"].items()
        )
        yield "Recall in a stream: " + ", ".join(recalls)
        yield from rate_lines("False triggers", stream["false_triggers"])
        yield from work_lines(stream)


def lines(summary: Summary) -> Iterator[str]:
    """For the terminal."""
    low, high = summary["interval_95"]
    yield (
        f"Accuracy: {summary['accuracy']:.1%} ({summary['correct']} of {summary['clips']} "
        f"{summary['split']} clips; 95% interval {low:.1%} to {high:.1%})"
    )
    yield from (f"  {mistake}" for mistake in confusions(summary))
    yield from stream_lines(summary)
    yield from cost_lines(summary["cost"])
    yield ""
    yield from aligned(cost_table(summary["cost"]))
