import numpy as np
import pytest

import hornbeam as hb
from hornbeam.data.cells import read_cell

NUMBERS = np.random.default_rng(0).integers(500, 3000, 60).tolist()
SIZES = ["big" if number > 1500 else "small" for number in NUMBERS]


@pytest.mark.parametrize(
    ("form", "scale", "suffix"),
    [("{:.1f} kg", 1, "bif"), ("${:,}", 1, "xdsl"), ("{}%", 100, "net"), ("{} €", 1, "dne"), ("{}°C", 1, "xmlbif")],
)
def test_numbers_with_a_unit_are_learnt_and_found_as_bare_ones_are(form, scale, suffix, tmp_path):
    rows = {"x": list(map(form.format, NUMBERS)), "y": SIZES}
    bare = hb.learn({"x": [number / scale for number in NUMBERS], "y": SIZES}, target="y")
    hb.save(hb.learn(rows, target="y").network, path := tmp_path / f"model.{suffix}")
    network = hb.load(path)
    assert network.states("x") == bare.network.states("x")
    assert hb.evaluate(network, rows).log_loss == pytest.approx(-bare.score / len(SIZES))
    assert network.variables.find_state(network.names.index("x"), form.format(9000)) == len(network.states("x")) - 1
    with pytest.raises(hb.InputError):
        network.variables.find_state(network.names.index("x"), "900 lb")


@pytest.mark.parametrize("forms", [("{} kg", "{} lb"), ("{}k", "{}k", "{}")])
def test_mixed_units_are_not_taken_for_one(forms):
    cells = [forms[row % len(forms)].format(number) for row, number in enumerate(NUMBERS)]
    assert list(hb.learn({"x": cells, "y": SIZES}, target="y").set_aside) == ["x"]


def test_a_measured_target_may_have_stray_text_and_grouped_thousands():
    rows = {"x": ["broken", *(f"{number + 0.5:,.2f}" for number in NUMBERS[1:])], "y": SIZES}
    network = hb.learn(rows, target="x").network
    assert network.states("x")[0].startswith("(-inf,")
    assert hb.evaluate(network, rows).cases == len(NUMBERS) - 1
    assert network.variables.find_state(network.names.index("x"), "9,000.50") == len(network.states("x")) - 1


@pytest.mark.parametrize("form", ["({})", "{}-"])
def test_negative_numbers_may_be_written_as_in_accounts(form):
    numbers = [number - 1500 for number in NUMBERS]
    rows = {"x": [form.format(-number) if number < 0 else str(number) for number in numbers], "y": SIZES}
    bare = hb.learn({"x": numbers, "y": SIZES}, target="y")
    network = hb.learn(rows, target="y").network
    assert network.states("x") == bare.network.states("x")
    assert hb.evaluate(network, rows).log_loss == pytest.approx(-bare.score / len(SIZES))


def test_text_that_was_a_gap_in_learning_is_one_in_later_sheets(tmp_path):
    rows = {"x": ["Broken", *map(str, NUMBERS[1:])], "y": SIZES}
    hb.save(hb.learn(rows, target="y").network, path := tmp_path / "model.bif")
    variables = hb.load(path).variables
    x = variables.find_variable("x")
    assert read_cell(variables, x, "Broken") == read_cell(variables, x, "")
    assert "has no state 'bent'" in read_cell(variables, x, "bent")


@pytest.mark.parametrize("stray", ["900 lb", "900-950 kg"])
def test_a_few_cells_in_another_form_cost_only_themselves(stray):
    cells = [f"{number} kg" for number in NUMBERS[1:]]
    learnt = hb.learn({"x": [stray, *cells], "y": SIZES}, target="y")
    assert learnt.score == hb.learn({"x": [None, *NUMBERS[1:]], "y": SIZES}, target="y").score
    assert f"with gaps for {stray!r}" in str(learnt.remarks)


@pytest.mark.parametrize("form", ["{}/{}", "{}:{} h"])
def test_pairs_of_numbers_are_named_as_such(form):
    learnt = hb.learn({"x": [form.format(*divmod(number, 50)) for number in NUMBERS], "y": SIZES})
    assert "two numbers in each cell" in learnt.set_aside["x"]
