"""Runs a network on normal scores, and makes those scores from randomised Sobol points."""

from collections.abc import Callable, Iterator
from typing import Protocol

import numpy as np
import scipy

from hornbeam.functions.findings import Situation, whole_value
from hornbeam.functions.nodes import Function
from hornbeam.functions.values import Array, has_labels

REPLICATES = 16
_MOST_SOBOL_AXES, _BITS = 1024, 30


class Scores(Protocol):
    """A row for each axis and a column for each case."""

    def __getitem__(self, axes: slice, /) -> Array: ...


class SobolScores:
    """One scrambled Sobol sequence under several digital shifts, each an unbiased run of its own.

    Rows are made when asked for, and are the same each time. Axes past the first thousand are pseudo-random.
    """

    def __init__(self, axes: int, count: int, seed: int) -> None:
        self._count, self._seed = count, seed
        rng, axes = np.random.default_rng(seed), max(min(axes, _MOST_SOBOL_AXES), 1)
        points = scipy.stats.qmc.Sobol(axes, bits=_BITS, rng=rng).random(count // REPLICATES)
        self._digits = np.ldexp(points.T, _BITS).astype(np.int32, order="C")
        self._shifts = rng.integers(1 << _BITS, size=(axes, REPLICATES, 1), dtype=np.int32)

    def __getitem__(self, axes: slice) -> Array:
        scores = np.empty((axes.stop - axes.start, self._count))
        for row, axis in zip(scores, range(axes.start, axes.stop), strict=True):
            if axis < len(self._digits):
                np.add((self._digits[axis] ^ self._shifts[axis]).ravel(), 0.5, out=row)
                row *= 0.5**_BITS
                scipy.special.ndtri(row, out=row)
            else:
                np.random.default_rng([self._seed, axis]).standard_normal(out=row)
        return scores


class Simulation:
    """Gives each random node its axes. A noisy node whose value is observed is held there, and has none."""

    def __init__(self, situation: Situation) -> None:
        self.network, self.situation = situation.network, situation
        self.axes: dict[str, slice] = {}
        self.held: dict[str, Array] = {}
        self.axis_count = self.size = self.most_live = 0  # the last two count components
        live, waiting, sizes, rng = 0, dict(self.network.child_counts), {}, np.random.default_rng(0)

        def lay_out(node: Function, centre: Array) -> Array:
            assert node.noise
            width = node.noise.width(centre)
            values = node.noise.draw(centre, rng.standard_normal((1, width)))
            value = whole_value(situation.by_node.get(node.name, []), values.shape[1:])
            if value is not None and node.noise.has_density and has_labels(value) == has_labels(values):
                self.held[node.name] = value
                return value[None]
            self.axes[node.name] = slice(self.axis_count, self.axis_count + width)
            self.axis_count += width
            return values

        for node, values in self.network.sweep(1, lay_out):
            self.size += values.size
            self.most_live = max(self.most_live, live + values.size)
            sizes[node.name] = values.size
            live += values.size * (node.name in waiting)
            for parent in node.parents:
                waiting[parent] -= 1
                live -= sizes[parent] * (not waiting[parent])

    def sweep(
        self,
        scores: Scores,
        count: int,
        watch: Callable[[Function, Array, Array], None] | None = None,
        receive: Callable[[Array], Array] | None = None,
    ) -> Iterator[tuple[Function, Array]]:
        """`watch` is shown each noisy node with its values and its centres."""

        def realise(node: Function, centre: Array) -> Array:
            assert node.noise
            if node.name in self.held:
                values = np.broadcast_to(self.held[node.name], (count, *self.held[node.name].shape))
            else:
                values = node.noise.draw(centre, scores[self.axes[node.name]].T)
            if watch:
                watch(node, values, centre)
            return values

        return self.network.sweep(count, realise, receive=receive)
