"""The `hornbeam` command: one module for each subcommand."""

import click

from hornbeam.cli import beliefs, convert, explain, fit, info, propagate, qubo, report, sample, suggest, uai, warm
from hornbeam.cli.terminal import ReportingGroup


@click.group(
    cls=ReportingGroup,
    commands=[
        module.command for module in (beliefs, convert, explain, fit, info, qubo, report, sample, suggest, uai, warm)
    ]
    + [qubo.decode, propagate.command],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="hornbeam")
def main() -> None:
    """Reason with Bayesian networks.

    MODEL is a file, or one of the bundled examples: greenhouse, adder, thicket. Try:

    \b
      hornbeam explain greenhouse -e Leaves=wilting
    """
