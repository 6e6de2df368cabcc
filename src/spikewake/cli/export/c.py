"""`spikewake export c`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from spikewake.cli import options
from spikewake.cli.display.terminal import kilobytes, print_line
from spikewake.cli.options.typed import Typed, phrases

if TYPE_CHECKING:
    from spikewake.model import Size

TOOLCHAINS = "arduino", "esp-idf", "pico", "zephyr"


@click.command("c", cls=options.StrictCommand)
@click.argument("sources", metavar="[MODEL]...", nargs=-1)
@phrases
@click.option(
    "--spare", type=click.IntRange(0), default=0, metavar="N", help="Add empty words, for firmware's sw_set_phones."
)
@click.option("--out", type=click.Path(path_type=Path), metavar="DIR", required=True, help="A new or empty folder.")
@options.size("small")
@click.option("--name", default="wake", show_default=True, help="The start of the models' C names.")
@click.option("--single-file", is_flag=True, help="Put the runtime and the models in one source and one header.")
@click.option(
    "--for",
    "toolchain",
    type=click.Choice(TOOLCHAINS, case_sensitive=False),
    help="Package those two files for a toolchain, with an example that listens to a microphone.",
)
@click.option("--force", is_flag=True, help="Write into a folder that has files, and replace those of the same names.")
def export_c(
    sources: tuple[str, ...],
    typed: Typed,
    spare: int,
    out: Path,
    size: "Size | None",
    name: str,
    single_file: bool,
    toolchain: str | None,
    force: bool,
) -> None:
    """Write models and the runtime as C99.

    Each MODEL is a shipped model or a model file, and --text adds one. They listen together, and what they have in
    common runs once. The C needs no library, and builds for this machine or a microcontroller.
    """
    from spikewake.export.c import c_files, footprint
    from spikewake.export.folder import write_folder
    from spikewake.export.toolchains import toolchain_files
    from spikewake.model import load_models
    from spikewake.model.names import CHIP_SIZE, sized_words
    from spikewake.model.search import Search

    if not (named := replace(typed, size=size or CHIP_SIZE).after({source: source for source in sources}, spare)):
        raise click.UsageError("give a MODEL or --text")
    models = list(load_models(named, size, CHIP_SIZE).values())
    files = toolchain_files(models, toolchain, name) if toolchain else c_files(models, name, single_file)
    write_folder(out, files, force)
    how = "Its README.md shows how to build it" if "README.md" in files else f"Compile {name}_model.c as C"
    print_line(f"Wrote {out}. {how}.")
    flash, ram = map(kilobytes, footprint(models))
    print_line(f"It needs {flash} of flash beside the runtime's code, and {ram} of RAM beside the stack.")
    if spare:
        last, search = sum(len(model.card.words) for model in models) - 1, models[-1].readout
        assert isinstance(search, Search)
        numbers = f"words {last - spare + 1} to {last}" if spare > 1 else f"word {last}"
        print_line(f"sw_set_phones can give {numbers} up to {search.spare:,} phones in all.")
    if not size and named.keys() & sized_words():
        flash, ram = map(kilobytes, footprint(list(load_models(named, "large").values())))
        print_line(f"A bare name gave the small model. With --size large it hears more, and needs {flash} and {ram}.")
