"""A network: named variables over a flat factor graph."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import ClassVar, NamedTuple, Self, cast

from hornbeam._kernels.arrays import Floats, Ints
from hornbeam._kernels.graph import FactorGraph
from hornbeam.errors import InputError, ModelError
from hornbeam.model.chains import GateChain, with_helpers
from hornbeam.model.node import BaseNode
from hornbeam.model.tables import Family, factor_at, factor_graph, factor_scope, refuse_cycles
from hornbeam.model.variables import Variables


class Helpers(NamedTuple):
    """A network's large gates, and the same network with a helper variable for each of their running values."""

    chains: dict[int, GateChain]
    network: "Network"
    named: int  # how many of its variables come before the helpers
    gate_of: Ints  # per variable: the gate that it helps, or itself


class Network:
    """A Bayesian network made of nodes in any order, or the product of a UAI file's factors. It never changes."""

    name: str
    variables: Variables
    directed: bool  # if so, factor v is the conditional table of variable v, which is last in its scope
    helpers: Helpers | None = None
    families: Sequence[Family | GateChain]  # kept only beside helpers
    _repr_html_: ClassVar[Callable[["Network"], str]]  # the picture that notebooks show

    def __init__(self, nodes: Iterable[BaseNode], name: str = "network") -> None:
        if not isinstance(nodes, Iterable):
            raise ModelError(f"a network is made of a list of nodes, not of one {type(nodes).__name__}")
        nodes = list(nodes)
        for node in nodes:
            if not isinstance(node, BaseNode):
                raise ModelError(f"a network is made of Node objects, not of {node!r}")
        variables = Variables([node.name for node in nodes], [tuple(map(str, node.states)) for node in nodes])
        variables.declared = [node.declared_states for node in nodes]
        self._assemble(name, variables, [node.family(variables, child) for child, node in enumerate(nodes)])

    def _assemble(self, name: str, variables: Variables, families: Sequence[Family | GateChain]) -> None:
        self.name, self.variables, self.directed = name, variables, True
        chains = {child: family for child, family in enumerate(families) if isinstance(family, GateChain)}
        if not chains:
            self.graph = factor_graph(variables, cast(Sequence[Family], families))
            return
        refuse_cycles(variables, [family.parents for family in families])
        wider, linked, gate_of = with_helpers(variables, families)
        network = Network.from_graph(name, wider, factor_graph(wider, linked), directed=True)
        self.helpers, self.families = Helpers(chains, network, len(variables), gate_of), families

    @cached_property
    def graph(self) -> FactorGraph:
        """With a full table for every variable. For large gates that is made on demand, and may be refused."""
        named = zip(self.names, self.families, strict=True)
        return factor_graph(
            self.variables, [own.as_table(name) if isinstance(own, GateChain) else own for name, own in named]
        )

    @property
    def working(self) -> "Network":
        """What queries run on: this network, or its form with helper variables."""
        return self.helpers.network if self.helpers else self

    @classmethod
    def from_families(cls, name: str, variables: Variables, families: Sequence[Family | GateChain]) -> Self:
        """For readers of Bayesian networks."""
        network = cls.__new__(cls)
        network._assemble(name, variables, families)
        return network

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
        return tuple(self.names[parent] for parent in self.parents_of(self.variables.find_variable(name)))

    def parents_of(self, variable: int) -> Sequence[int]:
        """By position."""
        if not self.directed:
            raise InputError(f"{self.name} is a product of factors, so its variables have no parents or tables")
        return self.families[variable].parents if self.helpers else factor_scope(self.graph, variable)[:-1]

    def table(self, name: str) -> Floats:
        """P(variable | parents), with an axis for each parent and a last one for the variable."""
        variable = self.variables.find_variable(name)
        shape = self.variables.sizes[[*self.parents_of(variable), variable]]
        if self.helpers and variable in self.helpers.chains:
            return self.helpers.chains[variable].as_table(self.names[variable]).table.reshape(shape)
        return factor_at(self.working.graph, variable)[1].reshape(shape)

    def __len__(self) -> int:
        return len(self.variables)

    def __repr__(self) -> str:
        return f"<Network {self.name!r}: {len(self):,} variables, {len(self.working.graph.costs):,} table entries>"
