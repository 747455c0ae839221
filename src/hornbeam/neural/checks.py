"""Checks of the numbers that users pass."""

from numbers import Integral, Real

import numpy as np

from hornbeam.errors import InputError
from hornbeam.functions.values import Array

_LARGEST = float(np.finfo(np.float32).max)


def whole(value: object, name: str, least: int = 1, below: int | None = None) -> int:
    if isinstance(value, Integral) and least <= int(value) and (below is None or int(value) < below):
        return int(value)
    span = f"of at least {least}" if below is None else f"from {least} to {below - 1:,}"
    raise InputError(f"{name} must be a whole number {span}, not {value!r:.60}")


def amount(value: object, name: str, below: float = float("inf")) -> float:
    if isinstance(value, Real) and 0 <= float(value) < below:
        return float(value)
    limit = "" if below == float("inf") else f" and below {below:g}"
    raise InputError(f"{name} must be a number of at least 0{limit}, not {value!r:.60}")


def feature_array(content: object, name: str, axes: int) -> Array:
    """A copy in single precision, with a last axis of features after `axes` others. It is added if it is absent."""
    try:
        values = np.asarray(content, np.float64)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{name} must be an array of numbers, not {content!r:.60}") from None
    if values.ndim not in (axes, axes + 1) or not values.size:
        form = "(count, features)" if axes == 1 else "(rows, columns, features)"
        raise InputError(f"{name} must have the shape {form} and not be empty, but the shape is {values.shape}")
    if not (finite := np.abs(values) <= _LARGEST).all():
        place = np.argwhere(~finite)[0].tolist()
        raise InputError(f"{name} must be finite in single precision, but {place} is {values[tuple(place)]}")
    return values.reshape(*values.shape[:axes], -1).astype(np.float32)
