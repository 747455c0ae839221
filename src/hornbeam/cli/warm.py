"""`hornbeam warm`."""

import click

from hornbeam.warming import warm


@click.command("warm")
def command() -> None:
    """Compile every kernel now, as for a container image."""
    warm()
    click.echo("Every kernel is compiled and cached.")
