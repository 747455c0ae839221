"""What the engines share: the graph, the best solution, and the best bound."""

import math
import threading
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hornbeam._kernels.arrays import Ints, ints
from hornbeam._kernels.best.recombine import recombine
from hornbeam._kernels.graph import FactorGraph, Incidence, total_cost
from hornbeam._kernels.jit import compiled
from hornbeam.graphs.incidence import incidence_of
from hornbeam.inference.outcome import Outcome, Solution
from hornbeam.runtime.memory import Memory
from hornbeam.runtime.settings import DEFAULTS, Settings

TOLERANCE = 1e-6  # a solution is proved when nothing can cost this much less
SLACK = TOLERANCE / 10  # a solution must be better by this much to be worth finding, or ties would never end
TIE = 1e-9  # costs this close differ only by rounding


class Best(NamedTuple):
    states: Ints
    cost: float  # `inf` while it holds a zero
    finder: str


class Board:
    """Engines need a reduced graph: scopes are sorted, every variable is in one, and every table has a finite cost."""

    def __init__(self, graph: FactorGraph, memory: Memory, enough: float = 0.0, settings: Settings = DEFAULTS) -> None:
        self.graph = graph
        self.memory = memory
        self.enough = enough
        self.settings = settings
        self.shifted: FactorGraph | None = None  # the same scopes and totals, once costs have been evened out
        self.best: Best | None = None
        self.last_donor: Ints | None = None
        self.bound, self.bounder = -math.inf, ""
        self._lock = threading.Lock()

    @cached_property
    def incidence(self) -> Incidence:
        return incidence_of(self.graph)

    @property
    def cost(self) -> float:
        return self.best.cost if self.best else math.inf

    @property
    def is_dense(self) -> bool:
        """If so, bounds are mostly weak and dear, and sweeps are strong."""
        return len(self.graph.scopes) >= self.settings.annealing.dense_degree * self.graph.variable_count

    @property
    def finished(self) -> bool:
        return self.bound >= self.cost - max(TOLERANCE, self.enough)

    @property
    def worth_finding(self) -> float:
        """A search may leave out all that costs this much or more."""
        return self.cost - max(SLACK, self.enough - SLACK)

    def cost_of(self, states: Ints) -> float:
        return compiled(total_cost)(self.graph, states)

    def cross(self, solution: Best | None, donor: Ints, finder: str) -> Best:
        """The solution with those parts of the donor that improve it."""
        graph, solution = self.graph, solution or Best(donor, math.inf, finder)
        self.last_donor = donor
        crossed, seen = solution.states.copy(), np.zeros(graph.variable_count + graph.factor_count, np.bool_)
        compiled(recombine)(graph, self.incidence, crossed, donor, ints(graph.variable_count), seen)
        cost = self.cost_of(crossed)
        return Best(crossed, cost, finder if cost < solution.cost - TIE else solution.finder)

    def offer(self, states: Ints, finder: str) -> None:
        with self._lock:
            self.best = self.cross(self.best, states, finder)

    def raise_bound(self, bound: float, bounder: str) -> None:
        """No solution costs less than `bound`."""
        with self._lock:
            if bound > self.bound:
                self.bound, self.bounder = float(bound), bounder

    def outcome(self) -> Outcome:
        # A search drops what cannot beat its best solution, so its bound holds only beside that one: read it second.
        bound, bounder, best = self.bound, self.bounder, self.best
        if not best:
            return Outcome((), bound, bounder)
        return Outcome((Solution(best.states, best.cost),), bound, bounder if self.finished else best.finder)
