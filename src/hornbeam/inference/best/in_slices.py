"""A search for the least cost that another engine can run inside its own slices."""

from collections.abc import Iterator

from hornbeam._kernels.arrays import Ints, ints
from hornbeam._kernels.graph import FactorGraph
from hornbeam.inference.best.board import Board
from hornbeam.inference.best.engines import engines_for
from hornbeam.inference.driver import Scheduler
from hornbeam.inference.outcome import Outcome, Solution
from hornbeam.inference.reduce.reduction import Reduction
from hornbeam.runtime.memory import Memory
from hornbeam.runtime.settings import Settings


class SlicedMinimum:
    def __init__(
        self, graph: FactorGraph, memory: Memory, settings: Settings, seed: int, start: Ints | None = None
    ) -> None:
        self._reduction = Reduction(graph, graph.all_states(), settings=settings)
        self._board = Board(self._reduction.graph, memory, settings=settings)
        self._seed = seed
        self._start = start

    def steps(self) -> Iterator[int]:
        """Until a proof, or until no engine has more to offer."""
        reduction, board = self._reduction, self._board
        yield from reduction.shrink(board.memory)
        if not reduction.settled:
            board.graph = reduction.graph
            if self._start is not None:
                board.offer(reduction.lower(self._start), "")
            yield from Scheduler(engines_for(board, "auto", self._seed, 1)).turns(board)

    def take_donor(self) -> Ints | None:
        """The states on which an engine has last ended, whether or not they are the best. Each is given once."""
        states, self._board.last_donor = self._board.last_donor, None
        return None if states is None else self._reduction.lift(states)

    def outcome(self) -> Outcome:
        cost = self._reduction.graph.constant
        found = Outcome((Solution(ints(0), cost),), cost) if self._reduction.settled else self._board.outcome()
        return found.lifted(self._reduction.lift)
