"""Prints the published tables, by the referee: thirteen conditions, and false accepts. peers.py needs no referee.

python benchmarks/conditions.py CORPUS referee.py alexa-small computer-small jarvis-small smart-mirror-small
"""

import json
import subprocess
import sys
from pathlib import Path
from statistics import mean
from typing import Any

import click
import corpus as lists
from peers import false_accepts
from runs import heading, line

from spikewake import Model


def judged(corpus: Path, referee: str, source: str, split: str) -> dict[str, dict[str, Any]]:
    engine = [sys.executable, "-m", "spikewake", "detect", "--model", source, "--json", "{}"]
    options = [corpus, Model.load(source).card.words[0], "--split", split, "--only", "recall,speech"]
    printed = subprocess.run([sys.executable, referee, *options, "--", *engine], check=True, stdout=subprocess.PIPE)
    return {row["stream"]: row for row in map(json.loads, printed.stdout.splitlines())}


@click.command(help=__doc__)
@lists.argument
@click.argument("referee", type=click.Path(exists=True, dir_okay=False))
@click.argument("sources", metavar="MODEL...", nargs=-1, required=True)
@click.option("--split", type=click.Choice(["test", "dev"]), default="test", show_default=True)
def main(corpus: Path, referee: str, sources: tuple[str, ...], split: str) -> None:
    results = {source: judged(corpus, referee, source, split) for source in sources}
    names = [name for name, row in results[sources[0]].items() if "hits" in row]
    print(heading("Model", "Takes", *names, "Mean"))
    for source, rows in results.items():
        print(line(f"`{source}`", rows["clean"]["of"], *(rows[name]["recall"] for name in (*names, "mean"))))
    means = (f"{mean(rows[name]['recall'] for rows in results.values()):.1f}" for name in (*names, "mean"))
    print(line("Their mean", sum(rows["clean"]["of"] for rows in results.values()), *means))

    print(heading("Model", "False accepts an hour", "95% interval", "Median delay", "Extra", "Threshold", "Size"))
    for source, rows in results.items():
        model, delays = Model.load(source), [x for name in names if (x := rows[name]["median_delay_ms"]) is not None]
        rate = false_accepts(rows["speech"]["false_accepts"], rows["speech"]["hours"])
        extra = sum(rows[name]["stray"] + rows[name]["repeats"] for name in names)
        delay = f"{rows['clean']['median_delay_ms']} ms ({min(delays)} to {max(delays)})"
        print(
            line(f"`{source}`", *rate, delay, extra, f"{model.threshold:.2f}", f"{len(model.to_bytes()) / 1e3:.1f} kB")
        )
    totals = (sum(rows["speech"][key] for rows in results.values()) for key in ("false_accepts", "hours"))
    print(line("Pooled", *false_accepts(*totals), "", "", "", ""))


if __name__ == "__main__":
    main()
