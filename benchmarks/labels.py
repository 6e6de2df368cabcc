"""Labels the corpus's training split: Whisper writes down the English speech that has no text, and then all is aligned.

python benchmarks/labels.py CORPUS labels/

It writes transcripts.tsv and phones.tsv there. The same command resumes.
"""

from pathlib import Path

import click
import corpus as lists

from spikewake.cli.display.progress import Display
from spikewake.progress import reporting_to
from spikewake.trunk.alignment import align, read_transcripts
from spikewake.trunk.transcription import transcribe

TRANSCRIPTS, PHONES = "transcripts.tsv", "phones.tsv"
ALIGNED_LANGUAGES = "en", "zh"
argument = click.argument("labels", type=click.Path(file_okay=False, resolve_path=True, path_type=Path))


def texts(corpus: Path, labels: Path) -> dict[Path, str]:
    """What is said in each training file, by the index or else by Whisper."""
    listed = read_transcripts(labels / TRANSCRIPTS) if (labels / TRANSCRIPTS).exists() else []
    heard = {file.resolve(): text for file, text in listed}
    said = ((corpus / row["path"], row["text"]) for row in lists.rows(corpus, "train"))
    return {file: found for file, text in said if (found := text or heard.get(file.resolve()))}


@click.command(help=__doc__)
@lists.argument
@argument
def main(corpus: Path, labels: Path) -> None:
    labels.mkdir(parents=True, exist_ok=True)
    rows = [row for row in lists.rows(corpus, "train") if row["language"] in ALIGNED_LANGUAGES]
    english = [row for row in rows if row["language"] == "en" and row["path"].startswith("speech/")]
    with Display() as display, reporting_to(display) as say:
        if (files := [corpus / x["path"] for x in english if not x["text"]]) and not (labels / TRANSCRIPTS).exists():
            transcribe(files, labels / TRANSCRIPTS, say)
        if not (labels / PHONES).exists():
            said = texts(corpus, labels)
            align([(file, said[file]) for row in rows if (file := corpus / row["path"]) in said], labels / PHONES, say)


if __name__ == "__main__":
    main()
