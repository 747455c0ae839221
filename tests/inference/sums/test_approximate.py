"""Bounds and errors of the approximate engines, against brute force and against exact sums."""

import gc
import itertools
import math
from collections import Counter
from contextlib import suppress
from types import SimpleNamespace

import numpy as np
import pytest
from models import from_tables, log_joint, random_factors, random_findings, random_grid, random_network

import hornbeam as hb
from hornbeam._kernels.chance import random_state
from hornbeam.examples import thicket
from hornbeam.inference.reduce.reduction import Reduction
from hornbeam.inference.sums.approximate.betting import log_mean_bounds
from hornbeam.inference.sums.approximate.engines import approximate_engines
from hornbeam.inference.sums.approximate.estimator import Proposal
from hornbeam.inference.sums.approximate.populations import Populations, draw_population
from hornbeam.inference.sums.approximate.weighted_buckets import WeightedBuckets
from hornbeam.inference.sums.board import SumBoard
from hornbeam.inference.sums.pace import Pace
from hornbeam.inference.sums.posterior import pruned_posterior
from hornbeam.model.findings import evidence_for
from hornbeam.results.tabular import between, with_error
from hornbeam.runtime.options import Options
from hornbeam.runtime.run import Run
from hornbeam.runtime.settings import DEFAULTS
from hornbeam.runtime.work import finish

CRAMPED = DEFAULTS.changed(bounds={"first_rows": 2, "most_rows": 2}, approximation={"block_rows": 4, "slice_rows": 2})


def total(joint):
    return np.logaddexp.reduce(joint.ravel())


def split_plan(graph, seed, summed):
    order = np.random.default_rng(seed).permutation(graph.variable_count)
    return WeightedBuckets(graph, order, 2, summed, DEFAULTS.bounds)


def test_every_pass_of_weighted_buckets_bounds_a_maximum_of_sums():
    gains = []
    for seed in range(300):
        network = random_factors(seed, (3, 8), density=(1, 3), arity=(1, 3))
        summed = seed % (len(network) + 1) if seed % 2 else len(network)
        plan = split_plan(network.graph, seed, summed)
        joint = log_joint(network).transpose(plan.order)
        truth = np.logaddexp.reduce(joint.reshape(math.prod(joint.shape[:summed]), -1)).max()
        bounds = [-plan.bound for work in plan.improve(6) if work is None]
        assert min(bounds) >= truth
        if plan.exact:
            assert bounds[-1] == pytest.approx(truth)
        elif truth > -math.inf and summed == len(network):
            gains.append((min(bounds) - truth + 1e-9) / (bounds[0] - truth + 1e-9))
    assert len(gains) > 40
    assert np.mean(gains) < 0.8


def test_populations_are_unbiased_and_never_pass_the_bound():
    scores = []
    for seed in range(25):
        network = random_factors(seed, (7, 9), (2, 3), density=(2, 3), arity=(2, 3), zeros=(0, 0.1))
        plan, chance = split_plan(network.graph, seed, len(network)), random_state(np.random.default_rng(seed))
        finish(plan.improve(3))
        if (truth := total(log_joint(network))) > -math.inf:
            logs = np.array([finish(draw_population(Proposal(plan, 1, 8, 1), chance))[0] for _ in range(400)])
            assert logs.max() <= -plan.bound + 1e-9
            ratios = np.exp(logs - truth)
            scores.append((ratios.mean() - 1) / (ratios.std() / 20 + 1e-9))
    assert np.abs(scores).max() < 5
    assert abs(np.mean(scores)) < 0.8


def test_betting_bounds_hold_for_skewed_draws_and_tighten():
    generator = np.random.default_rng(0)
    for chance in (0.5, 0.02, 1e-4):
        widths = []
        for count in (10, 300, 10_000):
            logs = np.where(generator.random(count) < chance, 3.0, -5.0)
            lower, upper = log_mean_bounds(logs, 3.0, 0)
            assert lower <= math.log(chance * math.exp(3) + (1 - chance) * math.exp(-5)) <= upper <= 3
            widths.append(upper - lower)
        assert widths == sorted(widths, reverse=True)
    assert log_mean_bounds(np.full(50, -math.inf), 0.0, 0)[0] == -math.inf


def planted_modes(seed, count=24):
    """A few narrow peaks of like mass, far apart, among zeros. No small move joins them."""
    rng = np.random.default_rng(seed)
    peaks, scopes, tables = rng.integers(2, size=(3, count)), [], []
    for _ in range(3 * count):
        scope = rng.permutation(count)[:4]
        table = np.where(rng.random((2,) * 4) < 0.3, 0, 0.15 * rng.random((2,) * 4))
        table[tuple(peaks[:, scope].T)] = rng.uniform(0.9, 1.1, 3)
        scopes.append(scope)
        tables.append(table)
    return from_tables([2] * count, scopes, tables), {}


