"""Builds and reshapes the flat arrays of a high-order network."""

from collections.abc import Callable, Generator, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam._kernels.arrays import Flags, Floats, Ints, filled, ints, lengths, ranges, starts
from hornbeam._kernels.graph import FactorGraph
from hornbeam._kernels.jit import sized
from hornbeam._kernels.recurrent import connections as kernels
from hornbeam._kernels.recurrent.connections import Hypergraph, Lists
from hornbeam.errors import InputError
from hornbeam.runtime.work import finish, slices

MAX_LISTED = 2**27  # the sum of the connections' squared degrees, to which their lists and a sweep are proportional
MAX_TABLE_ENTRIES = 2**27
MAX_WEIGHT = 1e100  # sums of weights, and their products with penalties, must stay finite
_DENSE = 0.2  # the share of pairs from which a row of a matrix is quicker to add than a list: 2.1x at 0.9
_WORK_PER_ITEM = 20


def in_slices(count: int, items: int, build: Callable[[int, int], object]) -> Iterator[int]:
    """Call `build` on ranges, and pause between them for the deadline. Building counts as no work of a budget."""
    for first, last, _ in slices(count, _WORK_PER_ITEM * items):
        if first:
            yield 0
        build(first, last)


class Connections(NamedTuple):
    """Connections in any order, which may repeat each other."""

    degrees: Ints
    units: Ints
    weights: Floats

    @classmethod
    def of(cls, graph: Hypergraph) -> "Connections":
        return cls(lengths(graph.start), graph.units, graph.weights)

    @classmethod
    def uniform(cls, weights: Floats, *columns: NDArray[np.integer[Any]]) -> "Connections":
        """Connection c joins the units at place c of each column."""
        return cls(filled(len(weights), len(columns)), np.stack(columns, axis=1, dtype=np.int64).ravel(), weights)

    @classmethod
    def joined(cls, parts: Iterable["Connections"]) -> "Connections":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def where(self, chosen: Flags) -> "Connections":
        return Connections(self.degrees[chosen], self.units[chosen.repeat(self.degrees)], self.weights[chosen])

    def merged(self) -> Generator[int, None, "Connections"]:
        """One connection for each set of units, sorted within, and none of weight zero."""
        units = self.units.copy()
        weights = np.bincount((yield from _first_equal(self.degrees, units)), self.weights, len(self.weights))
        return Connections(self.degrees, units, weights.astype(np.float64, copy=False)).where(weights != 0)

    def holding(self, flagged: Flags) -> Ints:
        """For each connection, how many of its slots in `units` are flagged."""
        return lengths(starts(flagged)[starts(self.degrees)])


def _first_equal(degrees: Ints, items: Ints) -> Generator[int, None, Ints]:
    """For each row of `items`, which is sorted in place, the first row that is the same set."""
    first = ints(len(degrees))
    table = filled(2 * len(degrees) + 1, -1)
    find = partial(sized(kernels.find_repeats, 6 * len(items)), starts(degrees), items, table, first)
    yield from in_slices(len(degrees), len(items), find)
    return first


def check_size(listed: float) -> None:
    if listed > MAX_LISTED:
        raise InputError(
            f"this recurrent network is too large: its connections' squared degrees add up to {listed:,.0f}, "
            f"past the limit of {MAX_LISTED:,}"
        )


def check_weights(weights: Floats, constant: float) -> None:
    largest = np.abs(weights).max(initial=abs(constant))
    if not largest <= MAX_WEIGHT:
        raise InputError(f"weights must be finite and at most {MAX_WEIGHT:g} in size, but one has size {largest:g}")


def assemble(block_start: Ints, connections: Connections, constant: float = 0.0) -> Generator[int, None, Hypergraph]:
    """Merge the connections, and move one of no units into the constant."""
    check_size(float(np.square(connections.degrees, dtype=np.float64).sum()))
    check_weights(connections.weights, constant)
    connections = yield from connections.merged()
    if (empty := connections.degrees == 0).any():
        constant = constant - connections.weights[empty].sum()
        connections = connections.where(~empty)
    return Hypergraph(block_start, starts(connections.degrees), *connections[1:], float(constant))


def k_out_of_n_rules(units: Ints, sizes: Ints, wanted: int, penalties: Floats) -> Connections:
    """For each run of `units`, connections whose energy is its penalty times (wanted - the number on)²."""
    check_size(2 * float(np.square(sizes, dtype=np.float64).sum()))
    places = np.arange(len(units))
    penalty = penalties.repeat(sizes)
    later = starts(sizes)[1:].repeat(sizes) - places - 1
    return Connections.joined(
        [
            Connections(filled(1, 0), ints(0), np.array([-(wanted**2) * penalties.sum()])),
            Connections.uniform((2 * wanted - 1) * penalty, units),
            Connections.uniform(-2 * penalty.repeat(later), units.repeat(later), units[ranges(places + 1, later)]),
        ]
    )


