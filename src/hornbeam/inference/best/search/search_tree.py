"""One graph's search tree: its stacks, and branch and bound past one path in it."""

import math
from collections.abc import Generator, Iterator
from typing import NamedTuple

import numpy as np

from hornbeam._kernels.arrays import Ints, filled, geometric, ints
from hornbeam._kernels.best import search as kernels
from hornbeam._kernels.best.shift import ENTRY_TOP, OVERFLOW, TRAIL_TOP, UPPER
from hornbeam._kernels.graph import Incidence
from hornbeam._kernels.jit import compiled
from hornbeam.graphs.incidence import incidence_of
from hornbeam.graphs.separators import separator_graph
from hornbeam.inference.best.board import SLACK, Board
from hornbeam.inference.best.holding import Holding
from hornbeam.inference.best.search.shifting import Shifter
from hornbeam.inference.reduce.reduction import Reduction

NAME = "search"
_SLOT_WORK, _ENTRY_WORK = 200, 5
WHOLE_TREE = ints(0)  # the path without decisions


class Root(NamedTuple):
    """What a search starts from: the board's own graph, or what a further reduction leaves of it."""

    shifter: Shifter
    incidence: Incidence
    reduction: Reduction | None
    row_limit: int  # of that reduction, or 0

    def copy(self) -> "Root":
        return self._replace(shifter=self.shifter.copy())


def widened(board: Board, row_limit: int) -> Generator[int, None, Reduction]:
    """Larger tables make a node dearer and its bound stronger."""
    reduction = Reduction(board.graph, board.graph.all_states(), settings=board.settings)
    yield from reduction.collapse(row_limit, board.memory)
    return reduction


