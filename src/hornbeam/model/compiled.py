"""The one place where variables' definitions, gates among them, become the factor graph that solvers read."""

from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from hornbeam._kernels.arrays import Ints, ints
from hornbeam._kernels.graph import FactorGraph
from hornbeam.model.chains import Definition, GateChain, NoisyGate, Undecided
from hornbeam.model.costs import Objective, WholeCosts, whole_costs
from hornbeam.model.dag import Dag
from hornbeam.model.tables import Family, factor_graph, factor_scope
from hornbeam.model.utilities import Payoff, UtilityTable, weighted_tables
from hornbeam.model.variables import Variables

SMALL_TABLE = 1024  # up to this many entries, a gate's full table is its faster form: 60x on ten gates of 128


@dataclass(frozen=True, eq=False)
class Compiled:
    """A network's numbers.

    A large gate is a chain of running values. Each is a variable of the graph, unnamed and after the named ones.
    A sparse table has such variables too.
    """

    variables: Variables
    graph: FactorGraph
    directed: bool  # if so, factor v is the conditional table of variable v, which is last in its scope
    gates: Mapping[int, NoisyGate | GateChain] = field(default_factory=dict)  # as declared, whatever their size
    chains: Mapping[int, GateChain] = field(default_factory=dict)  # the gates that are not tables in the graph
    gate_of: Ints = field(default_factory=lambda: ints(0))  # for each unnamed variable; -1 for a sparse table's
    decisions: Mapping[int, Undecided] = field(default_factory=dict)  # in the graph, each is uniform with no parents
    payoffs: Sequence[Payoff] = ()  # as declared
    objective: Objective | None = None  # of a model that is given as costs
    full: Callable[[], FactorGraph] | None = None  # makes the graph without sparse tables, if there are any
    functions: Container[int] = ()  # the variables whose tables were declared as deterministic

    @cached_property
    def whole(self) -> WholeCosts | None:
        return whole_costs(self.graph, self.objective.decimals) if self.objective else None

    @cached_property
    def utilities(self) -> list[UtilityTable]:
        return weighted_tables(self.payoffs)

    def parents_of(self, variable: int) -> Sequence[int]:
        own = self.chains.get(variable) or self.decisions.get(variable)
        return factor_scope(self.graph, variable)[:-1] if own is None else own.parents

    @cached_property
    def dag(self) -> Dag:
        """Of the named variables."""
        if not self.chains and not self.decisions:  # 3.8x on 1,000 variables
            return Dag.of_tables(self.graph, self.variables.names)
        return Dag([self.parents_of(child) for child in range(len(self.variables))], self.variables.names)

    def definition(self, variable: int) -> Definition:
        if own := self.gates.get(variable) or self.decisions.get(variable):
            return own
        costs = self.graph.costs[self.graph.table_start[variable] : self.graph.table_start[variable + 1]]
        return Family(self.parents_of(variable), np.exp(-costs), costs, variable in self.functions)

    def definitions(self) -> list[Definition]:
        """All at once, which is 2.5x as fast as one by one."""
        costs, start = self.graph.costs, self.graph.table_start.tolist()
        entries = np.exp(-costs)
        return [
            self.gates.get(child)
            or self.decisions.get(child)
            or Family(parents, entries[first:last], costs[first:last], child in self.functions)
            for child, (parents, first, last) in enumerate(zip(self.dag.parents, start, start[1:], strict=False))
        ]

    @cached_property
    def tabulated(self) -> "Compiled":
        """With a full table for every gate and sparse table, which may be refused."""
        if self.full:
            return Compiled(self.variables.within(self.variables.sizes), self.full(), False, objective=self.objective)
        return compile_network(self.variables, self.definitions(), self.payoffs, tabulate=True) if self.chains else self


def compile_network(
    variables: Variables,
    definitions: Sequence[Definition],
    payoffs: Sequence[Payoff] = (),
    *,
    tabulate: bool = False,
    small_table: int = SMALL_TABLE,
) -> Compiled:
    """Checks the definitions, which come in the variables' order."""
    gates, chains, decisions, families = {}, {}, {}, []
    for child, own in enumerate(definitions):
        if isinstance(own, Undecided):
            decisions[child] = own
            own = Family([], np.full(variables.sizes[child], 1 / variables.sizes[child]))
        elif not isinstance(own, Family):
            gates[child] = own
            chain = own.chain() if isinstance(own, NoisyGate) else own
            if not tabulate and chain.entries > small_table and len(chain.links) > 1:
                chains[child] = chain
                own = Family(chain.parents, chain.start)  # until its last link takes this place
            else:
                own = chain.as_table(variables.names[child])
        families.append(own)
    if chains or decisions:
        Dag([own.parents for own in definitions], variables.names).refuse_cycles()
    sizes, gate_of = _add_running_values(families, chains)
    graph = factor_graph(_with_unnamed(variables, sizes) if chains else variables, families)
    within = variables.within(graph.sizes)
    functions = {child for child, own in enumerate(families) if own.is_function}
    unnamed = np.array(gate_of, np.int64)
    return Compiled(within, graph, True, gates, chains, unnamed, decisions, payoffs, functions=functions)


def _with_unnamed(variables: Variables, sizes: Sequence[int]) -> Variables:
    return Variables(
        [*variables.names, *(f"\0{place}" for place in range(len(sizes)))],
        [*(labels for _, labels in variables.labelled), *(list(map(str, range(size))) for size in sizes)],
    )


def _add_running_values(families: list[Family], chains: Mapping[int, GateChain]) -> tuple[list[int], list[int]]:
    """Returns the size and the gate of each."""
    sizes, gate_of = [], []
    for child, chain in chains.items():
        step = chain._replace(parents=chain.parents[:1], links=chain.links[:1]).as_table("")
        for parent, link in zip(chain.parents[1:], chain.links[1:], strict=True):
            families.append(step)
            sizes.append(len(link))
            gate_of.append(child)
            step = Family([len(families) - 1, parent], link.ravel())
        families[child] = step
    return sizes, gate_of
