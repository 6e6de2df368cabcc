"""`spikewake export web`."""

from pathlib import Path

import click

from spikewake.cli import options
from spikewake.cli.terminal import print_line


@click.command("web", cls=options.StrictCommand)
@click.argument("source", metavar="MODEL")
@click.option("--out", type=click.Path(path_type=Path), metavar="DIR", required=True, help="A new or empty folder.")
@options.threshold
@click.option("--force", is_flag=True, help="Write into a folder that is not empty, and replace its index.html.")
def export_web(source: str, out: Path, threshold: float | None, force: bool) -> None:
    """Write a web page that listens for a model's words, to a microphone or to a file.

    MODEL is a shipped model or a model file. The page is one file, and no audio leaves it.
    """
    from spikewake.export.folder import write_folder
    from spikewake.export.web import web_page
    from spikewake.model import Model

    write_folder(out, {"index.html": web_page(Model.load(source), threshold).encode()}, force)
    print_line(f"Wrote {out / 'index.html'}. Open it in a browser, or serve it over HTTPS.")
