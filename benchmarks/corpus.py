"""The lists of files that the shipped models and the benchmarks take from the corpus.

docs/models.md describes the corpus. Its `index.tsv` has the columns path, split, seconds, speaker, language and text.
"""

import csv
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import click

from spikewake.train.material import Sources, Word

WORDS = {"alexa": "alexa", "computer": "computer", "jarvis": "jarvis", "smart-mirror": "smart mirror"}  # by folder


def _check(_context: click.Context, _argument: click.Parameter, corpus: Path) -> Path:
    if not (corpus / "index.tsv").is_file():
        raise click.BadParameter(f"{corpus} has no index.tsv")
    return corpus.absolute()


argument = click.argument("corpus", type=click.Path(path_type=Path), callback=_check)


def negative_lists(corpus: Path, names: Sequence[str], split: str, folder: Path, every: int = 1) -> list[Path]:
    """Writes a list for each collection in a split, less the files that hold one of the words, as "Alexander" does."""
    says_word = re.compile("|".join(WORDS[name] for name in names), re.IGNORECASE)
    collections = defaultdict(list)
    with (corpus / "index.tsv").open(encoding="utf-8", newline="") as index:
        for row in csv.DictReader(index, delimiter="\t"):
            path = row["path"].replace(f"/{split}/", "/")
            kind = re.match(r"speech-commands(?=/[a-z])|(speech|words|wake)/[^/]+", path)
            if kind and row["split"] == split and not says_word.search(row["text"]):
                collections[kind[0].replace("/", "_")].append(f"{corpus / row['path']}\n")
    for name, lines in collections.items():
        kept = lines if name.startswith("wake") else lines[::every]
        (folder / f"{split}_{name}.txt").write_text("".join(kept), encoding="utf-8")
    return [folder / f"{split}_{name}.txt" for name in sorted(collections)]


def sources(corpus: Path, names: Sequence[str], folder: Path, every: int = 1) -> Sources:
    """Training on the train split, with the threshold chosen on dev speech. `every` thins the negatives."""
    return Sources(
        [Word(WORDS[name], [corpus / "wake" / name / "train"], [corpus / "wake" / name / "dev"]) for name in names],
        negative_lists(corpus, names, "train", folder, every),
        [path for path in negative_lists(corpus, names, "dev", folder) if path.name.startswith("dev_speech_")],
        [corpus / "noise" / "train", corpus / "music" / "train"],
        [corpus / "rooms" / "train"],
    )
