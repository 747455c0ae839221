"""The engines that bound and estimate a sum."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from hornbeam.inference.driver import Engine
from hornbeam.inference.exact.conditioning import conditioned_marginals
from hornbeam.inference.exact.junction_tree import JunctionTree
from hornbeam.inference.planner.eliminating import exact_plan
from hornbeam.inference.planner.pricing import stake
from hornbeam.inference.sums.approximate.chains import Chains
from hornbeam.inference.sums.approximate.core import Core
from hornbeam.inference.sums.approximate.estimator import Estimator
from hornbeam.inference.sums.approximate.forward import ForwardDraws
from hornbeam.inference.sums.approximate.plans import growing_plans, release_spare
from hornbeam.inference.sums.approximate.populations import Populations, drawing_threads
from hornbeam.inference.sums.approximate.weighted_buckets import WeightedBuckets
from hornbeam.inference.sums.board import SumBoard

NAME = "join-graph"


class _Bounder(Engine[SumBoard]):
    """Lowers the upper bound, and hands each plan on as the proposal for the particles."""

    def __init__(self, estimator: Estimator, exact: Sequence[Engine[SumBoard]]) -> None:
        super().__init__(estimator.board)
        self._estimator = estimator
        self._exact = exact
        run, tuning = estimator.board.run, estimator.tuning
        head_start = tuning.head_start * run.threads + tuning.head_start_item * estimator.board.given.extent
        self._start = run.spent + min(head_start, tuning.head_start_share * run.allowance)

    @property
    def waiting(self) -> bool:
        run = self.board.run
        early = run.spent < self._start and run.elapsed < self._estimator.tuning.head_start_seconds_share * run.seconds
        return early and not all(engine.ended or engine.waiting for engine in self._exact)

    def run(self) -> Iterator[int]:
        yield from self.wait()
        self._start = 0
        board, run, estimator = self.board, self.board.run, self._estimator
        core = Core(board.given, board.allowed, run.settings)
        yield from core.prune()
        if core.graph.constant == math.inf:
            board.settle(-math.inf, None, NAME)
            return
        estimator.adopt(core)
        for plan in growing_plans(core.graph, run, run.settings.bounds):
            if isinstance(plan, int):
                yield plan
            else:
                yield from self._bound_by(plan)
            if estimator.satisfied:
                break
        estimator.awaits_proposal = False

    def _bound_by(self, buckets: WeightedBuckets) -> Iterator[int]:
        board, run, estimator = self.board, self.board.run, self._estimator
        for work in buckets.improve(run.settings.bounds.passes):
            if work is None:
                estimator.tighten(upper=-buckets.bound)
            yield work or 0
        if buckets.bound == math.inf or (buckets.exact and not estimator.draws_rows and not estimator.slack):
            board.settle(-buckets.least_cost(), None, NAME)
            return
        last = estimator.proposal
        estimator.propose(buckets, estimator.tuning.least_particles)
        release_spare(run, buckets, last.buckets if last else None)
        if buckets.exact:
            estimator.tighten(lower=-buckets.least_cost(), upper=-buckets.least_cost())
            if not estimator.reservoirs and (
                tree := (yield from exact_plan(JunctionTree, board.graph, run, stake(run)))
            ):
                marginals, log_total = yield from conditioned_marginals(tree)
                board.settle(log_total, marginals, NAME)


def approximate_engines(
    board: SumBoard, exact: Sequence[Engine[SumBoard]] = (), estimator: Estimator | None = None
) -> list[Engine[SumBoard]]:
    """They give the `exact` engines a head start."""
    run = board.run
    estimator = estimator or Estimator(board)
    tuning = estimator.tuning
    first, second, *others = np.random.default_rng(run.seed).spawn(drawing_threads(estimator) + 2)
    engines = [
        _Bounder(estimator, tuple(exact)),
        Chains(estimator, first),
        ForwardDraws(estimator, second),
        *(Populations(estimator, own) for own in others),
    ]
    for engine in engines:
        engine.share = tuning.bounding_share if isinstance(engine, _Bounder) else tuning.drawing_share
    return engines
