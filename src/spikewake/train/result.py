"""What a training gives."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spikewake.errors import TrainingError
from spikewake.model import Model
from spikewake.train import processes
from spikewake.train.run import Run


@dataclass(frozen=True)
class Trained:
    """The result of a training.

    Attributes:
        model: The integer model, which `Detector` takes.
        figures: What this training measured, as the model's card holds it. `figures["held_out"]` has `heard` and
            `takes` for each word, and with negatives `false_accepts` in `hours`.
        summary: The figures in sentences, with what they cannot show, and what to do next.
        path: The file that was written, if `out` was given.
        has_failed: The model misses most of its held-out takes. Such a result comes only in a `TrainingFailed`.
    """

    model: Model
    figures: dict[str, Any]
    summary: list[str]
    path: Path | None
    has_failed: bool = False


class TrainingFailed(TrainingError):
    """The training ran to its end, but its model is of no use, or could not go to `out`. `trained` has it."""

    def __init__(self, message: str, trained: Trained) -> None:
        super().__init__(message)
        self.trained = trained

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (str(self), self.trained)


def checked_result(of_this_process: Trained | None, run: Run) -> Trained:
    """The first process's result, but only if a good model is where it was asked for."""
    trained = processes.from_first(of_this_process)
    assert trained
    for line in trained.summary:
        run.say(line)
    taken = run.output.path if run.output and run.output.path != trained.path else None
    if trained.has_failed:
        raise TrainingFailed("the training failed" + f", so {taken} is left as it was" * bool(taken), trained)
    if taken:
        message = f"another program wrote {taken} during the training, so this model is in {trained.path}"
        raise TrainingFailed(message, trained)
    return trained
