"""Fitting, against counts by hand and expectations by brute force."""

import json
from functools import cache

import numpy as np
import pytest
from models import factors_of, log_joint, random_network

import hornbeam as hb
from hornbeam.inference.exact import batch
from hornbeam.runtime.options import Options
from hornbeam.runtime.run import Run
from hornbeam.runtime.settings import DEFAULTS

PAIR = hb.Network([hb.Node("A", ["x", "y"], [0.5, 0.5]), hb.Node("B", ["u", "v"], [[1, 0], [0.3, 0.7]], ["A"])])
COMPLETE = {"A": ["x", "x", "x"], "B": ["u", "u", "v"]}


def with_gaps(network, count, missing, seed=0):
    rng = np.random.default_rng([seed, 1])
    columns = hb.sample(network, count=count, seed=seed).columns()
    return {name: np.where(rng.random(count) < missing, "?", column) for name, column in columns.items()}


def check_expected_counts(network, seed):
    rng, graph = np.random.default_rng(seed), network.graph
    cases = np.where(rng.random((7, len(network))) < 0.5, rng.integers(graph.sizes, size=(7, len(network))), -1)
    weights, expected = rng.uniform(0.1, 3, 7), np.zeros(graph.sizes)
    run = Run(Options(threads=1 + seed % 2, settings=DEFAULTS.changed(sheets={"thread_steps": 1})))
    propagation = batch.BatchPropagation(graph, np.zeros(len(network), bool), 1e6, run)
    counts, logs = propagation.expected_counts(graph.costs, cases, weights)
    for case, weight, log in zip(cases, weights, logs, strict=True):
        seen = {
            name: network.states(name)[state] for name, state in zip(network.names, case, strict=True) if state >= 0
        }
        joint = log_joint(network, seen)
        assert log == pytest.approx(np.logaddexp.reduce(joint.ravel()), abs=1e-9)
        expected += weight * np.exp(joint - log) if log > -np.inf else 0
    tables = [np.einsum(expected, range(len(network)), scope.tolist()).ravel() for scope, _ in factors_of(network)]
    assert counts == pytest.approx(np.concatenate(tables), abs=1e-9)


@pytest.mark.usefixtures("both_modes")
def test_expected_counts_match_brute_force():
    for seed in range(40):
        check_expected_counts(random_network(seed), seed)


def test_expected_counts_survive_underflow():
    children = [hb.Node(f"B{n}", ["x", "y"], [[1e-200, 1], [1, 1e-200]], ["A"]) for n in range(6)]
    for seed in range(6):
        check_expected_counts(hb.Network([hb.Node("A", ["x", "y"], [0.25, 0.75]), *children]), seed)


@pytest.mark.parametrize(
    ("settings", "first", "second"),
    [
        ({}, [4 / 5, 1 / 5], [[3 / 5, 2 / 5], [0.5, 0.5]]),
        ({"prior": 0}, [1, 0], [[2 / 3, 1 / 3], [0.3, 0.7]]),
        ({"prior": 0, "experience": 2}, [4 / 5, 1 / 5], [[4 / 5, 1 / 5], [0.3, 0.7]]),
        ({"keep": "A"}, [0.5, 0.5], [[3 / 5, 2 / 5], [0.5, 0.5]]),
        ({"keep_zeros": True}, [3 / 4, 1 / 4], [[1, 0], [0.5, 0.5]]),
    ],
)
def test_complete_cases_are_counted(settings, first, second):
    result = hb.fit(PAIR, COMPLETE, **settings)
    assert (result.method, result.status, result.iterations) == ("counts", "converged", 1)
    assert result.impossible == 3 - result.used == ("keep_zeros" in settings)
    assert result.network.table("A") == pytest.approx(np.array(first))
    assert result.network.table("B") == pytest.approx(np.array(second))


def test_a_weight_stands_for_repeated_rows():
    weighted = {
        "A": ["x", "x", "y", "y", "y"],
        "B": ["u", "v", "v", "v", "v"],
        "N": ["2,0", "1,000", "0", "-1", "many"],
    }
    result, plain = hb.fit(PAIR, weighted, weight="n"), hb.fit(PAIR, COMPLETE)
    assert result.network.graph.costs == pytest.approx(plain.network.graph.costs)
    assert (result.log_likelihood, result.invalid) == (pytest.approx(plain.log_likelihood), 2)


def test_em_climbs_to_the_likelihood_that_it_reports():
    for seed in range(12):
        network = random_network(seed, variables=(2, 6))
        cases = with_gaps(network, 60, 0.3, seed)
        result = hb.fit(network, cases, prior=0, iterations=30, threads=1)
        assert (np.diff(result.history) > -1e-9).all()
        logs = hb.beliefs_cases(result.network, cases, threads=1).frame["log_probability"]
        assert result.log_likelihood == pytest.approx(logs.sum(), abs=1e-8)


