"""Times `spikewake train` from text in two installations: a first word, and then a next one, with their defaults.

OMP_NUM_THREADS=1 python benchmarks/own_word_time.py CORPUS VOICES other/bin/python

Each starts from a cache that holds only a copy of VOICES, the folder of downloaded voices. The two run side by side.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import click
import corpus as lists
from runs import heading, line

WORDS = {"First word": "hey marble", "Next word": "good evening"}


def cpu_seconds(work: Path, voices: Path, python: str) -> list[float]:
    """Of each word's training, with the processes that it starts."""
    cache, seconds = Path(tempfile.mkdtemp(dir=work)), []
    shutil.copytree(voices, cache / "voices")
    environment = os.environ | {"XDG_DATA_HOME": str(work), "SPIKEWAKE_CACHE": str(cache)}
    for word in WORDS.values():
        command = [python, "-m", "spikewake", "train", word, "--out", f"{word}.model"]
        _, status, usage = os.wait4(subprocess.Popen(command, cwd=cache, env=environment, stdout=sys.stderr).pid, 0)
        if status:
            raise click.ClickException(f'{python} failed to train "{word}"')
        seconds.append(usage.ru_utime + usage.ru_stime)
        print(f'{python} trained "{word}" in {usage.ru_maxrss / 1024:.0f} MB at most', file=sys.stderr)
    return seconds


@click.command(help=__doc__)
@lists.argument
@click.argument("voices", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("other", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def main(corpus: Path, voices: Path, other: Path) -> None:
    with tempfile.TemporaryDirectory() as work, ThreadPoolExecutor() as pool:
        lists.lay_out_default_negatives(corpus, Path(work, "spikewake", "negatives"))
        times = list(pool.map(partial(cpu_seconds, Path(work), voices), [sys.executable, str(other.absolute())]))
    print(heading("CPU seconds", "This", "The other", "Ratio"))
    for name, own, theirs in zip(WORDS, *times, strict=True):
        print(line(name, f"{own:.0f}", f"{theirs:.0f}", f"{own / theirs:.2f}"))


if __name__ == "__main__":
    main()
