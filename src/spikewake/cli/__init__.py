"""The `spikewake` command. Each subcommand imports what it needs only when it runs."""

import os
from typing import Any

import click

from spikewake.cli.analyze import analyze
from spikewake.cli.data import data
from spikewake.cli.detect import detect
from spikewake.cli.display.terminal import print_error
from spikewake.cli.evaluate import evaluate
from spikewake.cli.export import export
from spikewake.cli.info import info
from spikewake.cli.interrupts import insistent_interrupts
from spikewake.cli.listen import listen
from spikewake.cli.pretrain import pretrain
from spikewake.cli.record import record
from spikewake.cli.serve import serve
from spikewake.cli.train import train
from spikewake.errors import SpikewakeError

INTERRUPTED = 130  # what shells report after Ctrl-C


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            with insistent_interrupts():
                return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly
        except (SpikewakeError, OSError) as fault:
            print_error(fault)
            ctx.exit(1)
        except KeyboardInterrupt:
            ctx.exit(INTERRUPTED)


@click.group(
    cls=_Commands,
    commands=[detect, listen, serve, record, train, pretrain, evaluate, analyze, export, data, info],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="spikewake")
def main() -> None:
    """Always-on wake words on spiking neural networks."""
    # Loading NumPy starts a spinning thread on every core, for large matrix products that no command has.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
