"""Shrinks a graph without changing its least cost, by steps that carry solutions back."""

import math
from collections.abc import Iterator

import numpy as np

from hornbeam._kernels.arrays import Flags, Floats, Ints, filled, ints, lengths, starts
from hornbeam._kernels.graph import FactorGraph, Incidence
from hornbeam._kernels.jit import sized
from hornbeam._kernels.reduce import prune, substitute
from hornbeam._kernels.reduce.substitute import ELIMINATED, FIXED, Substitution
from hornbeam.graphs.greedy import greedy_order
from hornbeam.graphs.incidence import incidence_of
from hornbeam.graphs.ordering import narrow_order
from hornbeam.inference.exact.elimination import Elimination
from hornbeam.inference.reduce.lookups import Lookups
from hornbeam.inference.reduce.steps import Collapse, Renaming
from hornbeam.inference.reduce.substitution import substituted
from hornbeam.runtime.memory import Memory
from hornbeam.runtime.settings import DEFAULTS, Settings
from hornbeam.runtime.work import finish, slices

_NO_PAIRS = np.zeros((0, 2), np.int64)


def least_possible_cost(graph: FactorGraph) -> float:
    """The plainest bound: every table at its least."""
    return graph.constant + float(graph.table_minima().sum())


class Reduction:
    """`graph` is what is left of the one given. Its constant is `inf` once no solution is possible.

    `needed` is for sums: it flags the variables that are asked about, and those irrelevant to them are dropped.
    """

    def __init__(
        self, graph: FactorGraph, allowed: Flags | None, *, needed: Flags | None = None, settings: Settings = DEFAULTS
    ) -> None:
        """Without `allowed`, `condition` has to be run first."""
        self.graph, self._needed = graph, needed
        self._tuning, self._ordering = settings.reduction, settings.ordering
        self.barren = _NO_PAIRS  # each variable dropped as irrelevant, with its table, children first
        self.slack = 0.0  # how much more than the constant their sums may cost
        self._steps: list[Renaming | Collapse] = []
        if allowed is not None:
            finish(self.condition(allowed))

    def condition(self, allowed: Flags) -> Iterator[int]:
        return self._restrict(allowed, starts(self.graph.sizes), np.zeros(len(self.graph.scopes), np.bool_), None)

    @property
    def needed(self) -> Flags:
        """Which of the remaining variables are asked about."""
        return np.ones(self.graph.variable_count, np.bool_) if self._needed is None else self._needed

    @staticmethod
    def bytes_needed(graph: FactorGraph) -> int:
        """For the reduced copies, and for the orders and plans that are made along the way."""
        return 24 * len(graph.costs) + 400 * len(graph.scopes) + 100 * int(graph.sizes.sum())

    @property
    def settled(self) -> bool:
        return self.graph.variable_count == 0 or self.graph.constant == math.inf

    def lift(self, states: Ints) -> Ints:
        """The original graph's states, of the same cost as these states of the reduced one."""
        for step in reversed(self._steps):
            states = step.lift(states)
        return states

    def lower(self, states: Ints) -> Ints:
        """The reduced graph's states for these of the original one. If those are possible, they cost no more."""
        for step in self._steps:
            states = step.lower(states)
        return states

    def lookups(self) -> Lookups:
        """`lift`, in a form that can be stored."""
        return Lookups.of(self.graph.sizes, [list(step.lookups()) for step in self._steps])

    def lift_rows(self, states: Ints) -> Ints:
        """As `lift` for each row, if nothing has been eliminated."""
        for step in self._renamings():
            states = step.lift_rows(states)
        return states

    def lift_marginals(self, marginals: Floats) -> Floats:
        """From one probability for each remaining state to one for each original state, if nothing was eliminated."""
        for step in self._renamings():
            marginals = step.lift_marginals(marginals)
        return marginals

    def owners(self) -> Ints:
        """For each original variable, the remaining one that decides it; negative if none does. As `lift_rows`."""
        owners = np.arange(self.graph.variable_count)
        for step in self._renamings():
            owner = step.substitution.owner
            owners = np.append(owners, -1)[np.maximum(owner, -1)]
        return owners

    def _renamings(self) -> list[Renaming]:
        renamings = [step for step in reversed(self._steps) if isinstance(step, Renaming)]
        assert len(renamings) == len(self._steps)
        return renamings

    def prune_fully(self) -> Iterator[int]:
        """Prune while it pays, keeping every possible solution."""
        before = math.inf
        while not self.settled and len(self.graph.costs) < self._tuning.paying_entries * before:
            before = len(self.graph.costs)
            yield from self.prune(dominance=False)

    def prune(self, *, dominance: bool = True) -> Iterator[int]:
        """Drop useless states, variables that a table ignores, and all but one of variables that fix each other."""
        graph, incidence, state_start = self.graph, incidence_of(self.graph), starts(self.graph.sizes)
        pruning = prune.Pruning(
            state_start=state_start,
            alive=np.ones(state_start[-1], np.bool_),
            stand_in=np.arange(state_start[-1]),
            queue=np.arange(graph.variable_count),
            queued=np.ones(graph.variable_count, np.bool_),
            state_score=np.empty(graph.sizes.max()),
            difference=np.empty(graph.factor_count),
            row=ints(graph.factor_count),
            registers=np.array([0, graph.variable_count]),
        )
        visit = sized(prune.prune, 8 * graph.extent)
        most_visits = self._tuning.visits_per_slot * len(graph.scopes) + 1
        for first, last, work in slices(most_visits, 10 * graph.extent, self._tuning.slice_work):
            if not visit(graph, incidence, pruning, dominance, last - first):
                self.graph = graph._replace(constant=math.inf)
                return
            yield work
            if not pruning.registers[prune.WAITING]:
                break
        ignored = np.empty(len(graph.scopes), np.bool_)
        sized(prune.find_ignored, graph.extent)(graph, state_start, pruning.alive, ignored)
        yield from self._restrict(pruning.alive, state_start, ignored, incidence, pruning.stand_in)

    def shrink(self, memory: Memory) -> Iterator[int]:
        """All that is done for the least cost before any search."""
        tuning = self._tuning
        self.settle_if_one_table()
        yield from self.eliminate_if_narrow(tuning.cells_before_pruning, memory)
        if self.graph.variable_count < tuning.two_stages_from:
            yield from self.simplify(tuning.row_limit, memory)
            return
        yield from self.simplify(min(tuning.first_row_limit, tuning.row_limit), memory)
        yield from self.eliminate_if_narrow(self._ordering.long_slot_cells, memory)
        if not self.settled:
            yield from self.collapse(tuning.row_limit, memory)

    def simplify(self, row_limit: int, memory: Memory) -> Iterator[int]:
        """Prune and collapse in turn, for as long as that pays."""
        if not self.settled and self.graph.extent < self._tuning.pruned_from:
            yield from self.collapse(row_limit, memory)
        before = math.inf
        while not self.settled and self.graph.variable_count < self._tuning.paying_variables * before:
            before = self.graph.variable_count
            yield from self.prune()
            if not self.settled and self.graph.variable_count > self._tuning.paying_variables * before:
                yield from self.collapse(row_limit, memory)

    def collapse(self, row_limit: int, memory: Memory) -> Iterator[int]:
        """Eliminate every variable that leaves a table within the limit, or within a lower one if memory is short."""
        while True:
            order = yield from greedy_order(self.graph, row_limit, complete=False, slice_work=self._tuning.slice_work)
            if not len(order.variables):
                return
            if order.rows.sum() > self._tuning.much_growth and 2 * len(order.variables) < self.graph.variable_count:
                return
            elimination = Elimination(self.graph, order.variables)
            # The messages are kept for decoding, and those that are left over are copied into the new graph.
            if (
                memory.reserve(elimination.bytes + 16 * int(elimination.rows.sum()) - self.graph.costs.nbytes)
                or row_limit == 1
            ):
                yield from self.eliminate(elimination)
                return
            row_limit = max(row_limit // self._tuning.narrowing, 1)

    def settle_if_one_table(self) -> None:
        """Its least entry is the answer. Eliminating would copy the table twice over, and take 2.1x as long."""
        graph = self.graph
        if not self.settled and graph.factor_count == 1:
            state_start, states = starts(graph.sizes), filled(graph.variable_count, 0)
            states[graph.scopes] = np.unravel_index(graph.costs.argmin(), graph.sizes[graph.scopes])
            finish(self.condition(np.bincount(state_start[:-1] + states, minlength=state_start[-1]) > 0))

    def eliminate_if_narrow(self, cells_per_slot: int, memory: Memory) -> Iterator[int]:
        if not self.settled and (order := narrow_order(self.graph, cells_per_slot, self._ordering)):
            elimination = Elimination(self.graph, order.variables)
            if memory.reserve(elimination.bytes):
                yield from self.eliminate(elimination)

    def eliminate(self, elimination: Elimination) -> Iterator[int]:
        yield from elimination.run()
        graph = self.graph
        kept = np.flatnonzero(elimination.plan.position >= len(elimination.order))
        if len(kept):
            owner = filled(graph.variable_count, ELIMINATED)
            owner[kept] = np.arange(len(kept))
            unchanged = Substitution(owner, np.zeros(len(owner) + 1, np.int64), np.arange(graph.sizes.max()))
            tables = elimination.all_tables()
            ignored = np.zeros(len(tables.scopes), np.bool_)
            left = yield from substituted(tables, unchanged, ignored, graph.sizes[kept], self._tuning.slice_work)
        else:
            left = FactorGraph(
                kept, np.zeros(1, np.int64), kept, np.zeros(1, np.int64), np.zeros(0), elimination.least_cost()
            )
        self._advance(left, Collapse(elimination, kept))
        self._needed = None if self._needed is None else self._needed[kept]

    def _advance(self, graph: FactorGraph, step: Renaming | Collapse) -> None:
        """With no call between the two stores, Ctrl-C cannot part a graph from its step."""
        self.graph, self._steps = graph, [*self._steps, step]

    def _restrict(
        self, alive: Flags, state_start: Ints, ignored: Flags, incidence: Incidence | None, stand_in: Ints | None = None
    ) -> Iterator[int]:
        graph, count = self.graph, self.graph.variable_count
        substitution, counts = Substitution(ints(count), state_start, ints(len(alive))), ints(count)
        sized(substitute.keep_states, len(alive))(alive, substitution, counts)
        if not counts.all():
            self.graph = graph._replace(constant=math.inf)
            return
        owner = substitution.owner
        if incidence is not None:
            stack = ints(count + int(counts.max()))
            sized(substitute.merge_twins, graph.extent)(graph, incidence, substitution, counts, stack)
            if np.array_equal(counts, graph.sizes) and not ignored.any():
                return
        else:
            barren = np.zeros(count, np.bool_)
            if self._needed is not None:
                needed = self._needed | (counts < graph.sizes)
                graph, self.barren, self.slack = list_barren(graph, needed, self._tuning.barren_slack)
                barren[self.barren[:, 0]] = True
            counts[barren] = 0
            owner[:] = np.where(counts > 1, (counts > 1).cumsum() - 1, np.where(barren, ELIMINATED, FIXED))
        sizes = counts[counts > 1]
        renamed = yield from substituted(graph, substitution, ignored, sizes, self._tuning.slice_work)
        self._advance(renamed, Renaming(substitution, sizes, stand_in))
        if self._needed is not None:
            self._needed = np.bincount(owner[self._needed & (owner >= 0)], minlength=len(sizes)) > 0


def list_barren(graph: FactorGraph, needed: Flags, most_slack: float) -> tuple[FactorGraph, Ints, float]:
    """Returns the graph with what the barren variables' tables sum to, those variables and tables, and the slack."""
    incidence = incidence_of(graph)
    barren, gone = np.empty((graph.variable_count, 2), np.int64), np.zeros(graph.factor_count, np.bool_)
    find, stack = sized(prune.find_barren, 3 * graph.extent), ints(graph.variable_count + 1)
    tolerance = most_slack / max(graph.variable_count, 100)
    count, constant, slack = find(graph, incidence, needed, lengths(incidence.start), stack, barren, gone, tolerance)
    return graph._replace(constant=graph.constant + float(constant)), barren[:count], float(slack)
