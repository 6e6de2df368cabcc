"""`spikewake export c`."""

from pathlib import Path

import click

from spikewake.cli import options
from spikewake.cli.terminal import print_line


@click.command("c", cls=options.StrictCommand)
@click.argument("source", metavar="MODEL")
@click.option("--out", type=click.Path(path_type=Path), metavar="DIR", required=True, help="A new or empty folder.")
@click.option("--name", default="wake", show_default=True, help="The start of the model's C names.")
@click.option("--force", is_flag=True, help="Write into a folder that has files, and replace those of the same names.")
def export_c(source: str, out: Path, name: str, force: bool) -> None:
    """Write a model and the runtime as C99.

    MODEL is a shipped model or a model file. The folder builds alone, for this machine or a microcontroller.
    """
    from spikewake.export.c import c_files
    from spikewake.export.folder import write_folder
    from spikewake.model import Model

    write_folder(out, c_files(Model.load(source), name), force)
    print_line(f"Wrote {out}. Its README.md shows how to build it, and {name}_model.h gives the memory that it needs.")
