"""Annealing in short episodes, each of which warms an anchor solution, cools it, and is recombined with it.

An episode uses one kind of move. Moves get work in proportion to what they have lately gained, and each leans towards
the temperatures at which it gained. An anchor that has stopped improving is given up for a fresh one, with longer
schedules; the board recombines them all.
"""

import math
from collections.abc import Iterator

import numpy as np

from hornbeam._kernels.arrays import Ints, geometric, lengths
from hornbeam.graphs.greedy import greedy_order
from hornbeam.inference.best.annealing.moves import Blocks, Kicks, Messages, Move, SoftSweeps, Sweeps
from hornbeam.inference.best.annealing.reinforcement import Reinforcement
from hornbeam.inference.best.annealing.repair import repair
from hornbeam.inference.best.annealing.replica import Replica
from hornbeam.inference.best.board import TIE, Best, Board
from hornbeam.inference.driver import Engine
from hornbeam.inference.exact.elimination import Elimination

_BUCKET_START_WORK = 200  # for each place in a scope
_RECOMBINING_WORK = 30  # for each place in a scope
_EPISODE_WORK = 30_000  # the interpreter's, whatever the model


class Annealer(Engine[Board]):
    name = "annealing"

    def __init__(self, board: Board, generator: "np.random.Generator") -> None:
        super().__init__(board)
        self._generator = generator
        self._settings = settings = board.settings.annealing
        self._hot = Sweeps(settings.hot_sweeps)
        self._moves: list[Move] = [Sweeps(settings.mild_sweeps), self._hot, SoftSweeps(settings)]
        self._anchor: Best | None = None
        self._stretch = 1.0  # of every schedule
        self._useful_at = 0  # the work spent when it last improved the board's best

    def run(self) -> Iterator[int]:
        board, graph = self.board, self.board.graph
        settings = self._settings
        block_size = min(settings.large_block.variables, graph.variable_count)
        wanted = Replica.bytes_needed(graph, block_size) + Reinforcement.bytes_needed(graph)
        if roomy := board.memory.reserve(wanted, leaving=wanted):  # these moves must not crowd the search out
            messages = Messages(settings.messages, Reinforcement(graph, settings=settings), self._generator)
            blocks = [
                Blocks(settings.small_blocks, settings.small_block),
                Blocks(settings.large_blocks, settings.large_block),
            ]
            for move in blocks if board.is_dense else ():
                move.served = settings.dense_block_delay * len(graph.scopes)
            self._moves += [*blocks, messages]
        elif not board.memory.reserve(Replica.bytes_needed(graph, 0)):
            return
        self._replica = Replica(graph, board.incidence, self._generator, block_size * roomy, settings)
        self._source = graph
        if len(hubs := self._hubs()):
            self._moves.append(Kicks(settings.kicks, hubs, settings.gap_quantiles[1]))
        self.share = settings.opening_share
        yield from self._measure_gap()
        if roomy:
            yield from self._episode(messages)
        self.share = self._usual_share(stalled=False)
        while True:
            yield from self._improve_anchor(follow=True)
            for start in (self._episode(self._hot), self._start_from_buckets()):
                self._anchor = None
                yield from start
                yield from self._improve_anchor(follow=False)
                self._stretch *= settings.restart_stretch

    def _hubs(self) -> Ints:
        """Variables of few states in many tables, if the other variables of those tables are seldom hubs."""
        graph, settings = self.board.graph, self._settings
        is_hub = (lengths(self.board.incidence.start) >= settings.dense_degree) & (graph.sizes <= settings.hub_states)
        if is_hub.any():
            held = np.add.reduceat(is_hub[graph.scopes].astype(np.int64), graph.scope_start[:-1])
            is_hub &= np.count_nonzero(held > 1) <= settings.linked_hubs_share * np.count_nonzero(held)
        return np.flatnonzero(is_hub & (graph.sizes > 1))

    def _usual_share(self, *, stalled: bool) -> float:
        settings = self._settings
        if self.spent < settings.dense_work and self.board.is_dense:
            return settings.dense_share
        return settings.stalled_share if stalled else 1.0

    def _measure_gap(self) -> Iterator[int]:
        yield from self._replica.sweep(np.zeros(3))
        settings = self._settings
        small, self._gap, large = self._replica.gaps(settings.gap_quantiles)
        first = max(settings.hot_sweeps.warmth, settings.hot_start_per_large_gap * large / self._gap)
        last = min(settings.hottest_end, settings.hot_end_per_small_gap * small / self._gap)
        self._hot.cooling = settings.hot_sweeps._replace(warmth=first, ratio=first / last)
        self.board.offer(self._replica.states, self.name)
        yield 5 * self.board.graph.extent

    def _start_from_buckets(self) -> Iterator[int]:
        """Small mini-buckets in a random order give starts in basins that are too narrow for annealing to find."""
        graph = self._source
        rows = self._settings.bucket_start_rows
        jitter = self._generator.lognormal(0, self._settings.bucket_start_jitter, graph.variable_count)
        order = yield from greedy_order(graph, rows, complete=True, jitter=jitter)
        elimination = Elimination(graph, order.variables, rows)
        if self.board.memory.reserve(elimination.bytes):
            yield from elimination.run()
            elimination.complete(self._replica.states)
            self.board.memory.release(elimination.bytes)
        self._recombine()
        yield _BUCKET_START_WORK * len(graph.scopes)

    def _improve_anchor(self, *, follow: bool) -> Iterator[int]:
        """Until it stalls. If `follow`, the anchor is the board's best, whoever improves that."""
        board = self.board
        settings = self._settings
        started = gained_at = self.spent
        failures = 0
        slots = len(board.graph.scopes)
        for move in self._moves:
            move.patience = 1.0
        while failures < settings.failures_before_restart or self.spent - gained_at < settings.idle_work_ratio * (
            gained_at - started
        ):
            if board.shifted and board.best and self._source is not board.shifted:
                self._source = board.shifted
                self._replica.states = board.best.states.copy()
                self._replica.adopt(board.shifted)
                yield from self._measure_gap()
            self._anchor = board.best if follow else self._anchor
            # A move waits until it is owed its episode.
            move = min(self._moves, key=lambda move: move.served + move.cooling.passes * move.slot_work * slots)
            yield from self._episode(move)
            failures = 0 if self._gained else failures + 1
            if self._gained:
                gained_at = self.spent

    def _episode(self, move: Move) -> Iterator[int]:
        replica = self._replica
        settings = self._settings
        spent = self.spent
        before = self._anchor.cost if self._anchor else math.inf
        if self._anchor:
            replica.states = self._anchor.states.copy()
        lean = self._generator.normal(move.lean, settings.lean_spread)
        passes = round(move.cooling.passes * self._stretch * move.patience)
        gap = self._gap
        if before == math.inf and move.tests_penalty:  # until the anchor is possible, its zeros have to be annealed
            gap = max(gap, replica.penalty / settings.penalty_in_gaps)
        gap = gap if move.gap is None else move.gap
        temperatures = move.cooling.warmth * math.exp(lean) * gap * geometric(1, 1 / move.cooling.ratio, passes)
        yield from move.cool(replica, temperatures, self._recombine)
        allowance = int((self.spent - spent) * settings.repair_share)
        possible = not replica.has_zeros or (
            yield from repair(self.board, replica.states, replica.least_penalty, replica.chance, allowance)
        )
        after = self._recombine()
        if move.tests_penalty:
            replica.adapt_penalty(possible)
        stalled = (
            self.board.cost < math.inf and self.spent > settings.stall_ratio * self._useful_at + settings.stall_work
        )
        self.share = self._usual_share(stalled=stalled)
        self._gained = after < before - TIE
        yield _RECOMBINING_WORK * len(self.board.graph.scopes) + _EPISODE_WORK
        move.lean += settings.lean_step * (lean - move.lean) if self._gained else -settings.lean_decay * move.lean
        move.patience *= 1 if self._gained else settings.patience_growth
        self._credit(move, before - after if self._gained and before < math.inf else 0.0, self.spent - spent)

    def _recombine(self) -> float:
        """Cross the replica with the anchor, and that with the board's best. Returns the anchor's cost."""
        board = self.board
        previous = self._anchor
        before = board.cost
        self._anchor = board.cross(previous, self._replica.states, self.name)
        if previous is None or previous is board.best or self._anchor.cost < previous.cost - TIE or before == math.inf:
            board.offer(self._anchor.states, self.name)
        if board.cost < before - TIE:
            self._useful_at = self.spent
        return self._anchor.cost

    def _credit(self, move: Move, gain: float, work: float) -> None:
        for other in self._moves:
            other.recent_gain *= self._settings.credit_fading
            other.recent_work *= self._settings.credit_fading
        move.recent_gain += gain
        move.recent_work += work
        best_rate = max(other.recent_gain / other.recent_work for other in self._moves if other.recent_work)
        merit = move.recent_gain / move.recent_work / best_rate if best_rate else 1.0
        move.served += work / (self._settings.least_move_share + merit)
