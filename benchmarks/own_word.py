"""Trains each wake word as a user would, with more and more recordings, and prints docs/results/own-word.md.

OMP_NUM_THREADS=1 python benchmarks/own_word.py CORPUS referee.py runs/

Each finished run is kept in the last folder and not repeated. Several copies of the command share the work.
"""

import csv
import json
import resource
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click
import corpus as lists
from runs import heading, line, shared_run

from spikewake.files.fingerprints import spread

SPIKEWAKE = [sys.executable, "-m", "spikewake"]
RECORDINGS = {"0": 0, "5": 5, "20": 20, "all": 10_000}
ROWS = [*RECORDINGS, "one voice", "no negatives"]
STREAMS = "clean,10dB,0dB,speech"
OWN_TAKES = 5


def output(*command: object) -> str:
    return subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, text=True, check=True).stdout


def write_list(path: Path, files: list[Path]) -> Path:
    path.write_text("".join(f"{file}\n" for file in files), encoding="utf-8")
    return path


def voices_of(corpus: Path, name: str, split: str) -> list[list[Path]]:
    voices = defaultdict(list)
    with (corpus / "index.tsv").open(encoding="utf-8", newline="") as index:
        for row in csv.DictReader(index, delimiter="\t"):
            if row["path"].startswith(f"wake/{name}/{split}/"):
                voices[row["speaker"]].append(corpus / row["path"])
    return [sorted(takes) for _, takes in sorted(voices.items())]


def run(corpus: Path, referee: Path, name: str, row: str, split: str, options: tuple[str, ...], model: Path) -> Any:
    with tempfile.TemporaryDirectory() as work:
        sources = lists.sources(corpus, [name], Path(work))
        # A user has no other wake words from the same speakers.
        sources = replace(sources, negatives=[path for path in sources.negatives if "_wake_" not in path.name])
        given = [] if row == "no negatives" else lists.train_options(sources)
        takes = spread([take for voice in voices_of(corpus, name, "train") for take in voice], RECORDINGS.get(row, 0))
        if row == "one voice":
            takes, others = (voice := max(voices_of(corpus, name, split), key=len))[:OWN_TAKES], voice[OWN_TAKES:]
        if takes:
            given += ["--positives", write_list(Path(work, "takes.txt"), list(takes))]
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        output(*SPIKEWAKE, "train", lists.WORDS[name], *given, *options, "--out", model, "--force")
        result = {"minutes": (sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before) / 60}
        if row == "one voice":
            heard = {}
            for key, path in {"own": model, "text": model.with_name(f"{name}, 0, {split}.model")}.items():
                found = output(*SPIKEWAKE, "detect", "--json", "--model", path, *others).splitlines()
                heard[key] = len({json.loads(text)["file"] for text in found})
            return result | {"voice": heard | {"of": len(others)}}  # the referee's streams hold its own takes
    judge = sys.executable, referee, corpus, lists.WORDS[name], "--split", split, "--only", STREAMS, "--"
    streams = map(json.loads, output(*judge, *SPIKEWAKE, "detect", "--model", model, "--json", "{}").splitlines())
    return result | {stream["stream"]: stream for stream in streams}


def print_tables(results: dict[str, dict[str, Any]]) -> None:
    voices = results.pop("one voice", {})
    print(heading("Recordings", *lists.WORDS, "Mean", "At 10 dB", "At 0 dB", "False accepts an hour", "CPU minutes"))
    for row, words in results.items():
        runs = list(words.values())
        cells = {name: f"{run['clean']['recall']} ({run['speech']['per_hour']})" for name, run in words.items()}
        means = (f"{statistics.fmean(run[x]['recall'] for run in runs):.1f}" for x in STREAMS.split(",")[:-1])
        count, hours = (sum(run["speech"][key] for run in runs) for key in ("false_accepts", "hours"))
        rest = f"{count / hours:.2f} ({count} in {hours:.0f} h)", f"{max(run['minutes'] for run in runs):.1f}"
        print(line(row, *(cells.get(name, "") for name in lists.WORDS), *means, *rest))
    print(heading("One voice's other takes", "From text", f"With {OWN_TAKES} of its takes", "Of"))
    for name, run in voices.items():
        print(line(name, *(run["voice"][key] for key in ("text", "own", "of"))))


@click.command(context_settings={"ignore_unknown_options": True})
@lists.argument
@click.argument("referee", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("runs", type=click.Path(file_okay=False, path_type=Path))
@click.argument("options", nargs=-1)
@click.option("--only", multiple=True, type=click.Choice(ROWS), help="Rows to train.  [default: all]")
@click.option("--split", type=click.Choice(["test", "dev"]), default="test", show_default=True)
def main(corpus: Path, referee: Path, runs: Path, options: tuple[str, ...], only: tuple[str, ...], split: str) -> None:
    """OPTIONS, such as --recipe, go to `spikewake train`. The row "one voice" needs the row "0"."""
    runs.mkdir(parents=True, exist_ok=True)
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
