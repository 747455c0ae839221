"""`hornbeam uai`."""

from typing import Any

import click

from hornbeam.cli import options
from hornbeam.cli.terminal import progress_line
from hornbeam.queries.explain import explain


@click.command("uai")
@click.argument("task", type=click.Choice(["MPE"], case_sensitive=False), metavar="TASK")
@click.argument("model")
@click.argument("evidence", required=False)
@options.limits
def command(task: str, model: str, evidence: str | None, **settings: Any) -> None:
    """Answer a TASK of the UAI competition (MPE) in its result format."""
    network, given = options.read_inputs(model, [], [evidence] if evidence else [])
    with progress_line() as on_progress:
        result = explain(network, given, on_progress=on_progress, **settings)
    states = [network.variables.find_state(v, state) for v, state in enumerate(result.assignment.values())]
    click.echo(f"{task}\n{' '.join(map(str, [len(states), *states]))}")
