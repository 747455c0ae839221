"""Elimination orders, and the size of the tables that they lead to."""

import math
from collections.abc import Generator
from typing import NamedTuple

import numpy as np

from hornbeam._kernels import order as kernels
from hornbeam._kernels.arrays import Floats, Ints, filled, ints, lengths
from hornbeam._kernels.graph import FactorGraph
from hornbeam._kernels.jit import sized
from hornbeam.work import SLICE


class Order(NamedTuple):
    variables: Ints
    rows: Floats  # the size of the table that each one leaves; `inf` past the limit

    def cells(self, graph: FactorGraph) -> float:
        """How many sums exact elimination has to form."""
        return float(self.rows @ graph.sizes[self.variables])


def greedy_order(
    graph: FactorGraph, row_limit: float, *, complete: bool, jitter: Floats | None = None
) -> Generator[int, None, Order]:
    """Order the variables whose tables stay within the limit, or no larger than one that already holds them.

    If `complete`, the others are ordered too. Yields the work done, as all long computations do.
    """
    count, arities = graph.variable_count, lengths(graph.scope_start)
    bits = np.log2(graph.sizes)
    allowed_bits = np.zeros(count)
    np.maximum.at(allowed_bits, graph.scopes, np.log2(lengths(graph.table_start)).repeat(arities))
    allowed_bits = np.maximum(allowed_bits - bits, math.log2(row_limit))
    links = int(arities @ arities) + int(count * math.log2(row_limit)) + 64
    status = kernels.FULL
    while status == kernels.FULL:
        ordering = kernels.Ordering(
            bits=bits,
            allowed_bits=allowed_bits,
            jitter=np.ones(count) if jitter is None else jitter,
            neighbour_bits=np.zeros(count),
            first_link=filled(count, -1),
            next_link=ints(links),
            linked=ints(links),
            edges=np.zeros(1 << links.bit_length(), np.int64),
            score=np.empty(count),
            heap=ints(count),
            heap_place=np.arange(count),
            around=ints(count),
            further=ints(count),
            order=ints(count),
            left_bits=np.empty(count),
            registers=np.zeros(4, np.int64),
        )
        extend, status, done = sized(kernels.extend_order, 12 * links), kernels.PAUSED, 0
        while status == kernels.PAUSED:
            status = extend(graph, ordering, complete, done + SLICE)
            yield int(ordering.registers[kernels.WORK]) - done
            done = int(ordering.registers[kernels.WORK])
        links *= 3
    ordered = ordering.registers[kernels.ORDERED]
    return Order(ordering.order[:ordered], np.exp2(ordering.left_bits[:ordered]).round())
