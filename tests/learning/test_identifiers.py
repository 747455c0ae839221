"""Sheets with several rows for each patient."""

import numpy as np
import pytest

import hornbeam as hb


def visits(name, form, patients):
    """The ill come first, and the measurements tell patients apart but say nothing of illness."""
    random = np.random.default_rng(0)
    own = random.normal(size=(10, patients)).repeat(6, axis=1) + 0.02 * random.normal(size=(10, 6 * patients))
    numbers = np.arange(patients).repeat(6)
    return {
        **{f"x{place}": column for place, column in enumerate(own)},
        name: list(map(form.format, numbers)),
        "ill": np.where(2 * numbers < patients, "yes", "no").tolist(),
    }


@pytest.mark.parametrize(
    ("name", "form", "patients"),
    [("PatientID", "{}", 100), ("patient", "P{}", 60), ("Subject no.", "{}", 60), ("Pump ID", "P-{}", 80)],
)
def test_an_individual_is_neither_learnt_from_nor_split_between_folds(name, form, patients):
    rows = visits(name, form, patients)
    learnt = hb.learn(rows, target="ill")
    assert list(learnt.set_aside) == [name]
    scores = hb.evaluate(learnt.network, rows, folds=3)
    assert scores.accuracy < 0.7  # the truth is 0.5
    assert f"the same {name!r} are one individual" in str(scores.remarks)


def test_the_interval_covers_the_truth_though_a_patients_visits_are_alike():
    network = hb.Network(
        [hb.Node("x", ["a", "b"], [0.5, 0.5]), hb.Node("y", ["a", "b"], [[0.7, 0.3], [0.3, 0.7]], ["x"])]
    )
    covered = 0
    for seed in range(60):
        patients = hb.sample(network, count=30, seed=seed).columns() | {"Patient": range(30)}
        rows = {name: np.repeat(list(cells), 8).tolist() for name, cells in patients.items()}
        low, high = hb.evaluate(network, rows, "y").accuracy_interval
        covered += low < 0.7 < high
    assert covered >= 54


def test_there_are_no_more_folds_than_individuals_and_a_gap_is_one():
    rows = {"x": ["a", "b"] * 10, "y": ["a", "b"] * 10, "ID": [*range(9), *range(9), None, None]}
    assert hb.evaluate(hb.learn(rows, target="y").network, rows, folds=20).folds == 11


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("Site ID", [f"S{site}" for site in range(12)]),
        ("Subject", list("abcdefghijkl")),
        ("Pipe ID", [size / 8 for size in range(100)]),
        ("Uric acid", list(range(100))),
        ("Patient age", list(range(100))),
    ],
)
def test_categories_and_measurements_with_such_names_stay(name, cells):
    assert not hb.learn({name: cells * 5}).set_aside
