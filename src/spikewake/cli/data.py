"""`spikewake data`."""

from pathlib import Path

import click

from spikewake.cli import options
from spikewake.cli.display.terminal import print_line
from spikewake.data.downloads.collections import COLLECTIONS
from spikewake.errors import needs_extra
from spikewake.files.listing import list_recordings
from spikewake.progress import reporting_to


@click.group()
def data() -> None:
    """Public recordings to train on, and labels for your own."""


@data.command("download", cls=options.StrictCommand)
@click.argument("name", type=click.Choice(list(COLLECTIONS)))
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="A new folder.  [default: NAME, or for `negatives`, where `train` looks for them]",
)
@click.option("--url", help="A mirror: the address of a folder with the same archives.")
def download_command(name: str, out: Path | None, url: str | None) -> None:
    """Download a collection, check it and unpack it. Run the same command again to resume."""
    with needs_extra("train"):
        from spikewake.cli.display.progress import Display
        from spikewake.data.downloads.default_negatives import default_folder
        from spikewake.data.downloads.download import download

    collection, out = COLLECTIONS[name], out or (default_folder() if name == "negatives" else Path(name))
    print_line(collection.about, err=True)
    with Display() as display, reporting_to(display):
        download(collection, out, url)
    print_line(f"wrote {out}")


def _refuse_existing(out: Path) -> None:
    if out.exists():
        raise click.UsageError(f"{out} exists; choose another --out")


@data.command("transcribe", cls=options.StrictCommand)
@click.argument("speech", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@options.output("--out", [".tsv"], "The file to write, for `data align`.", required=True)
def transcribe_command(speech: tuple[Path, ...], out: Path) -> None:
    """Write down English recordings of up to 29 s with Whisper, which runs on this machine.

    SPEECH is a folder, a file or a .txt list. Run the same command again to resume.
    """
    with needs_extra("pretrain"):
        from spikewake.cli.display.progress import Display
        from spikewake.trunk.transcription import transcribe

    _refuse_existing(out)
    files = [file for source in speech for file in list_recordings(source)]
    with Display() as display, reporting_to(display) as say:
        written = transcribe(files, out, say)
    print_line(f"wrote {out}, with the text of {written} of {len(files)} recordings")


@data.command("align", cls=options.StrictCommand)
@click.argument("transcripts", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@options.output("--out", [".tsv"], "The file to write, for --phones.", required=True)
def align_command(transcripts: Path, out: Path) -> None:
    """Find where each phone lies in English or Mandarin recordings of up to a minute.

    TRANSCRIPTS has a line for each recording: its path, a tab, and what is said. Run the same command again to resume.
    """
    with needs_extra("pretrain"):
        from spikewake.cli.display.progress import Display
        from spikewake.trunk.alignment import align, read_transcripts

    _refuse_existing(out)
    listed = read_transcripts(transcripts)
    with Display() as display, reporting_to(display) as say:
        aligned = align(listed, out, say)
    print_line(f"wrote {out}, with the phones of {aligned} of {len(listed)} recordings")
