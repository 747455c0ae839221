"""The covariance and the probabilities of a cluster of nodes, from values with weights that sum to 1."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from hornbeam.functions.summaries import FEW_VALUES, standard_error
from hornbeam.functions.values import Array, has_labels, label_of, states_among
from hornbeam.results.propagation import Joint


def joint_of_cases(columns: Mapping[str, Array], weights: Array, error: float = 0.0) -> Joint:
    """Each weight may have this standard `error`, however they are correlated."""
    kept = (weights > 0) | (error > 0)
    columns, weights = {name: values[kept] for name, values in columns.items()}, weights[kept]
    combinations, which = _combinations(columns)
    probabilities = dict(zip(combinations, np.bincount(which, weights).tolist(), strict=True))
    offsets = _offsets(columns, weights)
    joint = Joint(tuple(columns), None if offsets is None else offsets * weights @ offsets.T, probabilities)
    if not error:
        return joint
    covariance_errors = None if offsets is None else error * np.abs(offsets) @ np.abs(offsets).T
    return replace(joint, covariance_errors=covariance_errors, probability_errors=dict.fromkeys(combinations, error))


def joint_of_samples(columns: Mapping[str, Array], weights: Array, replicates: int, groups: int) -> Joint:
    """The errors come from the `replicates`, as in `of_samples`, and allow for one sample more or less."""
    kept = np.flatnonzero(weights)
    owners = kept // (len(weights) // replicates)
    columns, weights = {name: values[kept] for name, values in columns.items()}, weights[kept]
    masses = np.bincount(owners, weights, replicates)
    joint = Joint(tuple(columns), None, samples=columns, weights=weights)
    if (offsets := _offsets(columns, weights)) is not None:
        scaled = offsets * np.sqrt(weights)
        parts = np.array([own @ own.T for own in np.split(scaled, owners.searchsorted(range(1, replicates)), axis=1)])
        covariance = parts.sum(axis=0)
        largest = np.abs(scaled).max(axis=1)
        errors = standard_error(parts - np.multiply.outer(masses, covariance), groups)
        joint = replace(joint, covariance=covariance, covariance_errors=np.hypot(errors, np.outer(largest, largest)))
    if any(len(np.unique(values)) > FEW_VALUES for values in columns.values()):
        return joint
    combinations, which = _combinations(columns)
    cells = owners * len(combinations) + which
    parts = np.bincount(cells, weights, replicates * len(combinations)).reshape(replicates, -1)
    chances = parts.sum(axis=0)
    errors = np.hypot(standard_error(parts - np.outer(masses, chances), groups), chances / np.bincount(which))
    probabilities, errors_of = (dict(zip(combinations, own.tolist(), strict=True)) for own in (chances, errors))
    return replace(joint, probabilities=probabilities, probability_errors=errors_of)


def _offsets(columns: Mapping[str, Array], weights: Array) -> Array | None:
    """From the means, with a row for each column. None if some hold labels."""
    if any(map(has_labels, columns.values())):
        return None
    values = np.array(list(columns.values()), np.float64)
    return values - (values @ weights)[:, np.newaxis]


def _combinations(columns: Mapping[str, Array]) -> tuple[list[tuple[str, ...]], Array]:
    """Those that occur, and each case's place among them."""
    domains, places = zip(*map(states_among, columns.values()), strict=True)
    distinct, which = np.unique(np.transpose(places), axis=0, return_inverse=True)
    labels = [map(label_of, domain[place].tolist()) for domain, place in zip(domains, distinct.T, strict=True)]
    return list(zip(*labels, strict=True)), which.ravel()
