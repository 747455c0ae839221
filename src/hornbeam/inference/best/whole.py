"""Explains a model of costs in whole units, so that no total is rounded and a proof holds to the last unit.

Totals differ by a whole step at least, so a bound that is less than a step below a solution proves it.
"""

import math
from collections.abc import Callable

from hornbeam.errors import ImpossibleEvidenceError
from hornbeam.inference.outcome import Outcome, Publish, Solution
from hornbeam.model.costs import Objective, WholeCosts
from hornbeam.model.factors import cost_at
from hornbeam.runtime.run import Run

_LEAST_DOUBT = 1e-3  # of a step
_RELATIVE_ROUNDING = 2.0**-44  # of a bound, whose costs may have been divided


def _doubt(whole: WholeCosts) -> float:
    return min(max(whole.span / whole.step * _RELATIVE_ROUNDING, _LEAST_DOUBT), 0.5)


def whole_gap(whole: WholeCosts, gap: float) -> float:
    """The gap at which a method on the whole graph may stop, for one that is asked for in the model's own costs."""
    steps = math.floor(min(gap * 10**whole.decimals, whole.span) / whole.step)
    return (steps + 1 - 2 * _doubt(whole)) * whole.step * whole.unit


def in_own_costs(
    route: Callable[[Run, Publish], None], whole: WholeCosts, objective: Objective, run: Run, publish: Publish
) -> None:
    """Take a route on the whole graph, and publish exact totals in the model's own costs."""
    step = whole.step * whole.unit
    last: tuple[Solution, ...] = ()
    scored: tuple[Solution, ...] = ()

    def exact(solution: Solution) -> Solution:
        cost = cost_at(whole.graph, solution.states)
        return solution._replace(cost=whole.original(round(cost / whole.unit)))

    def relay(outcome: Outcome) -> None:
        nonlocal last, scored
        if len(last) != len(outcome.found) or any(
            a.states is not b.states for a, b in zip(last, outcome.found, strict=True)
        ):
            last = outcome.found
            scored = tuple(sorted(map(exact, outcome.ranking()), key=lambda solution: solution.cost))
        bound = outcome.bound
        if math.isfinite(bound):
            steps = math.floor(bound / step)  # first, since a float past 2^52 has no room for the doubt
            bound = whole.original((steps + (bound / step - steps > _doubt(whole))) * whole.step)
            if min(bound, scored[0].cost if scored else math.inf) >= objective.ceiling:
                side = "above" if objective.maximise else "below"
                ceiling = objective.stated(objective.ceiling)
                raise ImpossibleEvidenceError(f"no explanation has a total {side} the model's bound of {ceiling:.15g}")
        allowed = tuple(solution for solution in scored if solution.cost < objective.ceiling)
        publish(outcome._replace(found=allowed, bound=bound, lifts=()))

    route(run, relay)
