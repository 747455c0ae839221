"""Fits a network's tables to a sheet of cases."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from hornbeam._kernels.arrays import Flags
from hornbeam.errors import InputError
from hornbeam.learning.tables.counts import Counts
from hornbeam.learning.tables.em import Estimate, Fitter
from hornbeam.learning.tables.parameters import Parameters
from hornbeam.model.dynamic import DynamicNetwork
from hornbeam.model.findings import evidence_for
from hornbeam.model.learnt import recipe_of
from hornbeam.model.network import Network
from hornbeam.model.variables import listed
from hornbeam.queries.common import Names, find_variables, flags_of
from hornbeam.results.fit import FitProgress, FitResult
from hornbeam.runtime.options import Options, check_number
from hornbeam.runtime.run import Run
from hornbeam.runtime.settings import DEFAULTS, Settings

ITERATIONS = 1000
TOLERANCE = 1e-4
_MOST_COUNT = 1e15


def fit(
    network: Network,
    cases: Any,
    *,
    prior: float = 1.0,
    experience: float = 0.0,
    keep: Names | None = None,
    keep_zeros: bool = False,
    weight: str | None = None,
    sequence: str | None = None,
    sheet: str | None = None,
    iterations: int = ITERATIONS,
    tolerance: float = TOLERANCE,
    memory: int | str | None = None,
    threads: int | None = None,
    seed: int | None = 0,
    on_progress: Callable[[FitProgress], object] | None = None,
    settings: Settings = DEFAULTS,
) -> FitResult:
    """A network with the same arcs, and tables fitted to the cases, which are as in `explain_cases`.

    Each entry's count starts at `prior`, plus `experience` times its probability in `network`. The tables of the
    variables in `keep` stay as they are, and so do all zeros if `keep_zeros`. `weight` names a column that says how
    many cases each row stands for. With gaps in the cases, EM runs until no probability is judged to be further than
    `tolerance` from where it would end, or for `iterations` rounds. Invalid rows are left out, and counted.

    For a dynamic network each row is a step, and `sequence` names a column that tells several sequences apart.
    """
    from hornbeam.data import open_sheet
    from hornbeam.learning.tables.reading import SheetCounter

    run = Run(Options(None, None, memory, threads, seed, settings))
    report = on_progress or (lambda _: None)
    for what, value in (("the prior", prior), ("the experience", experience), ("the tolerance", tolerance)):
        check_number(what, value, 0, most=_MOST_COUNT)
    check_number("the number of iterations", iterations, 1, whole=True, most=10**9)
    evidence_for(network, None)
    network = network.as_directed()
    dynamic = isinstance(network, DynamicNetwork)
    if sequence is not None and not dynamic:
        raise InputError(f"sequences are for dynamic models, and {network.name} is not one")
    kept = flags_of(network, [] if keep is None else find_variables(network, keep))
    parameters = Parameters(network, kept, keep_zeros=keep_zeros)
    keep_blank = dynamic and sequence is None
    page_rows = settings.sheets.rows_for(len(network))
    with open_sheet(cases, network.variables, page_rows, sheet, keep_blank=keep_blank) as source:
        read = SheetCounter(source, weight, parameters, run, lambda rows: report(FitProgress(rows, 0, -math.inf)))
        groups = read.sequences(network, sequence) if isinstance(network, DynamicNetwork) else read.cases()
    if not any(len(group.informed) for group in groups):
        first_fault = "".join(f"; {fault}" for fault in read.faults[:1])
        raise InputError(f"{source.name}: no row gives a state to fit to{first_fault}")
    remarks = source.remarks
    free = _informed(parameters, groups, remarks) & parameters.free
    absent = (table for table in parameters.tables if table.child not in source.columns)
    if hidden := sorted({network.names[table.child] for table in absent if free[table.first : table.last].any()}):
        remarks.append(
            f"there is no column for {listed(hidden)}, so EM infers such tables afresh, and their states may "
            "change meaning; --keep or --experience holds them to the model's"
        )
    if free.any() and (target := (recipe_of(network.notes()) or {}).get("target")):
        remarks.append(
            f"the tables were tuned to predict {target!r}, and counts replace them, which may predict it worse; "
            "to tune them to these cases, use learn with that target"
        )
    fitter = Fitter(parameters, groups, free, prior + experience * parameters.given, run)
    history: list[float] = []

    def on_round(estimate: Estimate) -> None:
        history.append(estimate.expected.log_likelihood)
        report(FitProgress(read.used, len(history), history[-1]))

    converged = complete = all(group.complete for group in groups)
    if complete:
        on_round(found := fitter.counted())
    else:
        found, converged = fitter.climb(iterations, tolerance, on_round)
    counts, log_likelihood, impossible = found.expected
    if impossible == read.used:
        raise InputError(f"{source.name}: every case is impossible under the tables or zeros that are kept")
    if impossible:
        remarks.append(f"{impossible:,} rows are impossible under the tables or zeros that are kept, and are left out")
    if unseen := np.logical_or.reduceat(free & (parameters.row_sums(counts) == 0), parameters.row_start).sum():
        outcome = "hold only the prior" if prior or experience else "stay as they were"
        remarks.append(f"no case tells of {unseen:,} table rows, which {outcome}")
    return FitResult(
        network=parameters.network_with(found.values),
        status="converged" if converged else "unfinished",
        method="counts" if complete else "em",
        log_likelihood=log_likelihood,
        history=tuple(history),
        used=read.used - impossible,
        invalid=read.invalid,
        impossible=impossible,
        faults=tuple(read.faults),
        remarks=tuple(remarks),
        seconds=run.elapsed,
    )


def _informed(parameters: Parameters, groups: list[Counts], remarks: list[str]) -> Flags:
    """The parameters of the tables that matter to some case."""
    informed = np.zeros(len(parameters.tables), np.bool_)
    for group in groups:
        informed[group.informed] = True
    idle = [
        parameters.network.names[table.child] + " after the first step" * table.later
        for table in (parameters.tables[place] for place in np.flatnonzero(~informed).tolist())
        if parameters.free[table.first : table.last].any()
    ]
    if idle:
        remarks.append(f"the cases say nothing of {listed(idle)}, so their tables are kept")
    return informed.repeat(parameters.counts)