def block_of_units(graph: Hypergraph) -> Ints:
    return np.arange(len(graph.block_start) - 1).repeat(lengths(graph.block_start))


def clamp(graph: Hypergraph, on: Flags, off: Flags) -> Hypergraph:
    """The network over the other units. No group may be left with just one."""
    left = ~(on | off)
    connections = Connections.of(graph)
    connections = connections.where(connections.holding(off[connections.units]) == 0)
    staying = left[connections.units]
    position = starts(left)
    struck = Connections(connections.holding(staying), position[connections.units[staying]], connections.weights)
    return finish(assemble(np.unique(position[graph.block_start]), struck, graph.constant))


def energy_of(graph: Hypergraph, outputs: Floats) -> float:
    return float(sized(kernels.energy_of, len(graph.units))(graph, outputs))


def fields_of(lists: Lists, outputs: Floats) -> Floats:
    fields = np.empty(len(outputs))
    sized(kernels.measure_units, extent_of(lists))(lists, outputs, fields)
    return fields


def extent_of(lists: Lists) -> int:
    """The number of items that measuring every field reads."""
    return len(lists.bias) + len(lists.matrix) + len(lists.partners) + len(lists.weights) + len(lists.others)


def lists_of(graph: Hypergraph) -> Generator[int, None, Lists]:
    count = graph.unit_count
    pairs, records, others = np.zeros((3, count), np.int64)
    sized(kernels.count_records, len(graph.units))(graph, pairs, records, others)
    dense = pairs.sum() > _DENSE * count**2
    pair_start = starts(0 * pairs if dense else pairs)
    record_start = starts(records)
    other_start = starts(others)
    lists = Lists(
        bias=np.zeros(count),
        matrix=np.zeros(count**2 if dense else 0),
        pair_start=pair_start,
        partners=np.empty(pair_start[-1], np.uint32),
        pair_weights=np.empty(pair_start[-1]),
        record_start=record_start,
        weights=np.empty(record_start[-1]),
        other_start=filled(record_start[-1] + 1, other_start[-1]),
        others=np.empty(other_start[-1], np.uint32),
    )
    fill = sized(kernels.fill_lists, 2 * extent_of(lists))
    places = (pair_start.copy(), record_start.copy(), other_start)

    def fill_some(first: int, last: int) -> None:
        fill(graph._replace(start=graph.start[first:], weights=graph.weights[first:last]), lists, *places)

    yield from in_slices(len(graph.weights), len(graph.units), fill_some)
    return lists


def tables_of(graph: Hypergraph) -> Generator[int, None, FactorGraph]:
    """The same energy as tables of costs. A group is a variable; so is a free unit, whose states are off and on."""
    widths = lengths(graph.block_start)
    degrees = lengths(graph.start)
    sizes = np.maximum(widths, 2)
    blocks = block_of_units(graph)[graph.units]
    first = yield from _first_equal(degrees, blocks.copy())
    leads = first == np.arange(len(first))
    scope_start = starts(degrees[leads])
    scopes = blocks[leads.repeat(degrees)]
    with np.errstate(over="ignore"):
        entries = np.multiply.reduceat(sizes[scopes].astype(np.float64), scope_start[:-1])
    if entries.sum() > MAX_TABLE_ENTRIES:
        raise InputError(
            f"as tables over its groups and units this network has {entries.sum():.3g} entries, "
            f"past the limit of {MAX_TABLE_ENTRIES:,}"
        )
    table_start = starts(entries.astype(np.int64))
    table_of = starts(leads)
    costs = np.zeros(table_start[-1])

    def enter(begin: int, end: int) -> None:
        cells = np.zeros(end - begin, np.int64)
        own_degrees = degrees[begin:end]
        for axis in range(own_degrees.max(initial=0)):
            longer = np.flatnonzero(own_degrees > axis)
            slots = graph.start[begin + longer] + axis
            block = blocks[slots]
            states = graph.units[slots] - graph.block_start[block] + (widths[block] == 1)
            cells[longer] = cells[longer] * sizes[block] + states
        np.subtract.at(costs, table_start[table_of[first[begin:end]]] + cells, graph.weights[begin:end])

    yield from in_slices(len(first), len(graph.units), enter)
    return FactorGraph(sizes, scope_start, scopes, table_start, costs, graph.constant)


def outputs_for(block_start: Ints, states: Ints) -> Floats:
    """The 0/1 outputs that states of `tables_of` stand for."""
    outputs = np.zeros(block_start[-1])
    free = lengths(block_start) == 1
    outputs[block_start[:-1] + np.where(free, 0, states)] = np.where(free, states, 1)
    return outputs


def states_for(block_start: Ints, outputs: Floats) -> Ints:
    """The states of `tables_of` that are nearest to these outputs."""
    firsts = block_start[:-1]
    widths = lengths(block_start)
    top = np.maximum.reduceat(outputs, firsts)
    leaders = np.flatnonzero(outputs == top.repeat(widths))
    return np.where(widths == 1, top > 0.5, leaders[np.searchsorted(leaders, firsts)] - firsts)
