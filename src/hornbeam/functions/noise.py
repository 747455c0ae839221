"""How a node's value scatters around what its function gives, which is called the centre.

Every kind is driven by standard normal scores, so that one sampler and one optimiser serve them all.
"""

import math
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import ArrayLike

from hornbeam.errors import InputError
from hornbeam.functions import normal
from hornbeam.functions.cubics import in_batches
from hornbeam.functions.laws import Law
from hornbeam.functions.quantiles import Quantiles
from hornbeam.functions.values import Array, distinct, has_labels, numbers, positions_in
from hornbeam.model.tables import ROW_SUM_TOLERANCE

_ROUNDING = 1e-12
_TINY = 1e-300


def _total(terms: Array) -> Array:
    """Over a vector's components."""
    return terms.reshape(len(terms), -1).sum(axis=1)


def _scale(content: ArrayLike, what: str, most_axes: int = 1) -> Array:
    scale = numbers(content, what, most_axes)
    if (scale < 0).any():
        raise InputError(f"{what} cannot be negative, but is {content!r:.100}")
    return scale


def _check_size(scale: Array, centre: Array) -> None:
    if scale.ndim and scale.shape[:1] != centre.shape[1:]:
        raise InputError(f"its noise has {len(scale)} components, but its value has {centre[0].size}")


def _are_probabilities(centre: Array) -> Array:
    return np.asarray((centre.min(axis=1) >= 0) & (np.abs(centre.sum(axis=1) - 1) <= ROW_SUM_TOLERANCE))


def _check_probabilities(centre: Array, kind: str) -> None:
    if centre.ndim != 2 or not _are_probabilities(centre).all():
        raise InputError(f"{kind} needs a vector of probabilities that sum to 1")


@lru_cache(1024)
def _edges(chances: bytes) -> Array:
    """The scores between the values of a choice."""
    below = np.cumsum(np.frombuffer(chances))
    return normal.scores_at(below[:-1] / below[-1])


class Noise:
    """Scores have a row for each case, and as many columns as `width` asks for."""

    has_density = True
    is_discrete = False
    is_invertible = False
    size_from: str | None = None  # the node that gives the size of this noise

    def suits(self, centre: Array) -> Array | bool:
        """Which cases `check` would pass, as far as that depends on their numbers."""
        return True

    def check(self, centre: Array) -> None:
        """Raise `InputError` unless the noise suits this batch of centres."""

    def width(self, centre: Array) -> int:
        return int(centre[0].size)

    def draw(self, centre: Array, scores: Array) -> Array:
        raise NotImplementedError

    def log_density(self, value: Array, centre: Array) -> Array:
        raise NotImplementedError

    def scores_of(self, value: Array, centre: Array) -> tuple[Array, Array | float]:
        """If it `is_invertible`: those that draw this value, and ln of the part of its size that varies by case."""
        raise NotImplementedError

    def slack(self, value: Array, centre: Array) -> Array:
        """Columns that are all at least 0 where the value is possible, and that show the way there."""
        return np.zeros((len(centre), 0))

    def without(self, centre: Array) -> Array:
        """The value when the noise is switched off."""
        return centre

    def rms(self, size: int) -> float:
        """A bound on the root-mean-square length of the noise on a node with this many components."""
        return math.inf


class Gaussian(Noise):
    """Normal noise, with one standard deviation, one for each component, or a full covariance matrix.

    `sigma` may be the name of the node that gives it.
    """

    def __init__(self, sigma: ArrayLike | None = None, *, covariance: ArrayLike | None = None) -> None:
        if isinstance(sigma, str) and covariance is None:
            self.size_from = sigma
            sigma = 1.0
        if sigma is not None and covariance is None:
            self._root = _scale(sigma, "sigma")
            self.has_density = self.is_invertible = bool(self._root.all())
            return
        if sigma is not None or covariance is None:
            raise InputError("Gaussian noise takes either sigma or covariance")
        matrix = numbers(covariance, "a covariance", 2)
        if matrix.ndim != 2 or matrix.shape != matrix.T.shape or not np.allclose(matrix, matrix.T, atol=0):
            raise InputError("a covariance must be a square, symmetric matrix")
        # Work on correlations, since the components may be in very different units.
        sigmas = np.sqrt(np.abs(matrix.diagonal()))
        units = np.where(sigmas > 0, sigmas, 1)
        variances, axes = np.linalg.eigh(matrix / np.outer(units, units))
        if variances[0] < -1e-9:
            raise InputError("a covariance must be positive semidefinite")
        self._root = sigmas[:, None] * axes * np.sqrt(np.where(variances > _ROUNDING, variances, 0))
        self.has_density = bool(variances[0] > _ROUNDING)

    def scores_of(self, value: Array, centre: Array) -> tuple[Array, Array | float]:
        return ((value - centre) / self._root).reshape(len(centre), -1), 0.0

    def root(self, size: int) -> Array:
        """The matrix that turns scores into noise."""
        return self._root if self._root.ndim == 2 else self._root * np.eye(size)

    def check(self, centre: Array) -> None:
        _check_size(self._root, centre)

    def draw(self, centre: Array, scores: Array) -> Array:
        noise: Array = scores @ self._root.T if self._root.ndim == 2 else scores * self._root
        return centre + noise.reshape(centre.shape)

    def log_density(self, value: Array, centre: Array) -> Array:
        if self._root.ndim < 2:
            return _total(-0.5 * ((value - centre) / self._root) ** 2 - np.log(self._root * math.sqrt(math.tau)))
        scores = (value - centre).reshape(len(centre), -1) @ np.linalg.inv(self._root).T
        return _total(-0.5 * (scores**2 + math.log(math.tau))) - float(np.linalg.slogdet(self._root)[1])

    def rms(self, size: int) -> float:
        return float(np.linalg.norm(self.root(size)))


