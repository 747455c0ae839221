"""Plans a contraction: a tree worth its planning time, sliced until it fits."""

import math
from collections.abc import Generator
from typing import NamedTuple

import numpy as np

from hornbeam._kernels.arrays import Flags
from hornbeam._kernels.graph import FactorGraph
from hornbeam.graphs.greedy import Order
from hornbeam.graphs.ordering import starting_order
from hornbeam.graphs.trees import TreeSearch, search_from, tree_of
from hornbeam.inference.exact.contraction import Contraction, paired
from hornbeam.runtime.run import Run
from hornbeam.runtime.work import counted

_LAYOUT_WORK = 500  # for each factor


def contraction_plan(
    graph: FactorGraph,
    run: Run,
    most_work: float,
    *,
    clamped: Flags | None = None,
    backwards: bool = False,
    read: Flags | None = None,
    repeats: float = 1,
    order: Order | None = None,
    least_slices: int = 1,
) -> Generator[int, None, Contraction | None]:
    """A plan that takes at most this work each time it runs, with its memory reserved. None if there is none.

    `backwards` and `read` ask for a gradient, as of a `Contraction`. A plan for many `repeats` is searched for longer.
    `order` is a `starting_order`, if one is at hand.
    """
    clamped = (graph.sizes == 1) | (False if clamped is None else clamped)
    order = order or (yield from starting_order(graph, clamped, run.settings.ordering))
    planner = _Planner(graph, paired(graph), run, most_work, clamped, backwards, read, repeats, order, least_slices)
    while True:  # again, if other engines have since taken the memory that the plan counted on
        plan, spent = yield from counted(planner.attempt())
        if not plan or run.memory.reserve(int(plan.bytes)):
            return plan
        planner = planner._replace(most_work=planner.most_work - spent)


class _Planner(NamedTuple):
    graph: FactorGraph
    whole: FactorGraph
    run: Run
    most_work: float
    clamped: Flags
    backwards: bool
    read: Flags | None
    repeats: float
    order: Order
    least_slices: int

    def price(self, plan: Contraction) -> float:
        """Idle threads, cache misses and fresh memory cost time too, so a plan that fits may gain from more slices."""
        tuning = self.run.settings.trees
        misses = tuning.uncached_excess * math.log2(max(plan.table_bytes / tuning.thrifty_from, 1))
        return plan.occupancy() * (1 + misses) + tuning.fresh_byte_work * plan.bytes / self.repeats

    def attempt(self) -> Generator[int, None, Contraction | None]:
        """Anneal and slice in turn, until a plan fits and more slices would not pay."""
        graph, whole, run, most_work, clamped, backwards, read, repeats, order, wanted = self
        threads = run.threads
        tuning = run.settings.trees
        search = search_from(whole, *order, tuning.entry_price, tuning)
        if not search and order.cells(graph) == math.inf:
            return None
        pairs = search.pairs if search else tree_of(whole, order.variables)
        sliced = np.zeros(0, np.int64)
        both_ways = backwards or (read is not None and bool(read.any()))
        product_work = tuning.product_work * (tuning.backwards_factor if both_ways else 1)
        layout_work = _LAYOUT_WORK * graph.factor_count * (1 + both_ways)
        slices = 1
        best = None
        while True:
            if search:
                runs_each = repeats / threads
                yield from search.refine(
                    product_work * slices * runs_each, most_work * runs_each, self._threads(search)
                )
                if search.cost * product_work * slices > tuning.price_doubt * most_work:
                    return best
                pairs = search.pairs
            plan = Contraction(
                graph, pairs, clamped, sliced, read, backwards=backwards, threads=threads, search=search, whole=whole
            )
            yield layout_work
            if plan.work > most_work or plan.work == math.inf:
                return best
            if plan.work < 2 * tuning.least_slice_work * slices:
                wanted = 1
            fitting = [plan] if run.memory.holds(int(plan.bytes)) else []
            idles = plan.occupancy() > tuning.idling * plan.work > tuning.shared_from
            if fitting and idles:
                fitting += yield from self._variants(plan, layout_work)
            cheapest = min(fitting or [plan], key=self.price)
            enough = best if best and best.slices >= wanted else None
            patience = tuning.slicing_patience if plan.table_bytes > tuning.patient_from else 1
            if enough and self.price(cheapest) >= patience * self.price(enough):
                return best
            if fitting:
                best = min(cheapest, enough or cheapest, key=self.price)
                still_idles = idles and cheapest is plan
                if slices >= wanted and cheapest.table_bytes < tuning.thrifty_from and not still_idles:
                    return best
            held = plan.entries_holding() * (1 - 1 / graph.sizes) / np.log(np.maximum(graph.sizes, 2))
            if not held.any() or not run.memory.holds(int(plan.bytes) - plan.table_bytes):
                return best
            chosen = int(held.argmax())
            sliced = np.append(sliced, chosen)
            slices *= int(graph.sizes[chosen])
            if search:
                before = search.cost
                search.clamp(chosen)
                if best and best.slices >= wanted and search.cost > tuning.futile_slicing * before:
                    return best

    def _threads(self, search: TreeSearch) -> int:
        """That anneal. Each counts its work, so under a limit of work more than one would only use that up."""
        run = self.run
        tuning = run.settings.trees
        wanted = 1 if run.options.work else min(run.threads, tuning.most_planners)
        return run.memory.threads_within(tuning.planners_memory_share, search.thread_bytes, wanted)

    def _variants(self, plan: Contraction, layout_work: int) -> Generator[int, None, list[Contraction]]:
        """One that keeps threads busier for more memory, if it fits. Whole slices do so better than branches."""
        run = self.run
        one_at_a_time = run.workers or (self.read is not None and not self.read.any())  # as samples take them
        if not one_at_a_time and plan.slices >= run.threads and run.memory.holds(int((own := plan.abreast()).bytes)):
            return [own]
        if plan.work <= run.settings.trees.forked_from * plan.slices:
            return []
        own = plan.forked()
        yield layout_work
        return [own] if own.work <= self.most_work and run.memory.holds(int(own.bytes)) else []


class Polisher:
    """Goes on with the search for a plan that is used again, but never for as long as its first use took to plan."""

    def __init__(self, first_planning: float) -> None:
        self._credit = self._most = first_planning

    def polished(self, plan: Contraction, run: Run) -> Generator[int, None, Contraction]:
        """This plan or a cheaper one, after one more use."""
        search = plan.search
        tuning = run.settings.trees
        if not search or not 0 < search.cycle_work <= self._most:
            return plan
        self._credit = min(self._credit + tuning.polishing_share * plan.work, self._most)
        if search.cycle_work > self._credit:
            return plan
        self._credit -= search.cycle_work
        before = search.cost
        yield from search.improve()
        if search.cost > tuning.worth_laying_out * before:
            return plan
        other = Contraction(plan.graph, search.pairs, plan.clamped, plan.sliced, read=plan.read, search=search)
        fits = other.bytes <= tuning.polished_growth * plan.bytes and run.memory.holds(int(other.bytes))
        return other if fits and other.work < plan.work else plan