def ferromagnet(seed, count=18):
    rng, pairs = np.random.default_rng(seed), list(itertools.combinations(range(count), 2))
    tables = [np.exp(0.6 * np.eye(2))] * len(pairs) + list(np.exp(rng.normal(0, 0.2, (count, 2))))
    return from_tables([2] * count, pairs + [(v,) for v in range(count)], tables), {}


def diagnosis(seed):
    network = random_network(seed, (28, 32), (2, 3), most_parents=4, zeros=(0.3,))
    seen = hb.sample(network, seed=seed)[0]
    return network, {name: seen[name] for name in network.names[: 2 + seed % 3 * 5]}


def grid(seed):
    return random_grid(seed, 9, zeros=0.02), {}


@pytest.mark.parametrize("chains", [False, True])
def test_errors_and_bounds_are_true_and_of_use(chains):
    settings = CRAMPED.changed(approximation={"trusted_populations": math.inf}) if chains else CRAMPED
    true, stated, methods = [], [], Counter()
    for family, seed in itertools.product([planted_modes, ferromagnet, diagnosis, grid], range(4)):
        network, findings = family(seed)
        exact = hb.beliefs(network, findings, method="junction-tree")
        found = hb.beliefs(network, findings, method="join-graph", work=2e8, seed=seed, settings=settings)
        lower, upper = found.log_evidence_bounds
        assert lower - 1e-9 <= exact.log_evidence <= upper + 1e-9
        assert lower <= found.log_evidence <= upper
        methods[found.method] += 1
        for name, belief in exact.beliefs.items():
            true.append(max(abs(value - found.beliefs[name][state]) for state, value in belief.items()))
            stated.append(found.errors[name] + 1e-9)
            assert true[-1] <= 3 * stated[-1] + 0.01
    print(methods, np.mean(np.less_equal(true, stated)), np.mean(stated), np.mean(true))
    assert methods["block-gibbs" if chains else "particles"] >= 10
    assert np.mean(np.less_equal(true, stated)) >= 0.95
    assert np.mean(stated) <= 6 * np.mean(true) or chains


