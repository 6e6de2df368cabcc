"""`spikewake serve`."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from spikewake.cli import options
from spikewake.cli.display.terminal import print_line
from spikewake.cli.options.typed import Typed, phrases
from spikewake.errors import needs_extra

if TYPE_CHECKING:
    from spikewake.model import Size


@click.command(cls=options.StrictCommand)
@click.option(
    "--uri",
    default="tcp://127.0.0.1:10400",
    show_default=True,
    metavar="URI",
    help="tcp://HOST:PORT or unix://PATH. There is no authentication: whoever can reach it can use it.",
)
@click.option(
    "--model",
    "model_sources",
    metavar="NAME|PATH",
    multiple=True,
    help="A shipped model or a model file to offer. Repeat it for several.  [default: the shipped wake words]",
)
@click.option(
    "--models",
    "folder",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="DIR",
    help="Also offer each NAME.model in this folder, including those that come later.",
)
@phrases
@click.option("--shipped", is_flag=True, help="Offer the shipped wake words also beside --model and --text.")
@options.size()
@options.thresholds
@click.option("--zeroconf", is_flag=True, help="Announce the service on the local network.")
@click.option(
    "--max-connections", type=click.IntRange(min=1), default=512, show_default=True, help="Refuse any more clients."
)
@click.option(
    "--idle-seconds",
    type=click.IntRange(min=1),
    help="Drop a client that sends nothing for this long.  [default: only when another needs its place]",
)
def serve(
    uri: str,
    model_sources: tuple[str, ...],
    typed: Typed,
    shipped: bool,
    size: "Size | None",
    folder: Path | None,
    thresholds: tuple[float | str, ...],
    zeroconf: bool,
    max_connections: int,
    idle_seconds: int | None,
) -> None:
    """Offer wake words to Home Assistant, over the Wyoming protocol."""
    with needs_extra("serve"):
        from spikewake.serve.catalogue import Catalogue
        from spikewake.serve.server import parse_uri, run
        from spikewake.serve.service import Service

    try:
        address = parse_uri(uri)
    except ValueError as fault:
        raise click.BadParameter(str(fault), param_hint="--uri") from None
    if len(thresholds) > 1 and not model_sources:
        raise click.UsageError("without --model, --threshold takes one value")
    chosen = options.thresholds_by_model(model_sources, thresholds)
    for_all = thresholds[0] if len(thresholds) == 1 and None not in chosen.values() else None
    sources = typed.after({source: source for source in model_sources})
    catalogue = Catalogue(folder, _log, for_all, {x: (sources[x], chosen[x]) for x in sources}, size, shipped)
    run(Service(catalogue, _log, max_connections, idle_seconds), address, zeroconf, _log)


def _log(text: str) -> None:
    with suppress(OSError):  # a full disk or a closed pipe under the log must not end the service
        print_line(text, err=True)
