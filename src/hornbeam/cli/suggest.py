"""`hornbeam suggest`."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from hornbeam.cli import numbers, options
from hornbeam.cli.terminal import elapsed_line
from hornbeam.cli.views import all_flag, show_first_rows
from hornbeam.errors import InputError
from hornbeam.formats.source import Source
from hornbeam.inference.sums.posterior import METHODS
from hornbeam.queries.suggest import suggest


def _read_costs(path: str) -> dict[str, Any]:
    def each_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        for name, count in Counter(name for name, _ in pairs).most_common(1):
            if count > 1:
                raise InputError(f"{path}: the cost of {name!r} is given twice")
        return dict(pairs)

    if "=" in path and not Path(path).exists():
        raise InputError('--costs takes a file, with a JSON object such as {"Biopsy": 40}')
    costs = Source.read(Path(path)).with_plain_spaces().json(object_pairs_hook=each_once, parse_int=float)
    if not isinstance(costs, dict):
        raise InputError(f'{path}: the costs are a JSON object of name to number, such as {{"Biopsy": 40}}')
    return costs


@click.command("suggest")
@options.model_and_findings
@click.option("--target", required=True, multiple=True, metavar="NAME", help="The variable to learn about. Repeatable.")
@options.names("--among", "A variable that can be observed.  [default: all]")
@click.option(
    "--costs", metavar="FILE", help="A JSON object of name to cost, 1 if unlisted: rank by information per cost."
)
@click.option("--depth", type=numbers.whole, default=0, metavar="N", help="Also give a tree of up to N tests in a row.")
@all_flag
@options.method(METHODS)
@options.limits
@options.json_flag
def command(
    model: str, findings: Sequence[str], evidence: Sequence[str], costs: str | None, whole: bool, **settings: Any
) -> None:
    """Rank what to observe next, to learn about a target.

    Several targets stand for their joint state. A NAME may be a glob such as 'Test*', @roots or @leaves.
    """
    prices = None if costs is None else _read_costs(costs)
    with elapsed_line():
        result = suggest(*options.read_inputs(model, findings, evidence), costs=prices, **settings)
    show_first_rows(result, len(result.suggestions), "variables", whole)
