"""`explain`, `beliefs` and `why` for each row of a sheet."""

from collections import Counter
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from functools import partial
from os import PathLike
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple, Unpack

import numpy as np
from numpy.typing import NDArray

from hornbeam._kernels.arrays import Ints
from hornbeam._kernels.jit import clock
from hornbeam.errors import InputError
from hornbeam.inference.exact.batch import distinct_rows
from hornbeam.model.dynamic import DynamicNetwork
from hornbeam.model.findings import Findings
from hornbeam.model.labels import listed
from hornbeam.model.network import Network
from hornbeam.queries.answering import Answerer, BeliefsAnswerer, ExplainAnswerer
from hornbeam.queries.common import AnyExecutor, Names, Target, check_method, workers_behind
from hornbeam.queries.hiding import Hiding
from hornbeam.recurrent.choices import RecurrentSettings, given_settings
from hornbeam.results.cases import INVALID, MOST_FAULTS, Answers, CasesProgress, CasesResult
from hornbeam.runtime.options import Options, check_number
from hornbeam.runtime.settings import DEFAULTS, Settings

if TYPE_CHECKING:
    from hornbeam.data.sheet import Filled, Page, Sheet

Out = str | PathLike[str] | BinaryIO | None
OnProgress = Callable[[CasesProgress], object] | None


def explain_cases(
    network: Network,
    cases: Any,
    findings: Findings = None,
    *,
    out: Out = None,
    sheet: str | None = None,
    top: int = 1,
    over: Names | None = None,
    brief: bool = False,
    time_limit: float | None = None,
    work: float | None = None,
    gap: float = 0,
    memory: int | str | None = None,
    threads: int | None = None,
    seed: int | None = 0,
    method: str = "auto",
    executor: AnyExecutor = None,
    on_progress: OnProgress = None,
    settings: Settings = DEFAULTS,
    **recurrent: Unpack[RecurrentSettings],
) -> CasesResult:
    """Fill in each case's most probable explanation, with a row for each of the `top` best.

    `cases` is a CSV, TSV, xlsx or Parquet file, a pandas or Polars data frame, or a mapping of columns; `sheet` chooses
    a workbook's worksheet. `findings` hold in every case. The answers are streamed to `out`, or else returned as the
    result's `frame`. An `executor`, of `concurrent.futures` or a Dask client, gets the cases to solve. The other
    keywords are those of `explain`, and its limits are for each case.

    With `brief`, one column lists the unusual states instead.
    """
    from hornbeam.queries.explain import check_request

    options = Options(time_limit, work, memory, threads, seed, settings)
    check_request(method, gap, top)
    choices = {"gap": gap, **given_settings(method, recurrent)}
    kind = ExplainAnswerer
    if brief:
        from hornbeam.queries.analysed_cases import BriefAnswerer

        kind = BriefAnswerer
    answerer = kind(network, findings, over, options, method, top=top, settings=choices)
    if answerer.names == []:
        raise InputError("`over` names no variable")
    return _Run(answerer, executor, on_progress).answer(cases, sheet, out)


def beliefs_cases(
    network: Network,
    cases: Any,
    findings: Findings = None,
    *,
    out: Out = None,
    sheet: str | None = None,
    of: Names | None = None,
    time_limit: float | None = None,
    work: float | None = None,
    memory: int | str | None = None,
    threads: int | None = None,
    seed: int | None = 0,
    method: str = "auto",
    executor: AnyExecutor = None,
    on_progress: OnProgress = None,
    settings: Settings = DEFAULTS,
) -> CasesResult:
    """Add a column `NAME=state` with each case's posterior of that state. The arguments are as in `explain_cases`.

    A variable that `of` names is predicted: its own column, if it has one, is no finding for it.
    """
    from hornbeam.inference.sums import posterior

    check_method(method, posterior.METHODS)
    answerer = BeliefsAnswerer(
        network, findings, of, Options(time_limit, work, memory, threads, seed, settings), method
    )
    return _Run(answerer, executor, on_progress).answer(cases, sheet, out)


def why_cases(
    network: Network,
    cases: Any,
    findings: Findings = None,
    *,
    target: Target,
    top: int = 3,
    out: Out = None,
    sheet: str | None = None,
    time_limit: float | None = None,
    work: float | None = None,
    memory: int | str | None = None,
    threads: int | None = None,
    seed: int | None = 0,
    method: str = "auto",
    executor: AnyExecutor = None,
    on_progress: OnProgress = None,
    settings: Settings = DEFAULTS,
) -> CasesResult:
    """Add each case's conclusion, its probability, the conflict, and the `top` strongest reasons with their weights.

    The target is as in `why`, and its own column is no finding. The other arguments are as in `explain_cases`.
    """
    from hornbeam.inference.sums import posterior
    from hornbeam.queries.analysed_cases import WhyAnswerer
    from hornbeam.queries.explain import MAX_TOP

    check_method(method, posterior.METHODS)
    check_number("the number of reasons", top, 1, whole=True, most=MAX_TOP)
    options = Options(time_limit, work, memory, threads, seed, settings)
    answerer = WhyAnswerer(network, findings, [], options, method, target=target, reasons=top)
    return _Run(answerer, executor, on_progress).answer(cases, sheet, out)


