"""The values that nodes hold: floats or labels, with the batch on the first axis and a vector on the second."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.errors import InputError

Array = NDArray[Any]


def as_values(content: object) -> Array:
    """Floats, or else labels. Raises `TypeError` or `ValueError` for anything else."""
    values = np.asarray(content)
    if values.dtype.kind == "O" and all(isinstance(item, str) for item in values.flat):
        return values.astype(str)
    if values.dtype.kind == "c" or content is None:
        raise TypeError("not a real number")
    return values if has_labels(values) else values.astype(np.float64, copy=False)


def has_labels(values: Array) -> bool:
    return values.dtype.kind == "U"


def numbers(content: object, what: str, most_axes: int = 1) -> Array:
    """Finite numbers that a user gave."""
    try:
        values = as_values(content)
    except (TypeError, ValueError, OverflowError):
        values = np.array(np.nan)
    if has_labels(values) or values.ndim > most_axes or not values.size or not np.isfinite(values).all():
        form = ("a finite number", "a finite number or a list of them", "an array of finite numbers")[most_axes]
        raise InputError(f"{what} must be {form}, not {content!r:.100}")
    return values


def label_of(value: object) -> str:
    """A value as a state. Fifteen digits make 0.1 + 0.2 the same state as 0.3."""
    if not isinstance(value, float):
        return str(value)
    return str(int(value)) if value.is_integer() and abs(value) <= 2**53 else f"{value:.15g}"


def distinct(content: object, what: str) -> Array:
    """The values of a finite domain."""
    try:
        values = as_values(content)
    except (TypeError, ValueError, OverflowError):
        values = np.zeros(0)
    if values.ndim != 1 or not values.size or len(set(map(label_of, values.tolist()))) < len(values):
        raise InputError(f"{what} must be a list of different numbers or labels, not {content!r:.100}")
    return values if has_labels(values) else numbers(values, what)


def states_among(values: Array) -> tuple[Array, Array]:
    """The different values in order, and the position of each of `values` among them."""
    found, places = np.unique(values, return_inverse=True)
    labels = np.array(list(map(label_of, found.tolist())))
    first = np.append(True, labels[1:] != labels[:-1])
    return found[first], (np.cumsum(first) - 1)[places]


def positions_in(domain: Array, values: Array) -> Array:
    """Where each value stands in the domain, or -1."""
    known = {label_of(value): place for place, value in enumerate(domain.tolist())}
    found, places = np.unique(values, return_inverse=True)
    return np.array([known.get(label_of(value), -1) for value in found.tolist()])[places]


def part_names(name: str, shape: tuple[int, ...]) -> list[str]:
    """A scalar goes by its name, and a vector's components by "name[0]", "name[1]", ..."""
    return [f"{name}[{part}]" for part in range(shape[0])] if shape else [name]


def parts_of(name: str, batch: Array) -> dict[str, Array]:
    return dict(zip(part_names(name, batch.shape[1:]), batch.T if batch.ndim > 1 else [batch], strict=True))