def test_em_corrects_for_gaps_that_depend_on_other_cells():
    cases = {"A": ["x", "y", "x", "y", None], "B": ["u", "u", "v", "v", "v"], "n": [30, 10, 5, 15, 40]}
    fitted = hb.fit(PAIR, cases, weight="n", prior=0, tolerance=1e-14).network
    assert fitted.table("A") == pytest.approx([0.45, 0.55], abs=1e-5)


def test_em_finds_a_hidden_cause_from_uniform_tables():
    def model(rows):
        return hb.Network(
            [hb.Node("H", [0, 1], [0.5, 0.5]), *(hb.Node(f"S{n}", [0, 1], rows, ["H"]) for n in range(4))]
        )

    cases = with_gaps(model([[0.9, 0.1], [0.2, 0.8]]), 4000, 0.1)
    del cases["H"]
    result = hb.fit(model([[0.5, 0.5]] * 2), cases)
    assert (result.method, result.status) == ("em", "converged")
    assert sorted(result.network.table("S0")[:, 0]) == pytest.approx([0.2, 0.9], abs=0.04)
    assert hb.fit(model([[0.5, 0.5]] * 2), cases, iterations=2).status == "unfinished"


def test_a_mostly_empty_column_is_counted_where_it_is_filled():
    cases = {"A": ["x", "x", "y", "y", "x", "y"], "B": ["u", "v", "u", "v", None, None], "n": [45, 5, 10, 40, 5e4, 5e4]}
    result = hb.fit(PAIR, cases, weight="n", prior=0)
    assert result.method == "counts"
    assert result.network.table("B")[:, 0] == pytest.approx([0.9, 0.2])


@pytest.mark.parametrize("scale", [1, 1e-9])
@pytest.mark.parametrize("gappy", [1e3, 1e5, 1e7])
def test_em_converges_with_a_parent_that_is_rarely_recorded(gappy, scale):
    weights = scale * np.array([45, 5, 10, 40, 0.7 * gappy - 50, 0.3 * gappy - 50])
    cases = {"A": ["x", "y", "x", "y", None, None], "B": ["u", "u", "v", "v", "u", "v"], "n": weights}
    result = hb.fit(PAIR, cases, weight="n", prior=0)
    assert result.status == "converged"
    assert result.network.table("A")[0] == pytest.approx(0.7 * 0.9 + 0.3 * 0.2, abs=1e-4)


def test_converged_is_near_where_em_ends():
    for seed in range(12):
        network = random_network(seed, variables=(3, 6))
        cases = with_gaps(network, 300, 0.6, seed)
        found, end = (hb.fit(network, cases, tolerance=tolerance, threads=1) for tolerance in (1e-4, 1e-8))
        assert found.status == "converged"
        assert np.exp(-found.network.graph.costs) == pytest.approx(np.exp(-end.network.graph.costs), abs=1e-4)


def test_a_row_that_makes_no_difference_keeps_no_random_start():
    network = PAIR.add(hb.Node("C", [0, 1], [[0.5, 0.5]] * 2, ["B"]))
    cases = {"A": ["x", "x", "y", None], "B": ["u", "v", None, None], "C": [0, 1, 1, 0]}
    assert hb.fit(network, cases, prior=0, keep="C").network.table("B")[1] == pytest.approx([0.3, 0.7], abs=1e-12)


def slope_at_the_fit(log_likelihood, rows):
    """The largest along any move of probability within one of these rows, which are changed in place and put back."""
    slopes = []
    for row in rows:
        for state in range(1, len(row)):
            move = 1e-5 * min(row[0], row[state]) * (np.eye(len(row))[0] - np.eye(len(row))[state])
            row += move
            above = log_likelihood()
            row -= 2 * move
            slopes.append(abs(above - log_likelihood()) / 2e-5)
            row += move
    return max(slopes)


@pytest.mark.parametrize("count", [2, 12])
def test_a_noisy_gate_is_fitted_by_its_parameters(count):
    causes = [hb.Node(f"C{n}", ["on", "off"], [0.2, 0.8]) for n in range(count)]

    def model(leak, *effects):
        by_cause = {cause.name: {"on": effect} for cause, effect in zip(causes, effects, strict=True)}
        return hb.Network([*causes, hb.NoisyMax("G", ["high", "low", "none"], by_cause, leak)])

    cases = with_gaps(model([0.05, 0.1, 0.85], *np.random.default_rng(0).dirichlet([4] * 3, count)), 1500, 0.1)
    start = model([0, 0, 1], *[[0.3, 0.3, 0.4]] * count)
    result = hb.fit(start, cases, prior=0, keep=[cause.name for cause in causes], tolerance=1e-7, threads=1)
    gate = result.network.gates[count]
    assert all(effect[1].tolist() == [0, 0, 1] for effect in gate.effects)
    rows = [gate.leak.copy(), *(effect[0].copy() for effect in gate.effects)]

    def log_likelihood():
        return hb.beliefs_cases(model(*rows), cases, of=[], threads=1).frame["log_probability"].sum()

    assert result.log_likelihood == pytest.approx(log_likelihood())
    assert slope_at_the_fit(log_likelihood, rows[:3]) < 1e-3
    assert hb.fit(start, cases, keep="G").network.table("G") == pytest.approx(start.table("G"))


