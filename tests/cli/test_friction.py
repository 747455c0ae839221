"""Slips and habits that users bring from elsewhere."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hornbeam as hb
from hornbeam.cli import main
from hornbeam.cli.numbers import seconds
from hornbeam.functions import Function, FunctionNetwork, Input

BITS = [hb.Node(name, [0, 1], [0.5, 0.5]) for name in "XY"]


@pytest.mark.parametrize(
    "gate",
    [
        hb.Deterministic("S", [0, 1], ["X", "Y"], lambda x, y: x and y),
        hb.Deterministic("S", [0, 1], ["X", "Y"], lambda total: total // 2, step=lambda total, bit: total + bit),
    ],
)
def test_a_function_gets_states_as_they_were_declared(gate):
    assert hb.beliefs(hb.Network([*BITS, gate])).beliefs["S"]["1"] == pytest.approx(0.25)
    assert {type(label) for label in hb.Network([*BITS, gate]).states("X")} == {str}


def test_a_function_in_a_later_step_gets_them_too():
    flip = hb.Deterministic("X", [0, 1], [hb.previous("X")], lambda before: 1 - before)
    assert hb.explain(hb.DynamicNetwork(BITS[:1], [flip]).unroll(2), {"X@0": 0}).assignment["X@1"] == "1"


@pytest.mark.parametrize(
    ("slip", "words"),
    [
        (lambda: hb.NoisyOr("F", ["No", "Yes"], {"X": {1: 0.8}}), "causes first"),
        (lambda: hb.NoisyOr("F", [0, 1], {"X": {1: 0.8}}), "causes first"),
        (lambda: hb.Network(BITS[0]), "list of nodes"),
        (lambda: hb.Node("A", ["y", "n"], [[1, 0], [0, 1]], BITS[:1]), "names, not nodes"),
        (lambda: hb.explain(hb.Network(BITS), evidence={"X": 0}), "findings"),
        (lambda: hb.explain(hb.DynamicNetwork(BITS, []), {"X": [0, 1, 0]}), "viterbi"),
        (lambda: hb.explain(hb.DynamicNetwork(BITS, []), {"X@1": 0}), "unroll"),
        (lambda: hb.fit(hb.Network(BITS), [[0, 1]]), "for each case"),
    ],
)
def test_a_slip_is_named(slip, words):
    with pytest.raises(hb.HornbeamError, match=words):
        slip()


def test_none_is_no_finding_unless_it_is_a_label():
    network = hb.Network([BITS[0], hb.Node("Pain", ["None", "Mild"], [0.1, 0.9])])
    assert hb.explain(network, {"X": None, "Pain": None}).given == {"Pain"}


def test_samples_can_be_fitted_from_python_and_from_a_sheet(run):
    network = hb.load("greenhouse")
    samples = hb.sample(network, count=300, seed=1)
    expected = hb.fit(network, samples.columns()).network.graph.costs
    for cases in (samples, list(samples)):
        assert hb.fit(network, cases).network.graph.costs == pytest.approx(expected)
    for name in ("s.csv", "s.xlsx", "s.parquet"):
        assert run("sample", "greenhouse", "-n", 300, "--seed", 1, "--out", name).exit_code == 0
        assert hb.fit(network, name).network.graph.costs == pytest.approx(expected)


def test_gaps_of_pandas_are_missing_targets_and_further_training_follows_the_new_frequencies():
    neural, pandas = pytest.importorskip("hornbeam.neural"), pytest.importorskip("pandas")
    graphs, quick = [neural.chain(np.ones(2), pooled=True)] * 5, {"epochs": 1, "validation": 0}
    model = neural.fit(graphs, pandas.Series(["a", "a", "a", "b", None], dtype="string"), **quick).model
    assert model.classes == ("a", "b")
    assert len(model.classify([])) == 0
    assert neural.fit(graphs, list("abbbb"), model, **quick).model.statistics.target_mean == pytest.approx([0.2, 0.8])


def test_a_network_gives_its_children_and_arcs():
    net = hb.Network([*BITS, hb.Node("Z", [0, 1], np.eye(2), ["X"]), hb.Utility("U", [1, 2], ["X"])])
    assert (net.children("x"), net.children("Y"), net.arcs) == (("Z", "U"), (), [("X", "Z"), ("X", "U")])
    assert "Z" in net
    assert "W" not in net
    functions = hb.load(Path(__file__).parents[2] / "examples/mass_calibration.toml")
    assert "deviation" in functions
    assert "deviation" in functions.children(functions.parents("deviation")[0])
    with pytest.raises(hb.InputError, match="no nodes to edit"):
        hb.FactorNetwork({"A": 2}, [hb.Factor("A", [1, 2])]).remove("A")


def test_results_are_indexed_by_variable_and_become_frames():
    net = hb.Network([BITS[0], hb.Node("Z", ["a", "b"], [[0.9, 0.1], [0.4, 0.6]], ["X"])])
    seen, best = hb.beliefs(net, {"X": 1}), hb.explain(net, top=2)
    assert seen["Z"]["b"] == pytest.approx(0.6)
    assert "Z" in seen
    assert best["Z"] == "a"
    assert "W" not in best
    assert pd.DataFrame(seen.columns()).iloc[3].tolist() == ["Z", "b", pytest.approx(0.6), 0]
    assert best.columns() == {"X": ["0", "1"], "Z": ["a", "b"]}


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("explain greenhouse -e Leaves=wilting Alarm=silent", "its own -e"),
        ("explain greenhouse -e Leaves=wilting,Alarm=silent", "its own -e"),
        ("explain greenhouse --evidence Leaves=wilting", "write -e Leaves=wilting"),
        ("explain greenhouse --evidence beds.csv", "after --cases"),
        ("explain greenhouse beds.csv", "after --cases"),
        ("explain greenhouse --of Pump", "here it is --over"),
        ("beliefs greenhouse --target Pump", "here it is --of"),
        ("beliefs greenhouse --of Pump Vent", "before each value"),
        ("sample greenhouse -o beds.csv", "here it is --out"),
        ("fit greenhouse beds.csv --out fitted.bif", "last argument"),
        ("evaluate greenhouse --cases beds.csv", "the sheet is an argument"),
        ("suggest greenhouse --target Pump --costs Soil=5", "--costs takes a file"),
        ("mpe greenhouse", "Did you mean 'explain'"),
    ],
)
def test_a_slip_on_the_command_line_gets_advice(run, line, words):
    result = run(*line.split())
    assert result.exit_code == 2
    assert words in result.stderr


def test_the_help_gives_every_command_a_whole_sentence(run):
    listed = run("--help").stdout.partition("Options:")[2]
    assert "..." not in listed
    assert all(f"\n  {name} " in listed for name in main.commands)


def test_commas_part_names_unless_they_are_in_one():
    net = hb.Network([hb.Node(name, [0, 1], [0.5, 0.5]) for name in ("A", "B", "A,B", "C[x,0]", "C[x,1]")])
    assert list(hb.beliefs(net, of="A,B")) == ["A,B"]
    assert set(hb.beliefs(net, of="B, a")) == {"A", "B"}
    assert set(hb.beliefs(net, of="C[x,*],B")) == {"C[x,0]", "C[x,1]", "B"}


def test_one_typed_likelihood_is_not_taken_for_certainty():
    with pytest.raises(hb.InputError, match="would make that state certain"):
        hb.beliefs(hb.Network(BITS), "X~1:0.9")
    assert hb.beliefs(hb.Network(BITS), "X~1:0.9,0:0")["X"]["1"] == 1


def test_what_is_given_for_a_network_is_told_how_to_become_one():
    net = hb.Network(BITS)
    for given, words in [
        ("a.bif", "load"),
        (hb.fit(net, {"X": [0]}), r"its \.network"),
        (type("BayesNet", (), {"__module__": "pyagrum.base"})(), "from_pyagrum"),
    ]:
        with pytest.raises(hb.InputError, match=words):
            hb.explain(given)


def test_qubo_does_not_replace_another_model(run):
    run("convert", "greenhouse", "mine.bif")
    assert run("qubo", "greenhouse", "mine.bif").exit_code == 2
    assert "Pump" in hb.load("mine.bif")


@pytest.mark.parametrize("suffix", ["bif", "xdsl", "net", "dne", "xml"])
def test_a_network_keeps_the_default_name_through_a_file(tmp_path, suffix):
    hb.save(hb.Network(BITS), tmp_path / f"coins.{suffix}")
    assert hb.load(tmp_path / f"coins.{suffix}").name == "network"


def test_info_describes_functions_and_later_steps(run):
    described = run("info", Path(__file__).parents[2] / "examples/mass_calibration.toml").stdout
    assert re.search(r"deviation +function +\w", described)
    assert re.search(r"air_density +input", described)
    chain = hb.DynamicNetwork(BITS, [hb.Node("X", [0, 1], np.eye(2), [hb.previous("X")])])
    assert re.search(r"in later steps +X@-1\nY", str(hb.info(chain)))


@pytest.mark.parametrize("kind", [dict, pd.DataFrame])
def test_the_answers_to_cases_show_their_first_rows(kind):
    cases = kind({"X": [0, None] * 10} | {f"note {n}": ["<b>"] * 20 for n in range(30)})
    result = hb.beliefs_cases(hb.Network(BITS), cases, of="Y")
    header, first, *_ = lines = str(result).splitlines()
    assert header.split()[0] == "X"
    assert "Y=1" in header
    assert "0.5" in first.split()
    assert lines[11].startswith("...")
    assert "<b>" not in result._repr_html_()


def test_a_table_without_rows_is_left_out():
    assert str(hb.explain(hb.Network(BITS), brief=True)).startswith("0 of 2 variables differ")


def test_a_functions_arguments_name_its_parents():
    nodes = [Input("b", 2), Input("a", 10), Function("c", lambda a, b, scale=3: scale * (a - b))]
    assert FunctionNetwork(nodes).run()["c"] == 24


def test_a_sheet_for_a_template_is_pointed_to_the_queries_of_sequences():
    with pytest.warns(hb.FirstStepWarning):
        assert "viterbi" in str(hb.beliefs_cases(hb.DynamicNetwork(BITS, []), {"X": [0, 1]}))


def test_a_row_with_other_columns_is_told_how_to_drop_them():
    net, row = hb.Network(BITS), pd.Series({"id": 7, "X": 1})
    with pytest.raises(hb.InputError, match=r"'id'; row\.filter"):
        hb.beliefs(net, row)
    assert hb.beliefs(net, row.filter(net.names))["X"]["1"] == 1


def test_arguments_that_name_the_parents_in_another_order_are_refused():
    with pytest.raises(hb.ModelError, match=r"'c'.*takes \(a, b\).*listed as \(b, a\)"):
        Function("c", lambda a, b, scale=1: a - b, ["b", "a"])
    with pytest.raises(hb.ModelError, match=r"'S'.*takes \(x, y\).*listed as \(Y, X\)"):
        hb.Network([*BITS, hb.Deterministic("S", [0, 1], ["Y", "X"], lambda x, y: x > y)])
    for function in (lambda a, b, /: a - b, lambda b, a: b - a, lambda a, other: a - other):
        network = FunctionNetwork([Input("a", 5), Input("b", 1), Function("c", function, ["b", "a"])])
        assert network.run({})["c"] == -4


def test_times_may_have_units_and_counts_exponents(run):
    assert [seconds(text) for text in ("2", "2s", "5m", "1.5 min", "500ms", "1H")] == [2, 2, 300, 90, 0.5, 3600]
    assert "1,000 " in run("sample", "greenhouse", "-n", "1e3", "--time", "5m").stdout.splitlines()[-1]
    assert "'1.5' is not a whole number" in run("sample", "greenhouse", "-n", "1.5").stderr
    assert "such as 500ms" in run("explain", "greenhouse", "--time", "soon").stderr
