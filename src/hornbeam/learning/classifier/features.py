"""The directions in which a column may tell the classes apart, and which pairs of columns do so together."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam._kernels.arrays import Floats, Offsets
from hornbeam.data.coding import Coded
from hornbeam.runtime.settings.learning import ClassifierSettings


class Feature(NamedTuple):
    codes: NDArray[np.int16]  # negative for a gap
    shares: Floats  # of its states, none 0
    directions: Floats | None  # by state, the widest first; None if each state is one


def feature_of(column: Coded, codes: NDArray[np.int16], weights: Floats, settings: ClassifierSettings) -> Feature:
    """An effect that is a standard normal in each direction has the prior's covariance, and over the rows a mean of 0.

    The directions are uncorrelated over the rows, so that each one's curvature can be taken alone.
    """
    size = len(column.states)
    counts = np.bincount(codes + 1, weights, size + 1)[1:] + 0.5
    shares = counts / counts.sum()
    if size > settings.most_smoothed:
        return Feature(codes, shares, None)
    covariance = np.eye(size)
    if column.ordered and (ranked := size - column.words) > 2:
        strides = np.ones(ranked - 1)
        strides[list(column.steps)] = settings.step
        places = np.append(0, strides.cumsum()) / strides.sum()
        walk = 6 * np.minimum.outer(places, places)  # each scaled to a variance of about 1
        line = 12 * np.outer(places, places)
        along = settings.rough * np.eye(ranked) + settings.trend * line + (1 - settings.rough - settings.trend) * walk
        if column.words:  # which then lean to the numbers' mean, not to the lowest
            about = np.eye(ranked) - shares[:ranked] / shares[:ranked].sum()
            along = about @ along @ about.T
        covariance[:ranked, :ranked] = along
    roots = np.sqrt(shares)
    centring = roots[:, None] * (np.eye(size) - shares)
    variances, axes = np.linalg.eigh(centring @ covariance @ centring.T)
    return Feature(codes, shares, (axes * np.sqrt(variances.clip(0)) / roots[:, None])[:, :0:-1])


class Arcs(NamedTuple):
    """A forest over the features."""

    parents: dict[int, int]
    interacting: set[int]  # the children whose effect depends on their parent


class Pairs:
    """Tests pairs of the features, as far down their ranking as there is room for, in their widest directions."""

    def __init__(self, features: list[Feature], ranked: list[int], settings: ClassifierSettings) -> None:
        self._settings = settings
        self._tried: list[int] = []
        parts = [np.zeros((len(features[0].codes), 0), np.float32)]
        room = settings.most_paired
        for place in ranked:
            codes, _, directions = features[place]
            if directions is not None and 0 < (width := min(directions.shape[1], settings.pair_directions)) <= room:
                room -= width
                self._tried.append(place)
                parts.append(np.vstack([directions[:, :width], np.zeros(width)]).astype(np.float32)[codes])
        self._values = np.hstack(parts)
        shown = np.array([features[place].codes >= 0 for place in self._tried], np.float32).T
        self._shown = shown.repeat([part.shape[1] for part in parts[1:]], axis=-1) if self._tried else parts[0]
        self._firsts = np.cumsum([part.shape[1] for part in parts])[:-1]

    def _by_pair(self, by_direction: Floats) -> Floats:
        return np.add.reduceat(np.add.reduceat(by_direction, self._firsts, axis=-1), self._firsts, axis=-2)

    def _passing(self, evidence: Floats, cost: float) -> list[tuple[int, int]]:
        """The best first."""
        needed = cost * math.log(math.comb(len(self._tried), 2) + 3)
        pairs = sorted(np.argwhere(np.triu(evidence > needed, 1)).tolist(), key=lambda pair: -evidence[tuple(pair)])
        return [(self._tried[one], self._tried[other]) for one, other in pairs]

    def _interacting(self, residuals: Floats, curvatures: Floats) -> list[tuple[int, int]]:
        """Whose joint effect the residuals bear out, by the Bayes factor of a quadratic fit (a score test)."""
        values = self._values
        squares = values**2
        classes = residuals.shape[1]
        variances = np.multiply(self._settings.pair_variance * (1 if classes > 2 else 2), [[[1]], [[5]], [[25]]])
        evidence = np.zeros((len(variances), values.shape[1], values.shape[1]))
        for kind in range(classes if classes > 2 else 1):
            slopes = (values.T * residuals[:, kind].astype(np.float32)) @ values
            bends = variances * ((squares.T * curvatures[:, kind].astype(np.float32)) @ squares)
            evidence += (slopes**2 * variances / (1 + bends) - np.log1p(bends)) / 2
        return self._passing(self._by_pair(evidence).max(axis=0), self._settings.pair_cost)

    def _dependent(self, classes: Offsets, weights: Floats) -> list[tuple[int, int]]:
        """Within the classes, by BIC with ln L from the correlations. Such an arc lets a column stand in for a gap."""
        values = self._values.copy()
        shown = self._shown * weights.astype(np.float32)[:, None]
        for kind in np.unique(classes):
            own = classes == kind
            values[own] -= self._shown[own] * (
                (shown[own] * values[own]).sum(axis=0) / (shown[own].sum(axis=0) + 1e-30)
            )
        # Each is over the rows that show both columns.
        products = ((shown * values).T @ values).astype(np.float64)
        spreads = (shown.T @ (values**2 + 1e-4 * self._values**2)).astype(np.float64) + 1e-30
        gains = (shown.T @ self._shown) * products**2 / (spreads * spreads.T) / 2
        evidence = self._by_pair(gains - self._settings.dependence_cost * math.log(weights.sum() + 1) / 2)
        return self._passing(evidence, 1)

    def arcs(self, classes: Offsets, weights: Floats, residuals: Floats, curvatures: Floats) -> Arcs:
        if len(self._tried) < 2:
            return Arcs({}, set())
        interacting = self._interacting(residuals, curvatures)
        parents = _forest([*interacting, *self._dependent(classes, weights)], self._tried)
        both_ways = {*interacting, *(pair[::-1] for pair in interacting)}
        return Arcs(parents, {child for child, parent in parents.items() if (child, parent) in both_ways})


def _forest(pairs: list[tuple[int, int]], ranked: list[int]) -> dict[int, int]:
    """Of the earliest pairs that close no cycle. Each tree's root is its most telling column."""
    trees = {member: {member} for pair in pairs for member in pair}
    near: dict[int, list[int]] = {member: [] for member in trees}
    for one, other in pairs:
        if trees[one] is not trees[other]:
            trees |= dict.fromkeys(joined := trees[one] | trees[other], joined)
            near[one].append(other)
            near[other].append(one)
    parents: dict[int, int] = {}
    reached: set[int] = set()
    for root in filter(near.__contains__, ranked):
        waiting = [] if root in reached else [root]
        for member in waiting:
            reached.add(member)
            children = [other for other in near[member] if other not in reached]
            parents |= dict.fromkeys(children, member)
            waiting += children
    return parents
