"""Cuts the arcs into variables and sets them."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from hornbeam._kernels.arrays import Floats, lengths, starts
from hornbeam._kernels.graph import FactorGraph
from hornbeam.model.dynamic import DynamicNetwork
from hornbeam.model.network import Network
from hornbeam.model.tables import Family


def with_states_set(network: Network, states: Mapping[int, int]) -> Network:
    """A dynamic network's variables are set in every step."""
    own = network.compiled
    if type(network) is Network and not any(variable in own.gates or variable in own.decisions for variable in states):
        return network._holding(replace(own, graph=_spliced(own.graph, states)))  # 100x on 1,000 variables
    sizes = network.variables.sizes
    changes = {variable: Family([], np.eye(1, sizes[variable], state)[0]) for variable, state in states.items()}
    cut = network.with_definitions(changes)
    if isinstance(cut, DynamicNetwork):
        return cut.with_later_definitions(
            {variable: changes[variable] for variable in cut.changed if variable in states}
        )
    return cut


def _spliced(graph: FactorGraph, states: Mapping[int, int]) -> FactorGraph:
    """The other tables are copied in runs, and not checked again."""
    scope_start, table_start = graph.scope_start, graph.table_start
    arities, entries = lengths(scope_start), lengths(table_start)
    scopes, costs = [], list[Floats]()
    slot = entry = 0
    for variable in sorted(states):
        certain = np.array([np.inf] * graph.sizes.item(variable))
        certain[states[variable]] = 0
        scopes.append(graph.scopes[slot : scope_start.item(variable)])
        costs += graph.costs[entry : table_start.item(variable)], certain
        slot = scope_start.item(variable + 1) - 1  # the variable itself is last in its scope, and stays
        entry = table_start.item(variable + 1)
        arities[variable] = 1
        entries[variable] = len(certain)
    scopes.append(graph.scopes[slot:])
    costs.append(graph.costs[entry:])
    return FactorGraph(
        graph.sizes, starts(arities), np.concatenate(scopes), starts(entries), np.concatenate(costs), graph.constant
    )
