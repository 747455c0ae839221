"""Columns of numbers with flags, or with words among them."""

import numpy as np
import pytest

import hornbeam as hb
from hornbeam.data.cells import read_cell

LEVELS = np.random.default_rng(0).lognormal(2, 1, 400).round(1).tolist()
ILL = np.where(np.random.default_rng(1).random(400) * np.add(LEVELS, 10) < LEVELS, "yes", "no").tolist()


def learnt(cells):
    return hb.learn({"x": cells, "ill": ILL}, target="ill")


def states_of(network, cells):
    return [read_cell(network.variables, network.names.index("x"), str(cell)) for cell in cells]


@pytest.mark.parametrize(
    ("low", "usual", "high"),
    [
        ("{} L", "{}", "{} H"),
        ("{}LL", "{}", "{} High"),
        ("{}", "{}", "{}*"),
        ("{} (L)", "~{}", "{}↑"),
        ("{} mg/L L", "{} mg/L", "{} mg/L H"),
        ("{} day", "{} days", "{} days"),
    ],
)
def test_flagged_numbers_are_learnt_and_found_as_bare_ones_are(low, usual, high, tmp_path):
    cells = [(low if level < 3 else high if level > 12 else usual).format(level) for level in LEVELS]
    found, bare = learnt(cells), learnt(LEVELS)
    assert found.score == pytest.approx(bare.score)
    hb.save(found.network, path := tmp_path / "model.bif")
    assert states_of(hb.load(path), cells) == states_of(bare.network, LEVELS)


def test_most_cells_may_be_flagged():
    cells = [f"{level} {'L' if level < 1 else 'H' if level > 2 else ''}" for level in LEVELS]
    assert learnt(cells).score == pytest.approx(learnt(LEVELS).score)


def test_litres_are_no_flag():
    assert "numbers in 'L'" in str(learnt([f"{level} L" for level in LEVELS]).remarks)
    mixed = [f"{level} L" if level > 9 else f"{row} mL" for row, level in enumerate(LEVELS)]
    assert list(learnt(mixed).set_aside) == ["x"]
    assert "has no state" in states_of(learnt(LEVELS).network, ["2 L"])[0]


@pytest.mark.parametrize(("word", "limit"), [("ND", 3), ("<LOD", 3), ("neg", 12), ("-", 12)])
@pytest.mark.parametrize("unit", ["", " mg"])
def test_a_common_word_has_a_state_beside_the_intervals(word, limit, unit):
    cells = [word if level < limit else f"{level}{unit}" for level in LEVELS]
    network = learnt(cells).network
    *intervals, last = network.states("x")
    assert last == word
    assert states_of(network, [f"<{limit}", 1000]) == [0, len(intervals) - 1]
    share = np.mean([ill == "yes" for ill, cell in zip(ILL, cells, strict=True) if cell == word])
    assert hb.beliefs(network, {"x": word}).beliefs["ill"]["yes"] == pytest.approx(share, abs=0.04)
    answers = hb.explain_cases(network, {"x": [word, "50", None]}).frame
    assert answers["x"].to_list() == [word, "50", None]


@pytest.mark.parametrize(("text", "every"), [("not done", 4), ("-", 2)])
def test_text_for_a_missing_number_is_a_gap_however_common(text, every):
    cells = [text if row % every else str(level) for row, level in enumerate(LEVELS)]
    assert learnt(cells).score == pytest.approx(learnt([cell.replace(text, "") for cell in cells]).score)


def test_several_words_leave_a_column_one_of_numbers_but_codes_do_not():
    words = ["neg", "trace", "clotted", "haemolysed", "QNS"]
    cells = [words[row % 5] if row < 50 else str(level) for row, level in enumerate(LEVELS)]
    assert set(learnt(cells).network.states("x")[-5:]) == set(words)
    codes = [f"V{row % 5}" if row < 50 else str(250 + row % 30) for row in range(400)]
    assert set(learnt(codes).network.states("x")) == set(codes)


@pytest.mark.parametrize(("separator", "decimal", "grouping"), [(";", ",", "."), ("\t", ".", ",")])
def test_a_bound_has_its_thousands_read_as_the_numbers_have(separator, decimal, grouping, tmp_path):
    loads = [">20,000" if level > 20 else f"{1000 * level:,.0f}" for level in LEVELS]
    lines = [f"{load.replace(',', grouping)}{separator}1{decimal}5" for load in loads]
    (path := tmp_path / "loads.csv").write_text("\n".join([f"x{separator}y", *lines]))
    assert "with the outer intervals for '>20000'" in str(hb.learn(path).remarks)
    assert "may mark decimals or thousands" in str(learnt([load.replace(".", ",") for load in loads]).remarks)


def test_spellings_that_were_learnt_as_one_label_are_found_as_it():
    cells = ["mild.", "mild.", "Mild", "very  bad", "very bad", "very bad", "very bad.", "mild"] * 50
    network = learnt(cells).network
    assert network.states("x") == ("mild.", "very bad")
    assert states_of(network, cells[:8]) == [0, 0, 0, 1, 1, 1, 1, 0]


@pytest.mark.parametrize(("codes", "are_gaps"), [((998, 999), True), ((777, 888, 999), True), ((500, 999), False)])
def test_a_survey_may_have_several_placeholders(codes, are_gaps):
    ages = [codes[row % len(codes)] if row < 30 else 18 + row % 60 for row in range(400)]
    assert (states_of(learnt(ages).network, codes) == [-1] * len(codes)) == are_gaps


def test_high_scores_are_no_placeholders():
    assert -1 not in states_of(learnt([80 + row % 20 for row in range(400)]).network, [97, 98, 99])
