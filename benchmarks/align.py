"""Finds where each phone lies in the corpus's wake words and in its English speech, for `--phones`.

python benchmarks/align.py CORPUS phones.tsv

It takes about 15 minutes on one core. About one file in eight has an unknown word or does not align, and is left out.
"""

import csv
from pathlib import Path

import click
import corpus as lists

from spikewake.cli.progress import Display
from spikewake.data.alignment import align
from spikewake.data.progress import reporting_to


@click.command()
@lists.argument
@click.argument("out", type=click.Path(dir_okay=False, path_type=Path))
def main(corpus: Path, out: Path) -> None:
    if out.exists():
        raise click.ClickException(f"{out} exists")
    with (corpus / "index.tsv").open(encoding="utf-8", newline="") as index:
        rows = [
            row for row in csv.DictReader(index, delimiter="\t") if (row["split"], row["language"]) == ("train", "en")
        ]
    rows = [row for row in rows if row["text"] and row["path"].startswith(("speech/", "wake/"))]
    with Display() as display, reporting_to(display) as say:
        align([(corpus / row["path"], row["text"]) for row in rows], out, say)


if __name__ == "__main__":
    main()
