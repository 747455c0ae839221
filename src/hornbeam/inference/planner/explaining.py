"""The route by which a request for explanations is answered."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from hornbeam._kernels.arrays import Flags, Ints, filled
from hornbeam._kernels.exact.small import UNOBSERVED
from hornbeam._kernels.exact.trellis import Seen
from hornbeam._kernels.graph import FactorGraph
from hornbeam.errors import InputError
from hornbeam.inference.exact import conditioning
from hornbeam.inference.exact.small import solve_small
from hornbeam.inference.exact.trellis import trellises_of, viterbi_path
from hornbeam.inference.outcome import MINIMISING_METHODS, Method, Publish
from hornbeam.model.dynamic import UnrolledVariables
from hornbeam.model.findings import Evidence
from hornbeam.model.network import Network
from hornbeam.runtime.run import Run

WORKER_METHODS = ("auto", "annealing")
METHODS = (*MINIMISING_METHODS, *conditioning.METHODS)
Route = Callable[[Run, Publish], None]


class Request(NamedTuple):
    top: int = 1
    method: str = "auto"
    gap: float = 0.0
    foreign: Method | None = None  # a method from outside this folder, which finds one explanation

    def best(self) -> Method:
        if self.method in conditioning.METHODS:
            from hornbeam.inference.best.revision import revise_beliefs

            return partial(revise_beliefs, method=self.method)
        from hornbeam.inference.best import minimiser

        return self.foreign or partial(minimiser.minimise, method=self.method, gap=self.gap)

    def ranked(self, count: int) -> Method:
        if count == 1:
            return self.best()
        from hornbeam.inference.best.ranking import rank

        return partial(rank, count=count, leader=self.best(), exact_only=self.method == "elimination")

    def summed(self, over: Flags, bound: float = -math.inf) -> Method:
        from hornbeam.inference.marginal_map.solver import marginal_map  # with all the engines of sums

        exact_only = self.method == "elimination"
        rest = self.ranked(self.top)
        return partial(
            marginal_map, over=over, count=self.top, rest=rest, gap=self.gap, bound=bound, exact_only=exact_only
        )


def route_for(
    network: Network, evidence: Evidence, graph: FactorGraph, named: list[int] | None, request: Request, run: Run
) -> Route:
    """`graph` is the network's, with the likelihoods. `named` are the variables to explain, or None for all."""
    sums = named is not None or any(chain.noisy for chain in network.compiled.chains.values())
    if request.foreign and (sums or request.top > 1):
        raise InputError(
            f"the method {request.method!r} finds one explanation, and takes no top, over or large noisy gates"
        )
    if not sums:
        direct = request.top == 1 and request.method in ("auto", "elimination") and _direct(evidence, graph, run)
        return direct or partial(request.ranked(request.top), graph, evidence.allowed_states())
    over = np.isin(np.arange(graph.variable_count), named or np.arange(len(network)))
    if named is not None:
        return partial(request.summed(over), graph, evidence.allowed_states())
    from hornbeam.inference.best.gates import explain_gates

    summer = partial(request.summed, over)
    method = partial(explain_gates, compiled=network.compiled, top=request.top, lister=request.ranked, summer=summer)
    return partial(method, graph, evidence.allowed_states())


def planned_method(evidence: Evidence, graph: FactorGraph, run: Run) -> str:
    """What is to prove the best explanation of all variables: "elimination", or else "search"."""
    if _direct(evidence, graph, run):
        return "elimination"
    from hornbeam.inference.best import minimiser

    return minimiser.planned_method(graph, evidence.allowed_states(), run)


def _direct(evidence: Evidence, graph: FactorGraph, run: Run) -> Route | None:
    """Routes that skip the reductions. On a tiny model, and on an unrolled one, those take over five times as long."""
    if run.options.memory is None and run.settings.reduction.one_call:
        solved = solve_small(graph, evidence.observed)
        if solved:
            return lambda _, publish: publish(solved)
    variables = evidence.variables
    if not isinstance(variables, UnrolledVariables) or evidence.weighted:
        return None
    trellises = trellises_of(variables.network)
    if not trellises or not run.memory.reserve(trellises.path_bytes(variables.steps)):
        return None
    states = filled(len(variables), UNOBSERVED)
    states[np.fromiter(evidence.observed, np.int64)] = np.fromiter(evidence.observed.values(), np.int64)
    places = variables.network.places(variables.steps)

    def flatten(path: Seen) -> Ints:
        states[places] = path
        return states

    return partial(viterbi_path, trellises, states[places].astype(np.int32, order="C"), flatten)
