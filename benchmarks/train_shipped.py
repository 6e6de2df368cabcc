"""Trains a shipped model from its recipe, through `spikewake train`, and prints the time and memory that it took.

python benchmarks/train_shipped.py CORPUS SYNTHETIC alexa --out alexa.model

SYNTHETIC is the folder that synthesise.py filled. Options after the name, such as --phones, go to `spikewake train`.
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
import corpus as lists

from spikewake.data.word_folders import NOISE_FOLDER


@click.command(context_settings={"ignore_unknown_options": True})
@lists.argument
@click.argument("synthetic", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("name", type=click.Choice([*lists.WORDS, "commands"]))
@click.argument("options", nargs=-1)
def main(corpus: Path, synthetic: Path, name: str, options: tuple[str, ...]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        if name == "commands":
            sources = lists.command_sources(corpus, Path(folder))
            words, folders = [], {"--data": [corpus / "speech-commands"], "--negatives": sources.negatives}
            noise = [path for path in sources.noise if path.name != NOISE_FOLDER]  # --data brings that one
        else:
            sources = lists.sources(corpus, [name], Path(folder))
            [word], noise = sources.words, sources.noise
            words, folders = (
                [word.text],
                {"--negatives": [*sources.negatives, *sorted((synthetic / "other").iterdir())]},
            )
            folders["--positives"] = [*word.positives, *sorted((synthetic / name).iterdir())]
            folders["--dev-positives"] = word.dev_positives
        folders |= {"--dev-negatives": sources.dev_negatives, "--noise": noise, "--rooms": sources.rooms}
        command = [sys.executable, "-m", "spikewake", "train", *words, "--recipe", name]
        command += [f"{option}={path}" for option, paths in folders.items() for path in paths]
        start = time.monotonic()
        if status := subprocess.run([*command, *options], check=False).returncode:
            raise SystemExit(status)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    print(
        f"{(time.monotonic() - start) / 60:.1f} minutes, {sum(usage[:2]) / 60:.1f} of CPU, {megabytes:.0f} MB at most"
    )


if __name__ == "__main__":
    main()
