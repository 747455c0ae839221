"""Sheets and frames read without a model."""

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

import hornbeam as hb
from hornbeam.data import Dataset

CLEAN = "bed,size,wet,crop\ncafé,1.5,true,kale\nb2,,FALSE,leek\nb3,0.125,,kale\nb4,12,true,\n"
EXPECTED = {
    "bed": ("text", ["café", "b2", "b3", "b4"]),
    "size": ("numbers", ["1.5", None, "0.125", "12"]),
    "wet": ("booleans", ["True", "False", None, "True"]),
    "crop": ("text", ["kale", "leek", "kale", None]),
}


def contents(cases, **options):
    found = {}
    for column in Dataset.read(cases, **options).columns:
        codes, labels = column.coded()
        assert column.gaps().tolist() == (codes < 0).tolist()
        found[column.name] = column.kind, [[*labels, None][code] for code in codes]
    return found


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.replace(",", separator) for separator in (",", ";", "\t", "|", ", ", " ,")),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\n\n", ",,\n", "\n , ,\n")),
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")),
        *(f"{title}\n{CLEAN}" for title in ("Beds; March, 2020", "Beds,,,", "sep=,", "a,b,c,d\n", '"Beds', "A\nB\n")),
        "".join(f",{line}\n" for line in CLEAN.splitlines()),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("é", "e\u0301").replace("12,", "\uff11\uff12,"),
        f"{CLEAN}Total,13.625,,\n",
        f"```csv\n{CLEAN}```\n",
        CLEAN.replace(",,", ",N/A,").replace("leek", '"leek"'),
    ],
)
def test_a_file_as_people_save_it_reads_as_a_clean_one(write, content):
    assert contents(write("saved.csv", content)) == EXPECTED


@pytest.mark.parametrize(
    ("content", "names"),
    [
        (",a,b\nr1,x,y\nr2,z,w\n", ["column 1", "a", "b"]),
        ("name,city\nAnn,Paris\nBob,Rome\n", ["name", "city"]),
        ("Table 1\n0,1,2\n1,1,0\n0,1,1\n", ["0", "1", "2"]),
        ("size\n1,5\n2,25\n3\n", ["size"]),
        ("Weight, kg;Height, m\n70,5;1,8\n81,5;1,7\n", ["Weight, kg", "Height, m"]),
        ("a,tags\n1,x;y\n2,x;z\n", ["a", "tags"]),
        ("a,a,a\n", ["a", "a.1", "a.2"]),
    ],
)
def test_the_header_and_separator_are_found(write, content, names):
    assert Dataset.read(write("saved.csv", content)).names == names


def test_every_source_gives_the_same(tmp_path):
    columns = {
        "bed": ["café", "b2", "b3", "b4"],
        "size": [1.5, None, 0.125, 12],
        "wet": [True, False, None, True],
        "crop": ["kale", "leek", "kale", None],
    }
    frame = pl.DataFrame(columns, strict=False)
    frame.write_parquet(tmp_path / "in.parquet")
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    worksheet = book.create_sheet("beds")
    for row in [["Beds"], [], frame.columns, *frame.rows()]:
        worksheet.append(row)
    book.save(tmp_path / "in.xlsx")
    frames = [frame, frame.lazy(), frame.to_dicts(), pd.DataFrame(columns), pd.DataFrame(columns).convert_dtypes()]
    for cases in [columns, *frames, tmp_path / "in.parquet", tmp_path / "in.xlsx"]:
        assert contents(cases) == EXPECTED


