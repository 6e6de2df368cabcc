"""`spikewake serve`."""

import click

serve = click.Command("serve")
