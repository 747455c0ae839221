"""Annealing in short episodes, each of which starts from the best solution and is recombined with it.

An episode uses one kind of move. Moves get work in proportion to what they have lately gained, and each finds its own
temperature: cooler if its episodes spoil much of the solution, warmer if they change little.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hornbeam._kernels import blocks, sweeps
from hornbeam._kernels.arrays import Floats, filled, ints, lengths, starts
from hornbeam._kernels.chance import random_state
from hornbeam._kernels.graph import FactorGraph, total_cost
from hornbeam._kernels.jit import compiled
from hornbeam.solvers.board import Board, Engine
from hornbeam.solvers.elimination import empty_plan, empty_scratch
from hornbeam.work import SLICE

_LARGEST_TABLE = 2048


@dataclass
class _Move:
    block_size: int  # 1 for sweeps of single variables
    table_limit: int
    warmth: float  # the first temperature, in units of the model's typical gap
    cooling: float  # the first temperature over the last
    length: float  # in passes over the variables
    spoilage: float  # the share of variables that an episode should leave worse off
    priority: float
    gain: float = 0.0  # these two fade
    work: float = 0.0
    served: float = 0.0
    pass_work: float = 0.0


class Annealer(Engine):
    name = "annealing"

    def __init__(self, board: Board, generator: np.random.Generator) -> None:
        super().__init__(board)
        self._generator = generator
        self._moves = [
            _Move(1, 0, 0.6, 8, 20, 0.1, 1),
            _Move(1, 0, 1.5, 8, 30, 0.35, 1),
            _Move(30, 128, 0.15, 10, 2, 0.1, 1),
            _Move(200, 2048, 0.15, 10, 2, 0.2, 1),
        ]

    def run(self) -> Iterator[int]:
        board, graph = self.board, self.board.graph
        size = min(blocks.LARGEST_BLOCK, graph.variable_count)
        if not board.memory.reserve(10 * len(graph.costs) + 40 * graph.extent - 40 * len(graph.costs)):
            return
        if not board.memory.reserve(8 * size * _LARGEST_TABLE):
            self._moves, size = [move for move in self._moves if move.block_size == 1], 0
        self._allocate(size)
        source, last_gain_at = None, 0
        while True:
            if source is not (board.shifted or graph):
                source = board.shifted or graph
                self._adopt(source)
                yield 5 * graph.extent
            move = min(self._moves, key=lambda move: move.served)
            before, spent = board.cost, self.spent
            yield from self._episode(move)
            gain = (
                (before - board.cost if before < math.inf else 0.0)
                if board.best and board.best.finder == self.name
                else 0.0
            )
            self._credit(move, gain, self.spent - spent)
            if gain > 1e-9:
                last_gain_at = self.spent
            self.share = 1.0 if self.spent < 2 * last_gain_at + 1e7 or board.cost == math.inf else 0.4

    def _allocate(self, block_size: int) -> None:
        graph, factors = self.board.graph, self.board.graph.factor_count
        self._chance = random_state(self._generator)
        self._graph = graph._replace(costs=np.empty(len(graph.costs) + block_size * _LARGEST_TABLE))
        self._fields = sweeps.Fields(starts(graph.sizes), np.empty(graph.sizes.sum()), ints(factors))
        self._plan = empty_plan(
            graph.sizes, factors, block_size, len(graph.scopes) + block_size * _LARGEST_TABLE.bit_length()
        )
        self._scratch = empty_scratch(self._plan, int(np.sort(graph.sizes)[::-1][:block_size].sum()))
        self._block = blocks.Block(
            units=np.ceil(np.log2(graph.sizes) * blocks.UNITS_PER_BIT).astype(np.int64),
            members=ints(block_size),
            neighbours=np.empty(block_size * blocks.WORDS, np.uint64),
            weight=ints(block_size),
            around=ints(blocks.LARGEST_BLOCK),
            order=ints(block_size),
            factors=ints(factors),
            factor_taken=filled(factors, 0),
        )

    def _adopt(self, source: FactorGraph) -> None:
        """Take these costs, with zeros as a finite penalty that a move can repair, and measure their scale."""
        costs, first_cells = self._graph.costs[: len(source.costs)], source.table_start[:-1]
        np.subtract(
            source.costs, np.minimum.reduceat(source.costs, first_cells).repeat(lengths(source.table_start)), out=costs
        )
        self._zeros = np.flatnonzero(~(costs < np.inf))
        sample = costs[:: len(costs) // 2000 * 2 + 1]
        sample = np.sort(sample[(sample > 1e-9) & (sample < np.inf)])
        self._penalty = self._least_penalty = 1.5 * float(sample[int(0.9 * len(sample))]) if len(sample) else 1.0
        costs[self._zeros] = self._penalty
        best = self.board.best
        self._states = best.states.copy() if best else self._generator.integers(source.sizes)
        self._measure_fields()
        self._sweep(np.zeros(2))
        fields = self._fields
        gaps = fields.costs - np.minimum.reduceat(fields.costs, fields.state_start[:-1]).repeat(source.sizes)
        gaps = np.minimum.reduceat(np.where(gaps > 1e-9, gaps, np.inf), fields.state_start[:-1])
        gaps = np.sort(gaps[gaps < np.inf])
        self._gap = float(gaps[len(gaps) // 4]) if len(gaps) else 1.0
        self.board.offer(self._states, self.name)

    def _measure_fields(self) -> None:
        compiled(sweeps.measure_fields)(self._graph, self.board.incidence, self._fields, self._states)

    def _sweep(self, temperatures: Floats) -> int:
        return compiled(sweeps.sweep)(
            self._graph, self.board.incidence, self._fields, self._chance, self._states, temperatures
        )

    def _episode(self, move: _Move) -> Iterator[int]:
        board, count = self.board, self.board.graph.variable_count
        assert board.best
        self._states = board.best.states.copy()
        passes = round(move.length)
        temperatures = np.append(move.warmth * self._gap * move.cooling ** np.linspace(0, -1, passes), 0.0)
        before = board.cost
        yield from self._sweep_passes(temperatures) if move.block_size == 1 else self._block_passes(move, temperatures)
        refused = board.offer(self._states, self.name)
        move.warmth *= 1.15 ** (1 if refused < move.spoilage * count else -1)
        move.warmth = min(max(move.warmth, 1e-3), 30)
        if not board.cost < before - 1e-9:
            move.length *= 1.1
        if len(self._zeros):
            possible = compiled(total_cost)(board.graph, self._states) < math.inf
            self._penalty = (
                max(self._penalty / 1.2, self._least_penalty)
                if possible
                else min(self._penalty * 1.5, 1e3 * self._least_penalty)
            )
            self._graph.costs[self._zeros] = self._penalty
        yield 30 * len(board.graph.scopes) + 30_000

    def _sweep_passes(self, temperatures: Floats) -> Iterator[int]:
        self._measure_fields()
        temperatures = np.append(temperatures, 0.0)
        batch = max(SLICE // (20 * len(self.board.graph.scopes)), 1)
        for first in range(0, len(temperatures), batch):
            yield self._sweep(temperatures[first : first + batch]) * 5 // 4

    def _block_passes(self, move: _Move, temperatures: Floats) -> Iterator[int]:
        board, count = self.board, self.board.graph.variable_count
        size, limit = min(move.block_size, count), int(math.log2(move.table_limit) * blocks.UNITS_PER_BIT)
        batch = max(SLICE * count // (200 * len(board.graph.scopes)), 1)
        for temperature in temperatures:
            for first in range(0, count, batch):
                yield (
                    3
                    * compiled(blocks.move_blocks)(
                        self._graph,
                        board.incidence,
                        self._block,
                        self._plan,
                        self._scratch,
                        self._chance,
                        self._states,
                        size,
                        limit,
                        temperature,
                        min(batch, count - first),
                    )
                    // 4
                )
            if temperature:
                board.offer(self._states, self.name)

    def _credit(self, move: _Move, gain: float, work: float) -> None:
        for other in self._moves:
            other.gain *= 0.9
            other.work *= 0.9
        move.gain, move.work = move.gain + gain, move.work + work
        rates = [other.gain / other.work if other.work else 0.0 for other in self._moves]
        standing = move.gain / move.work / max(rates) if max(rates) > 0 else 1.0
        move.served += work / (move.priority * (0.3 + standing))
