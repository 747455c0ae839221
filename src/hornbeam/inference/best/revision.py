"""The best explanation by Pearl's belief revision."""

import math

from hornbeam._kernels.arrays import Flags
from hornbeam._kernels.graph import FactorGraph
from hornbeam.inference.exact.conditioning import CALL_WORK, cutset_states, polytree_order
from hornbeam.inference.exact.elimination import Elimination
from hornbeam.inference.outcome import Outcome, Publish, Solution
from hornbeam.inference.reduce.reduction import Reduction, least_possible_cost
from hornbeam.runtime.run import Run


def revise_beliefs(graph: FactorGraph, allowed: Flags, run: Run, publish: Publish, *, method: str) -> None:
    """Belief revision by Pearl's propagation, inside loop-cutset conditioning unless the method is "pearl"."""
    run.memory.require(2 * Reduction.bytes_needed(graph))
    reduction = Reduction(graph, allowed, settings=run.settings)
    graph = reduction.graph
    best = Outcome((), least_possible_cost(graph), method).lifted(reduction.lift)
    publish(best)
    if best.bound == math.inf:
        return
    elimination = Elimination(graph, run.finish(polytree_order(graph, method)), clamp_rest=True)
    for states in cutset_states(elimination):
        run.check()
        run.finish(elimination.run(clamped_states=states))
        if (cost := elimination.least_cost()) < best.cost:
            best = best._replace(found=(Solution(elimination.complete(states.copy()), cost),))
        run.spent += CALL_WORK
        publish(best)
    publish(best._replace(bound=best.cost))
