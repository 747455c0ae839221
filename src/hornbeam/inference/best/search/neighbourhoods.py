"""Improves the best solution by exact searches in which most variables keep their states."""

import math
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from hornbeam._kernels.arrays import Ints, lengths
from hornbeam._kernels.best.shift import measure_regrets
from hornbeam._kernels.jit import compiled
from hornbeam.inference.best.board import TIE, Board
from hornbeam.inference.best.holding import OutOfMemoryError
from hornbeam.inference.best.search.rounds import NAP_SECONDS, Proof
from hornbeam.inference.best.search.search_tree import NAME, Root, SearchTree
from hornbeam.inference.driver import Engine

_STEP_WORK = 15_000  # the interpreter's


@dataclass
class _Kind:
    """A neighbourhood grows when its search ends without a gain, and shrinks when that takes too long."""

    choose_kept: Callable[[Ints, int], Generator[int, None, Ints]]  # from the states, and how many to free
    free_share: float
    success: float = 0.0  # the share of its recent searches that gained
    served: float = 0.0  # its work, weighed by how little that gained


class Neighbourhoods(Engine[Board]):
    name = NAME

    def __init__(self, board: Board, proof: Proof, generator: "np.random.Generator") -> None:
        super().__init__(board)
        self._proof = proof
        self._generator = generator
        self._settings = board.settings.search
        self._tree = SearchTree(board, modest=True)
        self.upcoming = self._settings.neighbourhoods_after

    @property
    def waiting(self) -> bool:
        return not self._proof.ended and (self._proof.root is None or self.board.cost == math.inf)

    def run(self) -> Iterator[int]:
        with suppress(OutOfMemoryError):
            yield from self._improve()
        self._tree.release()
        del self._tree

    def _improve(self) -> Iterator[int]:
        board, settings, tree = self.board, self._settings, self._tree
        kinds = [_Kind(choose, settings.first_free_share) for choose in (self._outside_a_region, self._surest)]
        adopted: Root | None = None
        gained_at = 0
        passes = settings.neighbourhood_passes
        while not self._proof.ended:
            root, best = self._proof.root, board.best
            if self.waiting or not root or not best:
                time.sleep(NAP_SECONDS)
                yield 0
                continue
            if adopted is not root:
                if not adopted or adopted.reduction is not root.reduction:
                    self._freed = np.zeros(root.shifter.graph.variable_count)
                tree.adopt(adopted := root)
            kind = min(kinds, key=lambda kind: kind.served)
            started = self.spent
            states = root.reduction.lower(best.states) if root.reduction else best.states
            kept = yield from kind.choose_kept(states, math.ceil(kind.free_share * len(states)))
            allowance = passes * tree.pass_work
            finished = yield from tree.attempt(allowance, tree.path_to(kept, states[kept]))
            gained = board.cost < best.cost - TIE
            kind.success += settings.success_step * (gained - kind.success)
            kind.served += (self.spent - started) / (settings.least_success + kind.success)
            if gained:
                gained_at = self.spent
            if not finished:
                kind.free_share /= settings.free_shrinking
                passes *= 1 if gained else settings.neighbourhood_stretch
            elif not gained:
                kind.free_share = min(kind.free_share * settings.free_growth, 1)
            trial = settings.neighbourhood_trials * allowance
            gaining = self.spent < settings.neighbourhood_gaining_ratio * gained_at + trial
            self.share = settings.neighbourhood_share_gaining if gaining else settings.neighbourhood_share_idle

    def _outside_a_region(self, states: Ints, count: int) -> Generator[int, None, Ints]:
        """The region grows from a variable that has seldom been free of late, by half of its neighbours at a time."""
        graph, generator = self._tree.shifter.graph, self._generator
        arities = lengths(graph.scope_start)
        free = np.zeros(len(states), np.bool_)
        while count:
            touched = np.logical_or.reduceat(free[graph.scopes], graph.scope_start[:-1])
            near = np.zeros_like(free)
            near[graph.scopes[touched.repeat(arities)]] = True
            layer = generator.permutation(np.flatnonzero(near & ~free))
            layer = layer[: min(count, (len(layer) + 1) // 2)]
            if not len(layer):
                layer = np.argmin(np.where(free, np.inf, self._freed + generator.random(len(free))), keepdims=True)
            free[layer] = True
            count -= len(layer)
            yield _STEP_WORK + 5 * len(graph.scopes)
        self._freed = self._settings.freed_fading * self._freed + free
        return np.flatnonzero(~free)

    def _surest(self, states: Ints, count: int) -> Generator[int, None, Ints]:
        """Those whose states the shifted costs favour most, give or take some noise."""
        shifter = self._tree.shifter
        regrets = np.empty(len(states))
        compiled(measure_regrets)(shifter.linked.separators, shifter.lists, states, regrets)
        yield _STEP_WORK + shifter.take_work()
        return np.argsort(regrets * self._generator.lognormal(0, self._settings.regret_noise, len(states)))[count:]
