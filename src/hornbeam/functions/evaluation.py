"""Calls one node's function on a batch, and checks what comes back."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from hornbeam.errors import InputError, ModelError
from hornbeam.functions.nodes import Function
from hornbeam.functions.noise import Scaled
from hornbeam.functions.values import Array, as_values, has_labels, positions_in

_AGREEMENT = 1e-6  # wide enough for a function that works in single precision


class Undefined:
    """The cases of one sweep on which some function fails, for a caller that may have no use for them.

    They go on with a stand-in: a value that the node gave in this sweep, or in an earlier one with the same `known`.
    """

    def __init__(self, count: int, known: dict[tuple[str, str], Array] | None = None) -> None:
        self.cases = np.zeros(count, np.bool_)
        self._known = {} if known is None else known

    def mend(self, node: Function, stage: str, values: Array, good: Array | bool) -> Array:
        """Values with no stand-in come back as they are, for the usual checks to refuse."""
        key = node.name, stage
        if key not in self._known and np.any(good):
            self._known[key] = values[np.argmax(good), ...].copy()
        if np.all(good) or key not in self._known:
            return values
        self.cases |= np.logical_not(good)
        values = values.copy()
        values[np.logical_not(good)] = self._known[key]
        return values

    def finite(self, node: Function, stage: str, values: Array) -> Array:
        if has_labels(values):
            return values
        finite = np.isfinite(values)
        return self.mend(node, stage, values, bool(finite.all()) or np.all(finite.reshape(len(values), -1), axis=1))

    def one_by_one(self, node: Function, case: Callable[[int], Array]) -> list[Array]:
        found: dict[int, Array] = {}
        for row in range(len(self.cases)):
            with suppress(ModelError):
                found[row] = case(row)
                continue
            self.cases[row] = True
        key = node.name, "case"
        if key not in self._known:
            self._known[key] = next(iter(found.values())) if found else case(0)
        return [found.get(row, self._known[key]) for row in range(len(self.cases))]


def evaluate(node: Function, parents: Sequence[Array], count: int, undefined: Undefined | None = None) -> Array:
    """The node's centre for each of `count` cases. A case that fails is an error, unless there is `undefined`."""
    arguments = parents[: node.argument_count]
    with np.errstate(all="ignore"):
        centre = _centre(node, arguments, count, undefined)
    if centre.ndim > 2 or not centre.size or (has_labels(centre) and (centre.ndim > 1 or node.noise)):
        raise node.error("its function must give a number, a vector of numbers or, without noise, a label")
    if undefined and arguments:
        centre = undefined.finite(node, "centre", centre)
    check_finite(node, centre if arguments else centre[:1], arguments)
    if node.noise:
        with node.blamed():
            if isinstance(node.noise, Scaled):
                centre = node.noise.paired(centre, parents[node.parents.index(str(node.noise.size_from))])
            if undefined and parents:
                centre = undefined.mend(node, "noise", centre, node.noise.suits(centre))
            node.noise.check(centre if parents else centre[:1])
    elif node.domain is not None:
        _check_domain(node, node.domain, centre if parents else centre[:1], arguments)
    return centre


def _centre(node: Function, arguments: Sequence[Array], count: int, undefined: Undefined | None) -> Array:
    if not arguments:
        one = _one_case(node, arguments, 0)
        return np.broadcast_to(one, (count, *one.shape))
    if node.vectorised:
        return _trusted(node, arguments, count)
    if node.vectorised is None and (batch := _tested(node, arguments, count)) is not None:
        return batch
    case = partial(_one_case, node, arguments)
    cases = undefined.one_by_one(node, case) if undefined else list(map(case, range(count)))
    if len({(case.shape, case.dtype.kind) for case in cases}) > 1:
        raise node.error("its function gives values of different sizes or kinds")
    return np.array(cases)


def check_finite(node: Function, values: Array, arguments: Sequence[Array] = ()) -> None:
    if not has_labels(values) and not (finite := np.isfinite(values)).all():
        row = int(np.argwhere(~finite)[0, 0])
        raise node.error(f"it gives {'NaN' if np.isnan(values[row]).any() else 'infinity'}{_at(node, arguments, row)}")