def test_categories_stay_as_they_stand():
    order = ["low", "NA", "high", "High", "unused"]
    cells = ["high", None, "NA", "High"]
    for cases in (pd.DataFrame({"a": pd.Categorical(cells, order)}), pl.DataFrame({"a": cells}, {"a": pl.Enum(order)})):
        (column,) = Dataset.read(cases).columns
        codes, labels = column.coded()
        assert (column.kind, codes.tolist(), labels) == ("categories", [2, -1, 1, 3], order)


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["0,627", "2,288"], [0.627, 2.288]),
        (["1,234", "1,234,567.5"], [1234, 1234567.5]),
        (["1.234,5", " 7 "], [1234.5, 7]),
        (["1\u00a0200", "\u22123"], [1200, -3]),
        (["1,234", "5"], [np.nan, 5]),
        (["1,234", "-5,5", "NA", "2"], [1.234, -5.5, np.nan, 2]),
    ],
)
def test_a_comma_is_read_as_the_column_shows(cells, numbers):
    found = Dataset.read({"x": cells})
    np.testing.assert_array_equal(found.columns[0].floats(), numbers)
    assert bool(found.remarks) == (found.columns[0].kind == "text") == np.isnan(numbers[0])


def test_wide_letters_and_a_last_point_make_no_new_label():
    assert contents({"x": ["ab", "ab", "\uff41\uff42", "ab.", "c"]})["x"][1] == ["ab"] * 4 + ["c"]


def test_letter_case_is_ignored_except_in_genotypes():
    found = contents({"answer": ["no", "Yes", "yes ", "yes"], "gene": ["AA", "Aa", "aa", "Aa"]})
    assert found == {"answer": ("text", ["no", "yes", "yes", "yes"]), "gene": ("text", ["AA", "Aa", "aa", "Aa"])}


def test_pieces_of_a_long_file_join_up(write):
    rng = np.random.default_rng(0)
    columns = {
        "varied": [str(number + 0.5) for number in rng.permutation(1200)],
        "late text": [*map(str, range(1199)), "many"],
        "late label": ["b"] * 600 + ["a", None] * 300,
        "late variety": ["1"] * 600 + [str(number) for number in range(600)],
    }
    found = contents(write("long.csv", pl.DataFrame(columns).write_csv()), page_rows=300)
    assert {name: cells for name, (_, cells) in found.items()} == columns
    assert [kind for kind, _ in found.values()] == ["numbers", "text", "text", "numbers"]


def test_broken_rows_are_left_out_and_named(write):
    found = Dataset.read(path := write("in.csv", "a,b\n1,x\n2,y,z\n3,x\n"))
    assert found.faults == (f"{path}, line 3: there are cells under no heading: 'z'",)
    assert found.take(np.array([1])).columns[found.find("A")].floats().tolist() == [3]
    with pytest.raises(hb.InputError, match="no column 'c'"):
        found.find("c")
    with pytest.raises(hb.InputError, match="the sheet is empty"):
        Dataset.read(write("empty.csv", "\n,\n"))


def test_the_error_of_a_formula_is_a_gap_and_no_state():
    rows = {"Rain": ["yes", "no", "#VALUE!"] * 5, "Size": ["1,5", "#DIV/0!", "2"] * 5}
    network = hb.learn(rows).network
    assert (network.states("Rain"), network.states("Size")) == (("no", "yes"), ("1.5", "2"))
    assert hb.beliefs_cases(network, rows).frame["observed"].to_list()[:3] == ["Rain;Size", "Rain", "Size"]


@pytest.mark.parametrize(("count", "rows"), [(10, 100), (70, 1400)])
def test_postcodes_are_labels_and_no_measurements(count, rows):
    codes = [f"{1300 * (row % count) + 501:05}" for row in range(rows)]
    assert hb.learn({"Zip": [*codes, "NA"]}).network.states("Zip")[:2] == ("00501", "01801")
    assert Dataset.read({"Hour": [f"{hour:02}" for hour in range(24)]}).columns[0].kind == "numbers"


def test_padding_with_nul_makes_no_new_label(write):
    assert contents(write("a.csv", "crop\nkale\0\0\nkale\nleek\n"))["crop"][1] == ["kale", "kale", "leek"]


def test_na_among_initials_is_named():
    assert "'Region', 'NA' is read as a gap" in Dataset.read({"Region": ["EU", "NA", "APAC"]}).remarks[0]
    assert not Dataset.read({"Crop": ["kale", "NA", "leek"], "Wet": ["TRUE", "NA", "FALSE"]}).remarks
