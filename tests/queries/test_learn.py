import json
import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from learning_checks import as_categories, random_columns

import hornbeam as hb
from hornbeam.runtime.settings import DEFAULTS

QUICK = DEFAULTS.changed(structure={"least_replicate_work": 1e6, "replicate_climbs": 10})


def raw_sheet(rows=600):
    generator = np.random.default_rng(0)
    wet = generator.random(rows) < 0.4
    depth = np.where(wet, 60, 30) + generator.normal(0, 9, rows)
    place = generator.choice(["north", "south"], rows).astype(object)
    place[:3] = ["moon", "Mars", "Mars"]
    return pd.DataFrame(
        {
            "Row": np.arange(rows) + 1,
            "CustomerID": generator.permutation(10**5)[:rows],
            "Name": [f"person {row}" for row in range(rows)],
            "Blank": np.nan,
            "Same": "x",
            "Wet": wet,
            "Depth": np.where(generator.random(rows) < 0.1, np.nan, depth),
            "Typed": ["broken" if row == 7 else f"{value:.1f}" for row, value in enumerate(depth)],
            "Doors": generator.choice([2, 3, 5], rows),
            "Place": place,
        }
    )


@pytest.fixture(scope="module")
def learnt():
    return hb.learn(raw_sheet(), threads=1)


def test_columns_become_readable_variables_or_are_set_aside(learnt):
    network = learnt.network
    assert list(network.names) == ["Wet", "Depth", "Typed", "Doors", "Place"]
    assert set(learnt.set_aside) == {"Row", "CustomerID", "Name", "Blank", "Same"}
    assert network.states("Depth") == ("(-inf,25]", "(25,35]", "(35,50]", "(50,inf)")
    assert network.states("Doors") == ("2", "3", "5")
    assert network.states("Place") == ("north", "south", "other")
    assert learnt.used == 600
    assert all(word in " ".join(learnt.remarks) for word in ("'Name'", "'broken'", "'Mars'", "gaps"))
    assert "are set aside: 'Blank'" in repr(learnt)


@pytest.mark.parametrize("suffix", ["bif", "xdsl", "net", "dne", "xmlbif"])
def test_raw_values_and_unoriented_arcs_survive_saving(learnt, suffix, tmp_path):
    hb.save(learnt.network, path := tmp_path / f"model.{suffix}")
    loaded = hb.load(path)
    found = hb.explain(loaded, {"Depth": 35, "Typed": -1e9, "Place": "mars", "Wet": False}).assignment
    assert (found["Depth"], found["Place"]) == ("(25,35]", "other")
    assert sorted(hb.unoriented_arcs(loaded)) == sorted(learnt.unoriented) != []
    assert hb.evaluate(loaded, raw_sheet(100), "Wet", folds=2, threads=1).refitted == "everything"
    with pytest.raises(hb.InputError, match="no state 'Venus'"):
        hb.explain(loaded, {"Place": "Venus"})


def test_categories_stand_as_they_are():
    labels = [f"label {number}" for number in range(30)]
    frame = pd.DataFrame({"Id": pd.Categorical(labels, [*labels[::-1], "unused"]), "One": pd.Categorical(["a"] * 30)})
    for cases in (frame, frame.assign(Other=0)):
        result = hb.learn(cases)
        assert result.network.states("Id") == (*labels[::-1], "unused")
        assert result.network.states("One") == ("a",)
        assert result.score == pytest.approx(-30 * math.log(30) - 30 * math.log(30) / 2)


def test_a_weight_is_that_many_rows():
    frame = raw_sheet(200)[["Wet", "Typed", "Doors"]][8:]
    counts = np.random.default_rng(1).integers(0, 4, len(frame))
    weighted = hb.learn(frame.assign(n=counts), weight="N")
    repeated = hb.learn(frame.loc[frame.index.repeat(counts)])
    assert weighted.score == pytest.approx(repeated.score)
    assert weighted.network.states("Typed") == repeated.network.states("Typed")


def test_weights_that_are_shares_are_scaled_to_the_rows():
    frame = raw_sheet(200)[["Wet", "Doors"]]
    assert hb.learn(frame.assign(w=1 / 200), weight="w").score == pytest.approx(hb.learn(frame).score)


def test_rows_with_gaps_are_used_though_none_is_complete():
    chain = hb.Network(
        [hb.Node("A", [0, 1], [0.3, 0.7])]
        + [hb.Node(v, [0, 1], [[0.9, 0.1], [0.15, 0.85]], [u]) for u, v in ("AB", "BC", "CD")]
    )
    frame = pd.DataFrame(hb.sample(chain, count=3000, seed=0).columns())
    frame = frame.mask(np.arange(3000)[:, None] % 4 == np.arange(4))
    result = hb.learn(frame, threads=1)
    assert set(map(frozenset, result.arcs)) == set(map(frozenset, ("AB", "BC", "CD")))
    assert (result.status, result.used) == ("best-found", 3000)
    fitted = hb.fit(result.network, frame).network
    assert np.exp(-result.network.graph.costs) == pytest.approx(np.exp(-fitted.graph.costs), abs=1e-3)
    without_em = hb.learn(frame, threads=1, settings=DEFAULTS.changed(structure={"least_em_rounds": 10**9}))
    assert "past the limits" in without_em.remarks[-1]
    assert hb.beliefs(without_em.network, {"A": 0}).beliefs["B"]["0"] == pytest.approx(0.9, abs=0.04)


