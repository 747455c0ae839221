"""Turns normal scores into a SciPy distribution's values, faster than its own quantile function does."""

import warnings
from typing import Any

import numpy as np
import scipy

from hornbeam.functions.values import Array

_REACH, _PIECES = 5.0, 320
_TOLERANCE = 1e-7  # as a share of the interquartile range plus the distance from the median
_FARTHEST = 37.0  # the normal tail beyond this underflows


class Quantiles:
    """A cubic spline over the scores. Pieces that fail a check at their midpoints, and the far tails, go to SciPy."""

    def __init__(self, distribution: Any) -> None:
        self._distribution = distribution
        self._pieces: Array | None = None
        if hasattr(distribution.dist, "pmf") or np.ndim(distribution.support()[0]):
            return
        scores = np.linspace(-_REACH, _REACH, 2 * _PIECES + 1)
        values = self._exact(scores)
        if not np.isfinite(values).all():
            return
        spline = scipy.interpolate.CubicSpline(np.arange(_PIECES + 1), values[::2])
        scale = np.ptp(np.interp([-0.67, 0.67], scores, values)) + np.abs(values[1::2] - values[_PIECES])
        fits = np.abs(spline(np.arange(_PIECES) + 0.5) - values[1::2]) <= _TOLERANCE * scale
        self._pieces = np.pad(np.where(fits, spline.c, np.nan), ((0, 0), (1, 1)), constant_values=np.nan)

    def _exact(self, scores: Array) -> Array:
        law, tail = self._distribution, scipy.special.ndtr(-np.minimum(np.abs(scores), _FARTHEST))
        with warnings.catch_warnings(action="ignore"):  # a value that fails is reported with its node
            if scores.ndim > 1:
                return np.where(scores < 0, law.ppf(tail), law.isf(tail))
            values, lower = np.empty(len(scores)), scores < 0
            values[lower], values[~lower] = law.ppf(tail[lower]), law.isf(tail[~lower])
        return values

    def __call__(self, scores: Array) -> Array:
        if self._pieces is None:
            return self._exact(scores)
        place = np.clip(scores * (_PIECES / 2 / _REACH) + (_PIECES / 2 + 1), 0, _PIECES + 1)
        piece = place.astype(np.int64)
        place -= piece
        values: Array = self._pieces[0].take(piece)
        for coefficients in self._pieces[1:]:
            values *= place
            values += coefficients.take(piece)
        if (missed := np.isnan(values)).any():
            values[missed] = self._exact(scores[missed])
        return values
