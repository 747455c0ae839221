"""Draws populations of particles, whose estimates of the sum bound it and weigh their beliefs."""

import itertools
import math
from collections.abc import Generator, Iterator

import numpy as np

from hornbeam._kernels.arrays import Floats, Ints, Words, ints
from hornbeam._kernels.chance import random_state
from hornbeam._kernels.jit import compiled
from hornbeam._kernels.sums.particles import Particles, extend_particles
from hornbeam.inference.driver import Engine
from hornbeam.inference.sums.approximate.betting import is_time_to_bet, log_mean_bounds
from hornbeam.inference.sums.approximate.estimator import Estimator, Proposal
from hornbeam.inference.sums.board import SumBoard
from hornbeam.runtime.work import SLICE

_BETTING_WORK = 2500  # for each population
_BISECTING_WORK = 600_000  # and for all of them
_POPULATION_WORK = 60_000  # the interpreter's
_LIFTING_WORK = 30  # for each state drawn
_LIFTING_BYTES = 40


def population_bytes(proposal: Proposal) -> int:
    sizes = proposal.buckets.graph.sizes
    return proposal.particles * (4 * len(sizes) + 8 * int(sizes.max(initial=0)) + 30)


def drawing_threads(estimator: Estimator) -> int:
    run, tuning = estimator.board.run, estimator.tuning
    each = _LIFTING_BYTES * tuning.drawn_particles * estimator.board.given.variable_count
    return run.memory.threads_within(tuning.drawn_memory_share, each, run.threads)


def draw_population(
    proposal: Proposal, chance: Words, reference: Ints | None = None
) -> Generator[int, None, tuple[float, Particles]]:
    """Returns ln of an unbiased estimate of the sum, and equally weighted particles."""
    buckets = proposal.buckets
    count = proposal.particles
    sizes = buckets.graph.sizes
    particles = Particles(
        states=np.zeros((len(sizes), count), np.int32),
        paid=np.zeros(count),
        state_costs=np.empty(count * sizes.max(initial=0)),
        shares=np.empty(count),
        cells=ints(count),
        copied=np.empty(count, np.int32),
        reference=ints(0) if reference is None else reference,
    )
    steps = buckets.steps
    cost = buckets.least_cost()
    while steps and cost < math.inf:
        steps, paid, work = compiled(extend_particles)(buckets.plan, buckets.values, particles, chance, steps, SLICE)
        cost += paid
        yield work
    return -cost, particles


def _until_unfinished(logs: list[float]) -> Floats:
    return np.fromiter(itertools.takewhile(lambda log: not math.isnan(log), logs), np.float64)


class Populations(Engine[SumBoard]):
    def __init__(self, estimator: Estimator, generator: "np.random.Generator") -> None:
        super().__init__(estimator.board)
        self._estimator = estimator
        self._generator = generator
        self._chance = random_state(generator)

    @property
    def waiting(self) -> bool:
        return self._estimator.awaits_proposal

    def run(self) -> Iterator[int]:
        yield from self.wait()
        estimator, memory = self._estimator, self.board.run.memory
        while not estimator.satisfied and (proposal := estimator.proposal):
            if memory.reserve(size := population_bytes(proposal)):
                yield from self._draw(proposal)
                memory.release(size)
            elif proposal.particles > 1:
                estimator.propose(proposal.buckets, proposal.particles // 2)
            else:
                return

    def _draw(self, proposal: Proposal) -> Iterator[int]:
        estimator = self._estimator
        before = self.spent
        with estimator.lock:
            proposal.logs.append(math.nan)
            count = len(proposal.logs)
        log_total, particles = yield from draw_population(proposal, self._chance)
        whole = None
        if log_total > -math.inf:
            assert estimator.core
            spacing = max(proposal.particles // estimator.tuning.drawn_particles, 1)
            rows = particles.states[:, self._generator.integers(spacing) :: spacing].T.astype(np.int64)
            estimator.particle = rows[self._generator.integers(len(rows))].copy()
            whole = estimator.core.whole_rows(rows if estimator.draws_rows else rows[:1], self._chance)
        estimator.add_population(proposal, log_total, whole)
        proposal.logs[count - 1] = log_total
        yield _POPULATION_WORK + (0 if whole is None else _LIFTING_WORK * whole.size)
        # Those that die out finish sooner, so bets on them in the order of finishing would not be fair.
        if is_time_to_bet(count) and len(logs := _until_unfinished(proposal.logs)):
            estimator.tighten(*log_mean_bounds(logs, -proposal.buckets.bound, proposal.serial))
            self._grow_if_uneven(proposal, logs, self.spent - before)
            yield _BETTING_WORK * count + _BISECTING_WORK

    def _grow_if_uneven(self, proposal: Proposal, logs: Floats, work: int) -> None:
        estimator, run, tuning = self._estimator, self.board.run, self._estimator.tuning
        weights = np.exp(logs - max(logs.max(), -1e300))
        evenness = weights.sum() ** 2 / max(len(logs) * (weights @ weights), 1)
        affordable = run.planned / (work * tuning.least_populations)
        fitting = run.memory.left / (population_bytes(proposal) * (run.threads + 1))
        wanted = 4 if evenness < tuning.very_uneven_share else 2 if evenness < tuning.even_share else 1
        growth = max(factor for factor in (1, 2, 4) if factor <= max(min(wanted, affordable, fitting), 1))
        with estimator.lock:
            if len(logs) >= tuning.judged_after and growth > 1 and proposal is estimator.proposal:
                estimator.propose(proposal.buckets, growth * proposal.particles)
