"""Keeps a model's false accepts in the dev speech, adds true takes to them, learns from them, and measures.

OMP_NUM_THREADS=1 python benchmarks/mistakes.py CORPUS computer-small:computer mine.model:jarvis

Each trial is a model and a folder of CORPUS/wake. The shipped models hardly err on dev, so the threshold is first
lowered until they do.
"""

import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import click
import corpus as lists
import numpy as np
import platformdirs
from runs import heading, line

from spikewake import Model, TrainingError, fine_tune
from spikewake.data.cache import FeatureCache
from spikewake.data.corpus import Loader
from spikewake.evaluate.measure import measure
from spikewake.files.listing import list_recordings
from spikewake.recipe import Recipe
from spikewake.units import Array
from spikewake.word.fine_tuning.summary import detections_in
from spikewake.word.scan import highest_peaks

MISTAKES, SNRS_DB = 20, (10, 0)
MIXES = (0, True), (1, True), (3, True), (10, True), (100, False)  # true takes, and with the mistakes?


def keep(model: Path, files: list[Path], folder: Path) -> list[Path]:
    """The clips that a user would have."""
    command = "spikewake", "detect", "--model", model, "--keep", folder, *files
    subprocess.run([sys.executable, "-m", *map(str, command)], check=True, capture_output=True)
    return list_recordings(folder)


class Trial:
    def __init__(self, corpus: Path, source: str, name: str, work: Path, root: Path) -> None:
        self._corpus, self._name, model = corpus, name, Model.load(source)
        cache = FeatureCache(root, model.front_end)
        loader = Loader(cache, Recipe().sized("small"), [], 1, lambda *_: None)
        collections = [list_recordings(x) for x in lists.speech_lists(corpus, lists.WORDS[name], "dev", work)]
        speech = loader.sounds(collections, varied=False)
        peaks_q8, places = highest_peaks(model, cache, speech, MISTAKES, 1)
        threshold_q8 = min(int(peaks_q8[-1]), model.trigger.threshold_q8)
        self.before = replace(model, trigger=replace(model.trigger, threshold_q8=threshold_q8))
        self.before.save(work / "before")
        self.mistakes = keep(work / "before", sorted(set(loader.files_of(speech[places["clip"]]))), work / "mistakes")
        rng, self.takes = np.random.default_rng(0), list[Path]()
        for split in "dev", "train":  # those that a shipped model has not learned come first, since they score lower
            kept = keep(work / "before", list_recordings(corpus / "wake" / name / split), work / split)
            self.takes += [kept[number] for number in rng.permutation(len(kept))]

    def recall(self, model: Model, split: str) -> Array:
        word, noise = lists.WORDS[self._name], [self._corpus / kind / split for kind in ("noise", "music")]
        takes = {word: [self._corpus / "wake" / self._name / split]}
        found = measure(model, takes, self.mistakes[:1], noise, snrs_db=SNRS_DB, as_recorded=True, mixes=2).words[word]
        return np.array([100 * x.hits / len(found.takes) for x in found.conditions.values()])


@click.command()
@lists.argument
@click.argument("trials", metavar="MODEL:FOLDER...", nargs=-1)
@click.option("--split", type=click.Choice(["test", "dev"]), default="test", show_default=True, help="Of the takes.")
@click.option("--cache", type=Path, envvar="SPIKEWAKE_CACHE", default=platformdirs.user_cache_path("spikewake"))
def main(corpus: Path, trials: tuple[str, ...], split: str, cache: Path) -> None:
    print(heading("Model", "True takes", "Left out", "Mistakes", "Estimated loss", "Recall: clean, 10 dB, 0 dB"))
    for source, _, name in (trial.rpartition(":") for trial in trials):
        with tempfile.TemporaryDirectory() as work:
            trial = Trial(corpus, source, name, Path(work), cache)
            recall = trial.recall(trial.before, split)
            print(
                line(f"`{source}`", "", "", f"{len(trial.mistakes)} clips", "", ", ".join(map("{:.1f}".format, recall)))
            )
            for takes, has_mistakes in MIXES:
                clips, share = (
                    trial.takes[:takes] + trial.mistakes * has_mistakes,
                    f"{takes}{' alone' * (not has_mistakes)}",
                )
                try:
                    after = fine_tune(trial.before, negatives=clips, cache=cache).model
                except TrainingError:
                    print(line("", share, "", "refused", "", ""), flush=True)
                    continue
                figures, counts = after.card.figures["refined"], detections_in(trial.mistakes, trial.before, after)
                gains = ", ".join(map("{:+.1f}".format, trial.recall(after, split) - recall))
                cells = figures["left_out"], "{} to {}".format(*counts), figures["recall_cost"]["points"], gains
                print(line("", share, *cells), flush=True)


if __name__ == "__main__":
    main()
