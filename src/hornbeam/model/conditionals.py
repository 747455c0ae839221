"""Finds the Bayesian network in a product of factors, such as a UAI file's."""

import numpy as np

from hornbeam.errors import InputError, ModelError
from hornbeam.model.network import Network
from hornbeam.model.tables import Family, factor_at, factor_graph

_ROUNDING = 1e-4


def as_directed(network: Network) -> Network:
    """The same distribution with parents and tables, if each factor is the conditional table of one variable."""
    if network.directed:
        return network
    for child_first in (False, True):
        families = _families(network, child_first)
        if families is not None:
            try:
                graph = factor_graph(network.variables, families)
            except ModelError:
                continue
            return Network.from_graph(network.name, network.variables, graph, directed=True)
    raise InputError(
        f"{network.name} is not a Bayesian network: its factors are not one conditional table for each variable, "
        "with rows that sum to 1 and no cycle. Only UAI can hold it"
    )


def _families(network: Network, child_first: bool) -> list[Family] | None:
    graph, families = network.graph, {}
    for factor in range(graph.factor_count):
        scope, rows = factor_at(graph, factor)
        if child_first and scope:
            scope, rows = [*scope[1:], scope[0]], rows.reshape(graph.sizes[scope[0]], -1).T
        if not scope or scope[-1] in families or rows.max() > 2 or np.abs(rows.sum(axis=1) - 1).max() > _ROUNDING:
            return None
        families[scope[-1]] = Family(scope[:-1], rows.ravel())
    return [families[child] for child in range(len(network))] if len(families) == len(network) else None