class Rectangular(Noise):
    """Uniform on the centre plus or minus `half_width`, which may be the name of the node that gives it."""

    def __init__(self, half_width: ArrayLike) -> None:
        if isinstance(half_width, str):
            self.size_from = half_width
            half_width = 1.0
        self.half_width = _scale(half_width, "half_width")
        self.has_density = bool(self.half_width.all())

    def check(self, centre: Array) -> None:
        _check_size(self.half_width, centre)

    def draw(self, centre: Array, scores: Array) -> Array:
        return centre + self.half_width * in_batches(normal.evenly_spread, scores).reshape(centre.shape)

    def log_density(self, value: Array, centre: Array) -> Array:
        return _total(np.where(np.abs(value - centre) <= self.half_width, -np.log(2 * self.half_width), -np.inf))

    def slack(self, value: Array, centre: Array) -> Array:
        share = (value - centre) / self.half_width
        return np.column_stack([1 - share, 1 + share])

    def rms(self, size: int) -> float:
        return math.sqrt(np.broadcast_to(self.half_width**2, size).sum() / 3)


class Dirichlet(Noise):
    """Dirichlet(centre / sigma**2), for a node whose function gives a vector of probabilities."""

    def __init__(self, sigma: float) -> None:
        self.sigma = float(_scale(sigma, "sigma", 0))
        self.has_density = self.sigma > 0

    def suits(self, centre: Array) -> Array | bool:
        return centre.ndim != 2 or _are_probabilities(centre)

    def check(self, centre: Array) -> None:
        _check_probabilities(centre, "Dirichlet noise")

    def draw(self, centre: Array, scores: Array) -> Array:
        if not self.sigma:
            return centre
        from scipy import special

        shapes = centre / self.sigma**2
        gammas = special.gammaincinv(shapes, special.ndtr(np.minimum(scores, 8)))
        with np.errstate(all="ignore"):  # a small shape makes the quantile underflow, but not its logarithm
            tiny = (special.log_ndtr(scores) + special.gammaln(shapes + 1)) / shapes
            return np.asarray(special.softmax(np.where(gammas > 1e-280, np.log(gammas), tiny), axis=1))

    def log_density(self, value: Array, centre: Array) -> Array:
        from scipy import special

        shapes = centre / self.sigma**2
        with np.errstate(all="ignore"):
            logs = _total(special.xlogy(shapes - 1, value) - special.gammaln(shapes)) + special.gammaln(_total(shapes))
        return np.where(np.isnan(logs) | (np.abs(_total(value) - 1) > ROW_SUM_TOLERANCE), -np.inf, logs)

    def rms(self, size: int) -> float:
        return self.sigma * math.sqrt((1 - 1 / size) / (1 + self.sigma**2))


