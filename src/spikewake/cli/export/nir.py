"""`spikewake export nir`."""

from pathlib import Path

import click

from spikewake.cli import options
from spikewake.cli.display.terminal import print_line
from spikewake.errors import needs_extra


def _check_dt(_context: click.Context, _option: click.Parameter, value: float | None) -> float | None:
    if value is not None and not 1e-9 <= value <= 1:  # click.FloatRange lets NaN through
        raise click.BadParameter(f"{value} is not a time from 1e-9 to 1 second")
    return value


@click.command("nir", cls=options.StrictCommand)
@click.argument("source", metavar="MODEL")
@options.output("--out", [".nir"], "The file to write.", required=True)
@click.option(
    "--dt",
    type=float,
    metavar="SECONDS",
    callback=_check_dt,
    help="How long the importing tool takes one step to last.  [default: snnTorch's 0.0001]",
)
def export_nir(source: str, out: Path, dt: float | None) -> None:
    """Write a model's layers as a NIR graph, for neuromorphic tools. Train the model with --recipe portable."""
    from spikewake.files import write_atomically
    from spikewake.model import Model

    with needs_extra("nir"):
        from spikewake.export.nir_graph import SNNTORCH_DT, inexact_layers, nir_bytes

    model = Model.load(source)
    write_atomically(out, nir_bytes(model, dt or SNNTORCH_DT))
    if rounded := ", ".join(map(str, inexact_layers(model))):
        print_line(
            f"Warning: the runtime rounds the leak or the currents of layer(s) {rounded}, so some of the "
            "graph's spikes will differ from its own. The recipe portable avoids that.",
            err=True,
        )
    print_line(f"Wrote {out}")
