"""`hornbeam info`."""

from collections.abc import Sequence

import click

from hornbeam.cli import options
from hornbeam.cli.terminal import show
from hornbeam.queries.info import info


@click.command("info")
@options.model_and_findings
@options.memory_option
@options.json_flag
def command(model: str, findings: Sequence[str], evidence: Sequence[str], memory: str | None) -> None:
    """List a model's variables and states, its size and its width."""
    show(info(*options.read_inputs(model, findings, evidence), memory=memory))
