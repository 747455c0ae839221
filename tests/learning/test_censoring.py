"""Columns in which a laboratory or a survey gives only a bound for the extremes."""

import numpy as np
import pytest

import hornbeam as hb
from hornbeam.data.cells import read_cell

LEVELS = np.random.default_rng(0).lognormal(2, 1, 400).round(1)
ILL = np.where(np.random.default_rng(1).random(400) < LEVELS / (LEVELS + 10), "yes", "no").tolist()


def states_of(network, cells):
    return [read_cell(network.variables, network.names.index("x"), str(cell)) for cell in cells]


@pytest.mark.parametrize(
    ("below", "above", "form"),
    [("<{}", ">{}", "{}"), ("≤ {}", "≥{}", "{}"), ("<={}", "{}+", "{}"), ("<{} mg/L", "> {} mg/L", "{} mg/L")],
)
@pytest.mark.parametrize(
    ("low", "high", "digits", "target"),
    [
        (2.5, 60.5, 1, None),
        (2.5, 60.5, 1, "x"),
        (12, 20, 1, None),
        (12, 20, 1, "ill"),
        (3, 15, 0, None),
        (3, 15, 0, "ill"),
    ],
)
def test_each_bound_falls_in_the_state_of_the_number_that_it_hides(low, high, digits, below, above, form, target):
    levels = LEVELS.round(digits).tolist()
    cells = [
        below.format(low) if level < low else above.format(high) if level > high else form.format(level)
        for level in levels
    ]
    learnt = hb.learn({"x": cells, "ill": ILL}, target=target, threads=1)
    assert "outer intervals" in str(learnt.remarks)
    assert "gaps" not in str(learnt.remarks)
    found = states_of(learnt.network, cells)
    assert found == states_of(learnt.network, levels)
    assert set(found) == set(range(len(learnt.network.states("x"))))


def test_bounds_are_counted_where_they_are_found_again(tmp_path):
    cells = ["<2,5" if level < 2.5 else str(level).replace(".", ",") for level in LEVELS]
    hb.save(hb.learn({"x": cells}, prior=0).network, path := tmp_path / "model.bif")
    network = hb.load(path)
    shares = np.bincount(states_of(network, cells)) / len(cells)
    assert list(hb.beliefs(network).beliefs["x"].values()) == pytest.approx(shares)


def test_a_few_wide_bounds_do_not_hide_many_measurements():
    cells = ["<1" if level < 1 else str(level) for level in LEVELS]
    cells[:3] = ["<50", "<50", ">2"]
    learnt = hb.learn({"x": cells})
    assert "with the outer intervals for '<1', with gaps for '<50', '>2'" in str(learnt.remarks)
    assert len(learnt.network.states("x")) > 3
    assert states_of(learnt.network, ["<50", ">2", "<1"]) == [-1, -1, 0]


def test_a_placeholder_beside_bounds_is_still_a_gap():
    cells = ["-999", *("<2" if level < 2 else str(level) for level in LEVELS)]
    assert states_of(hb.learn({"x": cells}).network, ["-999", "<2"]) == [-1, 0]


def test_graded_labels_stay_labels():
    for labels in ([f"<{2**power}" for power in range(12)], [letter + sign for letter in "ABCD" for sign in "+-*"]):
        assert sorted(hb.learn({"x": labels * 10}).network.states("x")) == sorted(labels)


def test_a_bound_is_a_finding_only_within_one_state():
    network = hb.Network([hb.Node("x", ["(0,5]", "(5,9]", "(9,inf)"], [0.2, 0.3, 0.5])])
    assert states_of(network, ["<5", "<=5", "<3", ">9", "10+"]) == [0, 0, 0, 2, 2]
    for bound in ("<6", ">=9", "<0"):
        with pytest.raises(hb.InputError, match="within one state"):
            hb.beliefs(network, {"x": bound})
