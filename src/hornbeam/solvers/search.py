"""Branch and bound under a rising ceiling.

Each round proves that nothing costs less than its ceiling, or finds the optimum. A low ceiling prunes so hard that the
model falls apart, so early rounds are cheap; they raise the bound, and teach the variable order to the later ones.
"""

import math
from collections.abc import Generator, Iterator

import numpy as np

from hornbeam._kernels import search as kernels
from hornbeam._kernels.arrays import filled, ints
from hornbeam._kernels.jit import compiled
from hornbeam._kernels.shift import ENTRY_TOP, OVERFLOW, TRAIL_TOP
from hornbeam.solvers.board import TOLERANCE, Board, Engine
from hornbeam.solvers.reduction import Reduction
from hornbeam.solvers.shifting import Shifter
from hornbeam.structure.incidence import incidence_of
from hornbeam.structure.separators import join_graph
from hornbeam.work import SLICE

_SLACK = TOLERANCE / 10
_GROWTH = 4.0  # of the work from one round to the next


class _OutOfMemoryError(Exception):
    pass


class _Tree:
    """The search of one graph: the board's own, or what a wider collapse leaves of it."""

    def __init__(self, board: Board, reduction: Reduction | None = None) -> None:
        self.board, self.reduction = board, reduction
        self.graph = reduction.graph if reduction else board.graph
        self._reserved, self._room = 0, 0

    def build(self) -> Iterator[int]:
        graph = self.graph
        self._reserve(500 * graph.factor_count + 100 * len(graph.scopes))
        incidence = incidence_of(graph) if self.reduction else self.board.incidence
        join = join_graph(graph, incidence)
        yield 300 * len(graph.scopes)
        self._reserve(Shifter.bytes_needed(graph, join))
        self.shifter = Shifter(graph, incidence, join)
        yield 10 * len(graph.costs)

    def release(self) -> None:
        self.board.memory.release(self._reserved)

    def _reserve(self, size: int) -> None:
        if not self.board.memory.reserve(size):
            raise _OutOfMemoryError
        self._reserved += size

    def _grow_stacks(self) -> None:
        lists, factors = self.shifter.lists, self.graph.factor_count
        count, self._room = len(lists.closed), 4 * self._room or 4
        entries, trail, parts = (
            self._room * len(self.graph.costs),
            self._room * 8 * factors + 2 * count,
            self._room * 8 * count,
        )
        frames = kernels.FRAME * self._room * (count + 2)
        self._reserve(12 * entries + 8 * (trail + parts + frames))
        grown = lists._replace(entry_cell=np.empty(entries, np.uint32), entry_cost=ints(entries), trail=ints(trail))
        used, trailed = lists.registers[ENTRY_TOP], lists.registers[TRAIL_TOP]
        grown.entry_cell[:used], grown.entry_cost[:used] = lists.entry_cell[:used], lists.entry_cost[:used]
        grown.trail[:trailed] = lists.trail[:trailed]
        self.shifter.lists = grown
        self._tree = kernels.Tree(
            ints(frames), ints(parts), filled(count, 0), filled(factors, 0), ints(count), ints(count), ints(count)
        )
        self._tree.parts[0], self._tree.parts[1 : count + 1] = count, self.shifter.join.order
        registers = lists.registers
        registers[kernels.PART_TOP], registers[kernels.SCALE] = count + 1, int(self.shifter.scale)
        registers[kernels.SLACK], registers[OVERFLOW] = int(_SLACK * self.shifter.scale), 0

    @property
    def worth_finding(self) -> float:
        return self.board.cost - max(_SLACK, self.board.enough - _SLACK)

    def tighten(self, sweeps: int) -> Iterator[int]:
        for _ in range(sweeps):
            yield from self.shifter.sweep(directed=True, ceiling=self.worth_finding)
            self.board.raise_bound(self.shifter.bound, Search.name)

    def explore(self, ceiling: float, work_limit: float = math.inf) -> Generator[int, None, float]:
        """One round. Returns its work, or `inf` if it passed the limit, after which the tree is of no more use."""
        shifter, work = self.shifter, 0
        if not self._room:
            self._grow_stacks()
        shifter.lists.stale[:] = True
        while True:
            units = shifter.units_of(min(ceiling, self.worth_finding))
            status = compiled(kernels.search)(
                shifter.join.separators, shifter.incidence, shifter.lists, self._tree, units, SLICE // 2
            )
            if status == kernels.SOLUTION:
                states = shifter.lists.states
                self.board.offer(self.reduction.lift(states) if self.reduction else states, Search.name)
            elif status == kernels.EXHAUSTED:
                self.board.raise_bound(shifter.cost_of(shifter.lists.registers[kernels.MARK]), Search.name)
            elif status == kernels.OUT_OF_ROOM:
                self._grow_stacks()
                shifter.lists.stale[:] = True
            done = shifter.take_work()
            work += done
            yield done
            if status == kernels.EXHAUSTED:
                return work
            if work > work_limit:
                return math.inf


