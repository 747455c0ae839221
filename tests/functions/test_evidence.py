"""The evidence of the exact methods, and the kinds of input and noise that findings meet."""

import math

import numpy as np
import pytest
from function_cases import random_finite, random_linear
from pytest import approx  # noqa: PT013
from scipy import stats

import hornbeam as hb
from hornbeam.functions import Choice, Function, FunctionNetwork, Gaussian, Input, Reading, Rectangular


@pytest.mark.parametrize("method", ["conditioning", "junction-tree", "sampling"])
@pytest.mark.parametrize("seed", range(4))
def test_evidence_of_finite_networks(seed, method):
    network, joint = random_finite(seed)
    first = joint.reshape(3, -1).sum(axis=1).argmax()
    findings = {"n0": first, f"n{joint.ndim - 1}": Reading(1.2, 0.3)}
    expected = math.log((joint[first] * stats.norm.pdf(np.arange(3), 1.2, 0.3)).sum())
    result = hb.propagate(network, findings, method=method, samples=2**12)
    assert result.log_evidence == approx(expected, abs=5 * result.log_evidence_error + 1e-9)
    assert hb.propagate(network, method=method, samples=256).log_evidence == approx(0)


@pytest.mark.parametrize("seed", range(6))
def test_evidence_of_linear_networks(seed):
    network, mean, covariance = random_linear(seed)
    seen = [0, 1, len(mean) - 1]
    values = mean[seen] + np.sqrt(covariance.diagonal()[seen])
    result = hb.propagate(network, {"n0": values[:2], f"n{len(network) - 1}[1]": Reading(values[2], 0.5)})
    together = stats.multivariate_normal(mean[seen], covariance[np.ix_(seen, seen)] + np.diag([0, 0, 0.25]))
    assert (result.log_evidence, result.log_evidence_error) == (approx(together.logpdf(values)), 0)
    assert "ln P(evidence) = " in result.headline()


@pytest.mark.parametrize("vague", [1e3, 1e9, 1e40])
def test_linear_conditioning_at_any_ratio_of_scales(vague):
    readings = [Function(name, lambda x: x, ["x"], noise=Gaussian(1e-4)) for name in "ab"]
    found = hb.propagate(FunctionNetwork([Input("x", stats.norm(0, vague)), *readings]), {"a": 5.0001, "b": 5.0003})
    assert (found["x"].mean, found["x"].std) == approx((5.0002, 1e-4 / 2**0.5), rel=1e-9)
    parts = [Input("x", stats.norm(0, vague)), Input("z", stats.norm(0, 1e-6))]
    network = FunctionNetwork([*parts, Function("y", np.add, ["x", "z"]), Function("w", lambda x: x, ["x"])])
    found = hb.propagate(network, {"y": 1.000001, "w": 1})
    assert (found["z"].mean, found["z"].std, found["x"].mean) == approx((1e-6, 0, 1), rel=1e-8)


@pytest.mark.parametrize(
    ("finding", "ninths"), [("y=0.3", 3), ("y<=0.3", 6), ("y<0.3", 3), ("y>0.3", 3), ("y>=0.3", 6), ("y=0.2..0.3", 5)]
)
def test_ranges_round_as_values_do(finding, ninths):
    inputs = [Input("a", Choice([0.1, 0.2, 0.3])), Input("b", Choice([0, 0.1, 0.2]))]
    network = FunctionNetwork([*inputs, Function("y", np.add, ["a", "b"])])
    assert math.exp(hb.propagate(network, finding).log_evidence) == approx(ninths / 9)


def test_a_finite_function_may_fail_only_where_the_findings_rule_out():
    network = FunctionNetwork([Input("k", Choice([0, 1, 2])), Function("y", np.reciprocal, ["k"])])
    assert hb.propagate(network, "k>0")["y"].mean == approx(0.75)
    assert hb.propagate(network, "y>0")["k"].mean == approx(1.5)
    for findings in (None, "k<2"):
        with pytest.raises(hb.ModelError, match=r"'y'.*infinity at k = 0"):
            hb.propagate(network, findings)


@pytest.mark.parametrize(
    "law",
    [
        stats.Normal(mu=1, sigma=2),
        stats.Uniform(a=1, b=2),
        2 * stats.make_distribution(stats.gamma)(a=3) + 1,
        stats.exp(stats.Normal(sigma=0.3)),
    ],
)
def test_scipys_random_variables(law):
    network = FunctionNetwork([Input("x", law), Function("y", lambda x: x, ["x"], noise=law)])
    result = hb.propagate(network, samples=2**14)
    assert (result["y"].mean, result["x"].std) == approx((2 * law.mean(), law.standard_deviation()), rel=0.01)
    assert hb.propagate(network, {"x": 1.5}, samples=256).log_evidence == approx(law.logpdf(1.5))


@pytest.mark.parametrize(
    "law", [stats.norm(3, 0), stats.uniform(3, 0), stats.t(4, 3, 0), stats.triang(0.5, 3, scale=0)]
)
def test_a_scale_of_zero_makes_an_input_exact(law):
    result = hb.propagate(FunctionNetwork([Input("x", law)]))
    assert (result.status, result["x"].mean, result["x"].std) == ("exact", 3, 0)


@pytest.mark.parametrize("law", [stats.norm(3, [0, 1]), stats.laplace(3, [0, 0.5**0.5])])
def test_a_scale_of_zero_in_a_vector(law):
    result = hb.propagate(FunctionNetwork([Input("x", law)]), samples=2**14)
    assert (result["x[0]"].interval, result["x[1]"].std) == ((3, 3), approx(1, abs=0.01))


@pytest.mark.parametrize(("kind", "variance"), [(Gaussian, 1), (Rectangular, 1 / 3)])
def test_noise_whose_size_is_a_node(kind, variance):
    def network(size):
        return FunctionNetwork([Input("s", size), Function("y", lambda: 5, noise=kind("s"))])

    assert hb.propagate(network(Choice([1, 3])))["y"].std ** 2 == approx(5 * variance, rel=0.01)
    assert network(2).run()["y"] == 5
    far, near = (stats.norm.pdf(0.9, 0, s) if kind is Gaussian else 0.5 / s for s in (3, 1))
    seen = hb.propagate(network(Choice([1, 3])), {"y": 5.9})
    assert seen["s"].probabilities["3"] == approx(far / (far + near), abs=0.005)
    with pytest.raises(hb.ModelError, match=r"'y'.*'s', cannot be negative"):
        hb.propagate(network(stats.norm()))


def test_a_file_may_name_the_node_that_sizes_its_noise(tmp_path):
    path = tmp_path / "sized.toml"
    path.write_text(
        '[inputs]\nx = 4\n[nodes]\ns = "x / 8"\ny = { expression = "x", noise = { kind = "gaussian", sigma = "s" } }'
    )
    assert hb.propagate(hb.load(path))["y"].std == approx(0.5, rel=0.005)


def test_a_truth_typed_for_a_comparison_is_told_its_number(write):
    model = write("m.toml", '[inputs]\nx = { distribution = "norm" }\n[nodes]\nhigh = "x > 1"')
    with pytest.raises(hb.InputError, match="1 for true"):
        hb.propagate(hb.load(model), "high=true")
