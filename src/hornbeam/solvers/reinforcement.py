"""Runs of min-sum messages that are made to freeze on one solution."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from hornbeam._kernels import reinforce as kernels
from hornbeam._kernels.arrays import Floats, Ints, filled, lengths, starts
from hornbeam._kernels.graph import FactorGraph
from hornbeam._kernels.jit import compiled
from hornbeam.work import slices

Job = Callable[[], int]  # returns its work
_STRENGTH = 1.5  # the last pass feeds beliefs back by this share, over the number of passes
_CEILING = 2.0  # on a message, in penalties


class Reinforcement:
    """`states` holds each variable's best state after the last whole pass."""

    def __init__(self, graph: FactorGraph) -> None:
        self.graph, self.states = graph, filled(graph.variable_count, 0)
        self.state_start, slots = starts(graph.sizes), len(graph.scopes)
        widest, rows = int(graph.sizes.max()), int(lengths(graph.table_start).max())
        passing = kernels.Messages(
            state_start=self.state_start,
            belief_place=np.empty(slots, np.uint32),
            message_start=np.empty(slots + 1, np.uint32),
            messages=np.empty(0),
            beliefs=np.zeros(self.state_start[-1]),
            incoming=np.empty(widest * int(lengths(graph.scope_start).max())),
            outgoing=np.empty(widest),
            rest=np.empty(rows),
            folded=np.empty(rows),
        )
        compiled(kernels.place_messages)(graph, passing)
        self._passing = passing._replace(messages=np.empty(passing.message_start[-1]))
        self.pass_work = len(graph.costs) + 4 * len(self._passing.messages) + 10 * graph.factor_count
        self._slices = slices(graph.factor_count, self.pass_work)

    @staticmethod
    def bytes_needed(graph: FactorGraph) -> int:
        return 8 * int(graph.sizes[graph.scopes].sum() + len(graph.scopes) + 2 * lengths(graph.table_start).max())

    def jobs(self, bias: Floats, passes: int, penalty: float) -> Iterator[Job]:
        """The jobs of one run, from a cost for each state. Threads may share them: a lost update only adds noise."""
        passing = self._passing
        passing.beliefs[:], passing.messages[:] = bias, 0
        quiet = 0
        for done in range(1, passes + 1):
            for first, last, work in self._slices:
                yield partial(self._send, first, last, _CEILING * penalty, work)
            changes = compiled(kernels.reinforce)(passing, _STRENGTH * done / passes**2, self.states)
            quiet = 0 if changes else quiet + 1
            if quiet > 1 + passes // 16:
                return

    def best_states(self) -> Ints:
        """By the beliefs as they stand, even within a pass."""
        compiled(kernels.reinforce)(self._passing, 0.0, self.states)
        return self.states

    def _send(self, first: int, last: int, ceiling: float, work: int) -> int:
        compiled(kernels.send_messages)(self.graph, self._passing, first, last, ceiling)
        return work
