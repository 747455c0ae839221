"""One pass of bucket elimination: planned, then run in slices, then decoded."""

import math
from collections.abc import Iterator

import numpy as np

from hornbeam._kernels import eliminate as kernels
from hornbeam._kernels.arrays import Ints, filled, ints, lengths
from hornbeam._kernels.eliminate import Plan, Scratch
from hornbeam._kernels.graph import FactorGraph
from hornbeam._kernels.jit import sized
from hornbeam.work import SLICE


def empty_plan(sizes: Ints, inputs: int, steps: int, axes: int) -> Plan:
    """Room for a plan, with every variable clamped."""
    return Plan(
        sizes=sizes,
        position=filled(len(sizes), kernels.CLAMPED),
        offset=ints(inputs + steps + 1),
        axis_start=ints(inputs + steps + 1),
        axis_variable=ints(axes + 64),
        axis_stride=ints(axes + 64),
        next_table=ints(inputs + steps),
        bucket=ints(steps),
        step_variable=ints(steps),
        step_input=ints(steps),
        bias_start=ints(steps + 1),
        stamp=filled(len(sizes), -1),
        registers=np.zeros(5, np.int64),
    )


def empty_scratch(plan: Plan, bias_length: int) -> Scratch:
    tables = len(plan.next_table)
    return Scratch(
        bias=np.zeros(bias_length),
        offsets=np.empty(tables + 16 * kernels.TILE_ROWS, np.uint32),
        base=ints(tables),
        stride=ints(tables),
        sums=np.empty(kernels.TILE_ROWS),
        per_state=np.empty(plan.sizes.max(initial=0)),
    )


class Elimination:
    """Eliminates the variables of `order` and keeps the rest. Nothing large is allocated before `run`.

    Buckets are split where a message would pass `row_limit`, and the result is then a lower bound.
    """

    def __init__(self, graph: FactorGraph, order: Ints, row_limit: float = math.inf) -> None:
        self.graph, self.order = graph, order
        steps, axes = len(order), 2 * len(graph.scopes) + 6 * len(order)
        if row_limit < math.inf:
            steps, axes = steps + graph.factor_count, 3 * axes
        while True:
            self.plan = empty_plan(graph.sizes, graph.factor_count, steps, axes)
            self.plan.position[:] = np.arange(len(order), len(order) + graph.variable_count)
            self.plan.position[order] = np.arange(len(order))
            if sized(kernels.make_plan, 4 * axes)(
                graph, np.arange(graph.factor_count), order, order, row_limit, self.plan
            ):
                break
            steps, axes = 2 * steps, 2 * axes
        self.steps = int(self.plan.registers[kernels.STEPS])
        self._offsets = self.plan.offset[: graph.factor_count + self.steps + 1]
        self._rows = self._offsets[graph.factor_count + 1 :] - self._offsets[graph.factor_count : -1]
        self.cells = int(self._rows @ graph.sizes[self.plan.step_variable[: self.steps]])
        self.bytes = 8 * int(self._offsets[-1])

    @property
    def exact(self) -> bool:
        return self.steps == len(self.order)

    @property
    def width(self) -> int:
        """The most variables in one message."""
        return int(lengths(self.plan.axis_start[self.graph.factor_count : len(self._offsets)]).max(initial=0))

    def run(self) -> Iterator[int]:
        self._values = np.empty(self._offsets[-1])
        self._values[: len(self.graph.costs)] = self.graph.costs
        self._scratch = empty_scratch(self.plan, self.plan.bias_start[self.steps])
        run_plan = sized(kernels.run_plan, 2 * self.cells + 50 * self.steps)
        while self.plan.registers[kernels.STEP] < self.steps:
            yield int(run_plan(self.plan, self._scratch, self._values, SLICE))

    def all_tables(self) -> FactorGraph:
        """Inputs and messages. Those that hold no eliminated variable make up what is left of the graph."""
        axis_start = self.plan.axis_start[: len(self._offsets)]
        scopes = self.plan.axis_variable[: axis_start[-1]]
        return self.graph._replace(scope_start=axis_start, scopes=scopes, table_start=self._offsets, costs=self._values)

    def least_cost(self) -> float:
        """Once every variable is eliminated."""
        tables = self.all_tables()
        constants = tables.table_start[:-1][tables.scope_start[1:] == tables.scope_start[:-1]]
        return self.graph.constant + float(tables.costs[constants].sum())

    def complete(self, states: Ints) -> Ints:
        """Fill in the best states of the eliminated variables, given the others."""
        sized(kernels.decode, 20 * self.steps)(self.plan, self._scratch, self._values, states)
        return states