class Search(Engine):
    """Shifts costs for all the engines, and then searches, unless it is `bound_only`."""

    name = "search"

    def __init__(self, board: Board, row_limit: int, *, bound_only: bool = False) -> None:
        super().__init__(board)
        self._row_limit, self._bound_only = row_limit, bound_only
        self._tree = _Tree(board)

    def run(self) -> Iterator[int]:
        try:
            yield from self._shift_costs()
            if not self._bound_only:
                yield from self._raise_ceiling()
        except _OutOfMemoryError:
            pass
        self.board.shifted = self.board.shifted or self.board.graph
        self._tree.release()
        del self._tree

    def _shift_costs(self) -> Iterator[int]:
        self.share = 3
        yield from self._tree.build()
        shifter = self._tree.shifter
        for sweep in range(4):
            yield from shifter.sweep(directed=sweep < 4 - 1)
            self.board.raise_bound(shifter.bound, self.name)
        if shifter.bound < math.inf:
            self.board.shifted = shifter.shifted_graph()

    def _raise_ceiling(self) -> Iterator[int]:
        board, step, last_work, wider_at = self.board, 0.25, 0.0, 3e7
        while True:
            tree = self._tree
            yield from tree.tighten(2)
            floor = max(board.bound, tree.shifter.bound)
            ceiling = floor + step if floor + 1.5 * step < board.cost else math.inf
            work = yield from tree.explore(ceiling)
            if ceiling == math.inf:
                return
            growth = max(work / last_work, 1.0) if last_work and work > 200 * len(tree.graph.scopes) else 1.0
            rounds_left = (board.cost - ceiling) / step
            hopeless = math.log(growth) * rounds_left > math.log(3e10 / work) if board.cost < math.inf else False
            self.share = 0.15 if hopeless else 3
            step *= min(max(math.log(4) / math.log(growth + 1e-9), 0.5), 1.6)
            last_work = work
            if work > wider_at and not hopeless:
                wider_at = math.inf
                yield from self._try_wider(ceiling, work)
                if self._tree is not tree:
                    wider_at, last_work = 8 * work, 0.0

    def _try_wider(self, ceiling: float, work: float) -> Iterator[int]:
        """Larger tables make a node dearer and its bound stronger. Repeat a round with them, and keep the faster."""
        self._row_limit *= 8
        reduction = Reduction(self.board.graph, np.ones(self.board.graph.sizes.sum(), np.bool_))
        yield from reduction.collapse(self._row_limit, self.board.memory)
        if reduction.settled:
            self.board.offer(reduction.lift(ints(0)), self.name)
            self.board.raise_bound(reduction.graph.constant, self.name)
            return
        wider, wider_work = _Tree(self.board, reduction), math.inf
        try:
            yield from wider.build()
            yield from wider.tighten(8)
            wider_work = yield from wider.explore(ceiling, 1.5 * work)
        except _OutOfMemoryError:
            pass
        if wider_work < math.inf:
            self._tree, wider = wider, self._tree
        wider.release()
