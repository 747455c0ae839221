"""A network's parameters, as the entries of conditional tables. A noisy gate's are its effects and its leak."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from hornbeam._kernels.analysis.entries import list_cells, list_free, split_uses
from hornbeam._kernels.arrays import Flags, Floats, Ints, ints
from hornbeam._kernels.graph import FactorGraph
from hornbeam._kernels.jit import sized
from hornbeam.model.chains import NoisyGate
from hornbeam.model.factors import with_factors
from hornbeam.model.network import Network
from hornbeam.model.tables import costs_of, factor_scope

LEAK = -1


class Draw(NamedTuple):
    """The hidden state that one parent of a noisy gate, or its leak, draws."""

    gate: int
    place: int  # among the gate's parents, or LEAK


class Free(NamedTuple):
    """Entries that can move, in ascending order."""

    entries: Ints
    values: Floats
    rests: Floats  # of their rows

    def only(self, places: Ints | slice) -> "Free":
        return Free(self.entries[places], self.values[places], self.rests[places])


class Parameters:
    """`graph` is the network's, and after it a variable and a table for each draw of each noisy gate."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self.gates = {child: gate for child, gate in network.gates.items() if isinstance(gate, NoisyGate)}
        self.draws: list[Draw] = []
        self.first_draw: dict[int, int] = {}  # the variable of each gate's leak, which its parents' draws follow
        self.own_count = network.graph.variable_count
        scopes, tables = list[list[int]](), list[Floats]()
        for child, gate in self.gates.items():
            self.first_draw[child] = first = self.own_count + len(self.draws)
            self.draws += (Draw(child, place) for place in range(LEAK, len(gate.parents)))
            scopes += [first], *([parent, draw] for draw, parent in enumerate(gate.parents, first + 1))
            tables += gate.leak, *(effect.ravel() for effect in gate.effects)
        self.graph: FactorGraph = network.graph
        if self.draws:
            sizes = np.append(self.graph.sizes, self.graph.sizes[[draw.gate for draw in self.draws]])
            self.graph = with_factors(self.graph._replace(sizes=sizes), scopes, tables)
            costs_of(self.graph.costs[len(network.graph.costs) :])

    @cached_property
    def owned_by_gates(self) -> Flags:
        """The network's tables that follow from a noisy gate's parameters."""
        named, gates = np.arange(len(self._network)), list(self.gates)
        return (
            np.isin(np.append(named, self._network.compiled.gate_of), gates)
            if gates
            else np.zeros(self.own_count, bool)
        )

    @cached_property
    def free(self) -> Free:
        """Of a row of two, only the larger entry counts, or a gate's chance of causing."""
        graph = self.graph
        room = int(np.count_nonzero(graph.costs < np.inf))
        free = Free(ints(room), np.empty(room), np.empty(room))
        skipped = np.append(self.owned_by_gates, np.zeros(len(self.draws), np.bool_))
        find = sized(list_free, 5 * len(graph.costs))
        return free.only(slice(find(graph, skipped, self.own_count, np.empty(graph.sizes.max()), *free)))

    @property
    def movable(self) -> Flags:
        """The tables that have a free entry."""
        return np.diff(self.free.entries.searchsorted(self.graph.table_start)) > 0

    def split(self, uses: Floats, entries: Ints, *, largest: bool = False) -> Floats:
        """For each of these ascending entries: its use, the sum or the largest of its row's others, and other rows'."""
        found = np.empty((3, len(entries)))
        sized(split_uses, 6 * min(len(uses), 30 * len(entries)))(self.graph, uses, entries, largest, found)
        return found

    def cells(self, states: Ints) -> Ints:
        """For each row of states of the first variables, the entry that it uses in each of their tables."""
        cells = np.empty_like(states)
        sized(list_cells, 5 * states.size)(self.graph, states, cells)
        return cells

    def joined(self, gates: list[int]) -> FactorGraph:
        """With tables after all others that make each of these gates the strongest of its draws."""
        sizes, scopes, tables = self.graph.sizes.tolist(), [], []
        for child in gates:
            size, count = sizes[child], len(self.gates[child].parents)
            stronger = np.minimum.outer(np.arange(size), np.arange(size))
            table = np.where(stronger[:, :, np.newaxis] == np.arange(size), 0, np.inf)
            running = [first := self.first_draw[child], *range(len(sizes), len(sizes) + count - 1), child]
            sizes += [size] * (count - 1)
            draws = first + 1 + np.argsort(self.gates[child].parents)  # chains in one order can go side by side
            scopes += [[running[at], draw, running[at + 1]] for at, draw in enumerate(draws.tolist())] or [running]
            tables += [table.ravel()] * count or [table[-1].ravel()]
        return with_factors(self.graph._replace(sizes=np.array(sizes)), scopes, tables) if gates else self.graph

    def tables_of(self, entries: Ints) -> Ints:
        return self.graph.table_start.searchsorted(entries, "right") - 1

    def describe(self, entries: Ints) -> Iterator[dict[str, Any]]:
        """The fields by which a result names each of these."""
        variables, graph = self._network.variables, self.graph
        for entry, table in zip(entries.tolist(), self.tables_of(entries).tolist(), strict=True):
            row, state = divmod(entry - graph.table_start.item(table), graph.sizes.item(table))
            given = []
            for parent in reversed(factor_scope(graph, table)[:-1]):
                row, own = divmod(row, graph.sizes.item(parent))
                given.append((variables.names[parent], variables.states(parent)[own]))
            child, place = (table, None) if table < self.own_count else self.draws[table - self.own_count]
            yield {
                "variable": variables.names[child],
                "state": variables.states(child)[state],
                "given": dict(reversed(given)),
                "kind": "entry" if place is None else "leak" if place == LEAK else "effect",
                "value": float(f"{np.exp(-graph.costs[entry]):.14g}"),  # as it was before it became a cost
            }


class Line(NamedTuple):
    """How a probability depends on one entry x, when the rest of its row keeps its proportions: linearly."""

    at_zero: Floats
    at_one: Floats

    def at(self, x: Floats) -> Floats:
        return (1 - x) * self.at_zero + x * self.at_one

    def times(self, factor: Floats | float) -> "Line":
        return Line(self.at_zero * factor, self.at_one * factor)


def line_of(free: Free, own: Floats, beside: Floats, elsewhere: Floats) -> Line:
    """Of a probability, from its parts that use each entry, another in its row, and another row."""
    return Line(elsewhere + beside / free.rests, elsewhere + own / free.values)


_TIE = 1e-11


def overtaking(leader: Line, rival: Line) -> Floats:
    """The x at which the rival passes the leader, or NaN if it is nowhere ahead between 0 and 1."""
    first, last = leader.at_zero - rival.at_zero, leader.at_one - rival.at_one
    ahead = (first < -_TIE * rival.at_zero) | (last < -_TIE * rival.at_one)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(ahead, np.clip(first / (first - last), 0, 1), np.nan)


def nearer(values: Floats, one: Floats, other: Floats) -> Floats:
    """Of two places that may be NaN."""
    return np.where(np.isnan(one) | (np.abs(other - values) < np.abs(one - values)), other, one)
