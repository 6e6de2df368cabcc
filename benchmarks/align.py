"""Finds where each phone lies in the corpus's wake words and in its English or Mandarin speech, for `--phones`.

python benchmarks/align.py CORPUS phones.tsv

labels.py does this for all of the training split, also where it has no text.
"""

from pathlib import Path

import click
import corpus as lists

from spikewake.cli.display.progress import Display
from spikewake.progress import reporting_to
from spikewake.trunk.alignment import align

FOLDERS = "speech/", "wake/", "words/zh/"


@click.command()
@lists.argument
@click.argument("out", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--language", "languages", type=click.Choice(["en", "zh"]), multiple=True, default=["en"])
def main(corpus: Path, out: Path, languages: tuple[str, ...]) -> None:
    if out.exists():
        raise click.ClickException(f"{out} exists")
    rows = [row for row in lists.rows(corpus, "train") if row["text"]]
    rows = [row for row in rows if row["language"] in languages and row["path"].startswith(FOLDERS)]
    with Display() as display, reporting_to(display) as say:
        align([(corpus / row["path"], row["text"]) for row in rows], out, say)


if __name__ == "__main__":
    main()
