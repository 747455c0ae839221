"""Contraction trees over a graph's factors, and the search for a cheap one."""

import math
from collections.abc import Generator, Iterator

import numpy as np

from hornbeam._kernels.arrays import Floats, Ints, Words, ints, lengths, starts
from hornbeam._kernels.graph import FactorGraph, Incidence
from hornbeam._kernels.graphs import trees as kernels
from hornbeam._kernels.jit import compiled, sized
from hornbeam.graphs.greedy import greedy_order, greedy_work
from hornbeam.graphs.incidence import factor_of_slot, incidence_of
from hornbeam.runtime.crew import Crew
from hornbeam.runtime.settings.planning import TreeSettings
from hornbeam.runtime.work import counted, slices

_APART = 16  # words of a random state, so that no two threads' states share a cache line
_MOVE_WORK = 10
_MOVE_WORD_WORK = 1.2


def upwards(pairs: Ints) -> Ints:
    """The inner nodes, each after all those below it."""
    listed = ints(len(pairs))
    if len(pairs):
        sized(kernels.list_upwards, 2 * len(pairs))(pairs, listed)
    return listed


def turns_in_a_sweep(pairs: Ints) -> Ints:
    """When each node is joined, in a walk that takes the larger branch first and so has few branches open at once."""
    pairs, turns = pairs.copy(), np.ones(2 * len(pairs) + 1, np.int64)
    sized(kernels.put_heavy_first, 3 * len(pairs))(pairs, upwards(pairs), turns)
    turns[pairs[upwards(pairs) - len(pairs) - 1]] = np.arange(len(pairs))[:, np.newaxis]
    return turns


def rooted_in_the_middle(pairs: Ints, weights: Ints) -> Ints:
    """The same products, with about half of the nodes' positive `weights` in each branch of the root.

    The root holds no variable, so the tree can be hung from any of its edges.
    """
    pairs, weights = pairs.copy(), weights.copy()
    sized(kernels.put_heavy_first, 3 * len(pairs))(pairs, upwards(pairs), weights)
    leaves = len(pairs) + 1
    half = weights[-1] // 2
    path = np.flatnonzero(weights[leaves:] > half)
    path = path[np.argsort(-weights[leaves + path])]
    below = pairs[path[-1], 0]
    if len(path) > 1 and (below < leaves or weights[leaves + path[-1]] - half < half - weights[below]):
        path = path[:-1]
    if len(path) > 1:  # each node on the way down joins its light child to all that was above it
        above = np.append(pairs[-1, 1], leaves + path[1:])
        pairs[-1] = pairs[path[-1], 0], above[-1]
        pairs[path[1:], 0] = above[:-1]
    return pairs


def _forest(graph: FactorGraph, incidence: Incidence, order: Ints) -> tuple[Ints, int, Ints]:
    """Room for a whole tree's pairs, how many of them eliminating these variables makes, and each node's root."""
    leaves = graph.factor_count
    pairs = np.empty((leaves - 1, 2), np.int64)
    roots = np.arange(2 * leaves - 1)
    weight = ints(2 * leaves - 1)
    weight[:leaves] = lengths(graph.scope_start)
    join = sized(kernels.join_in_order, 8 * len(graph.scopes))
    return pairs, join(incidence, order, pairs, roots, weight, ints(leaves)), roots


def tree_of(graph: FactorGraph, order: Ints, incidence: Incidence | None = None) -> Ints:
    """The pairs that eliminating in this order makes. The graph must have two factors or more."""
    pairs, count, roots = _forest(graph, incidence or incidence_of(graph), order)
    leaves = graph.factor_count
    tops = np.flatnonzero(roots[: leaves + count] == np.arange(leaves + count))
    pairs[count:, 0] = np.append(tops[0], np.arange(leaves + count, 2 * leaves - 2))[: len(tops) - 1]
    pairs[count:, 1] = tops[1:]
    return pairs


def search_from(
    graph: FactorGraph, order: Ints, rows: Floats, entry_price: float, settings: TreeSettings
) -> "TreeSearch | None":
    """From an order and the rows that its steps leave. None if nothing is to be gained, or too much is wide."""
    wide = rows > settings.settled_rows
    settled = max(int(wide.argmax()) if wide.any() else len(order), len(order) - settings.most_core)
    if settled == len(order) or graph.factor_count < 2 or np.isinf(rows[:settled]).any():
        return None
    return TreeSearch(graph, order, settled, entry_price, settings)


