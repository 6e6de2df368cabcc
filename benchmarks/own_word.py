"""Trains each wake word exactly as a user would, and prints figures for docs/results/own-words.md.

OMP_NUM_THREADS=1 python benchmarks/own_word.py CORPUS referee.py runs/

Each finished run is kept in the last folder and not repeated. Several copies of the command share the work.
"""

import csv
import json
import os
import resource
import subprocess
import sys
import tempfile
from collections import defaultdict
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import click
import corpus as lists
from conditions import judged
from peers import false_accepts
from runs import heading, line, shared_run

from spikewake.files.fingerprints import spread

SPIKEWAKE = [sys.executable, "-m", "spikewake"]
OWN_TAKES = 5
SHOWN = "clean", "10dB", "0dB", "talker-10dB"


class Row(NamedTuple):
    recordings: int = 0
    options: tuple[str, ...] = ()
    size: str = "small"


ROWS = {
    "text": Row(),
    "text, large": Row(size="large"),
    "text, no negatives": Row(options=("--no-default-negatives",)),
    "5 recordings": Row(5),
    "20 recordings": Row(20),
    "one voice": Row(),
}


def output(*command: object) -> str:
    return subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, text=True, check=True).stdout


def voices_of(corpus: Path, name: str, split: str) -> list[list[Path]]:
    voices = defaultdict(list)
    with (corpus / "index.tsv").open(encoding="utf-8", newline="") as index:
        for row in csv.DictReader(index, delimiter="\t"):
            if row["path"].startswith(f"wake/{name}/{split}/"):
                voices[row["speaker"]].append(corpus / row["path"])
    return [sorted(takes) for _, takes in sorted(voices.items())]


def run(corpus: Path, referee: str, name: str, row: str, split: str, options: tuple[str, ...], model: Path) -> Any:
    takes = spread([take for voice in voices_of(corpus, name, "train") for take in voice], ROWS[row].recordings)
    if row == "one voice":
        takes, others = (voice := max(voices_of(corpus, name, split), key=len))[:OWN_TAKES], voice[OWN_TAKES:]
    with tempfile.TemporaryDirectory() as work:
        Path(work, "takes.txt").write_text("".join(f"{file}\n" for file in takes), encoding="utf-8")
        given = [
            f"--size={ROWS[row].size}",
            *ROWS[row].options,
            *options,
            *([f"--positives={work}/takes.txt"] if takes else []),
        ]
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        output(*SPIKEWAKE, "train", lists.WORDS[name], *given, "--out", model, "--force")
    result = {"minutes": (sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before) / 60}
    if row != "one voice":
        return result | judged(corpus, referee, str(model), split)
    heard = {}  # not by the referee, whose streams hold the voice's own takes
    for key, path in {"own": model, "text": model.with_name(f"{name}, text, {split}.model")}.items():
        found = output(*SPIKEWAKE, "detect", "--json", "--model", path, *others).splitlines()
        heard[key] = len({json.loads(text)["file"] for text in found})
    return result | {"voice": heard | {"of": len(others)}}


def print_tables(results: dict[str, dict[str, Any]]) -> None:
    voices = results.pop("one voice", {})
    print(heading("Trained from", *lists.WORDS, "Mean", *SHOWN, "False accepts an hour", "CPU minutes"))
    for row, words in results.items():
        runs = list(words.values())
        cells = {name: f"{run['mean']['recall']} ({run['clean']['recall']:.0f})" for name, run in words.items()}
        means = (f"{fmean(run[stream]['recall'] for run in runs):.1f}" for stream in ("mean", *SHOWN))
        rate, _ = false_accepts(*(sum(run["speech"][key] for run in runs) for key in ("false_accepts", "hours")))
        minutes = f"{min(run['minutes'] for run in runs):.1f}"
        print(line(row, *(cells.get(name, "") for name in lists.WORDS), *means, rate, minutes))
    print(heading("One voice's other takes", "From text", f"With {OWN_TAKES} of its takes", "Of"))
    for name, run in voices.items():
        print(line(name, *(run["voice"][key] for key in ("text", "own", "of"))))


@click.command(context_settings={"ignore_unknown_options": True})
@lists.argument
@click.argument("referee", type=click.Path(exists=True, dir_okay=False))
@click.argument("runs", type=click.Path(file_okay=False, resolve_path=True, path_type=Path))
@click.argument("options", nargs=-1)
@click.option("--only", multiple=True, type=click.Choice(list(ROWS)), help="Rows to train.  [default: all]")
@click.option("--split", type=click.Choice(["test", "dev"]), default="test", show_default=True)
def main(corpus: Path, referee: str, runs: Path, options: tuple[str, ...], only: tuple[str, ...], split: str) -> None:
    """OPTIONS, such as --recipe, go to `spikewake train`. The row "one voice" needs the row "text"."""
    runs.mkdir(parents=True, exist_ok=True)
    os.environ["XDG_DATA_HOME"] = str(runs)
    lists.lay_out_default_negatives(corpus, runs / "spikewake" / "negatives")
    results: dict[str, dict[str, Any]] = defaultdict(dict)
    for row in only or ROWS:
        # The takes of "alexa" name no speakers.
        for name in (x for x in lists.WORDS if row != "one voice" or len(voices_of(corpus, x, split)) > 1):
            train = partial(run, corpus, referee, name, row, split, options)
            if result := shared_run(runs / f"{name}, {row}, {split}.json", train):
                results[row][name] = result
    print_tables(results)


if __name__ == "__main__":
    main()
