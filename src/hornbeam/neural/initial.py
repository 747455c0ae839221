"""A model before training: random weights, and the statistics of its data."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import jax
import numpy as np

from hornbeam.errors import InputError
from hornbeam.functions.values import Array
from hornbeam.neural.descent import Examples
from hornbeam.neural.engine import Affine
from hornbeam.neural.graph import Graph, Signature
from hornbeam.neural.model import Design, Model, Statistics, Weights, blank_model
from hornbeam.neural.targets import Task

_GAIN = 0.5  # below 1, since a slot may sum many states


def initial_model(
    design: Design, signature: Signature, task: Task, examples: Examples, random: np.random.Generator
) -> Model:
    def drawn(shapes: Affine) -> Affine:
        spread = _GAIN / np.sqrt(shapes.matrix.shape[-2])
        matrix: Any = random.normal(0, spread, shapes.matrix.shape)
        bias: Any = np.zeros(shapes.bias.shape)
        return Affine(matrix, bias)

    blank = blank_model(design, signature, task)
    weights = Weights(drawn(blank.weights.cells), tuple(map(drawn, blank.weights.head)))
    model = replace(
        blank, weights=weights, statistics=_statistics(task, examples.graphs, np.concatenate(examples.targets))
    )
    single: Model = jax.tree.map(lambda values: values.astype(np.float32), model)
    return single


def _statistics(task: Task, graphs: Sequence[Graph], targets: Array) -> Statistics:
    """Indicators are left as they are, since standardising a rare one would make it huge."""
    if (unknown := np.isnan(targets).all(axis=0)).any():
        raise InputError(f"every training target is missing at component {unknown.argmax()}")
    inputs = np.concatenate([graph.inputs for graph in graphs])
    is_indicator = ((inputs == 0) | (inputs == 1)).all(axis=0)
    return Statistics(
        np.where(is_indicator, 0, inputs.mean(axis=0, dtype=np.float64)),
        np.where(is_indicator, 1, _scale(inputs)),
        np.nanmean(targets, axis=0, dtype=np.float64),
        np.ones(task.size) if task.classes else _scale(targets),
    )


def _scale(values: Array) -> Array:
    spread = np.nanstd(values, axis=0, dtype=np.float64)
    return np.where(spread > np.finfo(np.float32).eps * np.nanmax(np.abs(values), axis=0), spread, 1)