def _check_domain(node: Function, domain: Array, values: Array, arguments: Sequence[Array]) -> None:
    if values.ndim > 1:
        raise node.error("a vector takes no domain")
    if len(domain) == 2 and ((values == domain[0]) | (values == domain[1])).all():  # 90x a search, for circuits
        return
    if (outside := positions_in(domain, values) < 0).any():
        row = int(outside.argmax())
        raise node.error(f"it gives {values[row].tolist()!r}{_at(node, arguments, row)}, which is not in its domain")


def _at(node: Function, arguments: Sequence[Array], row: int) -> str:
    pairs = zip(node.parents[:8], arguments, strict=False)
    given = ", ".join(f"{name} = {values[row].tolist()!r:.60}" for name, values in pairs)
    return given and f" at {given}"


def _whole(value: Any) -> Any:
    if isinstance(value, float):
        return int(value) if value.is_integer() else value
    is_whole = isinstance(value, np.ndarray) and not has_labels(value) and not (value % 1).any()
    return value.astype(np.int64) if is_whole else value


def _call(function: Callable[..., Any], arguments: Sequence[Any]) -> Array:
    """Numbers are floats, which cannot wrap around. A function that indexes or takes bits gets integers instead."""
    try:
        result = function(*arguments)
    except (TypeError, IndexError):
        result = function(*map(_whole, arguments))
    try:
        return as_values(result)
    except (TypeError, ValueError):
        raise InputError(f"its function returned {result!r:.60}, which is not a real number, vector or label") from None


def _row(arguments: Sequence[Array], row: int) -> list[Any]:
    return [values[row] if values.ndim > 1 else values.item(row) for values in arguments]


def _failure(node: Function, error: Exception, place: str) -> InputError:
    cause = str(error) if isinstance(error, InputError) else f"its function raised {type(error).__name__}: {error}"
    return node.error(cause + place)


def _one_case(node: Function, arguments: Sequence[Array], row: int) -> Array:
    try:
        return _call(node.function, _row(arguments, row))
    except Exception as error:
        raise _failure(node, error, _at(node, arguments, row)) from error


def _trusted(node: Function, arguments: Sequence[Array], count: int) -> Array:
    try:
        batch = _call(node.function, arguments)
    except MemoryError:
        raise
    except Exception as error:
        raise _failure(node, error, "") from error
    if batch.shape[:1] != (count,):
        raise node.error(f"its function gives the shape {batch.shape} for a batch of {count}")
    return batch


def _tested(node: Function, arguments: Sequence[Array], count: int) -> Array | None:
    """The whole batch at once, unless the function proves to be written for one case, like `v / v.sum()`.

    Some of those, like `[v[0] * v[1], v[2]]`, still take a batch that lies along the last axis.
    """
    for transposed in (False, True):
        with suppress(Exception):
            batch = _call(node.function, [values.T for values in arguments] if transposed else arguments)
            batch = batch.T if transposed else batch
            if len(batch) == count and all(_agrees(node, arguments, batch, row, transposed) for row in {0, count - 1}):
                return batch
    return None


def _agrees(node: Function, arguments: Sequence[Array], batch: Array, row: int, must_run: bool) -> bool:
    try:
        alone = _call(node.function, _row(arguments, row))
    except Exception:  # it is written for batches only, like `v[:, 0]`, or else this case is at fault
        return not must_run
    if alone.shape == (1, *batch.shape[1:]) and batch.ndim > 1:  # as from `np.column_stack`
        alone = alone[0]
    return alone.tolist() == batch[row].tolist() or _close(alone, batch[row, ...])


def _close(first: Array, second: Array) -> bool:
    if first.shape != second.shape or has_labels(first) or has_labels(second):
        return False
    if np.array_equal(first, second, equal_nan=True):
        return True
    return bool(np.abs(first - second).max() <= _AGREEMENT * np.abs(first).max())
