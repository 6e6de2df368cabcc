"""`spikewake serve`."""

from contextlib import suppress
from ipaddress import IPv4Address
from pathlib import Path
from typing import TYPE_CHECKING

import click

from spikewake.cli import options
from spikewake.cli.display.terminal import print_line
from spikewake.cli.options.typed import Typed, phrases
from spikewake.errors import needs_extra

if TYPE_CHECKING:
    from spikewake.model import Size

WEB_PORT = 10401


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
@click.option("--web", is_flag=True, help="Also serve a page on loopback, to type words, see wakes and put them right.")
@click.option("--web-port", type=click.IntRange(0, 65535), metavar="PORT", help=f"The page's.  [default: {WEB_PORT}]")
@click.option(
    "--web-proxy",
    type=IPv4Address,
    metavar="ADDRESS",
    help="Serve the page on every address, but answer only this one, which must ask its users to log in.",
)
@click.option(
    "--state",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Where the page's words and settings are saved.  [default: with --web, in the user's data folder]",
)
@click.option(
    "--keep",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Save the 3 s before each wake in this folder: the last 200, for up to 7 days.",
)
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
    web: bool,
    web_port: int | None,
    web_proxy: IPv4Address | None,
    state: Path | None,
    keep: Path | None,
    zeroconf: bool,
    max_connections: int,
    idle_seconds: int | None,
) -> None:
    """Offer wake words to Home Assistant, over the Wyoming protocol."""
    with needs_extra("serve"):
        from platformdirs import user_data_path

        from spikewake.model.names import DEFAULT_SIZE
        from spikewake.serve.catalogue import Catalogue
        from spikewake.serve.choices import Choices
        from spikewake.serve.server import Companion, parse_uri, run
        from spikewake.serve.service import Service
        from spikewake.serve.settings import StateFolder
        from spikewake.serve.wakes import WakeLog

        if web:  # the library would add a tenth of a second to every start
            from spikewake.serve.web.app import page

    try:
        address = parse_uri(uri)
    except ValueError as fault:
        raise click.BadParameter(str(fault), param_hint="--uri") from None
    if not web and (web_port is not None or web_proxy):
        raise click.UsageError("--web-port and --web-proxy need --web")
    if len(thresholds) > 1 and not model_sources:
        raise click.UsageError("without --model, --threshold takes one value")
    chosen = options.thresholds_by_model(model_sources, thresholds)
    for_all = thresholds[0] if len(thresholds) == 1 and None not in chosen.values() else None
    sources = typed.after({source: source for source in model_sources})
    catalogue = Catalogue(folder, _log, for_all, {x: (sources[x], chosen[x]) for x in sources}, size, shipped)
    beside: list[Companion] = []
    screen = None
    if web or state:
        saved = StateFolder(state or user_data_path("spikewake") / "serve")
        wakes = WakeLog(keep or saved.clips, bool(keep), _log)
        choices = Choices(catalogue, saved, wakes, size or DEFAULT_SIZE, for_all, _log)
        screen, beside = choices.screen, [wakes.expiring()]
        if web:
            beside.append(page(choices, WEB_PORT if web_port is None else web_port, web_proxy))
    elif keep:
        wakes = WakeLog(keep, True, _log)
        screen, beside = wakes.add, [wakes.expiring()]
    run(Service(catalogue, _log, max_connections, idle_seconds, screen), address, zeroconf, _log, beside)


def _log(text: str) -> None:
    with suppress(OSError):  # a full disk or a closed pipe under the log must not end the service
        print_line(text, err=True)