class _PageCases(NamedTuple):
    page: "Page"
    distinct: NDArray[Any]  # the states of each distinct case
    which: Ints  # of those, for each row
    inverse: Ints  # the same, for the valid rows alone
    faults: dict[int, str]
    asked: NDArray[Any]  # the distinct cases, or else their variants with targets hidden
    variants: Ints | None


class _Run:
    """Takes one sheet from its reader, through an answerer, to its writer."""

    def __init__(self, answerer: Answerer, executor: AnyExecutor, on_progress: OnProgress) -> None:
        self._workers = workers_behind(executor, answerer.options.settings)
        self._answerer = answerer
        self._on_progress = on_progress
        self._started = clock()
        self._counts = Counter[str]()
        self._faults: list[str] = []
        self._share = 0.0
        self._hiding: Hiding | None = None

    def answer(self, cases: Any, worksheet: str | None, out: Out) -> CasesResult:
        from hornbeam.data import deliver, open_sheet

        answerer = self._answerer
        rows = answerer.options.settings.sheets.rows_for(
            answerer.top * (answerer.width + answerer.network.graph.variable_count)
        )
        with open_sheet(cases, answerer.network.variables, rows, worksheet) as sheet:
            if isinstance(answerer.network, DynamicNetwork):
                sheet.remarks.append("each row is taken as a first step; viterbi and filter take rows as steps in time")
            if hidden := [sheet.columns[target] for target in answerer.targets if target in sheet.columns]:
                sheet.remarks.append(f"a variable's own column is hidden when it is predicted: {listed(hidden)}")
                if isinstance(answerer, BeliefsAnswerer) and len(answerer.targets) > 1:
                    self._hiding = Hiding(list(sheet.columns), answerer.targets, answerer.owners)
                    sheet.pages = (part for page in sheet.pages for part in page.cut(rows // len(hidden) + 1))
            with closing(self._solved(sheet)) as solved:
                frame = deliver(sheet, self._pages(sheet, solved), cases, out)
        seconds = clock() - self._started
        return CasesResult(frame, dict(+self._counts), tuple(self._faults), tuple(sheet.remarks), seconds)

    def _read(self, sheet: "Sheet") -> Iterator[tuple[_PageCases, NDArray[Any]]]:
        from hornbeam.data.cells import CellReader

        reader = CellReader(sheet, unread=() if self._hiding else self._answerer.targets)
        for page in sheet.pages:
            states, faults = reader.states(page)
            valid = np.delete(np.arange(len(states)), list(faults))
            first, inverse = distinct_rows(states[valid])
            distinct = states[valid[first]]
            which = np.zeros(len(states), np.int64)
            which[valid] = inverse
            asked, variants = self._hiding.variants(distinct) if self._hiding else (distinct, None)
            yield _PageCases(page, distinct, which, inverse, faults, asked, variants), asked

    def _solved(self, sheet: "Sheet") -> Generator[tuple[_PageCases, Answers], None, None]:
        answerer = self._answerer
        columns = list(sheet.columns)
        if self._workers is None:
            for cases, asked in self._read(sheet):
                yield cases, answerer.solve(columns, asked, partial(self._report, cases))
            return
        from hornbeam.queries.spreading import Spreader

        spreader = Spreader(answerer, self._workers, columns, self._report)
        yield from spreader.solve_pages(self._read(sheet))
        if spreader.rescued:
            count = spreader.rescued
            cause = self._workers.trouble
            sheet.remarks.append(f"the workers failed ({cause}), so this machine answered {count:,} of the cases")

    def _pages(self, sheet: "Sheet", solved: Iterator[tuple[_PageCases, Answers]]) -> Iterator["Filled"]:
        from hornbeam.data.answers import Layout

        answerer = self._answerer
        kind = {"beliefs": isinstance(answerer, BeliefsAnswerer), "ranked": answerer.top > 1}
        derived = answerer.derived(list(sheet.columns))
        layout = Layout(sheet, answerer.shown, answerer.evidence.given, errors=answerer.errors, derived=derived, **kind)
        for cases, answers in solved:
            page, distinct, which, inverse, faults, asked, variants = cases
            answerer.blame(list(sheet.columns), asked, answers)
            seen = distinct >= 0
            if self._hiding and variants is not None:
                answers = self._hiding.merged(answers, variants)
                seen[:, self._hiding.hidden] = False
            yield layout.fill(page, seen, which, answers, faults)
            self._report(cases, 1)
            self._counts.update(answers.statuses[inverse].tolist())
            self._counts[INVALID] += len(faults)
            self._faults += [f"{sheet.name}, {fault}" for fault in faults.values()][: MOST_FAULTS - len(self._faults)]
            self._share = page.share or 0.0

    def _report(self, cases: _PageCases, part: float) -> None:
        if self._on_progress:
            page = cases.page
            rows = self._counts.total() + int(part * len(page))
            share = None if page.share is None else self._share + part * (page.share - self._share)
            self._on_progress(CasesProgress(rows, share, clock() - self._started))
