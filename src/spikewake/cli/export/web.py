"""`spikewake export web`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from spikewake.cli import options
from spikewake.cli.display.terminal import kilobytes, print_line
from spikewake.cli.options.typed import Typed, phrases

if TYPE_CHECKING:
    from spikewake.model import Size

FIRST_PHRASE = "hey marble"  # which a page with no other word hears until a visitor types one


@click.command("web", cls=options.StrictCommand)
@click.argument("sources", metavar="[MODEL]...", nargs=-1)
@phrases
@click.option("--out", type=click.Path(path_type=Path), metavar="DIR", required=True, help="A new or empty folder.")
@click.option("--typing", is_flag=True, help="Let visitors type a phrase, listen for it and save its model.")
@options.size("small for a name, and large for a phrase")
@options.threshold
@click.option("--force", is_flag=True, help="Write into a folder that is not empty, and replace the export's files.")
def export_web(
    sources: tuple[str, ...],
    typed: Typed,
    out: Path,
    typing: bool,
    size: "Size | None",
    threshold: float | str | None,
    force: bool,
) -> None:
    """Write a web page that listens for the models' words, and a JavaScript module for your own site.

    Each MODEL is a shipped model or a model file, and --text adds one. The page is one file, and no audio leaves it.
    """
    from spikewake.export.folder import write_folder
    from spikewake.export.web import VISITORS_MODEL, web_files
    from spikewake.model import Model, load_models
    from spikewake.model.names import CHIP_SIZE, DEFAULT_SIZE, sized_words

    named: dict[str, str] = {}
    for source in sources:  # visitors see the names, so they get no folders
        if named.setdefault(name := Path(source).stem, source) != source:
            raise click.UsageError(f"two of the models are named {name!r}; rename one of the files")
    example = Model.from_text(FIRST_PHRASE, size=size or DEFAULT_SIZE) if typing else None
    models = typed.after(named)
    if not models:
        if not example:
            raise click.UsageError("give a MODEL or --text, or let visitors type with --typing")
        models[VISITORS_MODEL] = example
    write_folder(out, files := web_files(load_models(models, size, CHIP_SIZE), threshold, example), force)
    page = kilobytes(len(files["index.html"]))
    print_line(f"Wrote {out / 'index.html'}, of {page}. Open it in a browser, or serve it over HTTPS.")
    print_line(f"Your own site can import {out / 'spikewake.js'}, whose types are beside it.")
    if not size and set(sources) & set(sized_words()):
        page = kilobytes(len(web_files(load_models(models, "large"), threshold, example)["index.html"]))
        print_line(f"A bare name gave the small model. With --size large it hears more, and the page has {page}.")
