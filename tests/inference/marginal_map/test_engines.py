"""The engines of marginal MAP against brute force, and its estimates against exact sums."""

import itertools
import math
from collections import Counter

import numpy as np
import pytest
from models import log_joint, positions, random_factors, random_findings, random_grid, random_network

import hornbeam as hb
from hornbeam.examples import thicket
from hornbeam.inference.best.in_slices import SlicedMinimum
from hornbeam.inference.marginal_map import solver
from hornbeam.inference.marginal_map.relaxations import Bounds
from hornbeam.inference.marginal_map.search import Search
from hornbeam.inference.marginal_map.windows import Windows
from hornbeam.runtime.settings import DEFAULTS
from tests.inference.test_conformance import log_sum


def for_engines(**tuning):
    """Settings under which the sum is never taken out first, and the bounds stay loose."""
    return DEFAULTS.changed(
        prices={"left_over_entry": math.inf},
        marginal_map={"cheap_rows": 1, **tuning},
        marginal_bounds={"first_rows": 2, "most_rows": 2, "passes": 3},
    )


def cases(count):
    for seed in range(count):
        if seed % 3:
            network = random_factors(seed, (9, 12), (2, 3), density=(1, 2.5), arity=(1, 3), zeros=(0, 0.05))
        else:
            network = random_network(seed, (9, 12), (2, 3))
        findings = random_findings(seed, network, 0.1)
        chosen = np.random.default_rng(seed).permutation(len(network))[: 2 + seed % 7].tolist()
        if (values := log_sum(log_joint(network, findings), chosen)).max() > -math.inf:
            yield network, findings, [network.names[variable] for variable in chosen], values


def without(kind, monkeypatch):
    monkeypatch.setattr(kind, "run", lambda _: iter(()))


