"""A sheet as variables and numbered states, from which a network can be learnt."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hornbeam._kernels.arrays import Floats
from hornbeam.data import Dataset
from hornbeam.data.cells import MAX_WEIGHT
from hornbeam.data.coding import Coded, Coder
from hornbeam.errors import InputError
from hornbeam.learning.recipe import Recipe
from hornbeam.model.labels import listed
from hornbeam.model.learnt import FLAGGED, POOLED, RECIPE, STRAYS, UNIT, UNORIENTED
from hornbeam.model.network import Network
from hornbeam.model.notes import Notes
from hornbeam.model.tables import Family, factor_graph
from hornbeam.model.variables import Variables
from hornbeam.runtime.run import Run

MAX_COLUMNS = 10_000
MAX_LABELS = 32_000


@dataclass(frozen=True)
class Sample:
    name: str
    recipe: Recipe
    names: list[str]
    columns: list[Coded]  # whose codes are the rows of `codes`
    codes: NDArray[np.int16]  # by variable and row; a gap is negative
    weights: Floats | None  # all above 0
    target: int | None
    set_aside: dict[str, str]  # by name: what such columns do
    remarks: list[str]

    @property
    def sizes(self) -> NDArray[np.int64]:
        return np.array([len(column.states) for column in self.columns], np.int64)

    def network(self, families: Sequence[Family], unoriented: Mapping[int, Sequence[int]]) -> Network:
        """`unoriented` has, for some children, those of their parents."""
        properties: dict[str, dict[str, str]] = defaultdict(dict)
        for name, column in zip(self.names, self.columns, strict=True):
            if column.pooled:
                properties[name][POOLED] = json.dumps(column.pooled)
            if column.strays:
                properties[name][STRAYS] = json.dumps(column.strays)
            if column.unit:
                properties[name][UNIT] = json.dumps(column.unit)
            if column.flagged:
                properties[name][FLAGGED] = json.dumps(True)
        for child, parents in unoriented.items():
            properties[self.names[child]][UNORIENTED] = json.dumps([self.names[parent] for parent in parents])
        variables = Variables(self.names, [tuple(column.states) for column in self.columns])
        variables.notes = {name: Notes(properties=own) for name, own in properties.items()}
        network = Network.from_graph(self.name, variables, factor_graph(variables, families), directed=True)
        return network.annotate(properties={RECIPE: self.recipe.as_json()})


def weights_of(data: Dataset, weight: str | None) -> Floats | None:
    if weight is None:
        return None
    column = data.columns[data.find(weight)]
    weights = column.floats().copy()
    if len(wrong := np.flatnonzero(~((weights >= 0) & (weights <= MAX_WEIGHT)))):
        rule = f"a weight is a number from 0 to {MAX_WEIGHT:g}"
        raise InputError(f"{data.name}: {rule}, but row {wrong[0] + 1:,} has none such in the column {column.name!r}")
    return weights


def sample_of(data: Dataset, recipe: Recipe, run: Run, name: str = "learnt") -> Sample:
    """The recipe's names become those of the columns."""
    if len(data.columns) > MAX_COLUMNS:
        raise InputError(f"{data.name}: learning takes up to {MAX_COLUMNS:,} columns, not {len(data.columns):,}")
    recipe = recipe.resolved(data)
    weights = weights_of(data, recipe.weight)
    if weights is not None and not weights.all():
        data = data.take(weights > 0)
        weights = weights[weights > 0]
    if not len(data):
        raise InputError(f"{data.name}: there are no rows to learn from")
    coder = Coder(run.settings.columns, recipe.bins, weights, remarks=list(data.remarks))
    if weights is not None and weights.sum() < min(2, len(weights)):
        coder.remarks.append("the weights add up to less than two cases, so they are taken as shares of the rows")
        weights /= weights.mean()
    target = None
    if recipe.target is not None:
        if isinstance(target := coder.code_target(data.columns[data.find(recipe.target)]), str):
            raise InputError(f"{data.name}: the target {recipe.target!r} is among the columns that {target}")
        coder.classes = target.codes.astype(np.int64)
        if not (coder.classes >= 0).any():
            raise InputError(f"{data.name}: no row has a value for the target {recipe.target!r}")
    unused = {*recipe.ignore, recipe.weight}
    run.memory.require(2 * len(data) * len(data.columns))
    codes = np.empty((len(data.columns), len(data)), np.int16)
    kept: dict[str, Coded] = {}
    set_aside: dict[str, str] = {}
    for column in (column for column in data.columns if column.name not in unused):
        coded = target if target and column.name == recipe.target else coder.code(column)
        if isinstance(coded, str):
            set_aside[column.name] = coded
        elif len(coded.states) > MAX_LABELS:
            raise InputError(f"{data.name}: the column {column.name!r} is past the limit of {MAX_LABELS:,} labels")
        else:
            codes[len(kept)] = coded.codes
            kept[column.name] = Coded(coded.states, codes[len(kept)], *coded[2:])
    aside = [
        f"columns that {reason} are set aside: {listed([name for name in set_aside if set_aside[name] == reason])}"
        for reason in dict.fromkeys(set_aside.values())
    ]
    if not kept:
        raise InputError("; ".join([f"{data.name}: no column is left to learn from", *aside]))
    names = list(kept)
    place = None if recipe.target is None else names.index(recipe.target)
    remarks = [*aside, *coder.remarks, *coder.closing_remarks()]
    return Sample(name, recipe, names, list(kept.values()), codes[: len(kept)], weights, place, set_aside, remarks)
