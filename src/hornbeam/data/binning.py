"""Cuts numbers into intervals with round edges. An interval holds its upper edge."""

import math
import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from hornbeam._kernels.arrays import Floats, Ints
from hornbeam.runtime.settings.learning import ColumnSettings

_PLACEHOLDER = re.compile(r"-[19]|-?99+(\.9+)?")
_SURVEY_CODES = re.compile(r"(?:(?:9+[6-9]|77+|88+)\.0 )+99+\.0")  # for "refused", "does not know" and the like


def roundest(low: float, high: float, near: float) -> float:
    """The number in [low, high) with the fewest digits, where a last 5 counts as half a digit."""
    if low <= 0 < high:
        return 0.0
    first = math.floor(math.log10(max(abs(low), abs(high))))
    for exponent in range(first, max(first - 17, -300), -1):
        for multiple in (10, 5):
            step = multiple * 10.0 ** (exponent - 1)
            below = math.floor(near / step)
            numbers = (float(f"{(below + more) * multiple}e{exponent - 1}") for more in (-1, 0, 1, 2))
            if inside := [number for number in numbers if low <= number < high]:
                return min(inside, key=lambda number: abs(number - near))
    return low


def interval_labels(edges: Sequence[float]) -> list[str]:
    texts = ["-inf", *(repr(edge).removesuffix(".0") for edge in edges), "inf"]
    return [f"({low},{high}{')' if high == 'inf' else ']'}" for low, high in pairwise(texts)]


def count_labels(edges: Sequence[float]) -> list[str]:
    """For whole numbers from 0: `0`, `1`, `2 to 4`, `5+`."""
    lows = [0, *(math.floor(edge) + 1 for edge in edges)]
    return [*(f"{low} to {end - 1}" if end > low + 1 else str(low) for low, end in pairwise(lows)), f"{lows[-1]}+"]


