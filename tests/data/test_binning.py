import numpy as np
import pytest

from hornbeam.data import Dataset
from hornbeam.data.binning import Spread, roundest
from hornbeam.data.coding import Coder
from hornbeam.data.column_states import states_in
from hornbeam.model.variables import Variables
from hornbeam.runtime.settings import DEFAULTS


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        (93, 118, 100),
        (0.27, 0.31, 0.3),
        (12.2, 16, 15),
        (-0.4, 7, 0),
        (-26.5, -21, -25),
        (3, 4, 3),
        (1.1e-9, 3e-9, 2e-9),
    ],
)
def test_the_roundest_number(low, high, expected):
    assert roundest(low, high, (low + high) / 2) == expected


@pytest.mark.parametrize("seed", range(16))
def test_intervals_are_filled_and_their_labels_take_the_same_numbers(seed):
    generator = np.random.default_rng(seed)
    numbers = [
        generator.normal(size=400) * 10.0 ** generator.integers(-200, 200),
        generator.poisson(9, 400) * 1.0,
        np.where(generator.random(400) < 0.8, 0, generator.exponential(500, 400)),
        1.7e9 + generator.integers(0, 50, 400) * np.spacing(1.7e9),
    ][seed % 4]
    classes = (numbers > np.quantile(numbers, 0.9)).astype(np.int64) if seed >= 8 else None
    numbers[::50] = np.nan
    (column,) = Dataset.read({"x": numbers}).columns
    coded = Coder(DEFAULTS.columns, bins=5, classes=classes).code(column)
    assert 3 <= len(coded.states) <= 5
    assert np.bincount(coded.codes + 1).all()
    assert states_in(column, Variables(["x"], [coded.states]), 0)[0].tolist() == coded.codes.tolist()


def test_a_telling_edge_is_at_the_threshold_and_noise_has_none():
    generator = np.random.default_rng(0)
    numbers = generator.uniform(0, 100, 2000)
    spread = Spread(numbers, None, DEFAULTS.columns)
    assert spread.telling_edges(8, ((numbers > 3) & (numbers <= 72.5)).astype(np.int64)) == [3, 72.5]
    assert spread.telling_edges(8, generator.integers(0, 3, 2000)) == []


def test_a_very_common_value_leaves_the_spare_intervals_to_the_rest():
    numbers = np.append(np.zeros(700), np.arange(1.0, 301))
    edges = Spread(numbers, None, DEFAULTS.columns).filled_in([20.0], 6)
    assert sum(edge < 20 for edge in edges) <= 2
    assert sum(edge > 20 for edge in edges) >= 2