class Broken:
    def submit(self, task):
        raise RuntimeError("no workers")


def test_the_bootstrap_finds_a_collider_wherever_it_runs():
    generator = np.random.default_rng(0)
    a, b, noise, apart = generator.random((4, 600)) < [[0.5], [0.5], [0.05], [0.5]]
    cases = {"A": a, "B": b, "C": (a | b) ^ noise, "D": apart, "E": apart ^ noise[::-1]}
    here = hb.learn(cases, bootstrap=12, settings=QUICK)
    by_pair = {"".join(sorted(arc[:2])): arc for arc in here.strengths}
    assert (by_pair["AC"].strength, by_pair["DE"].strength) == (1, 1)
    assert by_pair["AC"].direction > 0.8
    assert by_pair["DE"].direction == pytest.approx(0.5, abs=0.2)
    assert list(map(set, here.unoriented)) == [{"D", "E"}]
    with ThreadPoolExecutor(2) as pool:
        assert hb.learn(cases, bootstrap=12, settings=QUICK, executor=pool).strengths == here.strengths
    rescued = hb.learn(cases, bootstrap=12, settings=QUICK, executor=Broken())
    assert rescued.strengths == here.strengths
    assert "no workers" in rescued.remarks[-1]


def test_the_bootstrap_on_a_dask_cluster():
    distributed = pytest.importorskip("distributed")
    frame = as_categories(random_columns(0, 5, 200)).with_columns(w=2.0)
    options = {"bootstrap": 4, "weight": "w", "settings": QUICK}
    with distributed.Client(processes=False, n_workers=1, threads_per_worker=2, dashboard_address=None) as client:
        result = hb.learn(frame, executor=client, **options)
    assert (result.strengths, result.remarks) == (hb.learn(frame, **options).strengths, ())


