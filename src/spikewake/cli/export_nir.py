"""`spikewake export nir`."""

import click

export_nir = click.Command("nir")
