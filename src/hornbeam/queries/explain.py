"""The most probable explanation."""

import math
from collections.abc import Callable

from hornbeam._kernels.graph import total_cost
from hornbeam._kernels.jit import sized
from hornbeam.errors import ImpossibleEvidenceError, InputError, NoAnswerError
from hornbeam.model.findings import Findings, evidence_for
from hornbeam.model.network import Network
from hornbeam.model.variables import nearest
from hornbeam.results.explanations import Assignment, ExplainResult, Explanation, Progress
from hornbeam.solvers.board import TOLERANCE
from hornbeam.solvers.minimiser import METHODS, Minimiser
from hornbeam.solvers.options import Options, check_number

_PROGRESS_SECONDS = 0.1


def explain(
    network: Network,
    findings: Findings = None,
    *,
    time_limit: float | None = None,
    work: float | None = None,
    gap: float = 0.0,
    memory: int | str | None = None,
    threads: int | None = None,
    seed: int = 0,
    method: str = "auto",
    on_improve: Callable[[Explanation], object] | None = None,
    on_progress: Callable[[Progress], object] | None = None,
) -> ExplainResult:
    """The most probable state of every variable together, given the findings.

    It stops at a proof, when no explanation can be more than `gap` above the best in ln P, after `time_limit` seconds
    or `work` units (ten seconds if neither is given), or at Ctrl-C. `on_improve` gets each better explanation, and
    `on_progress` the state of the search ten times a second; both run on the calling thread.

    Raises `ImpossibleEvidenceError` if the findings are proved impossible, and `NoAnswerError` if a limit is reached
    before any possible explanation is found.
    """
    options = Options(time_limit, work, memory, threads, seed)
    budget = options.new_budget()
    if method not in METHODS:
        raise InputError(f"there is no method {method!r}; {nearest(str(method), METHODS, 'methods')}")
    check_number("the gap", gap, 0)
    evidence = evidence_for(network, findings)
    graph = evidence.with_likelihoods(network.graph)
    minimiser = Minimiser(graph, evidence.allowed_states(), method, options, gap)
    best, best_cost, shown_at = None, math.inf, 0.0

    def take_best() -> None:
        nonlocal best, best_cost
        cost = minimiser.cost
        if cost < best_cost - 1e-9:
            states = minimiser.states()
            log_probability = 0.0 - float(sized(total_cost, len(graph.scopes))(graph, states))
            best, best_cost = Explanation(Assignment(network.variables, states), log_probability), cost
            if on_improve:
                on_improve(best)

    def watch() -> None:
        nonlocal shown_at
        if on_improve:
            take_best()
        if on_progress and budget.elapsed >= shown_at + _PROGRESS_SECONDS:
            shown_at = budget.elapsed
            on_progress(Progress(shown_at, -minimiser.cost, -minimiser.bound))

    minimiser.run(budget, watch)
    take_best()
    if minimiser.bound == math.inf:
        raise ImpossibleEvidenceError
    if best is None:
        raise NoAnswerError(
            f"no possible explanation was found within the limit of {minimiser.limit or 'memory'}; "
            "the evidence has not been proved impossible"
        )
    upper = max(best.log_probability, 0.0 - minimiser.bound)
    proved = upper - best.log_probability <= TOLERANCE
    return ExplainResult(
        status="optimal" if proved else "best-found",
        explanations=(best,),
        log_upper_bound=upper,
        method=minimiser.method,
        seconds=budget.elapsed,
        stopped_by="proof"
        if proved
        else minimiser.limit or ("gap" if upper - best.log_probability <= gap else "memory"),
        given=frozenset(network.names[variable] for variable in evidence.given),
    )