class TreeSearch:
    """Anneals the tree of an order. What its first `settled` variables join stays as it is; the rest is the core.

    Variables outside the order are clamped. The `cost` is in products, of which an entry costs `entry_price`.
    """

    def __init__(
        self, graph: FactorGraph, order: Ints, settled: int, entry_price: float, settings: TreeSettings
    ) -> None:
        self._settings = settings
        self._entry_price = entry_price
        self._sizes = graph.sizes
        self._order = order
        self._settled = settled
        incidence = incidence_of(graph)
        self._pairs = tree_of(graph, order, incidence)
        _, self._fixed, roots = _forest(graph, incidence, order[:settled])
        first_free = graph.factor_count + self._fixed
        leaves = np.flatnonzero(roots[:first_free] == np.arange(first_free))
        self._nodes = np.append(leaves, np.arange(first_free, len(roots)))  # the tree's number for each in the core
        number = ints(len(roots))
        number[self._nodes] = np.arange(len(self._nodes))
        self._bit, self._units = self._number_bits(order[settled:])
        held = self._bit[graph.scopes] >= 0
        bits = self._bit[graph.scopes[held]]
        holders = number[roots[factor_of_slot(graph)[held]]]
        self._leaf_sets = np.zeros((len(self._nodes), len(self._units)), np.uint64)
        np.bitwise_or.at(self._leaf_sets, (holders, bits >> 6), np.uint64(1) << (bits & 63).astype(np.uint64))
        self._chances: dict[int, Words] = {}  # by thread
        self._cycles = 0
        self._stalled = False
        self._far_from_greedy: set[int] = set()  # the threads that make no more fresh trees
        self._unpaid = 0.0  # the work of the latest cycles, less what they saved
        self._keep(self._measured(number[self._pairs[self._fixed :]]))

    @property
    def pairs(self) -> Ints:
        """Of the best tree so far."""
        return np.concatenate([self._pairs[: self._fixed], self._nodes[self._best.pairs]])

    @property
    def order(self) -> Ints:
        """An elimination order whose tables are no wider than the tree's products."""
        core = self._order[self._settled :]
        tree = self._best
        nodes = upwards(tree.pairs)
        bits = self._bit[core]
        children = tree.pairs[nodes - len(tree.pairs) - 1]
        summed = tree.sets[children[:, 0]] & ~tree.sets[nodes]
        turn, bit = np.nonzero(np.unpackbits(summed.view(np.uint8), axis=1, bitorder="little"))
        turns = np.full(64 * len(self._units), -1)  # a variable that one leaf holds alone goes first
        turns[bit] = turn
        return np.append(self._order[: self._settled], core[np.argsort(turns[bits], kind="stable")])

    @property
    def cycle_work(self) -> int:
        """Of the next `improve`."""
        return int(self._sweeps * len(self._best.pairs) * (_MOVE_WORK + _MOVE_WORD_WORK * len(self._units)))

    @property
    def thread_bytes(self) -> int:
        """What each thread takes in `improve`: a fresh tree, and the best of those before it."""
        return 2 * sum(array.nbytes for array in self._best)

    def refine(self, product_work: float, most_work: float = math.inf, threads: int = 1) -> Iterator[int]:
        """Improve while that is cheap beside running the tree, and while a price within `most_work` seems in reach."""
        tuning = self._settings
        costs = [self.cost]
        most_cycle = min(tuning.hope_share * most_work, tuning.most_cycle_work)
        while 0 < self.cycle_work < min(tuning.planning_share * self.cost * product_work, most_cycle):
            work = self.cycle_work
            if self._unpaid and self._unpaid + work > tuning.unpaid_share * self.cost * product_work:
                return
            yield from self.improve(threads if work > tuning.shared_cycles_from else 1)
            costs.append(self.cost)
            self._unpaid = max(self._unpaid + work - (costs[-2] - self.cost) * product_work, 0)
            if len(costs) > 3 and self.cost * product_work > tuning.hope * most_work * (costs[-3] / self.cost) ** 2:
                return

    def improve(self, threads: int = 1) -> Iterator[int]:
        """Each thread heats the best tree and cools it again, each time more slowly. No result depends on timing."""
        cooled: dict[int, kernels.Annealing] = {}
        with Crew(threads) as crew:
            yield from crew.side_by_side([self._cool(thread, cooled) for thread in range(threads)])
        tree = min((cooled[thread] for thread in range(threads)), key=self._cost_of)
        self._cycles += 1
        cost = self._cost_of(tree)
        self._stalled = cost > self._settings.stalling * self.cost
        if cost < self.cost:
            self._keep(tree)

    def _cool(self, thread: int, cooled: dict[int, kernels.Annealing]) -> Iterator[int]:
        """In a dense graph rotations never leave their first tree's basin. So after a stall, a fresh tree is cooled."""
        tuning = self._settings
        chance = self._chances.setdefault(thread, np.full(_APART, 1 + thread, np.uint64))
        fresh = None
        if self._stalled and thread not in self._far_from_greedy:
            fresh = yield from self._fresh_tree(thread)
        share = 1 - tuning.fresh_share if fresh else 1
        heat = tuning.heats[0 if fresh else self._cycles % len(tuning.heats)]
        sweeps = math.ceil(share * self._sweeps)
        tree = cooled[thread] = fresh or kernels.Annealing._make(array.copy() for array in self._best)
        for first, last, work in slices(sweeps, int(share * self.cycle_work)):
            start = heat * (1 - first / sweeps)
            compiled(kernels.anneal)(tree, chance, last - first, start, heat / sweeps, self._entry_price)
            yield work

    def _fresh_tree(self, thread: int) -> Generator[int, None, kernels.Annealing | None]:
        """From the best of many greedy orders under noise. None, now and later, if the first ones are far behind."""
        tuning = self._settings
        if self.cost > tuning.fresh_below:
            return None
        core = self._core_graph()
        attempts = int(tuning.fresh_share * self.cycle_work / greedy_work(core))
        if attempts < tuning.fresh_trials:
            return None
        unused = np.bincount(core.scopes, minlength=core.variable_count) == 0
        generator = np.random.default_rng(self._chances[thread][0])
        best, least = None, tuning.fresh_excess * self.cost
        spent = 0  # wide orders take far more than `greedy_work`
        for attempt in range(attempts):
            if attempt >= tuning.fresh_trials and (not best or spent > tuning.fresh_overrun * self.cycle_work):
                break
            jitter = generator.lognormal(0, tuning.fresh_jitter, core.variable_count)
            order, work = yield from counted(greedy_order(core, least, complete=False, clamped=unused, jitter=jitter))
            spent += work
            if len(order.variables) == np.count_nonzero(~unused):
                tree = self._measured(tree_of(core, order.variables))
                if self._cost_of(tree) < least:
                    best, least = tree, self._cost_of(tree)
        if not best:
            self._far_from_greedy.add(thread)
        return best

    def _core_graph(self) -> FactorGraph:
        """Scopes without tables: a factor for each leaf of the core, and a variable for each bit."""
        leaves = self._leaf_sets[: len(self._best.pairs) + 1]
        leaf, word = leaves.nonzero()
        place, bit = np.divmod(np.flatnonzero(np.unpackbits(leaves[leaf, word].view(np.uint8), bitorder="little")), 64)
        sizes = np.ones(64 * leaves.shape[1], np.int64)
        core = self._order[self._settled :]
        sizes[self._bit[core]] = self._sizes[core]
        scope_start = starts(np.bincount(leaf[place], minlength=len(leaves)))
        return FactorGraph(sizes, scope_start, 64 * word[place] + bit, ints(0), np.empty(0))

    def clamp(self, variable: int) -> None:
        """Go on without this variable, from a quicker cycle."""
        if (bit := int(self._bit[variable])) >= 0:
            self._leaf_sets[:, bit >> 6] &= ~np.uint64(1 << (bit & 63))
        self._cycles = max(self._cycles - 2, 0)
        self._keep(self._measured(self._best.pairs))

    @property
    def _sweeps(self) -> int:
        return int(self._settings.first_sweeps * self._settings.growth**self._cycles)

    def _number_bits(self, core: Ints) -> tuple[Ints, Ints]:
        """Each variable's bit or -1, and each word's units."""
        units = np.rint(kernels.UNITS_PER_BIT * np.log2(self._sizes[core])).astype(np.int64)
        ranked = np.argsort(units, kind="stable")
        counts = np.bincount(units)
        words = -(-counts // 64)
        bit = np.full(len(self._sizes), -1)
        padding = 64 * words - counts
        bit[core[ranked]] = np.arange(len(core)) + (padding.cumsum() - padding)[units[ranked]]
        return bit, np.arange(len(counts)).repeat(words)

    def _measured(self, pairs: Ints) -> kernels.Annealing:
        entries, products = np.zeros((2, len(self._nodes)))
        tree = kernels.Annealing(pairs, self._leaf_sets.copy(), self._units, entries, products, np.empty(kernels.DRAWS))
        sized(kernels.measure, 10 * tree.sets.size)(tree, upwards(pairs))
        return tree

    def _cost_of(self, tree: kernels.Annealing) -> float:
        return float(tree.products.sum() + self._entry_price * tree.entries.sum())

    def _keep(self, tree: kernels.Annealing) -> None:
        self._best = tree
        self.cost = self._cost_of(tree)