def machine(start, wear, noise, kind=(0.5, 0.5), verdict=((0.6, 0.4), (0.3, 0.7))):
    states = ["a", "b"]
    first = [
        hb.Node("Noise", states, noise, ["Wear"]),
        hb.Node("Wear", states, start),
        hb.Node("Kind", states, kind),
        *([hb.Node("Verdict", states, verdict, ["Wear"])] if verdict is not None else []),
    ]
    later = [hb.Node("Wear", states, wear, ["Kind", hb.previous("Wear")])]
    return hb.DynamicNetwork(first, later, [node.name for node in first[2:]])


@pytest.mark.parametrize("terminal", [False, True])
def test_a_dynamic_network_is_fitted_to_sequences(terminal):
    rng = np.random.default_rng(1)
    shapes = [(), (2, 2), (2,), (), (2,)][: 4 + terminal]
    true = machine(*(rng.dirichlet([5, 5], shape) for shape in shapes), *[None] * (not terminal))
    sequences = []
    for number, length in enumerate([1, 2, 8, 9] * 12):
        drawn = hb.sample(true.unroll(length), seed=number)[0]
        sequences.append((length, {name: state for name, state in drawn.items() if rng.random() < 0.7}))
    rows = [
        {"run": number} | {name: seen.get(f"{name}@{step}", None if step else seen.get(name)) for name in true.names}
        for step in range(9)
        for number, (length, seen) in enumerate(sequences)
        if step < length
    ]
    result = hb.fit(true, rows, sequence="run", prior=0, tolerance=1e-7, threads=1)
    fitted = result.network
    tables = [fitted.table("Wear"), fitted.later.table("Wear"), *map(fitted.table, ["Noise", *fitted.names[2:]])]
    tables = [table.copy() for table in tables]

    def log_likelihood():
        unrolled = cache(machine(*tables, *[None] * (not terminal)).unroll)
        return sum(hb.beliefs(unrolled(length), seen, of=[], threads=1).log_evidence for length, seen in sequences)

    assert (result.status, result.used) == ("converged", len(rows))
    assert result.log_likelihood == pytest.approx(log_likelihood())
    assert slope_at_the_fit(log_likelihood, [table.reshape(-1, 2)[-1] for table in tables]) < 1e-3


def test_a_sheet_of_steps_is_one_sequence_unless_told_otherwise(run, write, tmp_path):
    first = hb.Node("A", ["x", "y"], [0.5, 0.5])
    hb.save(hb.DynamicNetwork([first], [hb.Node("A", ["x", "y"], np.eye(2), [hb.previous("A")])]), tmp_path / "m.xdsl")
    write("log.csv", "run,A\n1,x\n,x\n,y\n2,x\n,x\n")
    assert "one sequence" in run("fit", "m.xdsl", "log.csv", "one.xdsl", "--prior", 0).stderr
    run("fit", "m.xdsl", "log.csv", "two.xdsl", "--prior", 0, "--sequence", "run")
    assert hb.load(tmp_path / "one.xdsl").later.table("A") == pytest.approx(np.array([[2 / 3, 1 / 3], [1, 0]]))
    assert hb.load(tmp_path / "two.xdsl").later.table("A") == pytest.approx(np.array([[2 / 3, 1 / 3], [0, 1]]))


def test_gates_of_a_dynamic_network_stay_gates():
    states = ["yes", "no"]
    first = [hb.Node("Load", states, [0.4, 0.6]), hb.NoisyOr("Crack", states, {"Load": {"yes": 0.2}}, 0.05)]
    effects = {"Load": {"yes": 0.3}, hb.previous("Crack"): {"yes": 0.7}}
    true = hb.DynamicNetwork(first, [hb.NoisyOr("Crack", states, effects, 0.1)])
    drawn = hb.sample(true.unroll(3000), seed=0)[0]
    steps = {name: [drawn[f"{name}@{step}"] for step in range(3000)] for name in true.names}
    result = hb.fit(true, steps, threads=1)
    gate = result.network.later.gates[1]
    assert [gate.leak[0], *(effect[0, 0] for effect in gate.effects)] == pytest.approx([0.1, 0.3, 0.7], abs=0.05)
    assert result.log_likelihood == pytest.approx(hb.filter_steps(result.network, steps).frame["log_probability"][-1])


