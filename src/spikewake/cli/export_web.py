"""`spikewake export web`."""

import click

export_web = click.Command("web")
