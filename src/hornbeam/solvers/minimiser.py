"""Finds the least cost of a graph: reduces it, and sets a method's engines to work on what is left."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from hornbeam._kernels.arrays import Flags, Ints, ints
from hornbeam._kernels.graph import FactorGraph
from hornbeam.solvers.annealing import Annealer
from hornbeam.solvers.board import Best, Board, Engine
from hornbeam.solvers.buckets import Buckets
from hornbeam.solvers.chain import Chain
from hornbeam.solvers.driver import Budget, run_engines
from hornbeam.solvers.elimination import Elimination
from hornbeam.solvers.memory import Memory
from hornbeam.solvers.options import Options
from hornbeam.solvers.reduction import Reduction, least_possible_cost
from hornbeam.solvers.search import Search
from hornbeam.solvers.solver import Solver
from hornbeam.structure.ordering import exact_order
from hornbeam.work import finish

METHODS = ("auto", "elimination", "annealing", "search")
ROW_LIMIT = 512  # the largest table that collapsing may leave
_FIRST_ROW_LIMIT = 32  # while pruning still pays, since that is faster on small tables


class Minimiser(Solver):
    def __init__(self, graph: FactorGraph, allowed: Flags, method: str, options: Options, gap: float = 0.0) -> None:
        self._allowed, self._method, self._options = allowed, method, options
        self._board = Board(graph, options.new_memory(), gap)

    @property
    def cost(self) -> float:
        return self._board.cost

    @property
    def bound(self) -> float:
        return self._board.bound

    @property
    def method(self) -> str:
        """The engine that gave the proof, or else the solution."""
        board = self._board
        return board.bounder if board.finished or not board.best else board.best.finder

    def states(self) -> Ints:
        assert self._board.best
        return self._reduction.lift(self._board.best.states)

    def run(self, budget: Budget, watch: Callable[[], None]) -> None:
        super().run(budget, watch)
        board = self._board
        if self._reduction.settled:
            board.best = Best(ints(0), board.graph.constant, "elimination")
            board.raise_bound(board.graph.constant, "elimination")
        elif board.cost == math.inf or board.bound == -math.inf:
            self._make_do()

    def _solve(self, budget: Budget, watch: Callable[[], None]) -> None:
        board = self._board
        board.memory.require(Reduction.bytes_needed(board.graph))
        self._reduction = Reduction(board.graph, self._allowed)
        try:
            budget.run(self._reduce(board.memory), watch)
        finally:
            board.graph = self._reduction.graph
        if not self._reduction.settled:
            threads = self._options.thread_count()
            run_engines(board, self._engines(threads), budget, threads, watch)

    def _reduce(self, memory: Memory) -> Iterator[int]:
        reduction = self._reduction
        yield from reduction.simplify(min(_FIRST_ROW_LIMIT, ROW_LIMIT), memory)
        if not reduction.settled:
            yield from reduction.collapse(ROW_LIMIT, memory)
        if self._method == "elimination" and not reduction.settled:
            order = yield from exact_order(reduction.graph)
            if not order or not memory.reserve(8 * int(order.rows.sum())):
                raise memory.too_wide()
            yield from reduction.eliminate(Elimination(reduction.graph, order.variables))

    def _engines(self, threads: int) -> list[Engine]:
        board, generators = self._board, np.random.default_rng(self._options.seed).spawn(threads)
        search = Search(board, ROW_LIMIT, bound_only=self._method == "annealing")
        if self._method == "search":
            return [search]
        return [*(Annealer(board, generator) for generator in generators), search, Buckets(board)]

    def _make_do(self) -> None:
        """When a limit came before the engines had anything: a greedy solution, and the plainest bound."""
        board, graph = self._board, self._board.graph
        board.raise_bound(least_possible_cost(graph), Search.name)
        if not board.best:
            chain = Chain(graph, board.incidence, np.random.default_rng(self._options.seed), 0)
            finish(chain.sweep(np.zeros(3)))
            board.offer(chain.states, Annealer.name)
