"""What `--cases` does for the commands that take it."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from hornbeam.cli.options import Command
from hornbeam.cli.terminal import BAD_INPUT, NO_ANSWER, WANTS_JSON, note
from hornbeam.errors import InputError
from hornbeam.model.network import Network
from hornbeam.results.tabular import counted
from hornbeam.runtime.machine import available_cores
from hornbeam.runtime.progress import progress_bar

if TYPE_CHECKING:
    from hornbeam.results.cases import CasesProgress, CasesResult

worksheet_option = click.option("--sheet", metavar="NAME", help="The worksheet, if several of a workbook hold cases.")


def sheet_options(command: Command) -> Command:
    out = click.option("--out", metavar="FILE", help="With --cases: write .csv, .tsv, .xlsx or .parquet, not stdout.")
    source = click.option("--cases", metavar="FILE", help="Answer each row of a CSV, TSV, xlsx or Parquet file.")
    return source(out(worksheet_option(command)))


def limit_table_threads(threads: int | None) -> None:
    """Polars reads this when it is imported."""
    if threads and threads > 0:
        os.environ.setdefault("POLARS_MAX_THREADS", str(min(threads, available_cores())))


def describe(progress: "CasesProgress") -> tuple[str, float | None]:
    return f"{progress.rows:,} cases", progress.share


def destination(source: str, out: str | None) -> str | BinaryIO:
    if out is not None and Path(out).exists() and Path(source).exists() and Path(out).samefile(source):
        raise InputError(f"{out}: the answers would replace the cases, and which cells were empty would be lost")
    return sys.stdout.buffer if out is None else out


def answer_sheet(
    query: "Callable[..., CasesResult]", network: Network, findings: list[Any], settings: dict[str, Any]
) -> bool:
    """Takes the sheet's options out of `settings`. False if there is no sheet."""
    source, out, sheet = (settings.pop(name) for name in ("cases", "out", "sheet"))
    context = click.get_current_context()
    if source is None:
        if out is not None or sheet is not None:
            raise InputError("--out and --sheet go with --cases FILE")
        return False
    if context.meta.get(WANTS_JSON) or settings.pop("joint", None):
        raise InputError("--cases writes a table, so it takes no --json or --joint")
    settings |= {"out": destination(source, out), "sheet": sheet}
    limit_table_threads(settings["threads"])
    with progress_bar(out is not None or not sys.stdout.isatty()) as update:
        result = query(network, source, findings, on_progress=lambda done: update(*describe(done)), **settings)
    for message in (*result.remarks, *result.faults):
        note(message)
    if out is not None or set(result.counts) - {"optimal", "exact"}:
        counts = "".join(f", {count:,} {status}" for status, count in result.counts.items())
        note(f"{counted(sum(result.counts.values()), 'case')}{counts}")
    from hornbeam.results.cases import INVALID
    from hornbeam.results.cases import NO_ANSWER as UNANSWERED

    if INVALID in result.counts or UNANSWERED in result.counts:
        context.exit(BAD_INPUT if INVALID in result.counts else NO_ANSWER)
    return True
