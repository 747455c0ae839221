"""What a model predicts, and users' targets as arrays."""

import sys
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from hornbeam.errors import InputError
from hornbeam.functions.values import Array, label_of
from hornbeam.model.variables import listed
from hornbeam.neural.graph import Graph

_LARGEST = 1e18  # its square still fits in single precision


class Task(NamedTuple):
    """Labels if there are `classes`, else numbers. `shape` is that of one output."""

    classes: tuple[str, ...]
    shape: tuple[int, ...]

    @property
    def size(self) -> int:
        return self.shape[0] if self.shape else 1

    def require_classes(self) -> tuple[str, ...]:
        if not self.classes:
            raise InputError("this model predicts numbers, not classes; give fit labels as targets, or classes")
        return self.classes


def task_of_classes(classes: Iterable[object]) -> Task:
    names = tuple(map(_label, classes)) if isinstance(classes, Iterable) else ()
    if len(set(names)) < max(len(names), 2) or "" in names:
        raise InputError(f"classes must be two or more different labels, not {classes!r:.100}")
    return Task(names, (len(names),))


def paired(graphs: Sequence[Graph], targets: Iterable[Any]) -> list[Array]:
    """Each graph's target as an array, of numbers if they all are."""
    given = list(targets) if isinstance(targets, Iterable) else None
    if given is None or len(given) != len(graphs):
        found = type(targets).__name__ if given is None else f"{len(given):,}"
        raise InputError(f"targets must have an entry for each of the {len(graphs):,} graphs, not {found}")
    arrays = []
    for graph, target in zip(graphs, given, strict=True):
        spelt = isinstance(target, str) and graph.output_shape
        plain = isinstance(target, np.ndarray) and target.dtype.kind in "biuf"
        try:
            if np.ma.is_masked(target):
                arrays.append(np.array(target.tolist(), object))  # None where it is masked
            else:
                arrays.append(np.asarray(target) if plain else np.array(list(target) if spelt else target, object))
        except ValueError:
            raise InputError(f"target {len(arrays)}: its parts differ in shape") from None
        if arrays[-1].dtype == object:
            arrays[-1][np.vectorize(_is_pandas_gap, [bool])(arrays[-1])] = None
    return arrays


def _is_pandas_gap(item: object) -> bool:
    return "pandas" in sys.modules and (item is sys.modules["pandas"].NA or item is sys.modules["pandas"].NaT)


def task_of(graphs: Sequence[Graph], targets: Sequence[Array], classes: Iterable[object] | None) -> Task:
    if classes is not None:
        return task_of_classes(classes)
    if any(isinstance(item, str) and item for target in targets if target.dtype == object for item in target.flat):
        return task_of_classes(sorted({_label(item) for target in targets for item in target.flat} - {""}))
    shapes = (target.shape[len(graph.output_shape) :] for graph, target in zip(graphs, targets, strict=True))
    shape = max(shapes, key=len)[:1]
    known = (item for target in targets for item in target.flat if _label(item))
    if not shape and all(isinstance(item, bool | np.bool_) for item in known):
        return task_of_classes([False, True])
    return Task((), shape)


def encoded(task: Task, graphs: Sequence[Graph], targets: Sequence[Array]) -> list[Array]:
    """A row for each output: its numbers, or its class as one-hot. NaN is missing."""
    rows = []
    for place, (graph, target) in enumerate(zip(graphs, targets, strict=True)):
        shape = graph.output_shape + (() if task.classes else task.shape)
        if not target.ndim and not _label(target.item()):
            target = np.full(shape, np.nan)
        try:
            if target.shape != shape or not target.size:
                hint = "; for one target a graph, make it with pooled=True" * bool(graph.output_shape)
                raise InputError(f"its shape is {target.shape}, but the graph's outputs need {shape}{hint}")
            rows.append(_one_hot(task.classes, target) if task.classes else _numbers(target).reshape(-1, task.size))
        except InputError as error:
            raise InputError(f"target {place}: {error}") from None
    return rows


def _label(item: object) -> str:
    """Empty for a missing one."""
    item = item.item() if isinstance(item, np.generic) else item
    return "" if item is None or (isinstance(item, float) and np.isnan(item)) else label_of(item)


def _one_hot(classes: tuple[str, ...], target: Array) -> Array:
    places = {name: place for place, name in enumerate((*classes, ""))}
    try:
        codes = np.array([places[_label(item)] for item in target.ravel().tolist()])[:, None]
    except KeyError as error:
        raise InputError(f"{error.args[0]!r:.60} is not one of the classes {listed(classes)}") from None
    return np.where(codes == len(classes), np.nan, codes == range(len(classes))).astype(np.float32)


def _numbers(target: Array) -> Array:
    try:
        values = target.astype(np.float64)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"expected numbers, not {target.tolist()!r:.60}") from None
    if (np.abs(values) > _LARGEST).any():
        raise InputError(f"{np.nanmax(np.abs(values)):g} is too large; a missing value is NaN or None")
    return values