def test_do_says_when_it_rests_on_an_unoriented_arc(run, write):
    write("rain.csv", "Rain,Grass\n" + "yes,wet\n" * 20 + "no,dry\n" * 20)
    content = json.loads(run("learn", "rain.csv", "open.bif", "--json").stdout)
    assert (content["status"], content["unoriented"]) == ("optimal", content["arcs"])
    assert "could not tell" in run("beliefs", "open.bif", "--do", "Grass=wet").stderr
    with pytest.warns(hb.UnorientedArcWarning, match="Rain"):
        hb.intervene(hb.load("open.bif"), {"Rain": "no"})
    assert "Rain    ->  Grass" in run("learn", "rain.csv", "known.bif", "--tier", "rain", "--tier", "Grass").stdout
    assert run("beliefs", "known.bif", "--do", "Grass=wet").stderr == ""


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"require": ["A,B", "B,A"]}, "cycle"),
        ({"require": ["A,B"], "forbid": [("A", "B")]}, "forbidden"),
        ({"require": ["A,B"], "tiers": ["B", "A"]}, "by the tiers"),
        ({"require": ["A,C"]}, "'C' is among the columns that hold one value"),
        ({"require": ["A,B"], "max_parents": 0}, "may have only 0"),
        ({"require": ["A"]}, "two different columns"),
        ({"tiers": ["A,B", "A"]}, "more than one tier"),
        ({"ignore": "Z"}, "no column"),
        ({"ignore": "A,B"}, "no column is left"),
        ({"score": "aic"}, "no score 'aic'"),
        ({"sample_size": 3}, "bdeu"),
        ({"bins": 1}, "bins"),
        ({"weight": "B"}, "row 1"),
        ({"target": "A", "tiers": ["A"]}, "no score, prior, tiers"),
        ({"target": "A", "bootstrap": 5}, "without a target"),
        ({"target": "A", "ignore": "A"}, "cannot also be ignored"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(hb.InputError, match=message):
        hb.learn({"A": [0, 1, 1], "B": ["x", "y", "y"], "C": [1, 1, 1]}, **options)


def test_one_arc_may_stand_alone():
    cases = {"A": [0, 1, 0, 1], "B": [0, 0, 1, 1], "C": [0, 1, 1, 0]}
    assert ("B", "A") in hb.learn(cases, require=("B", "A")).arcs
    assert {("B", "A"), ("C", "A")} <= set(hb.learn(cases, require=("B,A", "C,A")).arcs)


def test_names_may_hold_commas():
    assert hb.learn({"a,b": [0, 1], "c": [0, 1]}, require="c, a,b").arcs == [("c", "a,b")]


def test_a_broken_row_is_named_and_the_model_is_still_written(run, write):
    write("cases.csv", "A,B\n" + "x,1\ny,2\n" * 20 + "x,1,surplus\n")
    result = run("learn", "cases.csv", "model.bif")
    assert (result.exit_code, len(hb.load("model.bif"))) == (2, 2)
    assert "line 42" in result.stderr


def test_fit_says_that_it_replaces_tables_tuned_for_a_target(learnt):
    rows = raw_sheet()[["Wet", "Doors"]]
    tuned = hb.learn(rows, target="Wet").network
    assert "tuned to predict 'Wet'" in hb.fit(tuned, rows).remarks[0]
    assert "tuned" not in str(hb.fit(learnt.network, rows).remarks)


@pytest.mark.parametrize(
    ("cells", "states"),
    [
        (["yes", "yes", "Y", "Yes ", "YES", "true", "1", "no", "no", "n", "0"], ("no", "yes")),
        (["Y", "Y", "yes", "N"], ("N", "Y")),
        (["N", "S", "no", "yes"], ("N", "S", "no", "yes")),
    ],
)
def test_spellings_of_yes_are_one_state_as_in_findings(cells, states):
    network = hb.learn({"A": cells * 9}).network
    assert network.states("A") == states
    assert hb.fit(network, {"A": cells}).used == len(cells)


@pytest.mark.parametrize("odd", [-999, 9999, -99.9])
def test_a_placeholder_is_a_gap_here_and_in_later_sheets(odd):
    def rows(gap):
        return {"Age": [*range(20, 90), *[gap] * 10] * 2, "Ill": (["no"] * 35 + ["yes"] * 45) * 2}

    marked, clean = (hb.learn(rows(gap), target="Ill").network for gap in (odd, None))
    assert marked.states("Age") == clean.states("Age")
    assert marked.table("Age") == pytest.approx(clean.table("Age"))
    assert hb.evaluate(marked, rows(odd)).log_loss == pytest.approx(hb.evaluate(clean, rows(None)).log_loss)
    for ages in ([odd, 30], [f"{odd:.1f}", "30"]):
        assert [bool(seen) for seen in hb.beliefs_cases(marked, {"Age": ages}).frame["observed"]] == [False, True]
    with pytest.raises(hb.InputError, match="stood for a gap"):
        hb.beliefs(marked, {"Age": odd})


@pytest.mark.parametrize(("odd", "told"), [(-1, True), (99, False), (0, False)])
def test_what_may_be_a_measurement_stays_one(odd, told):
    remarks = " ".join(hb.learn({"Age": [*range(20, 90), odd] * 2}).remarks)
    assert (f"'Age', {odd} is read as a number" in remarks) == told
    assert "read as a gap" not in remarks


def test_counts_have_plain_labels_that_hold_their_numbers():
    counts = [0] * 30 + [1] * 30 + [2, 3, 4] * 10 + [5, 6, 7, 9, 12] * 6
    network = hb.learn({"Calls": counts}, bins=4).network
    assert network.states("Calls") == ("0", "1", "2 to 4", "5+")
    assert [network.variables.find_state(0, count) for count in (0, 1, 2, 4, 5, 99)] == [0, 1, 2, 2, 3, 3]
    assert hb.beliefs(network, "Calls>=2")["Calls"]["5+"] == pytest.approx(0.5)


def test_a_fold_takes_a_count_that_it_never_saw_as_the_nearest():
    rows = {"Calls": [0, 1, 2] * 30 + [7], "Left": ["no", "no", "yes"] * 30 + ["yes"]}
    scores = hb.evaluate(hb.learn(rows, target="Left").network, rows, folds=2)
    assert (scores.accuracy, scores.remarks) == (1, ())


def test_an_array_is_a_sheet():
    cells = np.array([[0, 5, 0], [1, 6, 1], [1, 5, 1]] * 20)
    expected = hb.learn(pd.DataFrame(cells, columns=["x0", "x1", "x2"]))
    for array in (cells, cells.astype(float), cells.astype(str), np.rec.fromarrays(cells.T, names="x0,x1,x2")):
        assert hb.learn(array).score == pytest.approx(expected.score)
    assert hb.learn(np.ma.masked_equal(cells, 6)).set_aside.keys() == {"x1"}
    assert hb.evaluate(expected.network, cells, "x2").accuracy == 1
    with pytest.raises(hb.InputError, match="a row for each case"):
        hb.learn(cells[:, 0])


def test_ignored_columns_and_tiers_may_be_globs():
    rows = dict.fromkeys(["q1", "q2", "a", "b*", "b2"], [0, 1] * 20)
    assert list(hb.learn(rows, ignore="Q*, b*").network.names) == ["a", "b2"]
    arcs = hb.learn(rows, ignore="b?", tiers=["q?", "a"]).arcs
    assert "a" in {child for _, child in arcs} - {parent for parent, _ in arcs}
    with pytest.raises(hb.InputError, match=r"no column matches 'z\*'"):
        hb.learn(rows, ignore="z*")
