"""The most probable explanation, the runners-up, and marginal MAP."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Unpack

from hornbeam._kernels.graph import FactorGraph
from hornbeam.errors import InputError, NoAnswerError
from hornbeam.inference.best.board import TIE, TOLERANCE
from hornbeam.inference.best.feasibility import impossible
from hornbeam.inference.best.whole import in_own_costs, whole_gap
from hornbeam.inference.driver import drive
from hornbeam.inference.outcome import Outcome
from hornbeam.inference.planner import explaining
from hornbeam.inference.planner.explaining import WORKER_METHODS, Request, route_for
from hornbeam.inference.sums.cheap import log_evidence_if_cheap
from hornbeam.model.factors import cost_at
from hornbeam.model.findings import Evidence, Findings
from hornbeam.model.network import Network
from hornbeam.queries.common import (
    AnyExecutor,
    Names,
    acting_on,
    check_method,
    evidence_of_query,
    find_variables,
    uninterrupted,
    workers_behind,
)
from hornbeam.recurrent.choices import DYNAMICS, RecurrentSettings, given_settings
from hornbeam.results.explanations import Assignment, ExplainResult, Explanation, Progress
from hornbeam.runtime.options import Options, check_number
from hornbeam.runtime.run import Run
from hornbeam.runtime.settings import DEFAULTS, Settings

METHODS = (*explaining.METHODS, *DYNAMICS)
MAX_TOP = 100_000


def explain(
    network: Network,
    findings: Findings = None,
    *,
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
    on_improve: Callable[[Explanation], object] | None = None,
    on_progress: Callable[[Progress], object] | None = None,
    settings: Settings = DEFAULTS,
    **recurrent: Unpack[RecurrentSettings],
) -> ExplainResult:
    """The most probable state of every variable together, given the findings.

    `top` asks for that many explanations, best first. `over` names the variables to explain; the rest are summed out.
    `brief` gives each explanation its `unusual` states: those that the best explanation of no findings does not have.

    It stops at a proof, when no explanation can be more than `gap` above the best in ln P, after `time_limit` seconds
    or `work` units (ten seconds if neither is given), or at Ctrl-C. `on_improve` gets each better explanation, and
    `on_progress` the state of the search ten times a second; both run on the calling thread. Other keywords set the
    recurrent methods, which also stop after `restarts` runs.

    The workers of an `executor`, of `concurrent.futures` or a Dask client, search beside this machine.

    Raises `ImpossibleEvidenceError` if the findings are proved impossible, and `NoAnswerError` if a limit is reached
    before any possible explanation is found.
    """
    run = Run(Options(time_limit, work, memory, threads, seed, settings), workers_behind(executor, settings))
    check_request(method, gap, top)
    evidence = evidence_of_query(network, findings)
    over = list(over) if isinstance(over, Iterator) else over
    named = None if over is None else find_variables(network, over)
    if named == []:
        raise InputError("`over` names no variable")
    if run.workers and method not in WORKER_METHODS:
        raise InputError(f"workers can share one search by {' or '.join(WORKER_METHODS)}, but not by {method}")
    given = given_settings(method, recurrent) if recurrent else {}
    objective = network.compiled.objective
    whole = network.compiled.whole if objective and named is None and not evidence.is_soft else None
    enough = whole_gap(whole, gap) if whole else gap
    foreign = None
    if method in DYNAMICS:
        from hornbeam.recurrent.solver import recurrent_method

        foreign = recurrent_method(method, enough, given)
    usual = None
    if brief and evidence.given:  # the best explanation of no findings
        usual = uninterrupted(explain(network, over=over, **run.lend(settings.analysis.usual_share)))
    network = acting_on(network, evidence, run)
    graph = evidence.with_likelihoods(whole.graph if whole else network.graph)
    shown = list(range(len(network))) if len(network.compiled.gate_of) and named is None else named
    reporter = _Reporter(network, graph, shown, run, on_improve, on_progress, whole is not None, evidence)
    route = route_for(network, evidence, graph, named, Request(top, method, enough, foreign), run)
    if whole and objective:
        route = partial(in_own_costs, route, whole, objective)
    outcome = drive(route, run, Outcome(), reporter.watch if on_improve or on_progress else None, interruptible=True)
    if outcome.bound == math.inf:
        raise impossible(network, evidence, run)
    if not outcome.usable:
        raise NoAnswerError.before_any(outcome.limit or "memory")
    result = reporter.result(outcome, gap)
    if not brief:
        return result
    from hornbeam.analysis.unusual import with_unusual

    return with_unusual(result, usual or result, network, evidence)


def check_request(method: str, gap: float, top: int) -> None:
    check_method(method, METHODS)
    check_number("the gap", gap, 0, most=1e300)
    check_number("the number of explanations", top, 1, whole=True, most=MAX_TOP)


@dataclass
class _Reporter:
    """Turns outcomes into names, for the callbacks and for the result."""

    network: Network
    graph: FactorGraph
    named: list[int] | None
    run: Run
    on_improve: Callable[[Explanation], object] | None
    on_progress: Callable[[Progress], object] | None
    in_units: bool  # if so, outcomes hold exact totals
    evidence: Evidence
    _reported_cost = math.inf

    def watch(self, outcome: Outcome) -> None:
        if self.on_improve and outcome.cost < self._reported_cost - TIE:
            self._reported_cost = outcome.cost
            self.on_improve(self._explanation(outcome, 0))
        if self.on_progress and self.run.progress_is_due():
            self.on_progress(Progress(self.run.elapsed, -outcome.cost, -outcome.bound))

    def _explanation(self, outcome: Outcome, rank: int) -> Explanation:
        states, cost, bounds = outcome.solution(rank)
        if outcome.lifts and not outcome.summed:  # it was found on other tables than the model's own
            cost = cost_at(self.graph, states)
        assignment = Assignment(self.network.variables, states, self.named)
        if outcome.summed or not (objective := self.network.compiled.objective):
            return Explanation(
                assignment,
                0.0 - float(cost),
                estimate_bounds=bounds and (-bounds[1], min(-bounds[0], self.evidence.log_ceiling(self.network))),
            )
        total = cost if self.in_units else cost_at(self.network.graph, states)  # without the likelihoods
        return Explanation(assignment, 0.0 - float(cost), cost=objective.stated(total))

    def result(self, outcome: Outcome, gap: float) -> ExplainResult:
        evidence = self.evidence
        explanations = [self._explanation(outcome, rank) for rank in range(len(outcome.found))]
        if len(explanations) > 1:  # rescoring may reorder ties
            explanations.sort(key=lambda found: -found.log_probability)
        best = explanations[0].log_probability_bounds[0]
        upper = max(explanations[0].log_probability, min(0.0 - outcome.bound, evidence.log_ceiling(self.network)))
        proved = upper - best <= (0 if self.in_units else TOLERANCE) and outcome.ranking_proved
        objective = None if outcome.summed or evidence.is_soft else self.network.compiled.objective
        trouble = self.run.workers and self.run.workers.trouble
        return ExplainResult(
            status="optimal" if proved else "best-found",
            explanations=tuple(explanations),
            log_upper_bound=upper,
            method=outcome.method,
            seconds=self.run.elapsed,
            stopped_by="proof" if proved else outcome.limit or ("gap" if upper - best <= gap > 0 else "exhaustion"),
            _find_given=evidence.given_names,
            estimated=outcome.estimated,
            trace=outcome.trace,
            _find_log_evidence=partial(log_evidence_if_cheap, self.network, evidence),
            remarks=(f"the search went on without workers that failed ({trouble})",) if trouble else (),
            cost_bound=objective.stated(0.0 - upper) if objective else None,
        )
