"""`hornbeam sample`."""

from collections.abc import Sequence
from typing import Any

import click

from hornbeam.cli import options
from hornbeam.cli.terminal import elapsed_line, show
from hornbeam.queries.sample import sample


@click.command("sample")
@options.model_and_findings
@click.option("-n", "--count", type=int, default=10, show_default=True, help="How many samples.")
@options.limits
@options.json_flag
def command(model: str, findings: Sequence[str], evidence: Sequence[str], **settings: Any) -> None:
    """Draw states of all variables, given the findings."""
    with elapsed_line():
        result = sample(*options.read_inputs(model, findings, evidence), **settings)
    show(result)
