"""Prints figures for docs/results/shipped-models.md, on the referee's streams.

python benchmarks/sensitivities.py CORPUS referee.py alexa-small computer-small jarvis-small smart-mirror-small
"""

import math
import runpy
from dataclasses import asdict
from pathlib import Path
from statistics import fmean

import click
import corpus as lists
from runs import heading, line

from spikewake import Detection, Detector, Model
from spikewake.audio import read_blocks
from spikewake.model import SENSITIVITIES
from spikewake.units import SAMPLE_RATE


def heard(model: Model, path: Path) -> tuple[dict[str, list[Detection]], float]:
    """The detections at each sensitivity, and the file's hours."""
    detector, found, samples = Detector(dict.fromkeys(SENSITIVITIES, model), list(SENSITIVITIES)), [], 0
    for block in read_blocks(path):
        found, samples = found + detector.process(block[0]), samples + block.shape[1]
    found += detector.flush()
    return {name: [x for x in found if x.model == name] for name in SENSITIVITIES}, samples / SAMPLE_RATE / 3600


@click.command(help=__doc__)
@lists.argument
@click.argument("script", metavar="REFEREE", type=click.Path(exists=True, dir_okay=False))
@click.argument("sources", metavar="MODEL...", nargs=-1, required=True)
@click.option("--split", type=click.Choice(["test", "dev"]), default="test", show_default=True)
def main(corpus: Path, script: str, sources: tuple[str, ...], split: str) -> None:
    referee = runpy.run_path(script)
    print(heading("Model", "Sensitivity", "Threshold", "Set for", "False accepts an hour", "Mean recall"))
    for source in sources:
        word = (model := Model.load(source)).card.words[0]
        streams, recalls = referee["Streams"](corpus, [word], split, split, math.inf), {x: [] for x in SENSITIVITIES}
        for path, spans in map(streams.get, referee["WITH_WORD"]):
            for name, found in heard(model, path)[0].items():
                recalls[name].append(referee["score_hits"](list(map(asdict, found)), word, spans)["recall"])
        accepts, hours = heard(model, streams.get("speech")[0])
        for name, its in model.sensitivities.items():
            rate = f"{len(accepts[name]) / hours:.2f} ({len(accepts[name])})"
            cells = f"{its.threshold:.2f}", its.false_accepts_per_hour, rate, f"{fmean(recalls[name]):.1f}"
            print(line(f"`{Path(source).stem}`", name, *cells), flush=True)


if __name__ == "__main__":
    main()
