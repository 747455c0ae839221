"""Seeks the least cost of a graph by running its high-order recurrent network, with no help from other methods."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from hornbeam._kernels.arrays import Flags, lengths
from hornbeam._kernels.graph import FactorGraph
from hornbeam.errors import ImpossibleEvidenceError
from hornbeam.inference import outcome as outcomes
from hornbeam.inference.best.board import TOLERANCE
from hornbeam.inference.outcome import Method, Publish, Solution
from hornbeam.model.factors import cost_at
from hornbeam.recurrent.runner import Outcome, Runner
from hornbeam.recurrent.schedule import Schedule
from hornbeam.recurrent.translation import Conditioned, Recipe, Scale, listed_size, translate
from hornbeam.runtime.run import LimitReachedError, Run

_FIRST_ZERO_COST = 1.0  # in typical spans of a table
_ZERO_COST_GROWTH = 2.0


def recurrent_method(method: str, gap: float, settings: Mapping[str, Any]) -> Method:
    """The outcome's `trace` is that of the run that found the answer."""
    return _Restarts(method, gap, **settings).solve


class _Restarts:
    def __init__(self, method: str, gap: float, **settings: Any) -> None:
        self._gap = max(gap, TOLERANCE)
        encoding = settings.pop("encoding", "penalty" if "penalty" in settings else "softmax")
        self._recipe = Recipe(encoding, settings.pop("penalty", None), settings.pop("zero_cost", None))
        self._schedule = Schedule(**settings)
        self._runner: Runner | None = None
        self._best = outcomes.Outcome(method=method)

    def solve(self, graph: FactorGraph, allowed: Flags, run: Run, publish: Publish) -> None:
        try:
            self._conditioned = Conditioned(graph, allowed)
            self._best = self._best.lifted(self._conditioned.lift)
            run.finish(self._restarts(run), lambda: publish(self._best))
        except ImpossibleEvidenceError:
            self._best = self._best._replace(bound=math.inf)
        except (LimitReachedError, KeyboardInterrupt):
            if self._runner and (outcome := self._runner.cut_short()):
                self._offer(outcome)
            raise
        finally:
            publish(self._best)

    def _restarts(self, run: Run) -> Iterator[int]:
        graph = self._conditioned.graph
        scale = Scale.of(graph)
        self._best = self._best._replace(bound=graph.constant + float(scale.least.sum()))
        run.memory.require(self._bytes_needed(graph))
        # A zero that is cheap enough to cross anneals far better. It grows for as long as runs end on one.
        adaptive = self._recipe.zero_cost is None and bool(np.isinf(graph.costs).any())
        recipe = replace(self._recipe, zero_cost=_FIRST_ZERO_COST * scale.typical) if adaptive else self._recipe
        enough = float((scale.largest - scale.least).sum()) + 1
        generator = np.random.default_rng(run.seed)
        built = None
        for _ in range(self._schedule.restarts):
            if recipe is not built:
                self._translation = yield from translate(graph, recipe)
                built = recipe
                self._runner = Runner(
                    self._translation.graph, self._best.method, self._schedule, generator, self._translation.suited
                )
                yield from self._runner.prepare()
            assert self._runner
            cost = self._offer((yield from self._runner.run()))
            if self._best.cost <= self._best.bound + self._gap:
                return
            if adaptive and cost == math.inf and self._translation.zero_cost < enough:
                recipe = replace(recipe, zero_cost=_ZERO_COST_GROWTH * self._translation.zero_cost)
        raise LimitReachedError("restarts")

    def _bytes_needed(self, graph: FactorGraph) -> int:
        pairs = float(np.square(graph.sizes, dtype=np.float64).sum()) if self._recipe.encoding == "penalty" else 0
        slots = int(lengths(graph.scope_start) @ lengths(graph.table_start))
        return int(5 * listed_size(graph) + 80 * (slots + pairs + graph.extent))

    def _offer(self, outcome: Outcome) -> float:
        """Keep the outcome if it is the best, by its cost on the graph's own tables. Returns that cost."""
        if len(self._translation.broken_variables(outcome.best)):
            return math.inf
        states = self._translation.states(outcome.best)
        cost = cost_at(self._conditioned.graph, states)
        if cost < self._best.cost:
            self._best = self._best._replace(found=(Solution(states, cost),), trace=outcome.trace)
        return cost
