import json
import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hornbeam as hb

RAIN = hb.Network(
    [hb.Node("Rain", ["yes", "no"], [0.2, 0.8]), hb.Node("Grass", ["wet", "dry"], [[0.9, 0.1], [0.1, 0.9]], ["Rain"])]
)


def test_the_scores_of_a_few_rows():
    cases = {"rain": ["yes", "no", "no", "yes", "no", None], "Grass": ["wet", "wet", "dry", None, "mown", "wet"]}
    result = hb.evaluate(RAIN, cases, target="Rain")
    assert result.probabilities[:, 0] == pytest.approx([9 / 13, 9 / 13, 1 / 37, 0.2, 0.2])
    assert result.confusion == {"yes": {"yes": 1, "no": 1}, "no": {"yes": 1, "no": 2}}
    assert (result.accuracy, result.base_rate["accuracy"]) == (0.6, 0.6)
    assert result.log_loss == pytest.approx(-math.log(9 / 13 * 4 / 13 * 36 / 37 * 0.2 * 0.8) / 5)
    assert result.auc == pytest.approx((2.5 + 1.5) / 6)
    assert result.accuracy_interval == pytest.approx((0.2307, 0.8824), abs=1e-4)
    assert result.calibration["yes"][-1] == pytest.approx((9 / 13, 0.5, 2))
    assert len(result.remarks) == 2


def test_weighted_scores_agree_with_scikit_learns():
    metrics = pytest.importorskip("sklearn.metrics")
    network = hb.load("greenhouse")
    frame = pd.DataFrame(hb.sample(network, count=300, seed=0).columns()).assign(n=np.arange(300) % 4)
    result = hb.evaluate(network, frame, "Weather", weight="n")
    given = {"sample_weight": result.weights}
    assert result.log_loss == pytest.approx(metrics.log_loss(result.actual, result.probabilities, **given))
    areas = [
        metrics.roc_auc_score(result.actual == at, result.probabilities[:, at].round(12), **given) for at in range(3)
    ]
    assert result.auc == pytest.approx(np.mean(areas))


def test_a_row_that_is_ruled_out_makes_the_loss_infinite():
    cases = {"Weather": ["cool", "hot"], "Air": ["baking", "fresh"], "Pump": ["working"] * 2}
    result = hb.evaluate(hb.load("greenhouse"), cases, "Pump")
    assert (result.accuracy, result.auc, result.to_dict()["log_loss"]) == (0.5, None, None)


@pytest.mark.parametrize("target", ["y", None])
def test_shuffled_targets_score_no_better_than_the_base_rate(target):
    generator = np.random.default_rng(0)
    frame = pd.DataFrame(generator.normal(size=(200, 40 if target else 6))).add_prefix("x")
    frame["y"] = generator.permutation(frame.x0 > 0.4)
    result = hb.evaluate(hb.learn(frame, target=target).network, frame, "y", folds=4, threads=1)
    assert result.accuracy <= result.base_rate["accuracy"] + 0.01
    assert result.log_loss >= result.base_rate["log_loss"] - 0.005


def test_nothing_of_a_learnt_model_but_its_options_reaches_the_folds():
    generator = np.random.default_rng(0)
    frame = pd.DataFrame({"x": generator.normal(size=200), "id": range(200), "z": 1.0}).assign(y=lambda f: f.x > 0)
    options = {"bins": 4, "forbid": ["id,x"], "ignore": "z"}
    networks = (
        hb.learn(frame, **options).network,
        hb.learn(frame.assign(x=frame.x[::-1].values + 90), **options).network,
    )
    first, second = (hb.evaluate(network, frame, "y", folds=3, threads=1) for network in networks)
    assert first.accuracy > 0.9
    assert first.probabilities == pytest.approx(second.probabilities)


def test_any_other_model_has_its_tables_fitted_in_each_fold():
    cases = {"Rain": ["yes", "no"] * 10, "Grass": ["dry", "wet"] * 10}
    result = hb.evaluate(RAIN, cases, "Rain", folds=2)
    assert (hb.evaluate(RAIN, cases, "Rain").accuracy, result.accuracy, result.refitted) == (0, 1, "tables")
    assert result.log_loss == pytest.approx(-math.log(6 / 7))


@pytest.mark.parametrize(
    ("cases", "options", "message"),
    [
        ({"Rain": ["yes"]}, {}, "name the one to predict"),
        ({"Grass": ["wet"]}, {"target": "Rain"}, "no column for the target"),
        ({"Rain": ["hail"]}, {"target": "Rain"}, "no row has a state"),
        ({"Rain": ["yes", "no"]}, {"target": "Rain", "folds": 3}, "folds"),
    ],
)
def test_bad_input_is_named(cases, options, message):
    with pytest.raises(hb.InputError, match=message):
        hb.evaluate(RAIN, cases, **options)


def test_the_command_and_its_plot(run):
    pytest.importorskip("matplotlib")
    assert run("learn", "pumps", "pumps.net", "--target", "failed").exit_code == 0
    content = json.loads(run("evaluate", "pumps.net", "pumps", "--folds", 2, "--plot", "curves.svg", "--json").stdout)
    assert (content["target"], content["cases"]) == ("Failed", 800)
    assert content["log_loss"] < content["base_rate"]["log_loss"] - 0.05
    assert "Calibration" in Path("curves.svg").read_text()
    printed = run("evaluate", "pumps.net", "pumps")
    assert ("flatter" in printed.stderr, "flatter" in printed.stdout) == (True, False)
    assert "flatter" in str(hb.evaluate(hb.load("pumps.net"), "pumps"))


@pytest.mark.parametrize("label", ["NA", "null", "*"])
def test_a_state_that_is_spelt_as_a_gap_is_still_that_state(label, write):
    cause = hb.Node("x", [label, "EU"], [0.5, 0.5])
    network = hb.Network([cause, hb.Node("y", ["a", "b"], [[0.9, 0.1], [0.2, 0.8]], parents=["x"])])
    for cases in ({"X": [label, "EU", "?"], "y": list("aba")}, write("cases.csv", f"x,y\n{label},a\nEU,b\n?,a\n")):
        assert hb.evaluate(network, cases, "y").probabilities[:, 0] == pytest.approx([0.9, 0.2, 0.55])
        assert hb.evaluate(network, cases, "x").cases == 2
