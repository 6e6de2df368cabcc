"""`spikewake export`."""

import click

from spikewake.cli.export.c import export_c
from spikewake.cli.export.nir import export_nir
from spikewake.cli.export.web import export_web


@click.group(commands=[export_c, export_web, export_nir])
def export() -> None:
    """Write a model for a microcontroller, a browser or neuromorphic tools."""
