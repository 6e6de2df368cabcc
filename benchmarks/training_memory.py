"""Measures `spikewake train` with a tenth of the corpus's training speech as negatives, and with all of it.

python benchmarks/training_memory.py CORPUS

Each run starts from an empty cache, so it covers decoding, a short training, mining of all the negatives and export.
"""

import sys
import tempfile
import time
from pathlib import Path

import click
import corpus as lists
from detect_cost import measure

RECIPE = "[training]\nsteps = 300\nmining_rounds = 1\nmining_hours = 1000\n[synthesis]\ntakes = 0\n"


@click.command()
@lists.argument
def main(corpus: Path) -> None:
    for every in (10, 1):
        with tempfile.TemporaryDirectory() as name:
            (recipe := (folder := Path(name)) / "recipe.toml").write_text(RECIPE)
            speech = [x for x in lists.negative_lists(corpus, "alexa", "train", folder, every) if "speech_" in x.name]
            command = [sys.executable, "-m", "spikewake", "train", "alexa", "--size=small"]
            command += [f"--recipe={recipe}", f"--cache={folder}"]
            command += [f"--positives={corpus / 'wake' / 'alexa' / 'train'}", f"--out={folder / 'alexa.model'}"]
            command += ["--no-default-negatives"]
            start, cost = time.monotonic(), measure([*command, *(f"--negatives={path}" for path in speech)])
            cached = sum(path.stat().st_size for path in folder.glob("*/levels.i16")) / 1e6
        print(
            f"1/{every} of the speech: {cost.peak_megabytes:.0f} MB in the largest process, "
            f"{time.monotonic() - start:.0f} s, {cached:.0f} MB of cache"
        )


if __name__ == "__main__":
    main()
