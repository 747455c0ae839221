"""A network: named variables over a flat factor graph."""

from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np

from hornbeam._kernels.arrays import Floats
from hornbeam._kernels.graph import FactorGraph
from hornbeam.errors import InputError, ModelError
from hornbeam.model.node import Node
from hornbeam.model.tables import factor_graph
from hornbeam.model.variables import Variables


class Network:
    """A Bayesian network made of nodes in any order, or the product of a UAI file's factors. It never changes."""

    name: str
    variables: Variables
    graph: FactorGraph
    directed: bool  # if so, factor v is the conditional table of variable v, which is last in its scope

    def __init__(self, nodes: Iterable[Node], name: str = "network") -> None:
        nodes = list(nodes)
        for node in nodes:
            if not isinstance(node, Node):
                raise ModelError(f"a network is made of Node objects, not of {node!r}")
        self.name, self.directed = name, True
        self.variables = Variables([node.name for node in nodes], [tuple(map(str, node.states)) for node in nodes])
        self.graph = factor_graph(self.variables, [node.family(self.variables, v) for v, node in enumerate(nodes)])

    @classmethod
    def from_graph(cls, name: str, variables: Variables, graph: FactorGraph, *, directed: bool) -> Self:
        """For readers, which have checked the graph."""
        network = cls.__new__(cls)
        network.name, network.variables, network.graph, network.directed = name, variables, graph, directed
        return network

    @property
    def names(self) -> Sequence[str]:
        return self.variables.names

    def states(self, name: str) -> tuple[str, ...]:
        return tuple(self.variables.states(self.variables.find_variable(name)))

    def parents(self, name: str) -> tuple[str, ...]:
        return tuple(self.names[parent] for parent in self._family(name)[:-1])

    def table(self, name: str) -> Floats:
        """P(variable | parents), with an axis for each parent and a last one for the variable."""
        family, graph = self._family(name), self.graph
        costs = graph.costs[graph.table_start[family[-1]] : graph.table_start[family[-1] + 1]]
        return np.exp(-costs).reshape(graph.sizes[family])

    def _family(self, name: str) -> list[int]:
        if not self.directed:
            raise InputError(f"{self.name} is a product of factors, so its variables have no parents or tables")
        variable, graph = self.variables.find_variable(name), self.graph
        return list(graph.scopes[graph.scope_start[variable] : graph.scope_start[variable + 1]])

    def __len__(self) -> int:
        return len(self.variables)

    def __repr__(self) -> str:
        return f"<Network {self.name!r}: {len(self):,} variables, {len(self.graph.costs):,} table entries>"
