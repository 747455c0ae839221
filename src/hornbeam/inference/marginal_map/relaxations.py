"""Ordinary searches for the best states, on graphs that stand in for the sum. Their solutions are scored exactly."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from hornbeam._kernels.arrays import Ints
from hornbeam._kernels.graph import FactorGraph
from hornbeam.graphs.incidence import factor_of_slot
from hornbeam.inference.best.board import TIE
from hornbeam.inference.best.in_slices import SlicedMinimum
from hornbeam.inference.driver import Engine
from hornbeam.inference.marginal_map.board import MarginalBoard
from hornbeam.inference.marginal_map.scoring import Scorer
from hornbeam.inference.reduce.reduction import Reduction
from hornbeam.inference.sums.approximate.plans import growing_plans, release_spare
from hornbeam.inference.sums.approximate.weighted_buckets import WeightedBuckets
from hornbeam.model.factors import some_factors


class _StandIn(Engine[MarginalBoard]):
    def __init__(self, board: MarginalBoard) -> None:
        super().__init__(board)
        self._scorer = Scorer(board.whole)

    def _search(self, graph: FactorGraph, start: Ints, most_work: float, *, bounds: bool) -> Iterator[int]:
        """On a graph with the same variables. If it `bounds` the cost of every answer, so does its own bound."""
        board, run = self.board, self.board.run
        tuning = run.settings.marginal_map
        began = self.spent
        scored_cost, scored_at = math.inf, -math.inf
        with run.memory.lending(tuning.search_memory_share) as memory:
            if not memory.reserve(Reduction.bytes_needed(graph)):
                return
            search = SlicedMinimum(graph, memory, run.settings, run.seed + 1, start)
            for work in itertools.chain(search.steps(), [None]):
                yield work or 0
                found = search.outcome()
                last = work is None or self.spent - began > most_work
                if bounds:
                    board.raise_bound(found.bound, self.name)
                if last or self.spent > scored_at + tuning.scoring_work * board.whole.cells:
                    # States that only tie with the stand-in's best, or nearly, can have a far larger sum.
                    states = found.solution().states if found.cost < scored_cost - TIE else search.take_donor()
                    if states is not None:
                        board.offer((yield from self._scorer.score(states)), "annealing")
                        scored_cost, scored_at = found.cost, self.spent
                if last:
                    return


class Explanations(_StandIn):
    """Searches for the most probable states of all the variables that are left, named or not."""

    name = "annealing"

    def __init__(self, board: MarginalBoard, start: Ints) -> None:
        super().__init__(board)
        self._start = start
        self.share = board.run.settings.marginal_map.explaining_share

    def run(self) -> Iterator[int]:
        yield from self._search(self.board.whole.graph, self._start, math.inf, bounds=False)


class Bounds(_StandIn):
    """Weighted mini-buckets with ever larger tables. What each leaves over the named variables is then searched."""

    name = "mini-buckets"

    def run(self) -> Iterator[int]:
        board, run = self.board, self.board.run
        tuning, bounds = run.settings.marginal_map, run.settings.marginal_bounds
        self.share = tuning.bounding_share
        for plan in growing_plans(board.whole.graph, run, bounds, board.whole.over):
            if isinstance(plan, int):
                yield plan
                continue
            hopeless = board.guide is not None and board.cost - board.bound > tuning.hopeless_gap
            self.share = tuning.least_share if hopeless else tuning.bounding_share
            began = self.spent
            for work in plan.improve(bounds.passes):
                if work is None:
                    board.raise_bound(plan.bound, self.name)
                yield work or 0
            board.offer((yield from self._scorer.score(plan.complete(np.zeros_like(plan.graph.sizes)))), self.name)
            self._keep_the_tighter(plan)
            assert board.best
            most_work = max(tuning.relaxed_work * (self.spent - began), tuning.relaxed_share * run.planned)
            if run.memory.holds(2 * plan.bytes):  # for a copy of its tables, and their places
                yield from self._search(_left_over(plan), board.best.states * board.whole.over, most_work, bounds=True)

    def _keep_the_tighter(self, plan: WeightedBuckets) -> None:
        board, last = self.board, self.board.guide
        if better := not last or plan.bound > last.bound:
            board.guide = plan
        release_spare(board.run, plan, last if better else plan)


def _left_over(buckets: WeightedBuckets) -> FactorGraph:
    """The tables and messages that hold named variables alone, before any of those is eliminated."""
    tables, plan, factors = buckets.all_tables(), buckets.plan, buckets.graph.factor_count
    is_summed = plan.position < buckets.summed
    kept = np.bincount(factor_of_slot(tables), is_summed[tables.scopes], tables.factor_count) == 0
    kept[factors:] &= is_summed[plan.step_variable[: buckets.steps]]
    return some_factors(tables, np.flatnonzero(kept))._replace(sizes=np.where(is_summed, 1, tables.sizes))