@pytest.mark.parametrize("threads", [1, 2])
def test_small_odd_models(threads):
    """One-state variables, constants, likelihoods and impossible findings."""
    for seed in range(120 // threads**2):
        network = (random_factors if seed % 2 else random_network)(seed)
        findings = random_findings(seed, network)
        joint = log_joint(network, findings)
        options = {"method": "join-graph", "work": 3e7, "threads": threads, "settings": CRAMPED}
        if (truth := total(joint)) == -math.inf:
            with pytest.raises(hb.ImpossibleEvidenceError):
                hb.beliefs(network, findings, **options)
            continue
        found = hb.beliefs(network, findings, **options)
        assert found.log_evidence_bounds[0] - 1e-9 <= truth <= found.log_evidence_bounds[1] + 1e-9
        for axis, (name, belief) in enumerate(found.beliefs.items()):
            expected = np.exp(np.logaddexp.reduce(np.moveaxis(joint, axis, 0).reshape(len(belief), -1), 1) - truth)
            assert list(belief.values()) == pytest.approx(expected, abs=2 * found.errors[name] + 1e-9)


def test_rounded_rows_are_drawn_forwards_and_the_bounds_allow_for_them():
    network = thicket(40)
    costs = -np.log(np.exp(-network.graph.costs).round(5) + 1e-6)
    rounded = hb.Network.from_graph("rounded", network.variables, network.graph._replace(costs=costs), directed=False)
    exact = hb.beliefs(rounded, {"N1": "low"}, of=[], method="junction-tree", work=1e11)
    found = hb.beliefs(rounded, {"N1": "low"}, of=[], method="join-graph", work=1e8, settings=CRAMPED, memory="1M")
    lower, upper = found.log_evidence_bounds
    assert lower <= exact.log_evidence <= upper < lower + 0.01


def test_bounds_tighten_progress_is_reported_and_ctrl_c_keeps_the_answer():
    network, seen = thicket(300), []
    findings = dict.fromkeys(network.names[200::4], "low")
    early, late = (hb.beliefs(network, findings, work=work).log_evidence_bounds for work in (1e8, 1e9))
    assert late[1] - late[0] < early[1] - early[0] < math.inf
    assert late[0] >= hb.explain(network, findings, work=1e8).log_probability

    def interrupt(progress):
        seen.append(progress)
        if progress.largest_error < 1:
            raise KeyboardInterrupt

    found = hb.beliefs(network, findings, time_limit=300, threads=2, on_progress=interrupt)
    assert found.status == "approximate"
    assert seen[-1].log_evidence_bounds[0] <= found.log_evidence <= seen[-1].log_evidence_bounds[1]
    assert "±" in str(found)
    assert found.to_dict()["errors"][network.names[200]] == 0 < found.errors["N0"]


def test_ctrl_c_in_one_case_ends_the_whole_sheet(monkeypatch):
    network, outcome, calls = thicket(300), SumBoard.outcome, itertools.count()

    def interrupted(board):
        if (found := outcome(board)).usable and next(calls) == 1:
            raise KeyboardInterrupt
        return found

    monkeypatch.setattr(SumBoard, "outcome", interrupted)
    with pytest.raises(KeyboardInterrupt):
        hb.beliefs_cases(network, [dict.fromkeys(network.names[200::4], "low")], work=1e9, threads=1)


def test_samples_reach_every_mode_or_are_refused():
    settings = CRAMPED.changed(ordering={"most_attempts": 0, "any_order_states": 0})
    network, _ = ferromagnet(0, 10)
    found = hb.sample(network, count=4000, work=1e9, seed=0, settings=settings)
    assert found.status == "approximate"
    expected = [belief["1"] for belief in hb.beliefs(network).beliefs.values()]
    assert 0.1 < expected[0] < 0.9
    assert found.positions.mean(axis=0) == pytest.approx(expected, abs=found.error + 0.025)
    with pytest.raises(hb.NoAnswerError, match="no samples can be trusted"):
        hb.sample(planted_modes(0, 40)[0], count=100, work=3e7, seed=0, settings=settings)


def test_stopped_engines_give_back_only_what_they_borrowed():
    network = thicket(300)
    allowed = evidence_for(network, dict.fromkeys(network.names[200::4], "low")).allowed_states()
    for work in np.geomspace(3e6, 3e7, 6):
        run = Run(Options(work=work, memory="50M"))
        with suppress(hb.NoAnswerError):
            pruned_posterior(network.graph, allowed, None, "join-graph", run)
        gc.collect()
        assert run.memory.left == run.memory.cap


@pytest.mark.parametrize(("memory", "threads"), [("2M", 1), ("16M", 4), ("1G", 16)])
def test_no_more_threads_draw_than_have_room_for_their_rows(memory, threads):
    graph, run = thicket(300).graph, Run(Options(threads=16, memory=memory))
    allowed = graph.all_states()
    engines = approximate_engines(SumBoard(graph, allowed, None, Reduction(graph, allowed), run))
    assert sum(isinstance(engine, Populations) for engine in engines) == threads


def steep(seed, huge):
    """Some costs are so huge that they all but forbid, though never the states 0."""
    rng = np.random.default_rng(seed)
    scopes = [rng.permutation(40)[:2].astype(str).tolist() for _ in range(170)]
    forbidden = (rng.random((170, 2, 2)) < 0.03) & np.array([[False, True], [True, True]])
    tables = np.where(forbidden, huge, rng.random((170, 2, 2)))
    factors = [hb.Factor(scope, costs=table) for scope, table in zip(scopes, tables, strict=True)]
    return hb.FactorNetwork({str(variable): 2 for variable in range(40)}, factors)


@pytest.mark.parametrize("method", ["auto", "contraction", "join-graph"])
def test_huge_costs_do_not_round_the_small_ones_away(method):
    exact, found = hb.beliefs(steep(0, math.inf)), hb.beliefs(steep(0, 1e18), method=method, work=3e8)
    lower, upper = found.log_evidence_bounds
    assert lower - 1e-9 <= exact.log_evidence <= upper + 1e-9
    for name, belief in exact.beliefs.items():
        assert found.beliefs[name] == pytest.approx(belief, abs=2 * found.errors[name] + 1e-9)


def test_a_plan_is_hopeless_past_its_price_or_at_too_slow_a_pace():
    run = SimpleNamespace(settings=DEFAULTS, seconds_left=10.0, seconds=10.0, elapsed=0.0, spent=0, work=math.inf)
    pace = Pace(run, 1000, 50)
    assert not pace.is_hopeless(50)
    assert not pace.is_hopeless(1100)
    assert not pace.is_hopeless(2000)
    run.seconds_left, run.elapsed = 4, 6
    assert pace.is_hopeless(2000)
    assert not pace.is_hopeless(550)
    assert pace.is_hopeless(250)


def test_a_model_too_large_for_any_population_still_gets_an_answer():
    network = thicket(5000)
    findings = dict.fromkeys(network.names[2000::2], "low")
    found = hb.beliefs(network, findings, work=2e8)
    assert -math.inf < found.log_evidence_bounds[0] <= found.log_evidence <= found.log_evidence_bounds[1]


def test_only_digits_that_hold_are_shown():
    assert with_error(0.3117, 0.0183) == "0.312 ± 0.019"
    assert with_error(0.3149, 0.04) == "0.31 ± 0.05"
    assert with_error(0.25, 0) == "0.250000"
    assert between(-17.543, -17.6049, -17.4851) == "is about -17.54, between -17.61 and -17.48"
    assert between(-3, -math.inf, -1.01) == "is about -3.0, between -inf and -1.0"