class Spread:
    """The distinct finite values of a column. Cut i is the gap that follows the i-th of them."""

    def __init__(self, numbers: Floats, weights: Floats | None, settings: ColumnSettings) -> None:
        self._settings = settings
        self._finite = np.isfinite(numbers)
        self._numbers = numbers[self._finite]
        self._weights = None if weights is None else weights[self._finite]
        self.values, self.rows = np.unique(self._numbers, return_counts=True)
        self.amounts = self.rows if weights is None else np.bincount(self._places(), self._weights)
        self._below = np.append(0.0, self.amounts.cumsum())

    def are_counts(self) -> bool:
        """Whole, from 0 or 1, and mostly small, unlike a measurement that was rounded."""
        small = self.amounts[self.values <= self._settings.usual_count].sum()
        return bool(self.values[0] in (0, 1) and 2 * small > self._below[-1] and not (self.values % 1).any())

    def placeholders(self) -> dict[str, bool]:
        """Such as -999, if it lies far from all the others, or well below 0 where no other does; and if that is sure.

        A -1 or -9 that is not far may as well be a cold day.
        """
        values = self.values.tolist()
        if len(values) < 4:
            return {}
        for first in range(max(len(values) - 5, 3), len(values) - 1):
            is_far = values[first] - values[first - 1] > values[first - 1] - values[1]
            if is_far and _SURVEY_CODES.fullmatch(" ".join(map(repr, values[first:]))):
                return {str(int(code)): True for code in values[first:]}
        width = values[-2] - values[1]
        outer = {values[-1]: True} if values[-1] - values[-2] > width else {}
        if values[1] - values[0] > (1 if values[0] < 0 <= values[1] else width):
            outer[values[0]] = values[1] - values[0] > width or values[0] <= -99
        spelt = {repr(value).removesuffix(".0"): is_sure for value, is_sure in outer.items()}
        return {text: is_sure for text, is_sure in spelt.items() if _PLACEHOLDER.fullmatch(text)}

    def _places(self, some: slice = slice(None)) -> Ints:
        return self.values.searchsorted(self._numbers[some])

    def _edge(self, first: int, last: int, best: int) -> float:
        """In any of the cuts from first to last."""
        middle = self.values[best] / 2 + self.values[best + 1] / 2
        return roundest(float(self.values[first]), float(self.values[last + 1]), float(middle))

    def _after(self, edge: float) -> int:
        return int(self.values.searchsorted(edge, "right"))

    def even_edges(self, bins: int, first: int = 0, end: int | None = None) -> list[float]:
        """For about as many rows in each interval, among these values. A very common value takes only one."""
        end = len(self.values) if end is None else end
        edges: list[float] = []
        for left in range(bins, 1, -1):
            if end - first < 2:
                break
            below = self._below[first + 1 : end]  # each cut
            share = (self._below[end] - self._below[first]) / left
            wanted = self._below[first] + share
            best = min(int(below.searchsorted(wanted)), len(below) - 1)
            best -= best > 0 and wanted - below[best - 1] < below[best] - wanted
            slack = self._settings.edge_slack * share
            low, high = below.searchsorted([wanted - slack, wanted + slack]).tolist()
            edges.append(self._edge(first + min(low, best), first + max(high - 1, best), first + best))
            first = self._after(edges[-1])
        return edges

    def telling_edges(self, bins: int, classes: Ints) -> list[float]:
        """Those that tell the classes apart by more than it takes to describe them (Fayyad and Irani, 1993)."""
        some = slice(None, None, len(self._numbers) // self._settings.most_supervising_rows + 1)
        labels = classes[self._finite][some]
        known = labels >= 0
        width = int(classes.max()) + 1
        seen, places = np.unique(self._places(some)[known], return_inverse=True)
        weights = None if self._weights is None else self._weights[some][known]
        counts = np.bincount(places * width + labels[known], weights, len(seen) * width).reshape(-1, width)
        below = np.vstack([np.zeros(width), counts.cumsum(axis=0)])
        edges: list[float] = []
        splits = [self._best_split(below, 0, len(seen))]
        while len(edges) < bins - 1 and max(splits)[0] > 0:
            _, first, end, low, high, best = splits.pop(splits.index(max(splits)))
            edges.append(self._edge(seen[low], seen[high + 1] - 1, seen[best]))
            middle = int(seen.searchsorted(self._after(edges[-1])))
            splits += [self._best_split(below, first, middle), self._best_split(below, middle, end)]
        return sorted(edges)

    def _best_split(self, below: Floats, first: int, end: int) -> tuple[float, int, int, int, int, int]:
        """Its gain beyond its cost, the range, the first and last cuts that are nearly as good, and the best."""
        if end - first < 2:
            return 0.0, first, end, 0, 0, 0
        whole = below[end] - below[first]
        left = below[first + 1 : end] - below[first]
        gains = _surprise(whole) - _surprise(left) - _surprise(whole - left)
        best = int(gains.argmax())
        cost = math.log(end - first - 1) + self._settings.class_cost * np.count_nonzero(whole)
        worse = np.flatnonzero(gains < gains[best] - self._settings.gain_slack)
        low = int(worse[worse < best].max(initial=-1)) + 1
        high = int(worse[worse > best].min(initial=len(gains))) - 1
        return float(gains[best] - cost), first, end, first + low, first + high, first + best

    def filled_in(self, edges: Sequence[float], bins: int) -> list[float]:
        """These edges, with even ones wherever an interval holds much more than its share of the rows."""
        found = list(edges)
        bounds = list(pairwise([0, *map(self._after, edges), len(self.values)]))
        divisible = np.minimum(self.amounts, self._below[-1] / bins)  # a very common value needs only one interval
        amounts = np.array([divisible[first:end].sum() for first, end in bounds])
        parts = np.ones(len(bounds), np.int64)
        for _ in range(bins - len(bounds)):
            parts[(amounts / (parts + 1)).argmax()] += 1
        for (first, end), count in zip(bounds, parts.tolist(), strict=True):
            found += self.even_edges(count, first, end)
        return sorted(found)


def _surprise(counts: Floats) -> Floats:
    """-ln L of the classes under their own shares."""
    totals = counts.sum(axis=-1)
    found: Floats = totals * np.log(totals + (totals <= 0)) - (counts * np.log(counts + (counts <= 0))).sum(axis=-1)
    return found