class Categorical(Noise):
    """The function gives the probability of each of these values, and the node takes one of them."""

    is_discrete = True

    def __init__(self, values: ArrayLike) -> None:
        self.values = distinct(values, "the values")

    def suits(self, centre: Array) -> Array | bool:
        return centre.ndim != 2 or _are_probabilities(centre)

    def check(self, centre: Array) -> None:
        if centre.shape[1:] != self.values.shape:
            raise InputError(f"it needs a probability for each of its {len(self.values)} values")
        _check_probabilities(centre, "a choice")

    def width(self, centre: Array) -> int:
        return 1

    @staticmethod
    def middle_scores(chances: Array) -> Array:
        """A score that draws each value."""
        return normal.scores_at((np.cumsum(chances) - chances / 2) / chances.sum())

    def places(self, centre: Array, scores: Array) -> Array:
        """Of the values drawn."""
        if not centre.strides[0]:  # one row serves every case
            edges = _edges(centre[0].tobytes())
            if len(edges) == 1:  # 1.15x on a whole propagation from 40 such sources
                return (scores[:, 0] > edges[0]).astype(np.int64)
            return np.asarray(np.searchsorted(edges, scores[:, 0]))
        below = np.cumsum(centre, axis=1)
        return np.asarray((below[:, :-1] < normal.shares_below(scores) * below[:, -1:]).sum(axis=1))

    def draw(self, centre: Array, scores: Array) -> Array:
        return np.asarray(self.values[self.places(centre, scores)])

    def log_density(self, value: Array, centre: Array) -> Array:
        places = positions_in(self.values, value)
        with np.errstate(divide="ignore"):
            return np.log(centre[np.arange(len(centre)), places] * (places >= 0) / centre.sum(axis=1))

    def without(self, centre: Array) -> Array:
        return self.values[centre.argmax(axis=1)]


class Added(Noise):
    """A `scipy.stats` distribution, added to each component."""

    def __init__(self, law: Law) -> None:
        self.law = law
        self.has_density = law.has_density
        self.is_discrete = law.is_discrete

    @cached_property
    def _quantiles(self) -> Quantiles:
        return Quantiles(self.law)

    @cached_property
    def _spread(self) -> float:
        quarter = np.array(0.25)
        return float(np.max(self.law.from_above(quarter) - self.law.from_below(quarter))) or 1.0

    def check(self, centre: Array) -> None:
        _check_size(self.law.ends[0], centre)

    def draw(self, centre: Array, scores: Array) -> Array:
        return centre + self._quantiles(scores.reshape(centre.shape))

    def log_density(self, value: Array, centre: Array) -> Array:
        return _total(self.law.log_density(value - centre))

    def slack(self, value: Array, centre: Array) -> Array:
        low, high = self.law.ends
        if not np.isfinite(self.law.ends).any():
            return super().slack(value, centre)
        return np.minimum(np.column_stack([value - centre - low, high - (value - centre)]) / self._spread, 1e6)

    def rms(self, size: int) -> float:
        return math.sqrt(np.broadcast_to(self.law.variance() + self.law.mean() ** 2, size).sum())


class Scaled(Noise):
    """Noise of size 1, times another node. Its centres come paired with their sizes, along a last axis."""

    def __init__(self, unit: Noise) -> None:
        self._unit = unit
        self.size_from = unit.size_from
        self.is_invertible = unit.is_invertible

    def paired(self, centre: Array, sizes: Array) -> Array:
        if has_labels(sizes) or sizes.shape not in (centre.shape, centre.shape[:1]):
            raise InputError(f"the size of its noise, {self.size_from!r}, must be a number, or one for each component")
        return np.stack([centre, np.broadcast_to(sizes.T, centre.T.shape).T], axis=-1)

    def suits(self, centre: Array) -> Array | bool:
        return _total(centre[..., 1] < 0) == 0

    def check(self, centre: Array) -> None:
        if (least := centre[..., 1].min()) < 0:
            raise InputError(f"the size of its noise, {self.size_from!r}, cannot be negative, but is {least:g}")

    def width(self, centre: Array) -> int:
        return self._unit.width(centre[..., 0])

    def draw(self, centre: Array, scores: Array) -> Array:
        return centre[..., 0] + centre[..., 1] * self._unit.draw(np.zeros(centre.shape[:-1]), scores)

    def _in_units(self, value: Array, centre: Array) -> tuple[Array, Array]:
        """The noise at size 1, and its centre. A size of 0 counts as the least that a number can hold."""
        with np.errstate(over="ignore"):
            noise = (value - centre[..., 0]) / np.maximum(centre[..., 1], _TINY)
        return noise.clip(-1e150, 1e150), np.zeros(noise.shape)

    def _log_size(self, centre: Array) -> Array:
        return _total(np.log(np.maximum(centre[..., 1], _TINY)))

    def log_density(self, value: Array, centre: Array) -> Array:
        return np.asarray(self._unit.log_density(*self._in_units(value, centre)) - self._log_size(centre))

    def scores_of(self, value: Array, centre: Array) -> tuple[Array, Array | float]:
        return self._unit.scores_of(*self._in_units(value, centre))[0], self._log_size(centre)

    def slack(self, value: Array, centre: Array) -> Array:
        return self._unit.slack(*self._in_units(value, centre))

    def without(self, centre: Array) -> Array:
        return centre[..., 0]
