"""Points and commas that may mark decimals or thousands."""

import io

import openpyxl
import pytest

import hornbeam as hb
from hornbeam.data import Dataset

LOAVES = hb.Network([hb.Node("Mass", ["<10", "10 to 1000", ">1000"], [0.2, 0.3, 0.5])])


@pytest.mark.parametrize(
    ("text", "masses"),
    [
        ("Salt;Mass\n1,5;950\n2;1.185\n2;1.200.000\n", [950, 1185, 1200000]),
        ("Salt;Mass\n1,5;2.000\n2;1.185\n2;1.185,5\n", [2000, 1185, 1185.5]),
        ("Salt;Mass\n1,5;950\n2;1,185\n2;2\n", [950, 1.185, 2]),
        ('Salt,Mass\n1.5,950\n2,"1,185"\n2,2\n', [950, 1185, 2]),
        ("Salt\tMass\n1.5\t950\n2\t1,185\n2\t2\n", [950, 1185, 2]),
        ("Salt,Mass\n1.5,950\n2,1.185\n2,2\n", [950, 1.185, 2]),
        ("Salt;Mass\n1,5;0.5\n2;1.185\n2;2\n", [0.5, 1.185, 2]),
        ("Tins;Mass\n1,2;2.000\n1,2,4;1.185\n2;2\n", [2, 1.185, 2]),
        ('Tins,Mass\n"1,2",2.000\n1,1.185\n2,2\n', [2, 1.185, 2]),
    ],
)
def test_the_sheet_shows_its_decimal_mark(write, text, masses):
    path = write("loaves.csv", text)
    assert Dataset.read(path, page_rows=2).columns[1].floats().tolist() == masses
    found = hb.explain_cases(LOAVES, path).frame["log_probability"].to_list()
    assert found == [hb.explain(LOAVES, {"Mass": mass}).log_probability for mass in masses]


def test_cells_are_written_back_as_typed_and_a_label_stays_one(write):
    hb.beliefs_cases(LOAVES, write("a.csv", "Salt;Mass\n1,5;1.185\n"), out=(out := io.BytesIO()))
    assert b'"1,5",1.185,' in out.getvalue()
    versions = hb.Network([hb.Node("Build", ["1.100", "1100"], [0.25, 0.75])])
    assert hb.beliefs_cases(versions, write("b.csv", "Salt;Build\n1,5;1.100\n")).frame["Build=1.100"][0] == 1


def test_a_workbooks_own_numbers_have_no_marks(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Salt", "Own", "Typed"], ["1,5", 1.185, "1.185"], ["2", 950, "950"]):
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    assert [column.floats()[0] for column in Dataset.read(tmp_path / "a.xlsx").columns] == [1.5, 1.185, 1185]


def test_a_point_that_nothing_explains_is_refused(write):
    for cases in (write("a.csv", "Mass\n950\n1.185\nNA\n85\n"), {"Mass": ["950", "1.185", None]}):
        for read in (Dataset.read, lambda cases: hb.beliefs_cases(LOAVES, cases)):
            with pytest.raises(hb.InputError, match=r"'Mass', the point in '1.185' may mark decimals or thousands"):
                read(cases)
    assert Dataset.read({"x": ["9", "1.234"], "y": ["1.234", "2.500"]}).columns[1].floats().tolist() == [1.234, 2.5]
