"""Branch and bound under a rising ceiling.

Each round proves that nothing costs less than its ceiling, or finds the optimum. A low ceiling prunes so hard that the
model falls apart, so early rounds are cheap; they raise the bound, and teach the variable order to the later ones.
"""

import math
from collections.abc import Iterator
from contextlib import suppress

from hornbeam._kernels.arrays import ints
from hornbeam.inference.best.board import TIE, Board
from hornbeam.inference.best.holding import Holding, OutOfMemoryError
from hornbeam.inference.best.search.rounds import Proof, Round, Searcher
from hornbeam.inference.best.search.search_tree import SearchTree, widened
from hornbeam.inference.best.search.smoothing import Smoothing

_PASS_WORK = 200.0  # for each place in a scope: roughly one descent to a solution


class Search(Searcher):
    """Shifts costs for all the engines, and then searches, unless it is `bound_only`."""

    def __init__(self, board: Board, row_limit: int, *, bound_only: bool = False) -> None:
        super().__init__(board, Proof())
        self._settings = board.settings.search
        self._row_limit = row_limit
        self._bound_only = bound_only
        self._tree = SearchTree(board)
        self._copy_memory = Holding(board.memory, modest=True)
        self._gained_at = 0
        self._smoothing = Smoothing(board, self._tree)
        self._pass_work = _PASS_WORK * len(board.graph.scopes)

    @property
    def waiting(self) -> bool:
        current = self.proof.round
        return self._idle and current is not None and not (current.over or current.has_open_branch)

    def run(self) -> Iterator[int]:
        try:
            with suppress(OutOfMemoryError):
                yield from self._shift_costs()
                if not self._bound_only:
                    yield from self._raise_ceiling()
            self.board.shifted = self.board.shifted or self.board.graph
        finally:  # a round refers to its searchers, so it would keep their tables after a limit
            self.proof.ended = True
            self.proof.round = self.proof.root = None
        self._copy_memory.release()
        self._tree.release()
        del self._tree, self._smoothing

    def _shift_costs(self) -> Iterator[int]:
        self.share = self._settings.shifting_share
        yield from self._tree.build()
        shifter = self._tree.shifter
        for to_go in reversed(range(self._settings.root_sweeps)):
            yield from shifter.sweep(directed=to_go > 0)  # the last spreads the costs evenly again
            self.board.raise_bound(shifter.bound, self.name)
        if shifter.bound < math.inf:
            self.board.shifted = shifter.shifted_graph()
        self.share = self._settings.most_share

    def _raise_ceiling(self) -> Iterator[int]:
        board = self.board
        settings = self._settings
        widen_after = settings.widen_after
        last_work = work = 0
        yield from self._tighten()
        root_bound = reached = self._tree.shifter.bound
        gap = board.cost - root_bound if board.cost < math.inf else 0
        step = max(settings.least_first_step * self._tree.shifter.unit, gap / settings.first_steps_per_gap)
        while not board.finished:
            tree = self._tree
            reached = max(reached, tree.shifter.bound)  # its own bound: another engine's says nothing of its pace
            ceiling = reached + step if reached + settings.last_step_reach * step < board.worth_finding else math.inf
            current = self._open_round(tree, ceiling, self._smoothing.allowance)
            self.proof.root = current.root
            yield from self._dive(work)  # while any others start on the round
            for done in self._take_part(current, tree):
                self._claim_share(root_bound, reached)
                yield done
            if not current.complete:
                yield from self._tighten()
                continue
            if ceiling == math.inf:
                return
            work = current.work
            self.share = self.proof.share * self.proof.threads  # until the next round it works for all the searchers
            growth = work / last_work if last_work and work > self._pass_work else 1.0
            least, most = settings.step_change
            step *= min(max(math.log(settings.round_growth) / math.log(max(growth, 1 + TIE)), least), most)
            last_work = work
            reached = ceiling
            if work > widen_after:
                yield from self._try_wider(ceiling, work)
                if self._tree is tree:
                    widen_after = settings.widen_again_after * work
                    self._row_limit //= settings.refused_narrowing
                else:
                    widen_after = settings.widening * work
                    last_work = 0
            yield from self._tighten()

    def _tighten(self) -> Iterator[int]:
        yield from self._tree.tighten(1)
        yield from self._smoothing.run_while_due(max(self.spent, self.proof.work))

    def _open_round(self, tree: SearchTree, ceiling: float, allowance: float = math.inf) -> Round:
        root = None
        self._copy_memory.release()
        with suppress(OutOfMemoryError):
            self._copy_memory.take(2 * tree.shifter.copy_bytes)  # the last copy may still be in use
            root = tree.root.copy()
        self.proof.earlier_work = self.proof.work
        self.proof.round = Round(self.board, root, ceiling, allowance)
        return self.proof.round

    def _take_part(self, current: Round, tree: SearchTree) -> Iterator[int]:
        """Until the round is over."""
        while not current.over:
            if (path := current.take(self)) is not None:
                yield from self._search_branch(current, tree, path)
                continue
            if self._idle:
                current.nap()
            self._idle = True
            yield 0
            self._idle = self.waiting
        self._idle = False

    def _dive(self, round_work: float) -> Iterator[int]:
        """A low ceiling finds nothing before the optimum, so restarts without one look for solutions in between.

        They matter where tight constraints defeat annealing, and go on for as long as they gain.
        """
        board = self.board
        settings = self._settings
        allowance = settings.first_dive_passes * self._pass_work
        left = round_work * (settings.dive_work_gaining if self._is_gaining else settings.dive_work_idle)
        while left > allowance and not board.finished:
            before = board.cost
            if self._is_gaining:
                self.share = max(self.share, 1.0)
            if (yield from self._tree.attempt(allowance)):
                board.raise_bound(self._tree.proved, self.name)
            if board.cost < before - TIE and board.best and board.best.finder == self.name:
                self._gained_at = self.spent
            else:
                left -= allowance
            allowance *= settings.dive_growth

    @property
    def _is_gaining(self) -> bool:
        return self.board.cost == math.inf or self.spent < self._settings.gaining_ratio * self._gained_at

    def _claim_share(self, root_bound: float, reached: float) -> None:
        """Work grows exponentially with the ceiling, so what it took to close part of the gap predicts the rest."""
        settings, proof = self._settings, self.proof
        doublings = math.log2(1 + proof.work / self._pass_work)
        if doublings > 1:
            doublings_to_go = doublings * (self.board.worth_finding - reached) / max(reached - root_bound, TIE)
            further = min(math.log2(1 + proof.work / settings.reach_work), settings.most_further_doublings)
            halvings = max(doublings_to_go - settings.doublings_in_reach - further, 0) / settings.doublings_per_halving
            share = settings.most_share * 0.5**halvings
            if proof.threads > 1 and proof.work > settings.threads_join_after:
                share *= max(share, 1) ** settings.threads_eagerness
            self.share = max(share, 1.0 if self._is_gaining else settings.least_share)
        proof.share = self.share

    def _try_wider(self, ceiling: float, work: int) -> Iterator[int]:
        """Repeat a round with larger tables, and keep the faster."""
        board = self.board
        self._row_limit *= self._settings.widening
        reduction = yield from widened(board, self._row_limit)
        if reduction.settled:
            if reduction.graph.constant < math.inf:
                board.offer(reduction.lift(ints(0)), self.name)
            board.raise_bound(reduction.graph.constant, self.name)
            return
        rival = SearchTree(board)
        with suppress(OutOfMemoryError):
            yield from rival.build(reduction, self._row_limit)
            yield from rival.tighten(2 * self._settings.root_sweeps)
            smoothing = Smoothing(board, rival)
            yield from smoothing.run_while_due(work)
            repeated = self._open_round(rival, ceiling, self._settings.wider_allowance * work)
            yield from self._take_part(repeated, rival)
            if repeated.complete:
                self._tree, rival = rival, self._tree
                self._smoothing = smoothing
        rival.release()
