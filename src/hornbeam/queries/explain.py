"""The most probable explanation, the runners-up, and marginal MAP."""

import math
from collections.abc import Callable
from functools import partial
from typing import Unpack

from hornbeam._kernels.arrays import Flags
from hornbeam._kernels.graph import FactorGraph, total_cost
from hornbeam._kernels.jit import sized
from hornbeam.errors import InputError, NoAnswerError
from hornbeam.model.findings import Evidence, Findings, evidence_for
from hornbeam.model.network import Network
from hornbeam.queries.common import Names, check_method, find_variables, flags_of, impossible
from hornbeam.results.explanations import Assignment, ExplainResult, Explanation, Progress
from hornbeam.solvers import conditioning, minimiser
from hornbeam.solvers.board import TIE, TOLERANCE
from hornbeam.solvers.driver import Budget
from hornbeam.solvers.marginal_map import MarginalMap
from hornbeam.solvers.options import Options, check_number
from hornbeam.solvers.posterior import log_evidence_if_cheap
from hornbeam.solvers.ranking import Ranker
from hornbeam.solvers.recurrent import RECURRENT_METHODS, RecurrentSettings, RecurrentSolver, given_settings
from hornbeam.solvers.small import solve_small
from hornbeam.solvers.solver import Solution, Solver

METHODS = (*minimiser.METHODS, *conditioning.METHODS, *RECURRENT_METHODS)
MAX_TOP = 100_000
_PROGRESS_SECONDS = 0.1


def explain(
    network: Network,
    findings: Findings = None,
    *,
    top: int = 1,
    over: Names | None = None,
    time_limit: float | None = None,
    work: float | None = None,
    gap: float = 0,
    memory: int | str | None = None,
    threads: int | None = None,
    seed: int = 0,
    method: str = "auto",
    on_improve: Callable[[Explanation], object] | None = None,
    on_progress: Callable[[Progress], object] | None = None,
    **recurrent: Unpack[RecurrentSettings],
) -> ExplainResult:
    """The most probable state of every variable together, given the findings.

    `top` asks for that many explanations, best first. `over` names the variables to explain; the rest are summed out.

    It stops at a proof, when no explanation can be more than `gap` above the best in ln P, after `time_limit` seconds
    or `work` units (ten seconds if neither is given), or at Ctrl-C. `on_improve` gets each better explanation, and
    `on_progress` the state of the search ten times a second; both run on the calling thread. Other keywords set the
    recurrent methods, which also stop after `restarts` runs.

    Raises `ImpossibleEvidenceError` if the findings are proved impossible, and `NoAnswerError` if a limit is reached
    before any possible explanation is found.
    """
    options = Options(time_limit, work, memory, threads, seed)
    budget = options.new_budget()
    check_method(method, METHODS)
    check_number("the gap", gap, 0, most=1e300)
    check_number("the number of explanations", top, 1, whole=True, most=MAX_TOP)
    evidence = evidence_for(network, findings)
    graph, named = evidence.with_likelihoods(network.graph), None if over is None else find_variables(network, over)
    if named == []:
        raise InputError("`over` names no variable")
    settings, one_of_all = given_settings(method, recurrent) if recurrent else {}, top == 1 and named is None
    solver = (
        one_of_all and memory is None and method in ("auto", "elimination") and solve_small(graph, evidence.observed)
    )
    if method in RECURRENT_METHODS:
        if not one_of_all:
            raise InputError(
                f"the method {method!r} finds one explanation of all variables, so it takes no top or over"
            )
        solver = RecurrentSolver(graph, evidence.allowed_states(), method, options, gap, **settings)
    elif not solver:
        named_flags = None if named is None else flags_of(network, named)
        solver = _solver(graph, evidence.allowed_states(), named_flags, top, method, options, gap)
    reporter = _Reporter(network, graph, named, solver, budget, on_improve, on_progress)
    solver.run(budget, reporter.watch)
    if solver.bound == math.inf:
        raise impossible(network, evidence, options, budget)
    if solver.cost == math.inf:
        raise NoAnswerError.before_any(solver.limit or "memory")
    reporter.report_improvement()
    return reporter.result(evidence, gap)


def _solver(
    graph: FactorGraph, allowed: Flags, over: Flags | None, top: int, method: str, options: Options, gap: float
) -> Solver:
    exact_only = method == "elimination"
    if over is not None:
        inner = partial(_solver, over=None, top=top, method=method, options=options, gap=gap)
        return MarginalMap(graph, allowed, over, top, inner, options, gap, exact_only=exact_only)
    if top > 1:
        inner = partial(_solver, over=None, top=1, method=method, options=options, gap=gap)
        return Ranker(graph, allowed, top, inner, options, exact_only=exact_only)
    if method in conditioning.METHODS:
        return conditioning.Conditioner(graph, allowed, method, options.new_memory())
    return minimiser.Minimiser(graph, allowed, method, options, gap)


class _Reporter:
    """Turns what a solver has found into names, for the callbacks and for the result."""

    def __init__(
        self,
        network: Network,
        graph: FactorGraph,
        named: list[int] | None,
        solver: Solver,
        budget: Budget,
        on_improve: Callable[[Explanation], object] | None,
        on_progress: Callable[[Progress], object] | None,
    ) -> None:
        self._network, self._graph, self._named, self._solver, self._budget = network, graph, named, solver, budget
        self._on_improve, self._on_progress = on_improve, on_progress
        self._reported_cost, self._shown_at = math.inf, 0.0

    def watch(self) -> None:
        self.report_improvement()
        if self._on_progress and self._budget.elapsed >= self._shown_at + _PROGRESS_SECONDS:
            self._shown_at = self._budget.elapsed
            self._on_progress(Progress(self._shown_at, -self._solver.cost, -self._solver.bound))

    def report_improvement(self) -> None:
        if self._on_improve and (cost := self._solver.cost) < self._reported_cost - TIE:
            explanation = self._explanation(Solution(self._solver.states(), cost))
            self._reported_cost = min(cost, -explanation.log_probability)  # another thread may have got further
            self._on_improve(explanation)

    def _explanation(self, solution: Solution) -> Explanation:
        states, cost = solution
        if self._named is None:
            cost = sized(total_cost, len(self._graph.scopes))(self._graph, states)
        return Explanation(Assignment(self._network.variables, states, self._named), 0.0 - float(cost))

    def result(self, evidence: Evidence, gap: float) -> ExplainResult:
        solver = self._solver
        explanations = sorted(map(self._explanation, solver.ranking()), key=lambda found: -found.log_probability)
        best = explanations[0].log_probability
        upper = max(best, 0.0 - solver.bound)
        proved = upper - best <= TOLERANCE and solver.ranking_proved
        return ExplainResult(
            status="optimal" if proved else "best-found",
            explanations=tuple(explanations),
            log_upper_bound=upper,
            method=solver.method,
            seconds=self._budget.elapsed,
            stopped_by="proof" if proved else solver.limit or ("gap" if upper - best <= gap > 0 else "exhaustion"),
            given=frozenset(map(self._network.names.__getitem__, evidence.given)),
            trace=solver.trace if isinstance(solver, RecurrentSolver) else None,
            _find_log_evidence=partial(log_evidence_if_cheap, self._network, evidence),
        )
