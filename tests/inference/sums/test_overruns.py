"""An exact sum that takes longer than its price still ends with a true answer."""

import pytest
from models import random_grid

import hornbeam as hb
from hornbeam.runtime.settings import DEFAULTS


def check_approximate(found, truth):
    assert (found.status, truth.status) == ("approximate", "exact")
    lower, upper = found.log_evidence_bounds
    assert lower <= truth.log_evidence <= upper
    covered = [
        found.beliefs[name] == pytest.approx(belief, abs=found.errors[name]) for name, belief in truth.beliefs.items()
    ]
    assert sum(covered) >= 0.95 * len(covered)


@pytest.mark.parametrize("time_limit", [2, 100])
@pytest.mark.parametrize("kept", [False, True])
def test_on_a_slow_machine(time_limit, kept, pace):
    truth = hb.beliefs(grid := random_grid(0, 20), work=1e10)
    pace(6e7 / time_limit)
    check_approximate(hb.beliefs(grid if kept else random_grid(0, 20), time_limit=time_limit, threads=1), truth)


def test_with_a_price_that_is_too_low():
    settings = DEFAULTS.changed(prices={"propagated_cell": 0}, sums={"small_graph": 0})
    found = hb.beliefs(random_grid(0, 20), work=6e7, threads=1, settings=settings)
    check_approximate(found, hb.beliefs(random_grid(0, 20), work=1e10))
