"""Reads a column of a dataset as the states of a variable that exists."""

import numpy as np

from hornbeam._kernels.arrays import Ints
from hornbeam.data.cells import read_cell
from hornbeam.data.columns import GAP, Column
from hornbeam.data.spelling import numbers_in
from hornbeam.model.learnt import pooled_labels
from hornbeam.model.variables import Variables


def states_in(column: Column, variables: Variables, variable: int, *, nearest: bool = False) -> tuple[Ints, int]:
    """Each row's state or GAP, and how many cells mean no state. Those are gaps, or rare labels if some are pooled.

    With `nearest`, a number that is none of a variable's few numbers takes the closest.
    """
    if column.kind == "numbers" and (placeholders := variables.matcher(variable).placeholders):
        column = Column(
            column.name, "numbers", np.where(np.isin(column.floats(), placeholders), np.nan, column.floats())
        )
    if nearest and column.kind == "numbers":
        points = numbers_in(list(variables.states(variable)))
        if (np.diff(points) > 0).all() and len(points) > 1 and not pooled_labels(variables.notes_of(variable)):
            return np.where(column.gaps(), GAP, (points[:-1] / 2 + points[1:] / 2).searchsorted(column.floats())), 0
    if column.kind == "numbers" and variables.matcher(variable).intervals:
        states = variables.matcher(variable).find_numbers(column.floats())
        return states, int(((states < 0) & ~column.gaps()).sum())
    codes, labels = column.coded()
    meanings = [read_cell(variables, variable, label) for label in labels]
    if variables.matcher(variable).intervals:  # the column as a whole may show what a comma means
        states = variables.matcher(variable).find_numbers(numbers_in(labels)).tolist()
        meanings = [
            own if isinstance(meant, str) and own >= 0 else meant for meant, own in zip(meanings, states, strict=True)
        ]
    unknown = np.array([*(isinstance(meant, str) for meant in meanings), False])
    rest = variables.sizes[variable] - 1 if pooled_labels(variables.notes_of(variable)) else GAP
    places = np.array([*(rest if isinstance(meant, str) else max(meant, GAP) for meant in meanings), GAP], np.int64)
    return places[codes], int(unknown[codes].sum()) if rest == GAP else 0


def as_states(column: Column, variables: Variables, variable: int) -> Column:
    """With the variable's name, and its states as the categories."""
    labels = list(variables.states(variable))
    return Column(variables.names[variable], "categories", states_in(column, variables, variable)[0], labels)
