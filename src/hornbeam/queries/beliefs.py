"""Posterior marginals, joint beliefs over a few variables, and the probability of the evidence."""

import itertools
import math
from collections.abc import Callable

import numpy as np

from hornbeam._kernels.arrays import Floats
from hornbeam.errors import InputError
from hornbeam.inference.best.feasibility import impossible
from hornbeam.inference.sums.outcome import Posterior, PublishSum
from hornbeam.inference.sums.posterior import METHODS, posterior_of, pruned_posterior
from hornbeam.model.factors import with_factors
from hornbeam.model.findings import Evidence, Findings
from hornbeam.model.network import Network
from hornbeam.model.tables import costs_of
from hornbeam.queries.common import (
    AnyExecutor,
    Names,
    acting_on,
    check_method,
    evidence_of_query,
    find_variables,
    flags_of,
    workers_behind,
)
from hornbeam.results.beliefs import BeliefsProgress, BeliefsResult, Inexactness
from hornbeam.runtime.options import Options
from hornbeam.runtime.run import Run
from hornbeam.runtime.settings import DEFAULTS, Settings

MAX_JOINT_STATES = 4096


def beliefs(
    network: Network,
    findings: Findings = None,
    *,
    of: Names | None = None,
    joint: Names | None = None,
    time_limit: float | None = None,
    work: float | None = None,
    memory: int | str | None = None,
    threads: int | None = None,
    seed: int | None = 0,
    method: str = "auto",
    executor: AnyExecutor = None,
    on_progress: Callable[[BeliefsProgress], object] | None = None,
    settings: Settings = DEFAULTS,
) -> BeliefsResult:
    """The posterior of each variable given the findings, and ln P(evidence).

    `of` limits the answer to some variables, which can make it much cheaper. `joint` names a few variables whose joint
    posterior is wanted too. The answer is exact if that fits the limits, and otherwise has `errors` and
    `log_evidence_bounds`, which shrink until a limit or Ctrl-C. `on_progress` gets them ten times a second.
    The workers of an `executor`, of `concurrent.futures` or a Dask client, take slices of a long exact sum.
    """
    run = Run(Options(time_limit, work, memory, threads, seed, settings), workers_behind(executor, settings))
    check_method(method, METHODS)
    evidence = evidence_of_query(network, findings)
    variables, shown = network.variables, None if of is None else find_variables(network, of)
    together = [] if joint is None else find_variables(network, joint)
    network = acting_on(network, evidence, run)
    listener = on_progress and _reporter(on_progress, run)
    if together:
        found = _with_joint(network, evidence, shown, together, method, run, listener)
    else:
        found = posterior_of(
            network, evidence, None if shown is None else flags_of(network, shown), method, run, listener
        )
    if found.log_total == -math.inf:
        raise impossible(network, evidence, run)
    marginals, joint_beliefs = np.minimum(found.marginals, 1), None
    if together:
        cases = itertools.product(*map(variables.states, together))
        joint_beliefs = dict(zip(cases, marginals[variables.graph_state_start[-1] :].tolist(), strict=True))
    return BeliefsResult(
        status="exact" if found.exact else "approximate",
        beliefs=_by_name(network, marginals, shown),
        log_evidence=min(found.log_total, evidence.log_ceiling(network)) + 0.0,
        method=found.method,
        seconds=run.elapsed,
        joint_of=tuple([variables.names[variable] for variable in together]),
        joint=joint_beliefs,
        inexactness=None if found.exact else _inexactness(network, evidence, found, shown),
    )


def _reporter(on_progress: Callable[[BeliefsProgress], object], run: Run) -> PublishSum:
    def report(found: Posterior) -> None:
        if run.progress_is_due():
            error = 1.0 if found.errors is None else float(found.errors.max(initial=0))
            on_progress(BeliefsProgress(run.elapsed, found.bounds or (-math.inf, math.inf), error))

    return report


def _inexactness(network: Network, evidence: Evidence, found: Posterior, shown: list[int] | None) -> Inexactness:
    assert found.errors is not None
    first_states = network.variables.graph_state_start
    largest = np.maximum.reduceat(found.errors[: first_states[-1]], first_states[:-1]).tolist()
    errors = {network.names[v]: largest[v] for v in (range(len(network)) if shown is None else shown)}
    lower, upper = (min(bound, evidence.log_ceiling(network)) + 0.0 for bound in found.log_bounds)
    joint_error = float(found.errors[first_states[-1] :].max(initial=0))
    return Inexactness(errors, joint_error, (lower, upper), found.limit == "interrupt")


def _by_name(network: Network, marginals: Floats, shown: list[int] | None) -> dict[str, dict[str, float]]:
    variables = network.variables
    if shown is not None:
        first, labels = variables.state_start, variables.states
        return {
            variables.names[v]: dict(zip(labels(v), marginals[first[v] : first[v + 1]].tolist(), strict=True))
            for v in shown
        }
    values = iter(marginals.tolist())  # 1.9x on a whole repeated query of 70 variables
    return {name: dict(zip(labels, values)) for name, labels in variables.labelled}  # noqa: B905


def _with_joint(
    network: Network,
    evidence: Evidence,
    shown: list[int] | None,
    together: list[int],
    method: str,
    run: Run,
    listener: PublishSum | None,
) -> Posterior:
    """Add one variable whose states are the joint states, so that every method can give its posterior."""
    graph, shape = evidence.with_likelihoods(network.graph), network.variables.sizes[together].tolist()
    size = math.prod(shape)
    if size > MAX_JOINT_STATES:
        raise InputError(f"the joint belief would have {size:,} states; the limit is {MAX_JOINT_STATES:,}")
    parts = zip(np.unravel_index(np.arange(size), shape), shape, strict=True)
    agreements = [costs_of(np.equal.outer(states, np.arange(count)).astype(float).ravel()) for states, count in parts]
    graph = with_factors(
        graph._replace(sizes=np.append(graph.sizes, size)), [[graph.variable_count, v] for v in together], agreements
    )
    needed = None if shown is None else np.append(flags_of(network, shown), True)
    allowed = np.append(evidence.allowed_states(), np.ones(size, np.bool_))
    return pruned_posterior(graph, allowed, needed, method, run, listener)
