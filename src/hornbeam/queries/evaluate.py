"""Scores a network's predictions of one column."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from hornbeam._kernels.arrays import Floats, Ints
from hornbeam.errors import InputError
from hornbeam.learning.recipe import Recipe
from hornbeam.model.findings import evidence_for
from hornbeam.model.labels import listed
from hornbeam.model.learnt import recipe_of
from hornbeam.model.network import Network
from hornbeam.queries.common import uninterrupted
from hornbeam.queries.fit import fit
from hornbeam.queries.learn import learn_from
from hornbeam.results.evaluation import Evaluation
from hornbeam.results.tabular import counted
from hornbeam.runtime.options import Options, check_number
from hornbeam.runtime.run import Run
from hornbeam.runtime.settings import DEFAULTS, Settings

if TYPE_CHECKING:
    from hornbeam.data import Column, Dataset

MAX_CLASSES = 2000


def evaluate(
    network: Network,
    cases: Any,
    target: str | None = None,
    *,
    folds: int | None = None,
    weight: str | None = None,
    sheet: str | None = None,
    time_limit: float | None = None,
    work: float | None = None,
    memory: int | str | None = None,
    threads: int | None = None,
    seed: int | None = 0,
    on_fold: Callable[[int], object] | None = None,
    settings: Settings = DEFAULTS,
) -> Evaluation:
    """Predict the `target` of each row from its other cells, and score that against the row's own cell.

    With `folds`, each row is predicted by a network that never saw it. One from `learn` is learnt again with the same
    options, from the raw columns; any other keeps its states and arcs, and has its tables fitted. The limits are for
    each fold. A learnt network knows its own target and `weight` column. `on_fold` gets the number of folds done.
    """
    from hornbeam.data import Dataset
    from hornbeam.data.column_states import states_in
    from hornbeam.learning.sample import weights_of
    from hornbeam.queries.predicting import columns_for, predict

    run = Run(options := Options(time_limit, work, memory, threads, seed, settings))
    evidence_for(network, None)
    stored = recipe_of(network.notes())
    recipe = None if stored is None else Recipe.stored(stored)
    variable = _target_of(network, target, recipe)
    name = network.names[variable]
    data = Dataset.read(cases, sheet, states=partial(_states_under, network))
    remarks = list(data.remarks)
    columns = columns_for(network, data)
    if variable not in columns:
        raise InputError(f"{data.name}: there is no column for the target {name!r}, so nothing can be scored")
    if weight is None and recipe and recipe.weight in data.names:
        weight = recipe.weight
    weights = weights_of(data, weight)
    actual, strangers = states_in(data.columns[columns[variable]], network.variables, variable)
    scored = np.flatnonzero((actual >= 0) & (True if weights is None else weights > 0))
    if not len(scored):
        raise InputError(f"{data.name}: no row has a state of the target, which are {listed(network.states(name))}")
    if lacking := np.count_nonzero(actual < 0):
        cause = "the target" + f", or in {strangers:,} a state of it" * bool(strangers)
        remarks.append(f"not scored: {counted(int(lacking), 'row')} without {cause}")
    if absent := [own for place, own in enumerate(network.names) if place not in columns]:
        remarks.append(f"there is no column for {listed(absent)}")
    others = [column for place, column in enumerate(data.columns) if place != columns[variable]]
    owners = _owners(others, scored, settings, remarks)
    if folds is None:
        chances, unknown = predict(network, data.take(scored), variable, options)
        if recipe:
            remarks.append("if the model was learnt from these rows, the scores flatter it; --folds 5 would not")
    else:
        check_number("the number of folds", folds, 2, whole=True, most=max(len(scored), 2))
        learner = _Relearner(network, data, columns, variable, recipe, weight, options)
        dealt = _folds_of(actual, scored, owners, folds, run.seed)
        folds = int(dealt.max()) + 1
        chances, unknown = learner.predict(dealt, on_fold)
        chances = chances[scored]
    if unknown:
        cells = sum(unknown.values())
        remarks.append(f"{cells:,} cells of {listed(list(unknown))} mean no state of the model, and count as gaps")
    if ruled_out := np.count_nonzero(chances[np.arange(len(scored)), actual[scored]] == 0):
        remarks.append(f"the model gives {ruled_out:,} rows no chance, so the log loss is infinite")
    return Evaluation(
        target=name,
        states=network.states(name),
        probabilities=chances,
        actual=actual[scored],
        places=scored,
        weights=np.ones(len(scored)) if weights is None else weights[scored],
        individuals=owners,
        folds=folds and int(folds),
        refitted=folds and ("everything" if recipe else "tables"),  # type: ignore[arg-type]
        faults=data.faults,
        remarks=tuple(remarks),
        seconds=run.elapsed,
    )


def _target_of(network: Network, target: str | None, recipe: Recipe | None) -> int:
    if target is None and (target := recipe and recipe.target) is None:  # type: ignore[assignment]
        raise InputError(
            f"{network.name} was not learnt for a target, so name the one to predict with --target (`target`)"
        )
    variable = network.variables.find_variable(str(target))
    if network.variables.sizes[variable] > MAX_CLASSES:
        raise InputError(f"the target {target!r} is past the limit of {MAX_CLASSES:,} states")
    return variable


def _states_under(network: Network, heading: str) -> list[str]:
    return [state for variable in network.variables.meant(heading) for state in network.variables.states(variable)]


def _owners(columns: list["Column"], scored: Ints, settings: Settings, remarks: list[str]) -> Ints:
    """For each scored row, a number from 0 that it shares with those of its patient, by the coarsest identifier."""
    from hornbeam.data.identifiers import identifies

    owners, name = np.arange(len(scored)), None
    for column in columns:
        if identifies(column, settings.columns):
            codes = column.coded()[0][scored]
            own = np.unique(np.where(codes < 0, -1 - np.arange(len(codes)), codes), return_inverse=True)[1]
            if 0 < own.max() < owners.max():
                owners, name = own, column.name
    if name is not None:
        remarks.append(
            f"rows with the same {name!r} are one individual, of {owners.max() + 1:,}: "
            "no fold parts them, and the interval counts them once"
        )
    return owners


def _folds_of(actual: Ints, scored: Ints, owners: Ints, count: int, seed: int) -> Ints:
    """Each row's fold, with the states dealt evenly. A row that is not scored is in none, and so always learnt from."""
    states = np.zeros(owners.max() + 1, np.int64)
    rarest_last = np.argsort(-np.bincount(actual[scored])[actual[scored]], kind="stable")
    states[owners[rarest_last]] = actual[scored][rarest_last]  # an owner counts as the rarest of its states
    shuffled = np.random.default_rng(seed).permutation(len(states))
    dealt = np.empty(len(states), np.int64)
    dealt[shuffled[np.argsort(states[shuffled], kind="stable")]] = np.arange(len(states)) % count
    folds = np.full(len(actual), -1)
    folds[scored] = dealt[owners]
    return folds


