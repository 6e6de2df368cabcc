"""`spikewake export c`."""

import click

export_c = click.Command("c")