@pytest.mark.parametrize(("threads", "remembered"), [(1, 2**20), (1, 2), (3, 2**20)])
def test_the_search_proves_the_best_answer(threads, remembered, monkeypatch):
    without(Windows, monkeypatch)
    provers, settings = Counter(), for_engines(most_remembered=remembered)
    for network, findings, names, values in cases(150 // threads):
        found = hb.explain(network, findings, over=names, work=1e10, threads=threads, settings=settings)
        assert found.status == "optimal"
        assert found.log_probability == pytest.approx(values[positions(network, found.assignment)], abs=1e-9)
        assert found.log_probability == pytest.approx(values.max(), abs=1e-6)
        assert found.log_probability_bounds == (found.log_probability, found.log_probability)
        assert found.log_upper_bound >= values.max() - 1e-9
        provers[found.method] += 1
    assert provers["search"] > 0.3 * provers.total()


@pytest.mark.parametrize("whole_part_cells", [0, 10**6])
def test_windows_find_the_best_answer_and_the_bound_holds(whole_part_cells, monkeypatch):
    without(Search, monkeypatch)
    settings, best = for_engines(whole_part_cells=whole_part_cells, first_window=2), []
    for network, findings, names, values in cases(40):
        found = hb.explain(network, findings, over=names, work=3e7, settings=settings)
        assert found.log_probability == pytest.approx(values[positions(network, found.assignment)], abs=1e-9)
        assert found.log_upper_bound >= values.max() - 1e-9
        best.append(found.log_probability == pytest.approx(values.max()))
    assert all(best)


def test_states_that_tie_with_the_best_explanation_are_scored(monkeypatch):
    for kind in (Search, Windows, Bounds):
        without(kind, monkeypatch)
    # Many colourings of a dense graph tie, but leave the summed variables more room or less.
    rng, differ = np.random.default_rng(0), 1 - 0.9 * np.eye(4)
    pairs = [pair for pair in itertools.combinations(range(60), 2) if rng.random() < 0.2]
    pairs += [(int(named), 60 + place) for place in range(30) for named in rng.choice(60, 13, replace=False)]
    network = hb.FactorNetwork(dict.fromkeys(map(str, range(90)), 4), [hb.Factor(pair, differ) for pair in pairs])

    def value():
        return hb.explain(network, over=network.names[:60], work=1e8, threads=1).log_probability

    with_ties = value()
    monkeypatch.setattr(SlicedMinimum, "take_donor", lambda _: None)
    assert with_ties > value() + 0.3


def test_a_proof_on_a_model_too_large_for_brute_force():
    for seed in range(4):
        grid = random_grid(seed, 8, zeros=0.02)
        names = [str(v) for v in np.random.default_rng(seed).permutation(64)[:18]]
        exact = hb.explain(grid, over=names, method="elimination")
        settings = for_engines().changed(marginal_bounds={"most_rows": 32})
        found = hb.explain(grid, over=names, work=1e10, settings=settings)
        assert (found.status, found.log_probability) == ("optimal", pytest.approx(exact.log_probability, abs=1e-6))


def test_the_answer_is_never_worse_than_the_most_probable_explanation(monkeypatch):
    monkeypatch.setattr(solver, "run_engines", lambda *_: None)
    for network, findings, names, values in cases(60):
        whole = hb.explain(network, findings, top=2).explanations
        if len(whole) == 1 or whole[0].log_probability > whole[1].log_probability + 1e-6:
            start = values[positions(network, {name: whole[0].assignment[name] for name in names})]
            assert hb.explain(network, findings, over=names, settings=for_engines()).log_probability >= start - 1e-9


def test_runners_up_are_distinct_and_exactly_scored():
    for network, findings, names, values in cases(15):
        found = hb.explain(network, findings, over=names, top=3, work=3e7, settings=for_engines())
        cells = [positions(network, each.assignment) for each in found.explanations]
        assert len(set(cells)) == len(cells)
        assert [each.log_probability for each in found.explanations] == pytest.approx([values[cell] for cell in cells])


@pytest.mark.parametrize("scoring_share", [0, 1])
def test_no_single_change_beats_the_last_of_the_list(scoring_share):
    for network, findings, names, values in cases(12):
        settings = for_engines(scoring_share=scoring_share)
        found = hb.explain(network, findings, over=names, top=3, work=3e7, settings=settings)
        cells = [positions(network, each.assignment) for each in found.explanations]
        last = values[cells[-1]] if len(cells) == 3 else -math.inf
        for cell in np.argwhere(values > last + 1e-9):
            assert tuple(cell) in cells or (cell != cells).sum(axis=1).min() > 1


def test_answers_are_valued_one_by_one_where_sums_are_too_dear_to_repeat():
    for network, findings, names, values in cases(40):
        found = hb.explain(network, findings, over=names, top=2, work=1e8, settings=for_engines(scoring_share=0))
        assert found.log_upper_bound >= values.max() - 1e-9
        for each in found.explanations:
            assert each.log_probability == pytest.approx(values[positions(network, each.assignment)])


def test_an_estimated_value_has_true_bounds():
    network, findings, names = random_grid(1, 24), {"7": "1"}, ["3", "50", "300"]
    found = hb.explain(
        network, findings, over=names, work=3e8, settings=DEFAULTS.changed(prices={"contraction_start": 1e15})
    )
    truth = hb.beliefs(network, findings | dict(found.assignment), of=[], method="contraction", work=1e12).log_evidence
    lower, upper = found.log_probability_bounds
    assert (found.estimated, found.status, found.probabilities) == (True, "best-found", None)
    assert lower <= truth <= upper < lower + 20
    assert lower <= found.log_probability <= upper
    assert found.gap == found.log_upper_bound - lower
    assert found.to_dict()["log_probability_bounds"] == [lower, upper]
    assert "between" in str(found)


def test_a_cap_with_no_room_for_the_engines_gives_an_answer_or_the_whole_need():
    network = thicket(2000)
    findings = dict.fromkeys(network.names[1000::10], "low")
    assert hb.explain(network, findings, work=3e7, memory="9M").log_probability > -math.inf
    with pytest.raises(hb.NoAnswerError, match=r"needs 1\d\.\d MiB to work in"):
        hb.explain(network, findings, over=network.names[:600:3], work=3e7, memory="9M")


def test_the_roots_of_win95pts_are_proved(data):
    network = hb.load(data / "data/networks/win95pts.bif.xz")
    assert hb.explain(network, over="@roots", work=2e9).status == "optimal"