def test_a_static_variable_has_one_state_in_a_sequence():
    with pytest.raises(hb.InputError, match="row 3: 'Kind' must be the same"):
        hb.fit(machine([0.5, 0.5], [[0.5, 0.5]] * 4, [[0.5, 0.5]] * 2), {"Kind": ["a", None, "b"]})


def test_neticas_counts_of_cases_are_weights(write):
    fitted = hb.fit(PAIR, write("pair.cas", "IDnum NumCases A\n1 3 x\n2 1 y\n"), prior=0).network
    assert fitted.table("A") == pytest.approx([0.75, 0.25])


def test_tables_that_the_cases_say_nothing_of_are_kept():
    result = hb.fit(PAIR, {"A": ["x", "x"]})
    assert result.network.table("B") == pytest.approx(PAIR.table("B"))
    assert result.remarks == ("the cases say nothing of 'B', so their tables are kept",)


def test_cases_too_wide_for_em_are_refused():
    with pytest.raises(hb.NoAnswerError, match="too much of this model unobserved"):
        hb.fit(hb.load("greenhouse"), {"Leaves": ["wilting"]}, settings=DEFAULTS.changed(fitting={"most_entries": 1}))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"sequence": "A"}, "for dynamic models"),
        ({"network": "pair"}, "needs a Network"),
        ({"cases": {"A": ["z", None]}}, "no row gives a state.*row 1"),
        ({"cases": {"A": []}}, "no row gives a state"),
        ({"cases": {"A": ["x"], "B": ["v"]}, "keep_zeros": True}, "every case is impossible"),
        ({"prior": -1}, "the prior"),
        ({"weight": "n"}, "no column 'n'"),
    ],
)
def test_bad_arguments(arguments, cause):
    with pytest.raises(hb.InputError, match=cause):
        hb.fit(**{"network": PAIR, "cases": COMPLETE} | arguments)


def test_the_command_writes_the_model_despite_a_bad_row(run, write, tmp_path):
    hb.save(PAIR, tmp_path / "pair.bif")
    done = run("fit", "pair.bif", write("c.csv", "A,B\nx,u\nx,u\nz,u\nx,v\n"), "fitted.xdsl", "--json")
    assert (done.exit_code, json.loads(done.stdout)["used"]) == (2, 3)
    assert "c.csv, line 4" in done.stderr
    assert hb.load(tmp_path / "fitted.xdsl").table("A") == pytest.approx([0.8, 0.2])
    assert "the name must end in" in run("fit", "pair.bif", "absent.csv", "c.csv").stderr


@pytest.mark.parametrize("stored", [False, True])
def test_a_declared_function_is_not_smoothed(stored, tmp_path):
    ill = hb.Deterministic("Ill", ["yes", "no"], ["Gene"], lambda gene: "yes" if gene == "aa" else "no")
    network = hb.Network([hb.Node("Gene", ["A", "aa"], [0.5, 0.5]), ill]).add(hb.Node("Other", ["x"], [1]))
    if stored:
        hb.save(network, tmp_path / "gene.xdsl")
        network = hb.load(tmp_path / "gene.xdsl")
    result = hb.fit(network, {"Gene": [None, None, "A", "A"], "Ill": ["yes", "no", "no", "yes"]})
    assert result.network.table("Ill").tolist() == [[0, 1], [1, 0]]
    assert (result.impossible, result.network.table("Gene")[1]) == (1, pytest.approx(2 / 5))
    assert hb.fit(result.network, {"Gene": ["A"], "Ill": ["no"]}).network.table("Ill").tolist() == [[0, 1], [1, 0]]


def test_a_function_table_of_netica_is_not_smoothed(write):
    gene = "node G { kind = NATURE; discrete = TRUE; states = (a, b); parents = (); probs = (0.5, 0.5); };"
    ill = "node I { kind = NATURE; discrete = TRUE; states = (y, n); parents = (G); functable = (n, y); };"
    network = hb.load(write("gene.dne", f"bnet gene {{ {gene} {ill} }};"))
    assert hb.fit(network, {"G": ["a", "b"], "I": ["n", "y"]}).network.table("I").tolist() == [[0, 1], [1, 0]]


def test_a_table_that_is_inferred_without_a_column_is_named():
    network, cases = hb.load("greenhouse"), {"Pump": ["working", "blocked"], "Leaves": ["wilting", "spotted"]}
    assert any("no column for" in remark and "'Soil'" in remark for remark in hb.fit(network, cases).remarks)
    assert not any("'Soil'" in remark for remark in hb.fit(network, cases, keep="Soil").remarks)