class _Relearner:
    """The target keeps the network's states, so that all folds predict the same thing."""

    def __init__(
        self,
        network: Network,
        data: "Dataset",
        columns: dict[int, int],
        target: int,
        recipe: Recipe | None,
        weight: str | None,
        options: Options,
    ) -> None:
        from hornbeam.data.column_states import as_states

        self._network = network
        self._target = network.names[target]
        self._options = options
        self._weight = None if weight is None else data.names[data.find(weight)]
        own: dict[str, Column] = {}
        for variable, place in sorted(columns.items()):
            name = network.names[variable]
            raw = recipe is not None and variable != target
            column = data.columns[place]
            own[name] = replace(column, name=name) if raw else as_states(column, network.variables, variable)
        if self._weight is not None:
            own[self._weight] = data.columns[data.find(self._weight)]
        self._data = replace(data, columns=tuple(own.values()))
        self._recipe = recipe and replace(recipe.within(set(own)), weight=self._weight)

    def _learnt_from(self, data: "Dataset") -> Network:
        options = self._options
        if self._recipe:
            return uninterrupted(learn_from(data, self._recipe, Run(options))).network
        import polars as pl

        cells: dict[str, Any] = {}
        for column in data.columns:
            if column.name == self._weight:
                cells[column.name] = column.floats()
            else:
                codes, labels = column.coded()
                cells[column.name] = pl.Series([*labels, None], dtype=pl.Enum(labels)).gather(codes)
        limits: dict[str, Any] = {name: getattr(options, name) for name in ("memory", "threads", "seed", "settings")}
        return fit(self._network, pl.DataFrame(cells), weight=self._weight, **limits).network

    def predict(self, folds: Ints, on_fold: Callable[[int], object] | None) -> tuple[Floats, dict[str, int]]:
        from hornbeam.queries.predicting import predict

        chances = np.zeros((len(folds), len(self._network.states(self._target))))
        unknown: dict[str, int] = {}
        for fold in range(folds.max() + 1):
            network = self._learnt_from(self._data.take(folds != fold))
            target = network.variables.find_variable(self._target)
            chances[folds == fold], own = predict(
                network, self._data.take(folds == fold), target, self._options, nearest=True
            )
            unknown |= {name: unknown.get(name, 0) + count for name, count in own.items()}
            if on_fold:
                on_fold(fold + 1)
        return chances, unknown
