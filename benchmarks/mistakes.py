"""Keeps a model's false accepts in half of the dev speech, learns from them, and measures before and after.

python benchmarks/mistakes.py CORPUS alexa

The shipped models hardly err on dev, so the threshold is first lowered to about five false accepts an hour.
"""

import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import click
import corpus as lists
import numpy as np
from ablation import join

from spikewake import Model
from spikewake.evaluate.measure import measure
from spikewake.evaluate.rates import threshold_for
from spikewake.files.listing import list_recordings

PER_HOUR = 5
SNRS_DB = None, 10, 0


def spikewake(*arguments: object) -> int:
    """The lines that the command printed."""
    command = [sys.executable, "-m", "spikewake", *map(str, arguments)]
    return len(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines())


def split_speech(corpus: Path, name: str, work: Path) -> None:
    """The first and the second half of each collection, which share hardly a speaker."""
    collections = [list_recordings(path) for path in lists.sources(corpus, [name], work).dev_negatives]
    for number, half in enumerate(["seen", "unseen"]):
        files = [file for files in collections for file in np.array_split(np.array(files), 2)[number]]
        (listing := work / f"{half}.txt").write_text("".join(f"{file}\n" for file in files), encoding="utf-8")
        (work / half).mkdir()
        join([listing], work / half / "speech.wav")


@click.command()
@lists.argument
@click.argument("name", type=click.Choice(list(lists.WORDS)))
def main(corpus: Path, name: str) -> None:
    word, model = lists.WORDS[name], Model.load(name)
    takes, noise = {word: [corpus / "wake" / name / "dev"]}, [corpus / "noise" / "dev", corpus / "music" / "dev"]
    with tempfile.TemporaryDirectory() as folder:
        split_speech(corpus, name, work := Path(folder))
        seen = measure(model, takes, [work / "seen"], snrs_db=[None])
        threshold_q8 = threshold_for(seen.words[word].negatives.peaks_q8, seen.hours, PER_HOUR)
        replace(model, trigger=replace(model.trigger, threshold_q8=threshold_q8)).save(work / "before")
        spikewake("detect", "--model", work / "before", "--keep", work / "kept", work / "seen" / "speech.wav")
        start = time.monotonic()
        spikewake("train", "--from", work / "before", "--negatives", work / "kept", "--out", work / "after")
        print(f"learning took {time.monotonic() - start:.0f} s")
        for stage in ("before", "after"):
            result = measure(Model.load(work / stage), takes, [work / "unseen"], noise, snrs_db=SNRS_DB, mixes=3)
            found, again = (
                result.words[word],
                spikewake("detect", "--model", work / stage, work / "seen" / "speech.wav"),
            )
            recalls = ", ".join(f"{key} {condition.hits}" for key, condition in found.conditions.items())
            print(
                f"{stage}: {again} false accepts in the {seen.hours:.1f} hours that gave the clips, "
                f"{found.negatives.false_accepts} in {result.hours:.1f} others; of {len(found.takes)} takes: {recalls}"
            )


if __name__ == "__main__":
    main()
