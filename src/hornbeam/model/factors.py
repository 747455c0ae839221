"""Adds factors to a graph, picks some out, and scores states on them."""

from collections.abc import Sequence

import numpy as np

from hornbeam._kernels.arrays import Floats, Ints, lengths, ranges, starts
from hornbeam._kernels.graph import FactorGraph, total_cost
from hornbeam._kernels.jit import sized


def cost_at(graph: FactorGraph, states: Ints) -> float:
    return float(sized(total_cost, len(graph.scopes))(graph, states))


def with_factors(graph: FactorGraph, scopes: Sequence[Sequence[int]], costs: Sequence[Floats]) -> FactorGraph:
    """A copy with these factors after its own."""
    return graph._replace(
        scope_start=np.append(graph.scope_start, len(graph.scopes) + np.cumsum(list(map(len, scopes)))),
        scopes=np.append(graph.scopes, np.array([variable for scope in scopes for variable in scope], np.int64)),
        table_start=np.append(graph.table_start, len(graph.costs) + np.cumsum(list(map(len, costs)))),
        costs=np.concatenate([graph.costs, *costs]),
    )


def some_factors(graph: FactorGraph, factors: Ints) -> FactorGraph:
    """A copy with only these factors, in this order."""
    arities, entries = lengths(graph.scope_start)[factors], lengths(graph.table_start)[factors]
    return graph._replace(
        scope_start=starts(arities),
        scopes=graph.scopes[ranges(graph.scope_start[factors], arities)],
        table_start=starts(entries),
        costs=graph.costs[ranges(graph.table_start[factors], entries)],
    )


def cut_out(graph: FactorGraph, factors: Ints) -> tuple[FactorGraph, Ints]:
    """These tables alone, and the variables that they hold."""
    part = some_factors(graph, factors)
    members, scopes = np.unique(part.scopes, return_inverse=True)
    return part._replace(sizes=graph.sizes[members], scopes=scopes, constant=0.0), members


def joined(graph: FactorGraph, other: FactorGraph) -> FactorGraph:
    """A copy with the other's factors after its own."""
    return graph._replace(
        scope_start=np.append(graph.scope_start, len(graph.scopes) + other.scope_start[1:]),
        scopes=np.append(graph.scopes, other.scopes),
        table_start=np.append(graph.table_start, len(graph.costs) + other.table_start[1:]),
        costs=np.append(graph.costs, other.costs),
    )