class SearchTree:
    root: Root

    def __init__(self, board: Board, *, modest: bool = False) -> None:
        self._board = board
        self._settings = board.settings.search
        self._memory = Holding(board.memory, modest=modest)
        self._room = 0  # of the stacks, in sizes of the graph
        self._has_stacks = False
        self.exhausted = False  # whether the last search has come to its end

    @property
    def shifter(self) -> Shifter:
        return self.root.shifter

    def build(self, reduction: Reduction | None = None, row_limit: int = 0) -> Iterator[int]:
        graph = reduction.graph if reduction else self._board.graph
        self._memory.take(500 * graph.factor_count + 100 * len(graph.scopes))
        incidence = incidence_of(graph) if reduction else self._board.incidence
        linked = yield from separator_graph(graph, incidence, self._settings.loading_work)
        self._memory.take(Shifter.bytes_needed(graph, linked))
        self.root = Root(Shifter(graph, linked, self._settings), incidence, reduction, row_limit)
        yield from self.shifter.load()

    def adopt(self, root: Root) -> None:
        """Instead of building: search on a copy of another tree's root."""
        self.release()
        self._memory.take(root.shifter.copy_bytes)
        self.root = root.copy()
        self._has_stacks = False

    def release(self) -> None:
        self._memory.release()

    def tighten(self, sweeps: int) -> Iterator[int]:
        """Shift costs at the root, and drop for good what cannot beat the best solution."""
        for _ in range(sweeps):
            yield from self.shifter.sweep(directed=True, ceiling=self._board.worth_finding)
            self._board.raise_bound(self.shifter.bound, NAME)

    @property
    def pass_work(self) -> int:
        """Roughly, of one descent to a solution."""
        return _SLOT_WORK * len(self.shifter.graph.scopes) + _ENTRY_WORK * self.shifter.entries

    def path_to(self, variables: Ints, states: Ints) -> Ints:
        """The path that fixes these variables."""
        separators = np.argsort(self.shifter.linked.separators.variable)[-self.shifter.graph.variable_count :]
        return np.column_stack([separators[variables], states, np.ones_like(states)]).ravel()

    def explore(self, ceiling: float, path: Ints) -> Iterator[int]:
        """Find the best solution past the path and below the ceiling. Then nothing there costs less than `proved`."""
        if not self._has_stacks:
            self._make_stacks(self._room or self._settings.first_stack_room)
        shifter, reduction = self.shifter, self.root.reduction
        self._stacks.path[: len(path)] = path
        shifter.lists.registers[kernels.PATH_TOP] = len(path)
        shifter.lists.stale[:] = True
        status = kernels.PAUSED
        while status != kernels.EXHAUSTED:
            status = self._search(shifter.units_of(min(ceiling, self._board.worth_finding)))
            if status == kernels.SOLUTION:
                states = shifter.lists.states
                self._board.offer(reduction.lift(states) if reduction else states, NAME)
            elif status == kernels.OUT_OF_ROOM:
                self._make_stacks(self._settings.stack_growth * self._room)
                self._stacks.path[: len(path)] = path
            self.exhausted = status == kernels.EXHAUSTED
            yield shifter.take_work()

    @property
    def proved(self) -> float:
        """Of the branches that were not given away."""
        return self.shifter.cost_of(self.shifter.lists.registers[kernels.MARK])

    def attempt(self, allowance: float, path: Ints = WHOLE_TREE) -> Generator[int, None, bool]:
        """As `explore` with no ceiling, but abandoned after so much work. Returns whether it finished."""
        for work in self.explore(math.inf, path):
            allowance -= work
            yield work
            if allowance < 0 and not self.exhausted:
                self.abandon()
                return False
        return True

    def abandon(self) -> None:
        registers = self.shifter.lists.registers
        if registers[kernels.PHASE] != kernels.STARTING:
            registers[OVERFLOW] = 1  # which makes the kernel go back to the root
            self._search(0)
            registers[OVERFLOW] = 0

    def give_away(self) -> Ints | None:
        """The path to the open branch that is nearest the root, which this search will now leave out."""
        frames = self._frames[1:]
        kept = np.flatnonzero(frames[:, kernels.KIND] != kernels.GIVEN)
        if not len(kept) or (frame := frames[kept[0]])[kernels.KIND] != kernels.CHOICE:
            return None
        frame[kernels.KIND] = kernels.GIVEN
        refusal = frame[kernels.SEPARATOR], frame[kernels.STATE], 0
        return np.append(self._stacks.path[: frame[kernels.PATH_LENGTH]], refusal)

    def leave_off(self) -> tuple[float, list[Ints]]:
        """Abandon the search. Returns a bound on what it has searched, and the paths to the rest."""
        registers, frames = self.shifter.lists.registers, self._frames
        unsearched = [self._stacks.path[: registers[kernels.PATH_TOP]].copy()]
        if not len(frames):
            return math.inf, unsearched
        while (path := self.give_away()) is not None:
            unsearched.append(path)
        goals = frames[frames[:, kernels.KIND] == kernels.GOAL]
        upper = goals[1, kernels.OLD_UPPER] if len(goals) > 1 else registers[UPPER]
        bound = self.shifter.cost_of(goals[0, kernels.OLD_LOWER] + upper)
        self.abandon()
        return bound, unsearched[1:] + unsearched[:1]

    @property
    def _frames(self) -> Ints:
        depth = self.shifter.lists.registers[kernels.DEPTH]
        return self._stacks.frames[: depth * kernels.FRAME].reshape(depth, kernels.FRAME)

    def _search(self, units: int) -> int:
        arrays = self.shifter.linked.separators, self.root.incidence, self.shifter.lists, self._stacks
        return compiled(kernels.search)(*arrays, units, self._settings.slice_work)

    def _make_stacks(self, room: int) -> None:
        shifter = self.shifter
        lists, graph = shifter.lists, shifter.graph
        count = len(shifter.linked.order)
        entries = room * shifter.entries
        trail = room * 8 * graph.factor_count + 2 * count
        frames = kernels.FRAME * room * (count + 2)
        parts = room * 8 * count
        # Each decision, on the path that is given and after it, rules out at least one state.
        path = 2 * kernels.DECISION * int(graph.sizes.sum())
        self._memory.take(12 * entries + 8 * (trail + parts + frames + path))
        self._room = room
        self._has_stacks = True
        grown = lists._replace(entry_cell=np.empty(entries, np.uint32), entry_cost=ints(entries), trail=ints(trail))
        registers = lists.registers
        used, trailed = registers[ENTRY_TOP], registers[TRAIL_TOP]
        grown.entry_cell[:used], grown.entry_cost[:used] = lists.entry_cell[:used], lists.entry_cost[:used]
        grown.trail[:trailed] = lists.trail[:trailed]
        grown.stale[:] = True
        shifter.lists = grown
        self._stacks = kernels.Tree(
            frames=ints(frames),
            parts=ints(parts),
            path=ints(path),
            separator_seen=filled(count, 0),
            factor_seen=filled(graph.factor_count, 0),
            label=ints(count),
            queue=ints(count),
            component_top=ints(count),
            soft=ints(len(lists.marginals)),
            weights=np.empty(len(lists.total)),
            heats=geometric(*self._settings.branch_heats, self._settings.branch_smoothing_passes),
            overshoot=self._settings.branch_overshoot,
            smoothing_nodes=self._settings.smoothing_nodes,
        )
        self._stacks.parts[0] = count
        self._stacks.parts[1 : count + 1] = shifter.linked.order
        registers[kernels.PART_TOP] = count + 1
        registers[kernels.SCALE] = int(shifter.scale * shifter.unit)
        registers[kernels.SLACK] = int(SLACK * shifter.scale)
        registers[OVERFLOW] = 0
