"""`hornbeam learn`."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from hornbeam.cli import cases, cluster, numbers, options
from hornbeam.cli.terminal import BAD_INPUT, note, show
from hornbeam.formats import check_model_name, save
from hornbeam.results.cases import MOST_FAULTS
from hornbeam.results.learn import LearnProgress, LearnResult
from hornbeam.results.tabular import counted
from hornbeam.runtime.progress import progress_bar

if TYPE_CHECKING:
    from hornbeam.results.evaluation import Evaluation


def _describe(progress: LearnProgress, replicates: int) -> tuple[str, float | None]:
    if progress.replicates:
        return f"{progress.replicates:,} replicates (Ctrl-C stops)", progress.replicates / replicates
    score = f"score {progress.score:,.2f}" if math.isfinite(progress.score) else "working"
    return f"{progress.seconds:.1f} s   {score}   {len(progress.arcs):,} arcs   (Ctrl-C stops)", None


def show_with_faults(result: "LearnResult | Evaluation", more_remarks: Sequence[str] = ()) -> None:
    faults = result.faults
    for message in (*result.remarks, *more_remarks, *faults[:MOST_FAULTS]):
        note(message)
    show(replace(result, remarks=()))
    if faults:
        note(f"left out: {counted(len(faults), 'broken row')}")
        click.get_current_context().exit(BAD_INPUT)


@click.command("learn")
@click.argument("source", metavar="CASES")
@click.argument("out")
@click.option("--target", metavar="NAME", help="Fit the network to predict this column.")
@click.option("--ignore", multiple=True, metavar="NAME", help="Leave out this column, or those of a glob. Repeatable.")
@click.option(
    "--bins", type=numbers.whole, metavar="N", help="Most intervals for a column of numbers.  [default: by the rows]"
)
@click.option("--weight", metavar="COLUMN", help="The column that says how many cases each row stands for.")
@cases.worksheet_option
@click.option("--score", type=click.Choice(["bic", "bdeu"], case_sensitive=False), default="bic", help="[default: bic]")
@click.option("--sample-size", type=float, metavar="N", help="BDeu's equivalent sample size.  [default: 1]")
@click.option("--prior", type=float, default=1.0, metavar="A", help="Count added to each table entry.  [default: 1]")
@click.option("--require", multiple=True, metavar="A,B", help="There is an arc from A to B. Repeatable.")
@click.option("--forbid", multiple=True, metavar="A,B", help="There is no arc from A to B. Repeatable.")
@click.option(
    "--tier",
    "tiers",
    multiple=True,
    metavar="A,B,...",
    help="Repeatable, earliest first. No arc runs backwards.",
)
@click.option("--max-parents", type=numbers.whole, metavar="N", help="For any one variable.")
@click.option(
    "--bootstrap", type=numbers.whole, default=0, metavar="N", help="Give each arc's strength, from N replicates."
)
@options.limits
@cluster.option
@options.json_flag
def command(source: str, out: str, **settings: Any) -> None:
    """Learn a network from a raw sheet of CASES, and write it to OUT.

    Numbers become intervals, gaps are allowed, and identifiers are set aside. Ctrl-C keeps the best graph so far.
    CASES may be `pumps`, a bundled sheet that is made up.
    """
    from hornbeam.queries.learn import learn

    check_model_name(out)
    cases.limit_table_threads(settings["threads"])
    cluster.connect(settings)
    with progress_bar() as update:
        result = learn(source, on_progress=lambda now: update(*_describe(now, settings["bootstrap"])), **settings)
    show_with_faults(result, save(result.network, out))
