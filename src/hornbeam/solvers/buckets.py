"""Mini-bucket passes with ever larger tables. Each gives a bound and a solution, and the last is exact elimination."""

import math
from collections.abc import Iterator

from hornbeam._kernels.arrays import ints
from hornbeam.solvers.board import Engine
from hornbeam.solvers.elimination import Elimination
from hornbeam.structure.ordering import greedy_order

_FIRST_LIMIT, _LAST_LIMIT, _GROWTH = 2**8, 2**28, 16
_WORK_PER_CELL = 3


class Buckets(Engine):
    name = "mini-buckets"

    def run(self) -> Iterator[int]:
        board, limit = self.board, _FIRST_LIMIT
        self.share = 1
        while not board.shifted:
            self.upcoming += 100 * len(board.graph.scopes)
            yield 0
        while limit <= _LAST_LIMIT:
            order = yield from greedy_order(
                board.graph, limit * (1 if limit == _FIRST_LIMIT else _GROWTH), complete=True
            )
            exact = order.rows.max() < math.inf
            elimination = Elimination(board.shifted, order.variables, math.inf if exact else limit)
            self.name = "elimination" if elimination.exact else "mini-buckets"
            self.share = 1.0 if elimination.exact else 1 if limit == _FIRST_LIMIT else 0.1
            self.upcoming = _WORK_PER_CELL * elimination.cells
            yield 100 * len(board.graph.scopes)
            if not board.memory.reserve(elimination.bytes):
                return
            self.upcoming = 0
            yield from elimination.run()
            board.offer(elimination.complete(ints(board.graph.variable_count)), self.name)
            board.raise_bound(elimination.least_cost(), self.name)
            board.memory.release(elimination.bytes)
            if elimination.exact:
                return
            del elimination
            limit *= _GROWTH
            self.share = 0.1
            yield 0
