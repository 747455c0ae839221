"""Distributions as risk analysts state them, and the numbers that they ask for."""

import json
import re

import numpy as np
import pytest
from scipy import stats

import hornbeam as hb
from hornbeam.functions import Choice, Function, FunctionNetwork, Input, Reading
from hornbeam.functions.joints import joint_of_cases
from hornbeam.functions.summaries import of_states, with_error


def model(write, settings):
    text = f'[inputs]\nx = {{ distribution = {settings} }}\n[nodes]\nbig = "IF(x > 12, 1, 0)"\n'
    return write("risk.toml", text)


@pytest.mark.parametrize(
    ("settings", "mean", "variance"),
    [
        ('"normal", mean = 10, sd = 2', 10, 4),
        ('"Lognormal", mean = 10, sd = "1 + 1"', 10, 4),
        ('"gamma", mean = 10, sd = 2', 10, 4),
        ('"exponential", mean = 10', 10, 100),
        ('"poisson", mean = 10', 10, 10),
        ('"uniform", min = 8, max = 14', 11, 3),
        ('"triangular", min = 6, mode = 9, max = 15', 10, 3.5),
        ('"pert", min = 6, mode = 9, max = 18', 10, 32 / 7),
    ],
)
def test_everyday_parameters(write, settings, mean, variance):
    found = hb.propagate(hb.load(model(write, settings)), of="x")["x"]
    assert (found.mean, found.std**2) == pytest.approx((mean, variance), rel=0.01)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ('"uniform", min = 3, max = 2', "max is below min"),
        ('"pert", min = 1, mode = 5, max = 2', "mode must lie"),
        ('"pert", min = 1, max = 2', "'mode' is missing"),
        ('"lognormal", mean = -1, sd = 2', "above 0"),
        ('"normal", mean = 1, scale = 2', "no setting 'scale'"),
        ('"uniform", min = [1, 2], max = [3, 4, 5]', "differ in length"),
    ],
)
def test_parameters_that_cannot_be(write, settings, words):
    with pytest.raises(hb.ModelError, match=f"line 2.*{words}"):
        hb.load(model(write, settings))


@pytest.mark.parametrize(("findings", "left_out"), [(None, 0), ("x>2", stats.lognorm(0.8).cdf(2))])
def test_sampled_percentiles_are_within_their_errors(findings, left_out):
    law = stats.lognorm(0.8)
    found = hb.propagate(FunctionNetwork([Input("x", law)]), findings)["x"]
    truth = law.ppf(left_out + (1 - left_out) * np.array(list(found.percentiles)) / 100)
    errors = np.array(list(found.percentile_errors.values()))
    assert (abs(list(found.percentiles.values()) - truth) <= 4 * errors).all()
    assert (errors < 0.05 * truth).all()


def test_exact_percentiles():
    normal = hb.propagate(FunctionNetwork([Input("x", stats.norm(3, 2))]))["x"]
    assert (normal.percentiles[97.5], normal.percentile_errors) == (pytest.approx(3 + 2 * 1.959964), None)
    finite = hb.propagate(FunctionNetwork([Input("x", Choice([100, 0, 7], [0.05, 0.5, 0.45]))]))["x"]
    assert [finite.percentiles[percent] for percent in (50, 75, 95, 97.5)] == [0, 7, 7, 100]


def test_the_command_prints_plain_probabilities_and_percentiles(write, run):
    path = model(write, '"uniform", min = 8, max = 13')
    chance = re.search(r"   P\(evidence\) = (\S+)", run("propagate", path, "-e", "x>12").stdout)[1]
    assert float(chance) == pytest.approx(0.2, rel=0.02)
    assert re.search(r"big .* 0: 0.8, 1: 0.2", run("propagate", path).stdout)
    assert re.search(r"90% +12\.(5|49)", run("propagate", path, "--of", "x", "--percentiles").stdout)
    content = json.loads(run("propagate", path, "--percentiles", "--json").stdout)
    assert content["nodes"]["x"]["percentiles"]["50"] == pytest.approx(10.5, abs=0.01)


def test_the_table_gives_errors_that_cover_what_it_prints():
    result = hb.propagate(FunctionNetwork([Input("x", stats.uniform(5, 4))]))
    _, _, _, std, error, _, ends_error, _ = list(result.rows())[1]
    assert 0 < abs(float(std) - 4 / 12**0.5) < 2 * float(error) < 1e-4
    assert 0.05 <= float(ends_error) <= 0.2  # every interval from [5, 8.8] to [5.2, 9] is shortest


@pytest.mark.parametrize(("findings", "mean", "variance"), [(None, 0, 5), ({"x0": Reading(1, 0.5)}, 0.8, 4.2)])
def test_sampled_intervals_and_covariances_are_within_their_errors(findings, mean, variance):
    names = [f"x{place}" for place in range(5)]
    network = FunctionNetwork([*(Input(name, stats.norm()) for name in names), Function("y", lambda *x: sum(x), names)])
    ends, covariance = stats.norm(mean, variance**0.5).interval(0.95), [[variance, variance - 4], [variance - 4] * 2]
    for seed in range(3):
        result = hb.propagate(network, findings, joint=["y", "x0"], method="sampling", seed=seed)
        assert (np.abs(np.subtract(result["y"].interval, ends)) < 2 * np.array(result["y"].interval_errors)).all()
        assert max(result["y"].interval_errors) < 0.1 * variance**0.5
        assert (np.abs(result.joint.covariance - covariance) < 4 * result.joint.covariance_errors).all()
        assert result.joint.covariance_errors.max() < 0.01 * variance
    assert "its errors:" in str(result)


def test_joint_probabilities_have_errors_unless_they_are_exact():
    signs = [Function("a", lambda x: x > 0, ["x"]), Function("b", lambda x: x > 1, ["x"])]
    joint = hb.propagate(FunctionNetwork([Input("x", stats.norm()), *signs]), joint=["a", "b"]).joint
    truths = 0.5, stats.norm.cdf(1) - 0.5, stats.norm.sf(1)
    for listed, truth in zip(joint.to_dict()["probabilities"], truths, strict=True):
        assert abs(listed["probability"] - truth) < 3 * listed["error"] < 1e-3
    columns = {"x": np.array([0.0, 1.0])}
    assert joint_of_cases(columns, np.array([0.5, 0.5])).probability_errors is None
    assert joint_of_cases(columns, np.array([1.0, 0.0]), 0.01).covariance_errors.item() >= 0.01 * 0.99


def test_uncertain_probabilities_leave_the_percentiles_near_a_step_uncertain():
    domain = np.array([10.0, 0.0])
    errors = with_error(of_states(domain, np.array([0.49, 0.51]), 0.95), domain, 0.01).percentile_errors
    assert (errors[25], errors[50], errors[75]) == (0, 5, 0)
