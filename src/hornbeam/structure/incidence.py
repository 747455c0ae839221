"""Which factors hold each variable, and which variables are connected."""

from typing import NamedTuple

import numpy as np

from hornbeam._kernels.arrays import Ints, filled, ints, lengths
from hornbeam._kernels.graph import FactorGraph, Incidence, fill_incidence
from hornbeam._kernels.jit import sized
from hornbeam._kernels.order import breadth_first


class Components(NamedTuple):
    total: int
    of_variable: Ints
    breadth_first_order: Ints


def factor_of_slot(graph: FactorGraph) -> Ints:
    """For each place in `graph.scopes`, whose scope it is."""
    return np.arange(graph.factor_count).repeat(lengths(graph.scope_start))


def incidence_of(graph: FactorGraph) -> Incidence:
    slots = len(graph.scopes)
    incidence = Incidence(np.zeros(graph.variable_count + 1, np.int64), ints(slots), ints(slots))
    sized(fill_incidence, 2 * slots)(graph, incidence)
    return incidence


def components_of(graph: FactorGraph, incidence: Incidence, first: int = 0) -> Components:
    order, component = ints(graph.variable_count), filled(graph.variable_count, -1)
    total = sized(breadth_first, 2 * len(graph.scopes))(
        graph, incidence, first, order, component, filled(graph.factor_count, -1)
    )
    return Components(total, component, order)
