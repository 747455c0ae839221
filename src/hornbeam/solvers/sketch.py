"""A first answer for a huge graph, from messages on the graph as it is. Reducing it would take many times longer."""

import math
import threading
from collections.abc import Callable, Iterator

import numpy as np

from hornbeam._kernels.arrays import Flags, Ints, ints
from hornbeam._kernels.graph import FactorGraph
from hornbeam._kernels.reinforce import RULED_OUT
from hornbeam.solvers.board import Board, Engine
from hornbeam.solvers.chain import penalty_for
from hornbeam.solvers.driver import Budget, LimitReachedError, run_engines
from hornbeam.solvers.memory import Memory
from hornbeam.solvers.options import Options
from hornbeam.solvers.reinforcement import Job, Reinforcement

_FIRST_PASSES, _LATER_PASSES = 2, (16, 64, 256)
_WORK_PER_LOOP = 2500  # what a run may take: without loops, reducing soon gives the exact answer
_WORTHWHILE = 0.02  # of the gap that is left: the gain after which a longer run follows
_NOISE = 1e-3  # in penalties
_CLOSING_WORK = 10  # for each place in a scope


class _Hand(Engine):
    """Takes its turn at jobs that all threads share."""

    def __init__(self, board: Board, jobs: Iterator[Job], lock: threading.Lock) -> None:
        super().__init__(board)
        self._jobs, self._lock = jobs, lock

    def run(self) -> Iterator[int]:
        while True:
            with self._lock:
                job = next(self._jobs, None)
            if job is None:
                return
            yield job()


class Sketch:
    def __init__(self, graph: FactorGraph, allowed: Flags) -> None:
        self._graph, self._allowed = graph, allowed
        self.states, self.cost, self.bound = ints(0), math.inf, -math.inf

    def run(self, memory: Memory, options: Options, budget: Budget, watch: Callable[[], None]) -> None:
        graph, minima = self._graph, self._graph.table_minima()
        self.bound = graph.constant + float(minima.sum())
        size = Reinforcement.bytes_needed(graph)
        if self.bound == math.inf or not memory.reserve(size):
            return
        self._board, reinforcement = Board(graph, memory), Reinforcement(graph)
        jobs = self._jobs(reinforcement, penalty_for(graph, minima), np.random.default_rng(options.seed))
        threads, lock = options.thread_count(), threading.Lock()
        try:
            with budget.keeping(_CLOSING_WORK * len(graph.scopes)):
                run_engines(
                    self._board, [_Hand(self._board, jobs, lock) for _ in range(threads)], budget, threads, watch
                )
        except (LimitReachedError, KeyboardInterrupt):
            self._consider(reinforcement, reinforcement.best_states())
            raise
        finally:
            memory.release(size)

    def _jobs(self, reinforcement: Reinforcement, penalty: float, generator: np.random.Generator) -> Iterator[Job]:
        graph = self._graph
        loops = len(graph.scopes) - graph.variable_count - graph.factor_count
        most = _WORK_PER_LOOP * loops / reinforcement.pass_work
        affordable = [passes for passes in _LATER_PASSES if min(passes, 64) <= most]
        for passes in (_FIRST_PASSES, *affordable):
            bias = np.where(self._allowed, generator.random(len(self._allowed)) * _NOISE * penalty, RULED_OUT)
            yield from reinforcement.jobs(bias, passes, penalty)
            before = self.cost
            self._consider(reinforcement, reinforcement.states)
            if passes > _FIRST_PASSES and not before - self.cost > _WORTHWHILE * (self.cost - self.bound):
                return

    def _consider(self, reinforcement: Reinforcement, states: Ints) -> None:
        allowed = self._allowed[reinforcement.state_start[:-1] + states].all()
        cost = self._board.cost_of(states) if allowed else math.inf
        if cost <= self.cost:
            self.states, self.cost = states.copy(), cost
